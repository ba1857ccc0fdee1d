"""The real libraries check descriptors, and cuDNN also chooses engines, without a card. So what Sampan asks of the
simulated ones in its tests is written down, and asked of them again.
"""

import ctypes
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.nvidia import toolkit

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def transcripts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transcripts")
    settings = {f"SIMULATED_{name}_TRANSCRIPT": str(folder / name) for name in ("CUBLAS", "CUDNN")}
    settings["LD_LIBRARY_PATH"] = os.environ["SAMPAN_SIMULATOR"]
    command = [sys.executable, "-m", "pytest", "-q", "tests/gpu/libraries", "-k", "not (large or long or bounded)"]
    subprocess.run(command, cwd=ROOT, env=os.environ | settings, check=True)
    return {path.name: sorted(set(path.read_text().splitlines())) for path in folder.iterdir()}


@pytest.fixture(scope="module")
def ask_cudnn(tmp_path_factory):
    """cuDNN offers the engines that it compiles only if it finds the driver's functions, so it gets ones that fail."""
    folder = tmp_path_factory.mktemp("driver")
    names = sorted(set(re.findall(r"CUDAAPI\s+(cu\w+)", toolkit.find("include", "cuda.h").read_text())))
    source = "".join(f'extern "C" int {name}() {{ return 34; }}\n' for name in names)  # CUDA_ERROR_STUB_LIBRARY
    build = [os.environ.get("CXX", "c++"), "-shared", "-fPIC", "-xc++", "-", "-o", folder / "libcuda.so.1"]
    subprocess.run(build, input=source, text=True, check=True)

    def ask(capability, graphs):
        command = [
            sys.executable,
            Path(__file__).with_name("ask_cudnn.py"),
            toolkit.find("lib", "libcudnn.so.9"),
            capability,
        ]
        environment = os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(map(str, [folder, *toolkit.folders("lib")]))}
        answers = subprocess.check_output(command, input="\n".join(graphs), env=environment, text=True)
        return dict(zip(graphs, map(json.loads, answers.splitlines()), strict=True))

    return ask


def is_attention(graph):
    return "[1523,15," in graph  # CUDNN_ATTR_OPERATION_MATMUL_DESC


def is_pooling(graph):
    return "[1700,21," in graph  # CUDNN_ATTR_RESAMPLE_MODE


def is_channels_last(graph):
    return not re.search(r"\[903,3,\d+,\d+,\d+,1\]", graph)  # CUDNN_ATTR_TENSOR_STRIDES


def without(engines, *notes):
    return [engine for engine in engines if set(engine).isdisjoint(notes)]


@pytest.mark.parametrize("capability", ["80", "90"])
def test_cudnn_has_an_engine_for_every_graph(transcripts, ask_cudnn, capability):
    def has_engine(graph, engines):
        usable = without(engines, "DOWN_CONVERT_INPUTS", "REDUCED_PRECISION_REDUCTION")
        # A convolution must also run without TF32. An A100 pools channels last in Sampan's own kernel.
        needs_tensor_cores = is_attention(graph) or (
            capability == "80" and is_pooling(graph) and is_channels_last(graph)
        )
        return usable if needs_tensor_cores else without(usable, "TENSOR_CORE")

    answers = ask_cudnn(capability, transcripts["CUDNN"])
    assert sum(map(is_attention, answers)) > 20 and len(answers) > 300
    assert {graph: it for graph, it in answers.items() if isinstance(it, str) or not has_engine(graph, it)} == {}


@pytest.mark.parametrize("capability", ["80", "90"])
def test_why_float32_attention_does_not_go_to_cudnn(transcripts, ask_cudnn, capability):
    # CUDNN_ATTR_TENSOR_DATA_TYPE
    graphs = {re.sub(r"\[901,1,[29]\]", "[901,1,0]", graph) for graph in filter(is_attention, transcripts["CUDNN"])}
    for graph, engines in ask_cudnn(capability, list(graphs)).items():
        is_gradient = graph.count("[1523,15,") == 5
        assert (engines if is_gradient else without(engines, "TENSOR_CORE")) == []


@pytest.mark.parametrize("capability", ["80", "90"])
def test_why_pooling_with_channels_last_seldom_goes_to_cudnn(transcripts, ask_cudnn, capability):
    # The averages, and then their gradients: CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR, with its attributes.
    forward = [it for it in transcripts["CUDNN"] if is_pooling(it) and is_channels_last(it) and "[1700,21,3]" not in it]
    names = {
        "[25,": "[26,",
        "[1710,": "[1720,",
        "[1711,": "[1721,",
        "[1713,": "[1723,",
        "[1714,": "[1724,",
        "[1716,": "[1725,",
    }
    backward = [re.sub("|".join(map(re.escape, names)), lambda found: names[found[0]], graph) for graph in forward]
    answers = ask_cudnn(capability, forward + backward)
    assert forward and all(
        isinstance(it, list) and it and not without(it, "RUNTIME_COMPILATION") for it in answers.values()
    )
    assert not any(without(answers[graph], "TENSOR_CORE") for graph in backward)


def test_cudnn_objects_to_a_wrong_graph(transcripts, ask_cudnn):
    attention = next(filter(is_attention, transcripts["CUDNN"]))
    convolution = next(graph for graph in transcripts["CUDNN"] if "[106,3,2]" in graph)
    no_softmax = attention.replace("[0,14,13]", "[0,14,12]")  # CUDNN_POINTWISE_COS for _EXP
    wrong_type = convolution.replace("[106,3,2]", "[106,1,2]")  # CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS as a data type
    answers = ask_cudnn("90", [no_softmax, wrong_type])
    assert answers[no_softmax] == [] and answers[wrong_type].startswith("status 20")


def test_cublas_takes_every_attribute(transcripts):
    cublas = ctypes.CDLL(str(toolkit.find("lib", "libcublasLt.so.13")))
    one = ctypes.c_int64(1)
    creation = {"MatrixLayout": (0, one, one, one), "MatmulDesc": (68, 0), "MatmulPreference": ()}

    def status(kind, name, size, value):
        descriptor = ctypes.c_void_p()
        assert getattr(cublas, f"cublasLt{kind}Create")(ctypes.byref(descriptor), *creation[kind]) == 0
        given = ctypes.byref(ctypes.c_int64(int(value)))
        return getattr(cublas, f"cublasLt{kind}SetAttribute")(descriptor, int(name), given, ctypes.c_size_t(int(size)))

    calls = [line.split() for line in transcripts["CUBLAS"]]
    assert len({(kind, name) for kind, name, *_ in calls}) == 12
    assert [call for call in calls if status(*call) != 0] == []
    assert all(status(kind, name, 12 - int(size), value) != 0 for kind, name, size, value in calls)
