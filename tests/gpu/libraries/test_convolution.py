import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sampan
from sampan.nn import functional as F
from tests.gpu.libraries.comparing import FLOATING, assert_agrees, assert_close, error_of, normal, on


@st.composite
def windows(draw):
    """The input size, taps, stride, padding and dilation of one axis."""
    taps, stride, dilation = draw(st.integers(1, 4)), draw(st.integers(1, 3)), draw(st.integers(1, 2))
    padding = draw(st.tuples(st.integers(0, 4), st.integers(0, 4)) | st.sampled_from([(0, 0), (1, 1)]))
    size = max((taps - 1) * dilation + 1 - sum(padding), 1) + draw(st.integers(0, 6))
    return size, taps, stride, padding, dilation


@settings(max_examples=max(120, settings().max_examples))
@given(
    batch=st.sampled_from([1, 2, 3, 0]),
    channels=st.tuples(st.sampled_from([1, 1, 2, 3]), st.sampled_from([1, 3, 8]), st.sampled_from([1, 2, 5, 8])),
    axes=st.lists(windows(), min_size=1, max_size=2),
    channels_last=st.booleans(),
    has_bias=st.booleans(),
    unaligned=st.booleans(),
    dtype=FLOATING,
)
def test_values_and_gradients(batch, channels, axes, channels_last, has_bias, unaligned, dtype):
    groups, inputs, outputs = channels
    sizes, kernel, stride, padding, dilation = zip(*axes, strict=True)
    spatial = "L" if len(axes) == 1 else "HW"
    data_format = f"N{spatial}C" if channels_last else f"NC{spatial}"
    pairs = [(0, 0), *padding, (0, 0)] if channels_last else [(0, 0), (0, 0), *padding]
    image = [*sizes, groups * inputs] if channels_last else [groups * inputs, *sizes]
    shapes = [[batch + unaligned, *image], [groups * outputs, inputs, *kernel], *[[groups * outputs]] * has_bias]

    def convolve(x, weight, bias=None):
        function = F.conv1d if len(axes) == 1 else F.conv2d
        return function(x[int(unaligned) :], weight, bias, stride, pairs, dilation, groups, data_format)

    assert_agrees(convolve, *(normal(*shape, dtype=dtype, seed=i) for i, shape in enumerate(shapes)))


@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
def test_transposed(data_format):
    def spread(x, weight):
        return F.conv2d_transpose(x, weight, None, 2, [1, 0, 0, 2], 1, groups=2, data_format=data_format)

    assert_agrees(spread, normal(2, 4, 4, 4), normal(4, 3, 3, 2))


def test_tf32_is_used_only_when_allowed(flags):
    operands = normal(2, 32, 8, 8), normal(32, 32, 1, 1)
    assert error_of(F.conv2d, *operands) < 1e-5
    flags(cudnn_allow_tf32=True)
    assert error_of(F.conv2d, *operands) < 2e-3
    sampan.base.core.set_cudnn_switch(False)
    assert error_of(F.conv2d, *operands) < 1e-5


def test_the_flags_choose_among_engines(flags, counted):
    x, weight = on("gpu:0", normal(2, 3, 6, 5)), on("gpu:0", normal(4, 3, 2, 2), stop_gradient=False)
    flags(cudnn_allow_tf32=True, cudnn_deterministic=True)
    assert error_of(F.conv2d, x.numpy(), weight.numpy()) > 3e-5
    F.conv2d(x, weight).backward()
    assert counted("cudnn unordered sums") == 0
    flags(cudnn_deterministic=False)
    F.conv2d(x, weight).backward()
    assert counted("cudnn unordered sums") == 1
    flags(conv_workspace_size_limit=0)  # which leaves the simulator's engine without tensor cores
    assert error_of(F.conv2d, x.numpy(), weight.numpy()) < 1e-5


