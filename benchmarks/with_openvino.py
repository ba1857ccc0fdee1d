"""The workloads in OpenVINO, held to float32."""

import openvino

import workloads
from onnx_files import exported, ocr_file
from workloads import Step, normal

LIBRARY = openvino


def running(path: str, shape: tuple[int, ...]) -> Step:
    core = openvino.Core()
    model = core.read_model(path)
    model.reshape(list(shape))
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": workloads.THREADS,
        "PERFORMANCE_HINT": "LATENCY",
    }
    request, x = core.compile_model(model, "CPU", settings).create_infer_request(), normal(*shape)
    return lambda: request.infer([x])[0]


def serve(model: str) -> Step:
    with exported(model) as path:
        return running(path, workloads.SERVED[model][0])


def ocr(model: str) -> Step:
    return running(ocr_file(model), workloads.OCR[model][0])
