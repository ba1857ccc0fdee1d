"""Kernels whose threads work together along lines: reductions, scans, softmax, norms and sorting."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import sampan
from sampan import _ops
from sampan.nn import functional as F
from tests.gpu.kernels.comparison import FLOATS, assert_agrees, axis_of, numbers, shapes

SHAPE_AND_AXIS = shapes().flatmap(lambda shape: st.tuples(st.just(shape), axis_of(shape)))
LONG_LINES = [([20000], 0), ([3, 6001], 1), ([6001, 3], 0), ([2, 300, 33], 1)]


def with_long_lines(*rest):
    def decorate(test):
        for shape_and_axis in LONG_LINES:
            test = example(shape_and_axis, *rest)(test)
        return test

    return decorate


@given(st.data(), shapes(max_rank=5), st.sampled_from(["float32", "bfloat16", "int32"]))
def test_reductions_over_any_axes(data, shape, dtype):
    axes = data.draw(st.lists(axis_of(shape), unique=True))

    def function(x):
        return x.sum(axes), x.mean(axes), x.max(axes), (x > -1.99).all(axes)

    assert_agrees(function, numbers(shape, dtype), allowance=10 if dtype == "float32" else 1)


@given(SHAPE_AND_AXIS, st.booleans())
@with_long_lines(False)
@with_long_lines(True)
def test_the_first_extreme_wins(shape_and_axis, has_nans):
    shape, axis = shape_and_axis
    x = numbers(shape, low=-200, high=200).round()
    x[x == 17] = np.nan if has_nans else -np.inf
    assert_agrees(lambda x: (x.argmax(axis), x.argmin(axis), x.max(axis), x.min(axis)), x, allowance=0)


@given(SHAPE_AND_AXIS, st.booleans())
@with_long_lines(True)
def test_scans(shape_and_axis, reverse):
    shape, axis = shape_and_axis

    def function(x, counts):
        return _ops.cumsum(counts, axis, reverse), x.logcumsumexp(axis), x.cummax(axis)

    assert_agrees(function, numbers(shape), numbers(shape, "int64"))


@given(SHAPE_AND_AXIS, FLOATS)
@with_long_lines("float32")
def test_softmax(shape_and_axis, dtype):
    shape, axis = shape_and_axis
    x = numbers(shape, dtype, low=-8, high=8)
    assert_agrees(lambda x: (F.softmax(x, axis), F.log_softmax(x, axis)), x, gradients=True, allowance=4)


def test_softmax_of_extremes():
    x = np.zeros([6, 300], "float32")
    x[0, :299], x[1], x[2, 5], x[3, 70], x[4], x[5, ::2] = -np.inf, -np.inf, np.inf, np.nan, -3e38, 1e30
    assert_agrees(lambda x: (F.softmax(x), F.log_softmax(x)), x)


@given(SHAPE_AND_AXIS, FLOATS, st.sampled_from(["none", "sum", "mean", "mean_of_all"]), st.booleans())
@example(([9001, 2], 1), "float32", "mean", True)
def test_losses(shape_and_axis, dtype, reduction, weighted):
    shape, axis = shape_and_axis
    label = np.random.randint(-1, shape[axis], shape[:axis] + shape[axis + 1 :])
    weight = numbers([shape[axis]], low=0.5)

    def function(x, label):
        settings = sampan.to_tensor(weight).astype(dtype) if weighted else None, axis, -1, reduction
        return _ops.cross_entropy(x, label, *settings)[0], _ops.nll_loss(x.abs(), label, *settings)

    assert_agrees(function, numbers(shape, dtype), label, gradients=True, allowance=2)


def per_channel(count, dtype):
    return [numbers([count], "float64" if dtype == "float64" else "float32", low=0.5) for _ in range(2)]


@given(shapes(2, 3), FLOATS)
@example([3000, 5], "float32")
def test_layer_norm(shape, dtype):
    def function(x, weight, bias):
        return _ops.layer_norm(x, shape[-1:], weight, bias, 0.01), _ops.layer_norm(x, shape[1:], None, None, 0.01)

    assert_agrees(function, numbers(shape, dtype), *per_channel(shape[-1], dtype), gradients=True, allowance=4)


@given(shapes(2, 4), FLOATS, st.sampled_from([1, -1]))
@example([1, 2, 9001], "float32", 1)
@example([6001, 3], "bfloat16", -1)
def test_batch_norm(shape, dtype, axis):
    running = per_channel(shape[axis], dtype)

    def function(x, weight, bias):
        operands = x, *map(sampan.to_tensor, running), weight, bias, 0.01, axis
        return _ops.batch_norm(*operands), _ops.batch_norm_training(*operands, 0.9)

    assert_agrees(function, numbers(shape, dtype), *per_channel(shape[axis], dtype), gradients=True, allowance=4)


@given(shapes(2, 2, most=2000), st.integers(1, 3), st.integers(1, 4), st.booleans(), FLOATS)
@example([1, 9001], 1, 2, False, "float32")
@example([2, 3001], 2, 2, True, "float32")
def test_group_norm(batch_and_pixels, groups, members, channels_last, dtype):
    shape = list(batch_and_pixels)
    shape.insert(2 if channels_last else 1, groups * members)

    def function(x, weight, bias):
        return _ops.group_norm(x, groups, weight, bias, 0.01, channels_last)

    assert_agrees(function, numbers(shape, dtype), *per_channel(groups * members, dtype), gradients=True, allowance=4)


def test_variance_is_exact_far_from_zero(gpu):
    x = numbers([4, 5000]) + np.float32(1e4)
    variance = _ops.group_norm(sampan.to_tensor(x[None]), 4, None, None, 0.0, False)[2]
    np.testing.assert_allclose(variance.numpy()[0], x.astype("float64").var(1), rtol=1e-3)


@given(shapes(max_rank=3, most=3000).flatmap(lambda s: st.tuples(st.just(s), axis_of(s))), st.booleans())
@example(([2, 4100], 1), True)
def test_sorting_is_stable(shape_and_axis, descending):
    shape, axis = shape_and_axis
    x = numbers(shape, low=-20, high=20).round()
    x[x == 3] = np.nan

    def function(x):
        return _ops.sort(x, axis, descending), _ops.topk(x, (shape[axis] + 2) // 3, axis, descending)

    assert_agrees(function, x, allowance=0)


@settings(max_examples=8)
@given(st.integers(1025, 5000), st.integers(1, 600), st.sampled_from([0, 1]), st.booleans())
@example(4097, 512, 1, True)
@example(1025, 513, 0, False)
def test_the_first_few_of_a_long_line(size, k, axis, largest):
    x = np.moveaxis(numbers([size, 2], low=-200, high=200).round(), 0, axis).copy()
    x[x == 3] = np.nan
    assert_agrees(lambda x: _ops.topk(x, k, axis, largest), x, allowance=0)


def test_the_first_few_of_a_vocabulary_take_few_launches(counted):
    x = numbers([20_000])
    indices = sampan.to_tensor(x, place="gpu:0").topk(40)[1]
    np.testing.assert_array_equal(indices.numpy(), np.argsort(-x, kind="stable")[:40])
    assert counted("launches") == 5  # 32,768 entries are made, 2,048 and then 128 are left, and those sorted and read


@pytest.mark.parametrize("name", ["sum", "mean", "prod", "all", "any"])
def test_reducing_nothing(name):
    assert_agrees(lambda x: getattr(_ops, name)(x, [1]), numbers([3, 0, 2]))
