"""What a new process finds, and what it says is missing."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest


def run(code, **environment):
    command = [sys.executable, "-c", "import sampan\n" + textwrap.dedent(code)]
    done = subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


ASK = """
    print(sampan.is_compiled_with_cuda(), sampan.device.cuda.device_count())
    try:
        sampan.set_device("gpu")
    except ValueError as error:
        print(error)
"""


def test_a_driver_without_cards():
    answer = run(ASK, SIMULATED_CARDS="0", CUDA_VISIBLE_DEVICES="")
    assert answer.startswith("False 0")
    assert "finds no card" in answer


def test_a_driver_that_is_too_old(counted):
    assert "is for CUDA 12.4, but must be for 13.0" in run(ASK, SIMULATED_DRIVER_VERSION="12040")


@pytest.mark.parametrize(
    ("title", "file"), [("NVRTC,", "libnvrtc.so.13"), ("cuBLAS", "libcublasLt.so.13"), ("cuDNN", "libcudnn.so.9")]
)
def test_a_driver_without_one_of_the_libraries(counted, tmp_path, title, file):
    """The dynamic loader stops at the file that is no library, and so does not go on to the system's own."""
    for library in Path(os.environ["LD_LIBRARY_PATH"].split(os.pathsep)[0]).glob("lib*.so.*"):
        shutil.copy(library, tmp_path)
    (tmp_path / file).write_bytes(b"")
    code = "sampan._core.set_package_folders([])\n" + textwrap.dedent(ASK) + "print((sampan.ones([1]) * 2).item())"
    cards, error, result = run(code, LD_LIBRARY_PATH=str(tmp_path)).splitlines()
    assert (cards, result) == ("False 0", "2.0")
    assert re.fullmatch(rf'.*gpu:0: .*{title} cannot be loaded \(.*{file}.*pip install "sampan\[cuda\]"', error)


def test_work_on_the_cpu_loads_nothing_of_nvidias():
    code = """
        sampan.nn.Linear(2, 2)(sampan.ones([1, 2])).sum().backward()
        print(any(name in open("/proc/self/maps").read() for name in ("libcuda", "libnvrtc", "libcublas")))
    """
    assert run(code) == "False\n"


def test_only_the_card_in_use_gets_a_context(counted):
    code = """
        import ctypes
        sampan.set_device("gpu:1")
        sampan.device.cuda.get_device_name(0)
        sampan.to_tensor([1.0]).pin_memory().cuda().numpy()
        sampan.device.cuda.empty_cache()
        print([ctypes.CDLL("libcuda.so.1").simulatorCount(b"contexts of card %d" % card) for card in range(3)])
    """
    assert run(code) == "[0, 1, 0]\n"


def test_a_forked_child_computes_on_the_cpu_and_is_told_why():
    code = """
        import os
        sampan.set_device("gpu")
        x = sampan.to_tensor([1.0, 2.0])
        if os.fork() == 0:
            print(sampan.get_device(), (sampan.ones([1]) * 2).pin_memory().tolist())
            for attempt in (x.numpy, x.clone, lambda: sampan.set_device("gpu")):
                try:
                    attempt()
                except RuntimeError as error:
                    print("forked" in str(error))
            del x, attempt
            raise SystemExit
        print(os.wait()[1], x.tolist())
    """
    assert run(code).splitlines() == ["cpu [2.0]", "True", "True", "True", "0 [1.0, 2.0]"]


@pytest.mark.parametrize("work", ["x + x", "x @ x", "sampan.nn.functional.conv2d(x, x)"])
def test_the_cache_gives_way_to_the_driver_and_the_libraries(work):
    code = f"""
        x = sampan.to_tensor([[[[2.0]]]], place=sampan.set_device("gpu"))
        held, size = [], sampan.device.cuda.mem_get_info()[1]
        while size >= 2**20:
            try:
                held.append(sampan.empty([size], "uint8"))
            except MemoryError:
                size //= 2
        del held
        print(({work}).item())
    """
    assert run(code) == "4.0\n"


@pytest.mark.parametrize("graph", [False, True])
def test_an_operator_that_goes_through_the_cpu_warns_once_at_the_users_line(graph):
    code = f"""
        import warnings
        invert = sampan.linalg.inv
        invert = sampan.jit.to_static(invert, full_graph=True) if {graph} else invert
        x = sampan.to_tensor([[2.0, 0.0], [0.0, 4.0]], place="gpu")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            results = [invert(x) for _ in range(4)]
        print(results[-1].place, results[-1].tolist())
        print([(item.filename, "on the CPU" in str(item.message)) for item in caught])
    """
    assert run(code).splitlines() == ["Place(gpu:0) [[0.5, 0.0], [0.0, 0.25]]", "[('<string>', True)]"]


def test_recordings_for_several_lengths_share_an_allowance(counted):
    """The allowance is 2 MiB here, and a call needs a little more than the kilobytes that name it."""
    code = """
        sampan.set_device("gpu")
        spec = [sampan.static.InputSpec([None])]
        doubled = sampan.jit.to_static(lambda x: x.clone()[:2].flip(0) * 2, spec, full_graph=True)
        inputs = {kilobytes: sampan.full([kilobytes * 256], float(kilobytes)) for kilobytes in (8, 16, 4000, 5000)}

        def replayed(*sizes):
            flags = []
            for size in sizes:
                before = sampan._core.replays_of_thread()
                assert doubled(inputs[size]).tolist() == [2 * size] * 2
                flags.append(sampan._core.replays_of_thread() - before)
            return flags

        print(replayed(*list(inputs) * 5)[-4:])
        print(replayed(*[4000] * 10, *inputs)[-5:])
        print(replayed(*[5000] * 10, *inputs)[-5:])
    """
    mixed, first, second = run(code, SIMULATED_CARD_MEGABYTES="64").splitlines()
    assert (mixed, first, second) == ("[1, 1, 0, 0]", "[1, 1, 1, 1, 0]", "[1, 1, 1, 0, 1]")
