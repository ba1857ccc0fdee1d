"""The workloads in onnxruntime."""

import functools

import numpy as np
import onnx.parser
import onnxruntime

import engines
import workloads
from onnx_files import exported, ocr_file
from workloads import Step, normal

LIBRARY = onnxruntime


def running(path: str, shape: tuple[int, ...]) -> Step:
    return functools.partial(engines.in_onnxruntime(onnxruntime, path), normal(*shape))


def serve(model: str) -> Step:
    with exported(model) as path:
        return running(path, workloads.SERVED[model][0])


def ocr(model: str) -> Step:
    return running(ocr_file(model), workloads.OCR[model][0])


# With a trip count, which spares it the comparison and the counter that a `while` has.
LOOP = """
<ir_version: 8, opset_import: ["": 17]>
loop (float[4] x, int64 passes) => (float[4] last) <float rate = {0.999}, bool always = {1}> {
    last = Loop(passes, always, x) <body = one_pass (int64 i, bool go, float[4] y) => (bool again, float[4] next) {
        again = Identity(go)
        scaled = Mul(y, rate)
        next = Add(scaled, x)
    }>
}
"""


def static_loop() -> Step:
    session = engines.onnx_session(onnxruntime, onnx.parser.parse_model(LOOP).SerializeToString())
    feed = {"x": normal(4), "passes": np.array(workloads.STATIC_LOOP_PASSES)}
    return lambda: session.run(None, feed)[0]
