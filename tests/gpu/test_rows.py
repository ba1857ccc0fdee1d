"""Every operator's test row, on a card.

SAMPAN_GPU_ROWS=usual takes each case in one dtype only, and SAMPAN_GPU_ROWS=sample also leaves out graphs of all but
every fourth row. A simulated card compiles each kernel for the host, which is slow.
"""

import os

import numpy as np
import pytest

import sampan
from tests.ops.gradients import results_and_gradients
from tests.ops.layouts import LAYOUTS
from tests.ops.sample import Sample, assert_all_close, flatten, samples, to_array, usual_dtype, usual_samples
from tests.ops.table import ROWS, each_row

pytestmark = [pytest.mark.usefixtures("gpu", "full_precision"), pytest.mark.filterwarnings("ignore:.*no GPU kernel")]

EXTENT = os.environ.get("SAMPAN_GPU_ROWS", "all")
FROM_SIZES_ALONE = {"is_empty", "list_add", "prior_box"}
AS_GRAPHS = {id(row) for _, row in ROWS[:: 4 if EXTENT == "sample" else 1] if not row.no_graph}


def on_cpu(sample):
    with sampan.device.device_guard("cpu"):
        return results_and_gradients(sample)


def compare(sample, outcome, expected):
    assert_all_close(outcome[0], expected[0], 2 * sample.row.tolerance)
    assert_all_close(outcome[1], expected[1], 8 * sample.row.tolerance, "gradient")


@each_row()
def test_values(row):
    for sample in samples(row) if EXTENT == "all" else usual_samples(row):
        sample.check_values()


@each_row(lambda row: not row.check)
def test_gradients_and_strided_inputs(row):
    for sample in usual_samples(row):
        expected = on_cpu(sample)
        with sample.named():
            compare(sample, results_and_gradients(sample), expected)
        for layout, make in LAYOUTS.items() if EXTENT == "all" else [("reversed", LAYOUTS["reversed"])]:
            with sample.named(layout):
                compare(sample, results_and_gradients(sample, make=make), expected)


@each_row(lambda row: row.errors)
def test_errors(row):
    """A kernel's complaint about its data comes when the host next waits for the card."""
    for raises in row.errors:
        sample = Sample(row, raises.case, usual_dtype(row, raises.case), "error")
        tensors = sample.tensors()
        with pytest.raises(raises.error):
            sample.call(tensors)
            sampan.device.synchronize()


@each_row(lambda row: id(row) in AS_GRAPHS)
def test_replayed_graph(row):
    for sample in usual_samples(row):

        def function(*tensors, sample=sample):
            args, kwargs = sample.arguments(tensors)
            return row.function(*args, **kwargs)

        def run(tensors, sample=sample, converted=sampan.jit.to_static(function, full_graph=True)):  # noqa: B008
            sample.reseed()
            return converted(*tensors)

        with sample.named():
            expected = results_and_gradients(sample)
            for _ in range(4):
                compare(sample, results_and_gradients(sample, run), expected)


@each_row(lambda row: row.name not in FROM_SIZES_ALONE | {"to_device"})
def test_results_stay_beside_the_inputs(row):
    """Here the current device is the CPU."""
    sample = usual_samples(row)[0]
    tensors = sample.tensors()
    sampan.set_device("cpu")
    results = [item for item in flatten(sample.call(tensors)) if isinstance(item, sampan.Tensor)]
    if tensors and not any(np.issubdtype(array.dtype, np.integer) for array in map(to_array, results)):
        assert all(result.is_cuda for result in results)
