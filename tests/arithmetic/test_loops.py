"""The shared drivers against NumPy, over shapes, strides and dtypes. Whole numbers keep every sum exact."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import sampan
from sampan import _core, _ops

pytestmark = pytest.mark.usefixtures("isa")

DTYPES = st.sampled_from(["float32", "float32", "float64", "float16", "int8", "int32", "int64", "complex64"])
# Around the sizes of a vector, a buffer, a block of a reduction and a thread's share.
SIZES = st.sampled_from([1, 2, 3, 7, 8, 17, 64, 129, 1025, 4097, 70001])
SHAPES = st.lists(SIZES, min_size=1, max_size=4).filter(lambda shape: np.prod(shape, dtype=float) < 3e5)


@st.composite
def operands(draw, shape, dtype):
    """An array and an equal tensor, whose axes may be permuted, stepped or reversed in memory."""
    order = draw(st.permutations(range(len(shape))) | st.just(list(range(len(shape)))))
    step = draw(st.sampled_from([1, 1, 2, -1])) if shape else 1
    stored = [shape[axis] for axis in order]
    if step == 2:
        stored[-1] *= 2
    memory = np.asarray(np.random.default_rng(draw(st.integers(0, 9))).integers(-5, 6, stored)).astype(dtype)
    tensor = sampan.to_tensor(memory)
    if not shape:
        return memory, tensor
    inverse = np.argsort(order).tolist()
    return memory[..., ::step].transpose(inverse), tensor[..., ::step].transpose(inverse)


def narrowed_shapes(shape):
    sizes = st.tuples(*[st.sampled_from([size, 1]) for size in shape])
    return st.builds(lambda kept, start: list(kept[start:]), sizes, st.integers(0, len(shape)))


def assert_same(tensor, array):
    np.testing.assert_array_equal(tensor.numpy(), array, strict=True)
    assert tensor.is_contiguous()


@given(st.data(), SHAPES | arrays.array_shapes(min_dims=0, max_dims=6, min_side=0, max_side=3).map(list), DTYPES)
def test_broadcasting(data, shape, dtype):
    a, x = data.draw(operands(shape, dtype))
    b, y = data.draw(operands(data.draw(narrowed_shapes(shape)), dtype))
    c, mask = data.draw(operands(data.draw(narrowed_shapes(shape)), "bool"))
    assert_same(y - x, b - a)
    assert_same(x < y, a < b)
    assert_same(sampan.where(mask, x, y), np.where(c, a, b))
    assert_same(mask & (x == y), c & (a == b))
    np.testing.assert_array_equal(x.multiply_(y).numpy(), a * b)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32", "complex128"])
@pytest.mark.parametrize("width", [2, 3, 12, 13])
def test_short_last_axis(dtype, width):
    a = np.random.randint(-5, 6, (2, 2100, 2 * width)).astype(dtype)
    x, first = sampan.to_tensor(a), a[..., :width].copy()
    for key in [np.s_[0, 0, :width], np.s_[..., :1], np.s_[:, :1, ::2], np.s_[0, ::-1, width:], np.s_[..., ::-2]]:
        assert_same(sampan.to_tensor(first).subtract_(x[key]), first - a[key])
        assert_same(sampan.where(x[key] == 1, 2, x[..., :width]), np.where(a[key] == 1, 2, first))


def test_large_transposed_operands():
    a = np.random.randint(-5, 6, (150, 131)).astype("float32")
    x = sampan.to_tensor(a)
    assert_same(x.T * x.T - x.reshape([131, 150]), a.T * a.T - a.reshape(131, 150))


@given(st.data(), SHAPES, DTYPES)
def test_reductions(data, shape, dtype):
    a, x = data.draw(operands(shape, dtype))
    axes = tuple(data.draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, unique=True)))
    wide = a.astype(np.promote_types(dtype, np.int64))
    result = x.sum(axes)
    assert_same(result, wide.sum(axes).astype(result.numpy().dtype))
    assert_same(_ops.sum_to(x, x.sum(axes, keepdim=True).shape), wide.sum(axes, keepdims=True).astype(dtype))
    assert_same(x.all(axes), a.all(axes))
    assert_same((x == 5).any(axes), (a == 5).any(axes))
    result = x.cumsum(axes[0])
    assert_same(result, wide.cumsum(axes[0]).astype(result.numpy().dtype))
    if dtype != "complex64":
        assert_same(x.max(axes), a.max(axes))
        assert_same(x.min(axes), a.min(axes))
        assert_same(x.argmax(axes[0]), a.argmax(axes[0]))
        assert_same(x.argmin(axes[0]), a.argmin(axes[0]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_an_extreme_or_a_nan_is_found_anywhere(dtype):
    for size in (5, 16, 83, 150):
        spike = np.eye(size, dtype=bool)
        for axis in (0, 1):
            x = sampan.to_tensor(np.where(spike, -1, -2).astype(dtype))
            assert x.max(axis).tolist() == (-(-x).min(axis)).tolist() == [-1] * size
            assert x.argmax(axis).tolist() == (-x).argmin(axis).tolist() == list(range(size))
            x = sampan.to_tensor(np.where(spike, np.nan, 1).astype(dtype))
            assert all(reduced.isnan().all() for reduced in (x.max(axis), x.min(axis), x.sum(axis)))
            assert x.argmax(axis).tolist() == x.argmin(axis).tolist() == list(range(size))


@pytest.mark.parametrize(
    ("shape", "axis"), [((3_000_000,), 0), ((500_000, 3), 0), ((100_000, 16), 0), ((300, 2, 999), (0, 2))]
)
def test_long_sums_are_accurate_and_the_same_on_any_number_of_threads(shape, axis):
    array = np.random.uniform(1, 2, shape).astype("float32")
    x = sampan.to_tensor(array)
    total = x.sum(axis).numpy()
    np.testing.assert_allclose(total, array.sum(axis, dtype="float64"), rtol=5e-7)
    threads = _core.thread_count()
    _core.set_thread_count(1)
    try:
        np.testing.assert_array_equal(x.sum(axis).numpy(), total)
    finally:
        _core.set_thread_count(threads)
