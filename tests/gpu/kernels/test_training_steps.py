"""Random numbers, optimizers, resizing and recurrent cells."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
from sampan import _ops, nn
from sampan.nn import functional as F
from tests.gpu.kernels.comparison import FLOATS, SIZES, assert_agrees, numbers


@given(SIZES, FLOATS, st.sampled_from([0.0, 0.3, 1.0]))
def test_random_numbers_are_those_of_the_cpu(size, dtype, p):
    def function(x):
        samples = sampan.uniform([size], dtype, -1, 3), sampan.randn([size], dtype)
        return *samples, _ops.dropout(x, _ops.random_key(), p), sampan.bernoulli(x / 2)

    assert_agrees(function, numbers([size], dtype, low=0.25), gradients=True)


@given(SIZES, st.integers(-(2**63), 2**63 - 2), st.integers(1, 2**64))
def test_random_integers_are_those_of_the_cpu(size, low, span):
    assert_agrees(lambda: sampan.randint(low, min(low + span, 2**63 - 1), [size]))


def test_a_replayed_graph_draws_anew():
    def function(x):
        converted = sampan.jit.to_static(lambda x: F.dropout(x, 0.5) + sampan.rand([100]), full_graph=True)
        return [converted(x) for _ in range(5)]

    assert_agrees(function, numbers([100]))


OPTIMIZERS = {
    "sgd": lambda **rest: sampan.optimizer.SGD(0.1, weight_decay=0.01, **rest),
    "nesterov": lambda **rest: sampan.optimizer.Momentum(0.1, use_nesterov=True, **rest),
    "adam": lambda **rest: sampan.optimizer.Adam(0.1, weight_decay=0.01, **rest),
    "amsgrad": lambda **rest: sampan.optimizer.AdamW(0.1, amsgrad=True, **rest),
    "clipped": lambda **rest: sampan.optimizer.AdamW(0.1, grad_clip=nn.ClipGradByGlobalNorm(1.0), **rest),
}


def train(name, *values, **settings):
    params = [sampan.create_parameter(value.shape, value.dtype) for value in values]
    for param, value in zip(params, values, strict=True):
        param.set_value(value)
    optimizer = OPTIMIZERS[name](parameters=params, **settings)
    for step in range(3):
        sum((param * (step + 1) + param * value).sum() for param, value in zip(params, values, strict=True)).backward()
        optimizer.step()
        optimizer.clear_grad()
    return params


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_optimizers(name, dtype):
    arrays = [numbers([size], dtype, low=0.25) for size in (1, 1024, 0, 1025, 7, 5000)]
    assert_agrees(lambda *values: train(name, *values, multi_precision=True), *arrays, allowance=4)


@pytest.mark.parametrize("dtype", ["int32", "float16", "float64"])
def test_a_learning_rate_on_the_card_has_any_real_dtype(dtype):
    assert_agrees(lambda x, grad, rate: _ops.sgd(x, grad, rate, 0.0), numbers([9]), numbers([9]), np.array([3], dtype))


def test_adam_steps_many_parameters_in_few_launches(counted):
    arrays = [numbers([1 + 37 * number], low=0.25) for number in range(70)]
    assert_agrees(lambda *values: train("adam", *values), *arrays, allowance=4)
    with sampan.device.device_guard("gpu:0"):
        params = [sampan.create_parameter([2000], "float32") for _ in range(70)]
        optimizer = sampan.optimizer.Adam(parameters=params)
        sum(param.sum() for param in params).backward()
        optimizer.step()
        before = counted("launches")
        optimizer.step()
    assert counted("launches") - before == 6


def test_loss_scaling_skips_a_step_that_overflows(gpu, no_fallback):
    param = sampan.create_parameter([300], "float32")
    optimizer = sampan.optimizer.SGD(1.0, parameters=[param])
    scaler = sampan.amp.GradScaler(init_loss_scaling=2.0**16, decr_every_n_nan_or_inf=1)
    start = param.numpy()
    for moved in (0, 1):
        scaler.scale(param.astype("float16").astype("float32").sum()).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
        np.testing.assert_array_equal(param.numpy(), start - moved)


@given(
    st.lists(st.integers(1, 12), min_size=4, max_size=4),
    st.sampled_from(["nearest", "linear", "cubic", "linear_antialias"]),
    st.booleans(),
    FLOATS,
)
def test_resizing(sizes, mode, channels_last, dtype):
    shape = [2, *sizes[:2], 3] if channels_last else [2, 3, *sizes[:2]]

    def function(x):
        return _ops.interpolate(x, sizes[2:], [], mode, "starts" if mode == "nearest" else "centers", channels_last)

    assert_agrees(function, numbers(shape, dtype), gradients=True)


def test_resizing_to_a_length_whose_bands_take_several_uploads():
    assert_agrees(lambda x: F.interpolate(x, [900], mode="linear", data_format="NCW"), numbers([1, 2, 50]))


@given(st.sampled_from([nn.LSTM, nn.GRU, nn.SimpleRNN]), st.integers(1, 4), st.sampled_from([1, 5, 70]), st.booleans())
def test_recurrent_layers(kind, steps, size, has_lengths):
    def function(x, lengths):
        layer = kind(3, size, direction="bidirect")
        return layer(x, sequence_length=lengths if has_lengths else None)

    assert_agrees(function, numbers([4, steps, 3], "float32"), np.random.randint(0, steps + 1, 4), gradients=True)
