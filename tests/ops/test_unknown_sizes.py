"""A graph that does not know its inputs' sizes gives what eager code gives for any of them, or raises.

`test_operators.py` runs such graphs on the sizes of each case. Here they get sizes that no one thought of.
"""

import numpy as np
import pytest

import sampan
from sampan import static
from sampan.framework.mode import mode_guard
from tests.ops.sample import Sample, assert_all_close, flatten, to_array, to_tensor, usual_dtype, usual_samples
from tests.ops.table import each_row
from tests.ops.test_operators import spec_with_unknown_sizes


def resized(array, axes, size):
    """Cut short, or with its slices repeated, so that indices and labels stay valid."""
    for axis in axes:
        array = np.take(array, np.arange(size) % array.shape[axis], axis)
    return array


def other_sizes(arrays, specs):
    """The inputs with one open size changed: in one place, and in all that have it. A size of 1 would broadcast."""
    places = [
        (number, axis)
        for number, spec in enumerate(specs)
        for axis, size in enumerate(spec.shape)
        if size == -1 and arrays[number].shape[axis] > 0
    ]
    groups = {}
    for number, axis in places:
        groups.setdefault(arrays[number].shape[axis], []).append((number, axis))
    for chosen in [[place] for place in places] + [group for group in groups.values() if len(group) > 1]:
        old = arrays[chosen[0][0]].shape[chosen[0][1]]
        for size in {1, old + 1} - {old}:
            yield [resized(array, [a for n, a in chosen if n == number], size) for number, array in enumerate(arrays)]


def outcome(sample, function, arrays):
    """The results as arrays, or None for a refusal."""
    sample.reseed()
    try:
        return [np.asarray(to_array(item)) for item in flatten(function(*map(to_tensor, arrays)))]
    except (ArithmeticError, AssertionError, IndexError, RuntimeError, TypeError, ValueError):
        return None


def compare_on_other_sizes(sample):
    def function(*tensors):
        args, kwargs = sample.arguments(tensors)
        return sample.row.function(*args, **kwargs)

    specs = list(map(spec_with_unknown_sizes, sample.inputs, sample.arrays))
    graph, by_default = (sampan.jit.to_static(function, specs, full_graph=full) for full in (True, False))
    for arrays in [sample.arrays, *other_sizes(sample.arrays, specs)]:
        with sample.named(f"resized to {[list(array.shape) for array in arrays]}"):
            expected, results = (outcome(sample, run, arrays) for run in (function, graph))
            if expected is None:
                assert results is None, "the graph gives a result where eager code refuses"
                continue
            if results is None:  # as it may where the result's rank depends on a size
                results = outcome(sample, by_default, arrays)
                assert results is not None, "the converted function refuses what eager code takes"
            assert_all_close(results, expected, sample.row.tolerance)


# This row discards the operator's result, and a graph leaves out what nothing reads.
@each_row(lambda row: not row.no_graph and not row.known_sizes and row.name != "running_statistics")
@pytest.mark.filterwarnings("ignore:.*runs eagerly")
def test_other_sizes(row):
    for sample in usual_samples(row):
        compare_on_other_sizes(sample)
    for number, raises in enumerate(row.errors):
        compare_on_other_sizes(Sample(row, raises.case, usual_dtype(row, raises.case), f"error {number}"))


def test_a_check_of_sizes_has_one_message_in_both_modes_and_is_saved(tmp_path):
    specs = [static.InputSpec([None, 2, 2])] * 2
    graph = sampan.jit.to_static(lambda x, y: sampan.bmm(x, y), specs, full_graph=True)
    sampan.jit.save(graph, tmp_path / "bmm")
    for function in (sampan.bmm, graph, sampan.jit.load(tmp_path / "bmm")):
        assert function(sampan.ones([3, 2, 2]), sampan.ones([3, 2, 2])).shape == [3, 2, 2]
        with pytest.raises(ValueError, match=r"bmm: .* are \[1, 2, 2\] and \[3, 2, 2\]\."):
            function(sampan.ones([1, 2, 2]), sampan.ones([3, 2, 2]))


def test_sizes_that_are_known_to_agree_cost_a_graph_nothing():
    graph = sampan.jit.to_static(lambda x: sampan.bmm(x, x), [static.InputSpec([None, 2, 2])], full_graph=True)
    assert "raise_if" not in str(graph.concrete_program.main_program)


def test_a_check_of_sizes_does_not_make_a_program_need_a_feed():
    with mode_guard(True), static.program_guard(program := static.Program(), static.Program()):
        scores = static.data("x", [None, 2]) * 2
        sampan.metric.accuracy(scores, static.data("label", [None, 1], "int64"))
    assert static.Executor().run(program, {"x": np.ones([1, 2], "float32")}, [scores])[0].tolist() == [[2, 2]]


def test_a_check_takes_sizes_from_a_tensor_that_the_function_captured():
    start, out_shape = sampan.to_tensor(1), sampan.to_tensor([1, 1, 4, 5])

    def function(x, axes=3):
        theta = sampan.narrow(x, 0, start, start)
        return sampan.nn.functional.affine_grid(theta if axes == 3 else theta[0], out_shape)

    graph = sampan.jit.to_static(function, [static.InputSpec([None] * 3)], full_graph=True)
    assert graph(sampan.ones([2, 2, 3])).shape == [1, 4, 5, 2]
    with pytest.raises(ValueError, match="affine_grid: theta must be"):
        graph(sampan.ones([2, 2, 3]), 2)


def test_a_program_refuses_to_broadcast_the_label_of_a_loss():
    with mode_guard(True), static.program_guard(program := static.Program(), static.Program()):
        loss = sampan.nn.functional.smooth_l1_loss(static.data("x", [None, 2]), static.data("label", [None, 2]))
    x = np.ones([3, 2], "float32")
    with pytest.raises(ValueError, match=r"one shape, but have \[3, 2\] and \[1, 2\]"):
        static.Executor().run(program, {"x": x, "label": x[:1]}, [loss])


def test_one_quantile_adds_no_axis_when_a_graph_does_not_know_that_it_is_one():
    specs = [static.InputSpec([3]), static.InputSpec([None])]
    converted = sampan.jit.to_static(lambda x, q: sampan.quantile(x, q), specs)
    x = sampan.to_tensor([1.0, 2.0, 3.0])
    assert [converted(x, sampan.to_tensor(q)).tolist() for q in ([0.0, 1.0], [0.5])] == [[1, 3], 2]
