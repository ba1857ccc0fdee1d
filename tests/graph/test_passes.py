"""Each pass is held to the plain operators, and its work is seen in the graph that runs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
from sampan import nn
from sampan.nn import functional as F
from tests.graph.compiling import Branchy, assert_runs_as_eager, batch_norm, compiled, normal, operators_run

ELEMENTWISE = [
    lambda x, y: x + y,
    lambda x, y: x * y - 0.5,
    lambda x, y: sampan.tanh(x),
    lambda x, y: sampan.where(x > y, x, y * 2),
    lambda x, y: F.leaky_relu(y, 0.3),
    lambda x, y: x.mean(axis=-1, keepdim=True),
]


@given(
    shape=st.tuples(st.integers(0, 5), st.sampled_from([1, 3, 40]), st.sampled_from([1, 7, 130, 1100])),
    spreads=st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans(), st.booleans()), min_size=3, max_size=3),
    steps=st.lists(st.tuples(st.sampled_from(ELEMENTWISE), st.integers(1, 4), st.integers(1, 40)), max_size=30),
    unknown_sizes=st.booleans(),
)
def test_fusion_changes_no_bit(shape, spreads, steps, unknown_sizes):
    def program(*inputs):
        values = list(inputs)
        for step, x, y in steps:
            values.append(step(values[-x % len(values)], values[-y % len(values)]))
        return values[:2:-5]

    inputs = []
    for *spread, transposed in spreads:
        sizes = [1 if is_spread else size for is_spread, size in zip(spread, shape, strict=True)]
        inputs.append(normal(*sizes[::-1]).transpose([2, 1, 0]) if transposed else normal(*sizes))
    assert_runs_as_eager(compiled(program, *inputs, unknown_sizes=unknown_sizes), program, *inputs)


def test_a_chain_is_one_kernel_whose_errors_name_the_operator_and_the_line():
    def gate(x, y):
        scaled = x * y
        return sampan.tanh(scaled) + 1

    call = compiled(gate, normal(3), normal(3), unknown_sizes=True)
    assert operators_run(call).count("fused") == 1 and "tanh" not in operators_run(call)
    with pytest.raises(ValueError, match=rf"multiply: .*\[3\](.|\n)*line {gate.__code__.co_firstlineno + 1}\b"):
        call([normal(3), normal(4)])


@pytest.mark.usefixtures("isa")
@given(
    channels=st.sampled_from(
        [(3, 5, 1), (17, 35, 1), (70, 16, 1), (19, 19, 19), (72, 72, 72), (6, 4, 2), (3, 3, 3), (6, 27, 3), (4, 80, 4)]
    ),
    kernel=st.sampled_from([1, 3, 3, 3, 5, (1, 3)]),
    stride=st.sampled_from([1, 1, 2, (2, 1)]),
    dilation=st.sampled_from([1, 1, 1, 2]),
    padding=st.sampled_from([0, 1, 2, [0, 4, 5, 1], "SAME"]),
    image=st.tuples(st.integers(1, 3), st.integers(9, 30), st.integers(9, 40)),
    has_bias=st.booleans(),
    unknown_sizes=st.booleans(),
)
def test_a_packed_convolution_with_a_norm_and_an_epilogue(
    channels, kernel, stride, dilation, padding, image, has_bias, unknown_sizes
):
    inputs, outputs, groups = channels
    conv = nn.Conv2D(inputs, outputs, kernel, stride, padding, dilation, groups, bias_attr=None if has_bias else False)
    norm, gain = batch_norm(outputs), normal(outputs, 1, 1)

    def block(x, other):
        return F.hardswish(norm(conv(x)) + other) * gain

    x = normal(image[0], inputs, *image[1:])
    other = normal(*conv(x).shape)
    assert_runs_as_eager(compiled(block, x, other, unknown_sizes=unknown_sizes), block, x, other, tolerance=2e-5)


@pytest.mark.usefixtures("isa")
@given(st.sampled_from([1, 5, 230]), st.sampled_from([1, 20, 700]), st.sampled_from([1, 9, 150]), st.booleans())
def test_a_packed_product_with_an_epilogue(rows, depth, columns, transposed):
    weight, bias = normal(columns, depth) if transposed else normal(depth, columns), normal(columns)

    def layer(x, other):
        return F.gelu((sampan.matmul(x, weight, transpose_y=transposed) + bias) * 0.5) + other

    x, other = normal(rows, 1, depth), normal(rows, 2, columns)
    call = compiled(layer, x, other, unknown_sizes=True)
    assert_runs_as_eager(call, layer, x, other, tolerance=2e-6)
    assert_runs_as_eager(call, layer, x, other[:, :1], tolerance=2e-6)


@pytest.mark.parametrize(("channels", "side", "bound"), [(64, 21, 2e-5), (512, 16, 2e-5), (300, 9, 2e-6)])
def test_winograds_error_is_within_its_stated_bound(channels, side, bound):
    weight, x = normal(channels, channels, 3, 3), normal(1, channels, side, side + 1)
    exact = F.conv2d(x.astype("float64"), weight.astype("float64"), padding=1).numpy()
    (got,) = compiled(lambda x: F.conv2d(x, weight, padding=1), x)([x])
    assert np.abs(got.numpy() - exact).max() <= bound * np.abs(exact).max()


@pytest.mark.parametrize("window", [{"stride": 2**31 - 1}, {"dilation": 2**31 - 1, "padding": 2**31 - 1}])
@pytest.mark.parametrize("groups", [1, 16])
def test_a_huge_step_takes_no_memory(window, groups):
    weight, x = normal(16, 16 // groups, 3, 3), normal(1, 16, 5, 5)

    def layer(x):
        return F.conv2d(x, weight, groups=groups, **window)

    assert_runs_as_eager(compiled(layer, x), layer, x, tolerance=2e-6)


@pytest.mark.parametrize("finish", [lambda y: y * np.inf, lambda y: (y + 1.5 * 2**23) + -1.5 * 2**23])
def test_numbers_are_not_folded_into_weights(finish):
    weight, x = normal(8, 9), normal(3, 8)

    def layer(x):
        return finish(x @ weight)

    assert_runs_as_eager(compiled(layer, x), layer, x)


def test_a_net_stays_channels_last_and_its_weights_are_prepared_outside_it():
    net, x = Branchy(), normal(2, 3, 10, 12)
    call = compiled(net, x)
    assert_runs_as_eager(call, net, x, tolerance=1e-5)
    middle = ["packed_conv", "max_pool", "mean", "packed_conv", "multiply", "concat", "packed_conv"]
    assert operators_run(call) == ["transpose", *middle, "transpose", "assign"]


@pytest.mark.parametrize(
    "change",
    [
        lambda net: net.stem.weight.set_value(net.stem.weight * 2),
        lambda net: net.norm._mean[:3].zero_(),
        lambda net: np.from_dlpack(net.last.weight.detach()).fill(0.5),
        lambda net: (net(normal(1, 3, 4, 4)).sum().backward(), sampan.optimizer.SGD(1.0, net.parameters()).step()),
    ],
)
def test_a_write_to_a_weight_is_seen(change):
    net, x = Branchy(), normal(1, 3, 6, 6)
    call = compiled(net, x)
    for _ in range(2):
        assert_runs_as_eager(call, net, x, tolerance=1e-5)
        change(net)


def test_without_the_passes_for_weights_a_net_changes_no_bit(monkeypatch):
    net, x = Branchy(), normal(1, 3, 6, 6)
    monkeypatch.setenv("SAMPAN_PASSES", "-fold,-layout, -pack,-fuse")
    call = compiled(net, x)
    assert_runs_as_eager(call, net, x)
    assert operators_run(call)[:3] == ["conv", "batch_norm", "relu"]
