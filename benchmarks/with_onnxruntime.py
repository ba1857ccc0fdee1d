"""The workloads in onnxruntime."""

import onnxruntime

import workloads
from onnx_files import exported, ocr_file
from workloads import Step, normal

LIBRARY = onnxruntime


def session_for(model: str | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = workloads.THREADS, 3
    return onnxruntime.InferenceSession(model, options)


def running(path: str, shape: tuple[int, ...]) -> Step:
    session = session_for(path)
    feed = {session.get_inputs()[0].name: normal(*shape)}
    return lambda: session.run(None, feed)[0]


def serve(model: str) -> Step:
    with exported(model) as path:
        return running(path, workloads.SERVED[model][0])


def ocr(model: str) -> Step:
    return running(ocr_file(model), workloads.OCR[model][0])
