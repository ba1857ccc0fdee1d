import ml_dtypes  # noqa: F401  (teaches NumPy the name "bfloat16")
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sampan
import sampan.nn.functional as F
from tests.linalg import conv_reference


@st.composite
def windows(draw):
    """The input size, taps, stride, padding and dilation of one axis."""
    taps, stride, dilation = draw(st.integers(1, 5)), draw(st.integers(1, 4)), draw(st.integers(1, 3))
    padding = draw(st.tuples(st.integers(0, 5), st.integers(0, 5)))
    size = max((taps - 1) * dilation + 1 - sum(padding), 1) + draw(st.integers(0, 20))
    return size, taps, stride, padding, dilation


# Groups, and the input and output channels of one.
CHANNELS = st.tuples(st.integers(1, 3), st.integers(1, 20), st.integers(1, 36)) | st.tuples(
    st.integers(2, 20), st.just(1), st.integers(1, 2)
)


@given(st.integers(1, 4), CHANNELS, st.lists(windows(), min_size=1, max_size=2), st.booleans())
def test_values_and_gradients(batch, channels, axes, channels_last):
    check_values_and_gradients(batch, channels, axes, channels_last)


@settings(max_examples=8)  # the reference is slow at these sizes
@given(
    st.integers(1, 5),
    st.tuples(st.just(1), st.sampled_from([32, 45, 140]), st.sampled_from([33, 64, 135])),
    st.lists(st.tuples(st.integers(12, 21), st.tuples(st.integers(0, 3), st.integers(0, 3))), min_size=2, max_size=2),
    st.booleans(),
)
def test_sizes_that_take_winograds_algorithm(batch, channels, axes, channels_last):
    check_values_and_gradients(batch, channels, [(size, 3, 1, padding, 1) for size, padding in axes], channels_last)


@given(
    st.integers(1, 4),
    st.tuples(st.integers(1, 2), st.sampled_from([2, 3, 16, 18, 21]), st.sampled_from([2, 16, 19, 34])),
    st.lists(windows(), min_size=1, max_size=2),
    st.booleans(),
    st.sampled_from(["bfloat16", "bfloat16", "bfloat16", "float16"]),
)
def test_halves_are_summed_in_float32_and_rounded_once(batch, channels, axes, channels_last, dtype):
    check_values_and_gradients(batch, channels, axes, channels_last, dtype)


def check_values_and_gradients(batch, channels, axes, channels_last, dtype="float32"):
    groups, inputs, outputs = channels
    sizes, kernel, stride, padding, dilation = zip(*axes, strict=True)
    options = stride, padding, dilation, groups
    generator = np.random.default_rng(0)

    def whole_numbers(*shape):  # their sums are exact in any order
        return generator.integers(-3, 4, shape).astype("float32")

    def arranged(array):
        return np.moveaxis(array, 1, -1) if channels_last else array

    x, weight = whole_numbers(batch, groups * inputs, *sizes), whole_numbers(groups * outputs, inputs, *kernel)
    expected = conv_reference.conv(x, weight, *options)
    out_grad = whole_numbers(*expected.shape)

    operands = [sampan.to_tensor(array.astype(dtype), stop_gradient=False) for array in (arranged(x), weight)]
    spatial = "L" if len(axes) == 1 else "HW"
    data_format = f"N{spatial}C" if channels_last else f"NC{spatial}"
    pairs = [(0, 0), *padding, (0, 0)] if channels_last else [(0, 0), (0, 0), *padding]
    out = (F.conv1d if len(axes) == 1 else F.conv2d)(*operands, None, stride, pairs, dilation, groups, data_format)
    x_grad, weight_grad = sampan.grad(out, operands, sampan.to_tensor(arranged(out_grad).astype(dtype)))

    expected_x_grad = conv_reference.conv_transpose(out_grad, weight, sizes, *options)
    expected_weight_grad = conv_reference.weight_grad(x, out_grad, kernel, *options)
    for got, exact in [
        (out, arranged(expected)),
        (x_grad, arranged(expected_x_grad)),
        (weight_grad, expected_weight_grad),
    ]:
        np.testing.assert_array_equal(got.astype("float32").numpy(), exact.astype(dtype).astype("float32"))


@pytest.mark.parametrize("size", [7, 8, 9])
def test_same_padding_follows_an_unknown_size(size):
    weight = sampan.to_tensor(np.arange(8, dtype="float32").reshape(1, 1, 2, 4))

    def convolve(x):
        return F.conv2d(x, weight, stride=3, padding="SAME")

    converted = sampan.jit.to_static(convolve, [sampan.static.InputSpec([1, 1, None, None])], full_graph=True)
    x = sampan.to_tensor(np.arange(size * size, dtype="float32").reshape(1, 1, size, size))
    assert converted(x).shape == [1, 1, 3, 3]
    np.testing.assert_array_equal(converted(x).numpy(), convolve(x).numpy())


def test_huge_stride_and_padding_take_no_memory():
    out = F.conv2d(sampan.full([1, 1, 1, 1], 5.0), sampan.ones([1, 1, 1, 1]), stride=2**30, padding=2**30)
    assert out.tolist() == [[[[0, 0, 0], [0, 5, 0], [0, 0, 0]]]]


def test_output_size_may_be_a_tensor():
    x, weight = sampan.ones([1, 1, 3, 3]), sampan.ones([1, 1, 2, 2])
    assert F.conv2d_transpose(x, weight, stride=2, output_size=sampan.to_tensor([6, 7])).shape == [1, 1, 6, 7]
