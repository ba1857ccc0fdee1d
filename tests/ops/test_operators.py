"""Runs every row in `rows/` through every check. `spec.py` says how to write a row."""

import dataclasses

import numpy as np
import pytest

import sampan
from sampan import _core, static
from sampan.framework.mode import mode_guard
from tests.ops.gradients import check_against_finite_differences, differentiated, gradient_arrays, results_and_gradients
from tests.ops.layouts import LAYOUTS
from tests.ops.sample import (
    Sample,
    assert_all_close,
    assert_close,
    flatten,
    samples,
    to_array,
    to_tensor,
    usual_dtype,
    usual_samples,
    widen,
)
from tests.ops.spec import COMPLEX, HALF
from tests.ops.table import ROWS, each_row


def double_samples(row):
    """The cases that have a gradient, in the precision that finite differences need, even if the row lacks it."""
    if "float32" in row.dtypes and "float64" not in row.dtypes:
        row = dataclasses.replace(row, dtypes=(*row.dtypes, "float64"))
    return [sample for sample in samples(row, ("float64", "complex128")) if any(sample.differentiable)]


def has_gradient(row, order=1):
    return row.grad_order >= order and bool({"float32", "float64", "complex128"} & set(row.dtypes))


def compare_gradients_with_double(sample):
    double = "complex128" if sample.dtype in COMPLEX else "float64"
    if not any(sample.differentiable) or sample.row.check or double not in sample.row.dtypes:
        return
    wide = [
        to_tensor(widen(array) if item.dtype in (None, "float32") else array, wanted)
        for item, array, wanted in zip(sample.inputs, sample.arrays, sample.differentiable, strict=True)
    ]
    expected = gradient_arrays(sample.call(wide, dtype=double), wide)
    # In a half, each step of a rule rounds again.
    allowance = sample.row.tolerance * (8 if sample.dtype in HALF else 4)
    for number, (got, wanted) in enumerate(zip(results_and_gradients(sample)[1], expected, strict=True)):
        assert_close(got, wanted, got.dtype.name, allowance, f"gradient {number}")


@each_row()
def test_values(row):
    for sample in samples(row):
        sample.check_values()


@each_row(lambda row: not row.no_empty)
def test_some_case_is_empty(row):
    def is_empty(sample):
        results = [to_array(item) for item in flatten(sample.call(sample.tensors()))]
        return any(np.size(array) == 0 for array in sample.arrays + results)

    assert any(map(is_empty, usual_samples(row))), "add a case with a size of zero, or say why not in no_empty"


@each_row(lambda row: row.errors)
def test_errors(row):
    for raises in row.errors:
        sample = Sample(row, raises.case, usual_dtype(row, raises.case), "error")
        tensors = sample.tensors()
        with pytest.raises(raises.error, match=raises.pattern):
            sample.call(tensors)


@each_row(has_gradient)
def test_gradient(row):
    for sample in double_samples(row):
        with sample.named():
            tensors = sample.tensors(requires_grad=True)
            check_against_finite_differences(sample.call, tensors, row.tolerance)
            assert_all_close([to_array(tensor) for tensor in tensors], sample.arrays, 0, "input after backward")


@each_row(lambda row: has_gradient(row, order=2))
def test_second_order_gradient(row):
    for sample in double_samples(row):
        with sample.named():
            tensors = sample.tensors(requires_grad=True)
            # A fused gradient kernel gives way to its decomposition when a higher order may follow.
            decomposed = gradient_arrays(sample.call(tensors), tensors, create_graph=True)
            assert_all_close(decomposed, results_and_gradients(sample)[1], row.tolerance, "differentiable gradient")
            check_against_finite_differences(*differentiated(sample.call, tensors), row.tolerance)


@each_row(lambda row: has_gradient(row) and not row.check)
def test_gradient_in_lower_precision(row):
    for sample in samples(row, (*HALF, "float32", "complex64")):
        with sample.named():
            compare_gradients_with_double(sample)


@each_row()
def test_strided_inputs(row):
    for sample in usual_samples(row):
        expected = results_and_gradients(sample)
        for layout, make in LAYOUTS.items():
            with sample.named(layout):
                results, gradients = results_and_gradients(sample, make=make)
                assert_all_close(results, expected[0], row.tolerance)
                assert_all_close(gradients, expected[1], 4 * row.tolerance, "gradient")


