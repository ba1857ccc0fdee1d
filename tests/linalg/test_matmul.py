import ml_dtypes  # noqa: F401  (teaches NumPy the name "bfloat16")
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import sampan

SIZES = st.integers(0, 7) | st.integers(8, 70)


def whole_numbers(shape, seed, dtype="float32"):
    """Their products and sums are exact in any order."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


@st.composite
def laid_out(draw, array):
    """A tensor equal to `array`, with its axes in any order in memory, and maybe gaps between its elements."""
    order = draw(st.permutations(range(array.ndim)))
    step = draw(st.sampled_from([1, 1, 2]))
    stored = sampan.to_tensor(np.repeat(array.transpose(order), step, -1))
    return stored[..., ::step].transpose(np.argsort(order).tolist())


@given(
    st.data(),
    mutually_broadcastable_shapes(num_shapes=2, max_dims=3, max_side=3),
    st.tuples(SIZES, SIZES, SIZES),
    st.tuples(st.booleans(), st.booleans()),
    st.sampled_from(["float32", "float32", "float64", "int64", "complex64"]),
)
def test_any_shapes_and_strides(data, batches, sizes, transposes, dtype):
    rows, depth, columns = sizes
    x = whole_numbers((*batches.input_shapes[0], rows, depth), 0, dtype)
    y = whole_numbers((*batches.input_shapes[1], depth, columns), 1, dtype)
    operands = [data.draw(laid_out(a.swapaxes(-1, -2) if t else a)) for a, t in zip((x, y), transposes, strict=True)]
    np.testing.assert_array_equal(sampan.matmul(*operands, *transposes).numpy(), x @ y, strict=True)


@pytest.mark.parametrize(
    ("x_shape", "y_shape"),
    [((301, 530), (530, 611)), ((5, 67, 130), (5, 130, 70)), ((700, 900), (900,)), ((900,), (900, 700))],
)
def test_products_large_enough_for_threads(x_shape, y_shape):
    x, y = whole_numbers(x_shape, 0), whole_numbers(y_shape, 1)
    np.testing.assert_array_equal((sampan.to_tensor(x) @ sampan.to_tensor(y)).numpy(), x @ y)


@given(st.integers(1, 70), st.integers(500, 900), st.integers(30, 300), st.sampled_from(["float32", "float64"]))
def test_a_batch_against_a_tall_weight(rows, depth, columns, dtype):
    shapes = (rows, depth), (depth, columns), (columns,)
    x, weight, bias = (whole_numbers(shape, seed, dtype) for seed, shape in enumerate(shapes))
    product = sampan.nn.functional.linear(*map(sampan.to_tensor, (x, weight, bias)))
    np.testing.assert_array_equal(product.numpy(), x @ weight + bias, strict=True)


@pytest.mark.parametrize("rows", [1, 8])
def test_long_sums_stay_accurate(rows):
    x = np.full((rows, 1_000_000), 0.1, "float32")
    product = sampan.matmul(sampan.to_tensor(x), sampan.ones(x.shape), transpose_y=True)
    np.testing.assert_allclose(product.numpy(), 100_000, rtol=1e-4)


def test_nan_reaches_its_own_row_and_column_only():
    x, y = np.ones((7, 19), "float32"), np.zeros((19, 21), "float32")
    x[6, 18] = y[0, 20] = np.nan
    expected = (x[:, :, None] * y).sum(1)
    np.testing.assert_array_equal(sampan.matmul(sampan.to_tensor(x), sampan.to_tensor(y)).numpy(), expected)


def test_keyword_aliases_and_out():
    x, out = sampan.to_tensor([[1.0, 2.0]]), sampan.zeros([1, 1])
    sampan.matmul(input=x, other=x, transpose_y=True, out=out)
    assert out.tolist() == [[5.0]]
    assert sampan.dot(input=x, tensor=x).tolist() == [5.0]


@given(
    st.data(),
    st.sampled_from([(), (3,)]),
    st.tuples(SIZES | st.just(401), SIZES | st.just(1101), SIZES | st.just(300)),
    st.sampled_from(["bfloat16", "bfloat16", "float16"]),
)
def test_halves_are_summed_in_float32_and_rounded_once(data, batch, sizes, dtype):
    rows, depth, columns = sizes
    x, y = whole_numbers((*batch, rows, depth), 0) * 7, whole_numbers((depth, columns), 1)
    bias = whole_numbers(columns, 2)
    operands = [data.draw(laid_out(array.astype(dtype))) for array in (x, y, bias)]
    for product, exact in [
        (sampan.matmul(*operands[:2]), x @ y),
        (sampan.nn.functional.linear(*operands), x @ y + bias),
    ]:
        assert product.dtype == operands[0].dtype
        np.testing.assert_array_equal(product.astype("float32").numpy(), exact.astype(dtype).astype("float32"))


def test_bfloat16_operands_that_start_at_an_odd_element():
    x = whole_numbers((9, 42), 0)
    sliced = sampan.to_tensor(x).astype("bfloat16")[:, 1:41]
    product = sampan.matmul(sliced, sliced, transpose_y=True).astype("float32")
    np.testing.assert_array_equal(product.numpy(), x[:, 1:41] @ x[:, 1:41].T)


def test_a_bfloat16_nan_leaves_its_neighbour_in_memory_alone():
    x = np.ones((7, 19), "float32")
    x[3, 0] = np.nan
    ones = sampan.ones([19, 5], "bfloat16")
    product = sampan.to_tensor(x).astype("bfloat16") @ ones
    np.testing.assert_array_equal(product.astype("float32").numpy(), x @ np.ones((19, 5)))
