"""A converted network trains on a card with its images channels-last, and is replayed, with the CPU's results."""

import contextlib
import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sampan
from sampan import _core, _ops, nn
from sampan.nn import functional as F
from tests.gpu.libraries.comparing import assert_close, normal, on

STEPS = {
    "conv": lambda net, y, x: net.conv(y),
    "norm": lambda net, y, x: net.norm(y),
    "tanh": lambda net, y, x: y.tanh(),
    "residual": lambda net, y, x: y + x,
    "gate": lambda net, y, x: y * F.sigmoid(F.adaptive_avg_pool2d(y, 1)),
    "pool": lambda net, y, x: F.max_pool2d(y, 3, 1, 1),
    "transposed": lambda net, y, x: F.conv2d_transpose(y, net.conv.weight, padding=1),
    "joined": lambda net, y, x: sampan.concat([y, x], 1)[:, 2:6],
    "softmax": lambda net, y, x: F.softmax(y, 1),
    "branch": lambda net, y, x: sampan.static.nn.cond(x.sum() > 0, lambda: net.conv(y), lambda: y * 2),
}


class Net(nn.Layer):
    def __init__(self, steps):
        super().__init__()
        self.steps, self.conv, self.norm = steps, nn.Conv2D(4, 4, 3, padding=1), nn.BatchNorm2D(4)

    def forward(self, x):
        y = self.conv(x)
        for step in self.steps:
            y = STEPS[step](self, y, x)
        return y


def train_once(net, place, seed):
    x = on(place, normal(2, 4, 5, 3, seed=seed), stop_gradient=False)
    net.clear_gradients(set_to_zero=False)
    y = net(x)
    y.backward(on(place, normal(*y.shape, seed=9)))
    return [y, x.grad, *net.state_dict().values(), *(it.grad for it in net.parameters() if it.grad is not None)]


@settings(max_examples=max(40, settings().max_examples))
@given(st.lists(st.sampled_from(list(STEPS)), max_size=5), st.sampled_from([2, None]), st.booleans())
def test_results_and_gradients_are_those_of_eager_code(steps, batch, has_own_stream):
    plain = Net(steps)
    spec = [sampan.static.InputSpec([batch, 4, 5, 3], stop_gradient=False)]
    converted = sampan.jit.to_static(copy.deepcopy(plain).to("gpu:0"), spec, full_graph=True)
    sampan.device.synchronize("gpu:0")
    with sampan.device.stream_guard(sampan.device.Stream("gpu:0")) if has_own_stream else contextlib.nullcontext():
        for seed in range(4):
            for got, expected in zip(train_once(converted, "gpu:0", seed), train_once(plain, "cpu", seed), strict=True):
                assert got.is_contiguous() == expected.is_contiguous()
                assert_close(got, expected, 2e-4)


@pytest.mark.parametrize(("passes", "shape"), [("", "[2, 5, 3, 4]"), ("-layout", "[2, 4, 5, 3]")])
def test_images_stay_channels_last(monkeypatch, passes, shape):
    monkeypatch.setenv("SAMPAN_PASSES", passes)
    net = sampan.jit.to_static(Net(["norm", "tanh", "pool", "conv"]).to("gpu:0"), full_graph=True)
    _core.record_kernels(True, True)
    train_once(net, "gpu:0", 0)
    runs = _core.take_kernel_runs()
    _core.record_kernels(False, False)
    shapes = [shapes for name, _, _, _, shapes, _ in runs if name.startswith(("conv", "batch_norm", "max_pool"))]
    assert len(shapes) == 10 and all(it.startswith(shape) for it in shapes)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("causal", [True, False])
def test_attention_is_replayed(dtype, causal):
    def attend(x):
        return _ops.attention(x, x.tanh(), x, None if causal else x[0, :, 0, :5].detach(), 0.5, causal)

    converted, before = sampan.jit.to_static(attend, full_graph=True), _core.replays_of_thread()
    for seed in range(4):
        x = normal(2, 5, 3, 8, dtype=dtype, seed=seed)
        on_card, on_host = on("gpu:0", x, stop_gradient=False), on("cpu", x, stop_gradient=False)
        assert_close(sampan.grad(converted(on_card), on_card)[0], sampan.grad(attend(on_host), on_host)[0])
    assert _core.replays_of_thread() - before == 4
