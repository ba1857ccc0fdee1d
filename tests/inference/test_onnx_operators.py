"""Each row of the operator table that can be exported is valid ONNX, and gives under onnxruntime what it gives here."""

import os

import numpy as np
import pytest

from sampan import _core
from sampan.framework.model_files import model_paths
from tests.ops.sample import assert_all_close, flatten, samples, to_array
from tests.ops.table import ROWS

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

# onnxruntime puts a pixel on the border of two in the other one, and fails on a scan of no steps.
ONLY_CHECKED = {"interpolate", "vander"}


def as_onnx(sample, folder):
    """None if it cannot be saved, or has no translation."""
    from sampan.onnx._convert import _convert

    with _core.Tracer() as tracer:
        inputs = [tracer.add_input(array.shape, array.dtype.name, True) for array in sample.arrays]
        outputs = flatten(sample.call(inputs))
    if tracer.captured() or not all(isinstance(output, _core.Tensor) for output in outputs):
        return None
    names = [[f"{role}{i}" for i in range(len(tensors))] for role, tensors in (("x", inputs), ("y", outputs))]
    try:
        _core.save_trace(tracer, outputs, *names, print, "", *model_paths(folder / "model"))
        return _convert(_core.Model(*model_paths(folder / "model")))
    except (NotImplementedError, _core.TraceError):
        return None


def run(model, arrays):
    """None if onnxruntime has no kernel for one of the dtypes."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented:
        return None
    return session.run(None, {f"x{i}": array for i, array in enumerate(arrays)})


def plain_samples(row):
    """The first case in each kind of dtype, and the others in the usual ones. No input is empty, or holds a NaN."""
    for sample in samples(row, ("float32", "int64", "bool", "uint8")):
        is_wanted = sample.dtype in ("float32", "int64") or sample.label == "case 0"
        if is_wanted and sample.arrays and all(array.size and not np.isnan(array).any() for array in sample.arrays):
            yield sample


@pytest.mark.filterwarnings("ignore:ONNX cannot print or raise")
def test_the_operator_table(tmp_path):
    compared = 0
    for _, row in ROWS:
        for sample in [] if row.check or row.no_graph else plain_samples(row):
            with sample.named(f"of {row.name}"):
                if (model := as_onnx(sample, tmp_path)) is None:
                    break
                onnx.checker.check_model(model, full_check=True)
                expected = [to_array(result) for result in flatten(sample.call(sample.tensors()))]
                is_run = row.name not in ONLY_CHECKED and all(array.size for array in expected)
                if is_run and (results := run(model, sample.arrays)) is not None:
                    assert_all_close(results, expected, 20 * row.tolerance)
                    compared += 1
    assert compared > 1000
