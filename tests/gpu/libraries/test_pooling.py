import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sampan
from sampan import _ops
from sampan.nn import functional as F
from tests.gpu.libraries.comparing import assert_agrees, assert_close, normal, on


@st.composite
def poolings(draw):
    """The shape of an input, and the settings of the pooling operators."""
    is_regular = draw(st.booleans())
    mode = "floor" if is_regular else draw(st.sampled_from(["floor", "ceil", "same", "adaptive"]))
    sizes, window, stride, padding = [], [], [], []
    for _ in range(draw(st.sampled_from([2, 2, 1, 3]))):
        window.append(draw(st.integers(1, 4)))
        stride.append(draw(st.integers(1, 3)))
        margin = st.integers(0, window[-1] // 2 if is_regular else 5)
        padding += [draw(margin)] * 2 if is_regular else [draw(margin), draw(margin)]
        sizes.append(draw(st.integers(1 if mode == "adaptive" else window[-1], 8)))
    batch, channels = draw(st.integers(1, 2)), draw(st.sampled_from([3, 1]))
    channels_last = not is_regular and draw(st.booleans())
    shape = [batch, *sizes, channels] if channels_last else [batch, channels, *sizes]
    return shape, (window, stride, padding, mode, channels_last)


DTYPES = st.sampled_from(["float32", "float32", "float64", "float16"])


@settings(max_examples=max(100, settings().max_examples))
@given(poolings(), DTYPES, st.booleans())
def test_maxima_their_places_and_two_orders_of_gradient(pooling, dtype, has_nan):
    shape, options = pooling
    x = normal(*shape, dtype=dtype).round()  # with ties
    if has_nan:
        x[x == 1] = np.nan
    assert_agrees(lambda x: _ops.max_pool(x, *options), x)
    for function in (_ops.max_pool_mask, lambda x, *options: _ops.max_pool_select(x, x * 2 + 1, *options)):
        assert_close(function(on("gpu:0", x), *options), function(on("cpu", x), *options), tolerance=0)


@settings(max_examples=max(100, settings().max_examples))
@given(poolings(), DTYPES, st.booleans())
def test_averages(pooling, dtype, exclusive):
    shape, options = pooling
    assert_agrees(lambda x: _ops.avg_pool(x, *options, exclusive), normal(*shape, dtype=dtype))


@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
def test_the_average_of_a_whole_image(data_format):
    assert_agrees(lambda x: F.adaptive_avg_pool2d(x, 1, data_format), normal(2, 3, 20, 7) + 100)


def test_usual_windows_go_to_cudnn(counted):
    x = on("gpu:0", normal(2, 3, 8, 8), stop_gradient=False)
    F.max_pool2d(x, 3, 2, 1)
    sampan.grad(F.avg_pool2d(x, 2), x)
    assert counted("cudnn runs") == 3


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "float64"])
@pytest.mark.parametrize(
    ("shape", "window"), [((2, 7, 6, 8), ([3, 2], [2, 1], [1, 1, 0, 0])), ((1, 9, 16), ([3], [2], [1, 1]))]
)
def test_channels_last_where_each_shape_may_be_compiled(flags, dtype, shape, window):
    flags(cudnn_exhaustive_search=True)
    x = normal(*shape, dtype=dtype) - np.array(3, dtype)  # below any padding with zeros
    x.flat[::37] = np.nan
    assert_agrees(lambda x: _ops.max_pool(x, *window, "floor", True), x)
    for exclusive in (False, True):
        assert_agrees(lambda x, it=exclusive: _ops.avg_pool(x, *window, "floor", True, it), x)


@pytest.mark.parametrize(("may_compile", "runs"), [(False, 0), (True, 2)])
def test_channels_last_goes_to_cudnn_only_then(counted, flags, may_compile, runs):
    flags(cudnn_exhaustive_search=may_compile)
    x = on("gpu:0", normal(2, 8, 8, 4), stop_gradient=False)
    F.max_pool2d(x, 3, 2, 1, data_format="NHWC")
    sampan.grad(F.avg_pool2d(x, 2, data_format="NHWC"), x)
    assert counted("cudnn runs") == runs
