"""Gathering and scattering, and what becomes of data that a kernel refuses."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
from sampan import _ops
from sampan.nn import functional as F
from tests.gpu.kernels.comparison import assert_agrees, axis_of, numbers, shapes


@given(st.data(), shapes(max_rank=3, most=3000), st.sampled_from(["float32", "int16", "complex64"]))
def test_rows_that_are_named_more_than_once(data, shape, dtype):
    axis = data.draw(axis_of(shape))
    index = np.random.randint(-shape[axis], shape[axis], data.draw(st.integers(1, min(3 * shape[axis], 300))))
    value = numbers([*shape[:axis], len(index), *shape[axis + 1 :]], dtype)

    def function(x, index, value):
        return x.gather(index, axis), *(_ops.index_put(x, [index], value, adds, axis) for adds in (False, True))

    assert_agrees(function, numbers(shape, dtype), index, value)


@given(st.data(), shapes(max_rank=3, most=3000), st.sampled_from(["multiply", "amin", "amax"]))
def test_along_an_axis(data, shape, reduce):
    axis = data.draw(axis_of(shape))
    picks = [data.draw(st.integers(1, size)) for size in shape]
    indices = np.random.randint(0, shape[axis], picks).astype("int32")

    def function(x, indices, values):
        return (
            _ops.take_along_axis(x, indices, axis),
            _ops.put_along_axis(x, indices, values, axis),
            _ops.reduce_along_axis(x, indices, values, axis, reduce),
        )

    assert_agrees(function, numbers(shape), indices, numbers(picks), gradients=True)


@pytest.mark.parametrize("reduce", ["amin", "amax"])
def test_of_equal_extremes_the_old_one_stays(gpu, reduce):
    x = sampan.to_tensor([0.0, -0.0])
    result = _ops.reduce_along_axis(x, sampan.arange(2), -x, 0, reduce)
    assert np.signbit(result.numpy()).tolist() == [False, True]


@given(shapes(2, 2, most=5000), st.sampled_from([None, 0]))
def test_embedding(shape, padding):
    ids = np.random.randint(0, shape[0], [2, 5])
    assert_agrees(lambda ids, table: F.embedding(ids, table, padding), ids, numbers(shape), gradients=True)


@pytest.mark.parametrize("flag", ["FLAGS_cudnn_deterministic", "FLAGS_embedding_deterministic"])
def test_a_flag_keeps_sums_in_the_order_of_the_cpu(flag):
    before = sampan.get_flags(flag)
    sampan.set_flags({flag: type(before[flag])(1)})
    try:
        arrays = numbers([3, 4, 70]), np.random.randint(0, 4, 200), numbers([3, 200, 70])
        assert_agrees(lambda x, index, value: sampan.index_add(x, index, 1, value), *arrays, allowance=0)
    finally:
        sampan.set_flags(before)


@given(shapes(max_rank=3), st.sampled_from([-3, 0, 1.9, 3]))
def test_masks(shape, threshold):
    assert_agrees(lambda x: (sampan.nonzero(x > threshold), x[x > threshold]), numbers(shape), allowance=0)


REFUSALS = {
    "gather": (IndexError, r"gather: index 1099511627776 is out of range for axis 0 of size 4", sampan.gather),
    "embedding": (ValueError, r"in \[0, 4\), but element 1 of x is 1099511627776", lambda x, i: F.embedding(i, x)),
    "scatter": (IndexError, r"index 1099511627776 is out of range", lambda x, i: sampan.scatter(x, i, x)),
    "take": (IndexError, r"axis 1 of size 3", lambda x, i: _ops.take_along_axis(x, i.unsqueeze(1), 1)),
    "label": (IndexError, r"label 1099511627776 \(at position 1\).* 3 classes", F.cross_entropy),
    "divisor": (ZeroDivisionError, r"integer division by zero", lambda x, i: i // (i - 2**40)),
    "chance": (IndexError, r"but one is 1099511627776", lambda x, i: sampan.bernoulli(i.astype("float64"))),
}


def operands():
    return sampan.to_tensor(numbers([4, 3])), sampan.to_tensor([0, 1, 1, 0]), sampan.to_tensor([0, 2**40, 1, 0])


@pytest.mark.parametrize("case", REFUSALS)
def test_bad_data_raises_at_once_and_the_card_goes_on(gpu, no_fallback, case):
    error, message, function = REFUSALS[case]
    x, good, bad = operands()
    with pytest.raises(error, match=message):
        function(x, bad)
    assert np.isfinite(function(x, good).numpy()).all()


@pytest.mark.parametrize("case", REFUSALS)
def test_bad_data_in_a_replayed_graph_raises_before_a_result_is_seen(gpu, no_fallback, case):
    error, message, function = REFUSALS[case]
    converted = sampan.jit.to_static(lambda x, index: function(x, index) * 2, full_graph=True)
    x, good, bad = operands()
    for _ in range(4):
        converted(x, good)
    with pytest.raises(error, match=message):
        converted(x, bad).numpy()
    assert np.isfinite(converted(x, good).numpy()).all()


def test_a_bad_index_leaves_the_target_as_it_was(gpu):
    x, _, bad = operands()
    before = x.numpy()
    with pytest.raises(IndexError):
        x[bad] = 9.0
    np.testing.assert_array_equal(x.numpy(), before)