@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "float64"])
def test_engines_that_are_timed_give_the_same(flags, data_format, dtype):
    flags(cudnn_exhaustive_search=True)
    operands = (normal(*shape, dtype=dtype) for shape in [(2, 8, 8, 8), (8, 8, 3, 3), (8,)])
    assert_agrees(lambda x, weight, bias: F.conv2d(x, weight, bias, padding=1, data_format=data_format), *operands)


def test_the_fastest_engine_is_found_once_unless_results_must_repeat(flags, counted):
    """Of the simulator's three for a weight's gradient, the second is the fastest: ordered sums, but in TF32."""
    x, weight, y_grad = normal(2, 3, 7, 9), normal(4, 3, 2, 2), normal(2, 4, 6, 8)

    def weight_grad(place):
        leaf = on(place, weight, stop_gradient=False)
        return sampan.grad(F.conv2d(on(place, x), leaf), leaf, on(place, y_grad))[0].numpy()

    flags(cudnn_allow_tf32=True, cudnn_exhaustive_search=True, cudnn_deterministic=True)
    weight_grad("gpu:0")
    assert counted("cudnn runs") == 2
    flags(cudnn_deterministic=False)
    weight_grad("gpu:0")
    runs, unordered = counted("cudnn runs"), counted("cudnn unordered sums")
    assert unordered > 0
    assert 1e-4 < np.abs(weight_grad("gpu:0") - weight_grad("cpu")).max() < 0.1
    assert (counted("cudnn runs"), counted("cudnn unordered sums"), counted("refusals")) == (runs + 2, unordered, 0)


def test_a_call_that_is_new_during_a_capture_is_recorded_without_timing(flags, gpu):
    """A batch that moves is copied to a place that is better aligned, which makes it another call to cuDNN."""
    flags(cudnn_exhaustive_search=True)
    x, weight = normal(80), normal(2, 1, 3)
    on_card = on(gpu, x), on(gpu, weight)
    function = sampan.jit.to_static(lambda x, weight: F.conv1d(x, weight).tanh().flip(0), full_graph=True)
    before = sampan._core.replays_of_thread()
    for first in range(1, 21, 4):
        got = function(on_card[0][first : first + 13].reshape([1, 1, 13]), on_card[1])
        assert_close(got, F.conv1d(on("cpu", x[None, None, first : first + 13]), on("cpu", weight)).tanh())
    assert sampan._core.replays_of_thread() == before + 3


def test_a_layer_is_one_call_whose_plan_is_kept(counted, gpu):
    layer, x = sampan.nn.Conv2D(3, 6, 3), sampan.ones([1, 3, 11, 4])
    layer(x)
    plans, alive = counted("cudnn plans"), counted("cudnn descriptors made") - counted("cudnn descriptors destroyed")
    for _ in range(3):
        layer(x)
    assert counted("cudnn runs") == counted("cudnn epilogues") == 4 and counted("cudnn plans") == plans
    assert counted("cudnn descriptors made") - counted("cudnn descriptors destroyed") == alive


def test_plans_are_bounded_and_outlive_the_graphs_that_recorded_them(counted, gpu):
    weight = on("gpu:0", normal(2, 1, 1))
    function = sampan.jit.to_static(lambda x: F.conv1d(x, weight).tanh() + 1, full_graph=True)
    x = on("gpu:0", normal(1, 1, 3))
    for _ in range(4):
        function(x)
    for stride in range(2, 4200):
        F.conv1d(x, weight, stride=stride)
    each_plan = 7  # descriptors, at least
    assert counted("cudnn descriptors made") - counted("cudnn descriptors destroyed") < 4096 * each_plan
    launches = counted("graph launches")
    assert_close(function(x), on("cpu", np.tanh(weight.numpy()[:, 0] * x.numpy()) + 1))
    assert counted("graph launches") == launches + 1


def test_each_card_has_its_own_handle(two_cards):
    x, weight = normal(1, 2, 4, 4), normal(2, 2, 3, 3)
    for place in ("gpu:0", "gpu:1", "gpu:0"):
        assert_close(F.conv2d(on(place, x), on(place, weight)), F.conv2d(on("cpu", x), on("cpu", weight)))