@each_row(lambda row: row.inplace)
def test_inplace_twin(row):
    tried = 0
    for sample in usual_samples(row):
        results, gradients = results_and_gradients(sample)
        if (results[0].shape, results[0].dtype) != (sample.arrays[0].shape, sample.arrays[0].dtype):
            continue
        tried += 1
        for layout, make in {"contiguous": to_tensor, **LAYOUTS}.items():
            with sample.named(layout):
                tensors = sample.tensors(make=make)
                assert sample.call(tensors, row.inplace) is tensors[0]
                assert_all_close([to_array(tensors[0])], results, row.tolerance)
        with sample.named():
            first, *rest = tensors = sample.tensors(requires_grad=True)
            written = sample.call([first.clone(), *rest], row.inplace)
            assert_all_close(gradient_arrays(written, tensors), gradients, 4 * row.tolerance, "gradient")
    assert tried, "no case has a result that fits its first argument"


@each_row(lambda row: {"float32", "float64"} & set(row.dtypes))
def test_other_instruction_sets(row):
    default = _core.active_isa()
    try:
        for isa in _core.supported_isas():
            if isa == default:
                continue
            _core.set_isa(isa)
            for sample in samples(row, ("float32", "float64")):
                with sample.named(f"on {isa}"):
                    sample.verify(sample.call(sample.tensors()))
                    if sample.dtype == "float32":
                        compare_gradients_with_double(sample)
    finally:
        _core.set_isa(default)


def spec_with_unknown_sizes(item, array):
    known = range(array.ndim) if item.known is True else [axis % array.ndim for axis in item.known or ()]
    shape = [size if axis in known else None for axis, size in enumerate(array.shape)]
    return sampan.static.InputSpec(shape, array.dtype.name)


def compare_graph_with_eager(sample, input_spec):
    def function(*tensors):
        args, kwargs = sample.arguments(tensors)
        return sample.row.function(*args, **kwargs)

    converted = sampan.jit.to_static(function, input_spec=input_spec, full_graph=True)

    def run(tensors):
        sample.reseed()
        return converted(*tensors)

    expected = results_and_gradients(sample)
    for _ in range(2):  # the second run reuses the plan and its memory
        results, gradients = results_and_gradients(sample, run)
        assert_all_close(results, expected[0], sample.row.tolerance)
        assert_all_close(gradients, expected[1], 4 * sample.row.tolerance, "gradient")


@each_row(lambda row: not row.no_graph)
def test_graph(row):
    for sample in usual_samples(row):
        with sample.named():
            compare_graph_with_eager(sample, None)


@each_row(lambda row: not row.no_graph and not row.known_sizes)
def test_graph_with_unknown_sizes(row):
    for sample in usual_samples(row):
        if sample.inputs:
            with sample.named():
                compare_graph_with_eager(sample, list(map(spec_with_unknown_sizes, sample.inputs, sample.arrays)))


@each_row(lambda row: not row.no_graph and not row.known_sizes)
def test_hand_built_program(row):
    """Here an unknown size shows as -1, where a converted function sees a number that the graph computes."""
    for sample in usual_samples(row):
        with sample.named():
            expected = [to_array(result) for result in flatten(sample.call(sample.tensors()))]
            specs = list(map(spec_with_unknown_sizes, sample.inputs, sample.arrays))
            with mode_guard(True), static.program_guard(program := static.Program(), static.Program()):
                feeds = [static.data(str(number), spec.shape, spec.dtype) for number, spec in enumerate(specs)]
                results = flatten(sample.call(feeds))
            kept = [at for at, item in enumerate(expected) if isinstance(item, np.ndarray)]
            sample.reseed()
            feed = {str(number): tensor for number, tensor in enumerate(sample.tensors())}
            fetched = static.Executor().run(program, feed, [results[at] for at in kept], return_numpy=False)
            assert_all_close(
                [to_array(item._tensor()) for item in fetched], [expected[at] for at in kept], row.tolerance
            )


def test_every_operator_is_reached_by_a_row():
    _core.count_operators(True)
    try:
        for _, row in ROWS:
            for sample in usual_samples(row) + samples(row, ("complex128",)):
                results_and_gradients(sample)
                if has_gradient(row, order=2) and any(sample.differentiable):
                    gradient, tensors = differentiated(sample.call, sample.tensors(requires_grad=True))
                    gradient_arrays(gradient(tensors), tensors)
    finally:
        counts = _core.count_operators(False)
    # These compute nothing: see tests/graph/test_effects.py.
    effects = {"print", "raise_if", "host_call", "host_gradient"}
    missing = sorted(name for name in _core.operator_names() if not counts.get(name) and name not in effects)
    assert not missing, f"no row reaches {missing}"
