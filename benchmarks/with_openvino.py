"""The workloads in OpenVINO, held to float32 unless bfloat16 is asked for."""

import openvino

import workloads
from onnx_files import exported, ocr_file
from workloads import Step, normal

LIBRARY = openvino


def running(path: str, shape: tuple[int, ...], mode: str) -> Step:
    core = openvino.Core()
    model = core.read_model(path)
    model.reshape(list(shape))
    settings = {
        "INFERENCE_PRECISION_HINT": "bf16" if mode == "bfloat16" else "f32",
        "INFERENCE_NUM_THREADS": workloads.THREADS,
        "PERFORMANCE_HINT": "LATENCY",
    }
    request, x = core.compile_model(model, "CPU", settings).create_infer_request(), normal(*shape)
    return lambda: request.infer([x])[0]


def serve(model: str, mode: str = "") -> Step:
    with exported(model) as path:
        return running(path, workloads.SERVED[model][0], mode)


def ocr(model: str, mode: str = "") -> Step:
    return running(ocr_file(model), workloads.OCR[model][0], mode)
