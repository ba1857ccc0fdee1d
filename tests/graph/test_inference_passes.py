"""The passes and kernels that only graphs without gradients get, held to the plain operators."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
from sampan import nn
from sampan.nn import functional as F
from tests.graph.compiling import assert_runs_as_eager, batch_norm, compiled, normal, operators_run

each_isa = pytest.mark.usefixtures("isa")


def without(passes, function, *inputs):
    """The operators that run with those passes off, and their result."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SAMPAN_PASSES", passes)
        call = compiled(function, *inputs)
        return operators_run(call), call(list(inputs))[0].numpy()


def assert_same_bits(got, want):
    np.testing.assert_array_equal(np.isnan(got), np.isnan(want))
    np.testing.assert_array_equal(*(np.where(np.isnan(x), 0, x).view("int32") for x in (got, want)))


GAIN, OFFSET = normal(1), normal(1) + 1
# All but the last run in a kernel's registers.
ACTIVATIONS = [
    lambda x: x,
    F.relu,
    F.relu6,
    lambda x: F.hardtanh(x, -0.5, 0.0),
    lambda x: F.hardswish(x * GAIN) * GAIN + OFFSET,
    F.silu,
]


@each_isa
@given(
    layer=st.sampled_from([(5, 21, 1, 1), (3, 70, 3, 1), (20, 17, 3, 1), (19, 19, 5, 19), (600, 9, 1, 1)]),
    activation=st.sampled_from(ACTIVATIONS),
    adds=st.booleans(),
    width=st.integers(2, 20),
)
def test_an_epilogue_in_registers_changes_no_bit(layer, activation, adds, width):
    inputs, outputs, kernel, groups = layer
    weight, bias = normal(outputs, inputs // groups, kernel, kernel), normal(outputs)

    def block(x, other):
        y = F.conv2d(x, weight, bias, padding=kernel // 2, groups=groups)
        return activation(other + y if adds else y)

    x, other = normal(2, inputs, 5, width), normal(2, outputs, 5, width)
    x[0, 0, 0, 0] = np.inf
    other[1, :3, 0, 0] = sampan.to_tensor([np.nan, -np.inf, np.inf])
    assert_same_bits(without("", block, x, other)[1], without("-fuse", block, x, other)[1])


@each_isa
@given(
    channels=st.sampled_from([(16, 3), (21, 70), (150, 33)]),
    kernel=st.sampled_from([3, 5, 7, (2, 4)]),
    stride=st.sampled_from([1, 2, (2, 1)]),
    dilation=st.sampled_from([1, 1, 2]),
    activations=st.tuples(st.sampled_from(ACTIVATIONS), st.sampled_from(ACTIVATIONS)),
    image=st.tuples(st.integers(1, 3), st.sampled_from([1, 6, 23]), st.sampled_from([3, 37, 270])),
)
def test_a_separable_convolution_is_one_kernel(channels, kernel, stride, dilation, activations, image):
    inputs, outputs = channels
    depthwise = nn.Conv2D(inputs, inputs, kernel, stride, "SAME", dilation, inputs)
    pointwise = nn.Conv2D(inputs, outputs, 1)

    def block(x, other):
        return activations[1](pointwise(activations[0](depthwise(x))) + other)

    x = normal(image[0], inputs, *image[1:])
    other = normal(*pointwise(depthwise(x)).shape)
    assert_runs_as_eager(compiled(block, x, other, unknown_sizes=True), block, x, other, tolerance=5e-6)
    (joined, got), (apart, want) = without("", block, x, other), without("-feed", block, x, other)
    assert joined.count("packed_separable_conv") == 1 and apart.count("packed_conv") == 2
    assert_same_bits(got, want)


@each_isa
@given(
    image=st.tuples(st.integers(1, 3), st.sampled_from([5, 37, 300]), st.sampled_from([1, 3, 20]), st.just(11)),
    gates=st.sampled_from(["own", "shared", "pixels"]),
    outputs=st.sampled_from([3, 270]),
    spreads=st.booleans(),
)
def test_a_pointwise_convolution_applies_the_gates_before_it(image, gates, outputs, spreads):
    stem, weight = normal(image[1], 2, 1, 1), normal(outputs, image[1], 1, 1)
    shared = normal(image[1], 1, 1)

    def block(x, other):
        x = F.conv2d(x, stem)
        own = F.sigmoid(x.mean([2, 3] if gates == "own" else 1, keepdim=True))
        return [F.conv2d(x * (shared if gates == "shared" else own), weight) + other, own]

    x = normal(image[0], 2, *image[2:])
    other = normal(image[0], outputs, 4 if spreads and image[2] == 1 else image[2], 11)
    assert_runs_as_eager(compiled(block, x, other, unknown_sizes=True), block, x, other, tolerance=5e-6)
    (fed, got), (_, want) = without("", block, x, other), without("-feed", block, x, other)
    assert ("packed_gated_conv" in fed) == (gates != "pixels")
    assert_same_bits(got, want)


def test_a_separable_convolutions_errors_name_its_halves_own_lines():
    depthwise, pointwise = normal(16, 1, 3, 3), normal(4, 16, 1, 1)

    def block(x, other):
        y = F.conv2d(x, depthwise, groups=16)
        return F.conv2d(y, pointwise) + other

    call = compiled(block, normal(1, 16, 5, 5), normal(1, 4, 3, 3), unknown_sizes=True)
    line = block.__code__.co_firstlineno
    with pytest.raises(ValueError, match=rf"conv: (.|\n)*line {line + 1}\b"):
        call([normal(1, 17, 5, 5), normal(1, 4, 3, 3)])
    with pytest.raises(ValueError, match=rf"add: (.|\n)*line {line + 2}\b"):
        call([normal(1, 16, 5, 5), normal(1, 4, 2, 3)])
    assert_runs_as_eager(call, block, normal(1, 16, 30, 30), normal(3, 4, 28, 28), tolerance=2e-6)


@each_isa
@given(
    channels=st.sampled_from([(5, 1), (24, 24), (40, 7)]),
    window=st.sampled_from([(2, 2), (4, 2), (3, 1), (3, 3), ((2, 6), (1, 3)), (3, 2)]),
    padding=st.sampled_from([0, 1, [0, 3, 2, 1]]),
    grows=st.booleans(),
    image=st.tuples(st.integers(1, 2), st.integers(5, 12), st.sampled_from([4, 9, 90])),
    has_bias=st.booleans(),
    activation=st.sampled_from(ACTIVATIONS),
    unknown_sizes=st.booleans(),
)
def test_a_packed_transposed_convolution(channels, window, padding, grows, image, has_bias, activation, unknown_sizes):
    extra = int(grows and np.min(window[1]) > 1)
    conv = nn.Conv2DTranspose(*channels, *window, padding, extra, bias_attr=None if has_bias else False)
    if has_bias:
        conv.bias.set_value(normal(channels[1]))
    norm = batch_norm(channels[1])

    def block(x):
        return [activation(norm(conv(x))), conv(x * 2) + 1 * norm(conv(x * 3))]

    x = normal(image[0], channels[0], *image[1:])
    call = compiled(block, x, unknown_sizes=unknown_sizes)
    assert_runs_as_eager(call, block, x, tolerance=1e-5)
    assert ("packed_transposed_conv" in operators_run(call)) == (window != (3, 2))


@given(
    widths=st.sampled_from([(6, 20, 5), (20, 2, 20), (3, 3, 40)]),
    biases=st.tuples(st.booleans(), st.booleans()),
    padding=st.sampled_from([0, 0, 1]),
    data_format=st.sampled_from(["NCHW", "NHWC"]),
)
def test_pointwise_convolutions_are_joined_and_averaged_first(widths, biases, padding, data_format):
    weights = [normal(widths[i + 1], widths[i], 1, 1) for i in range(2)]
    shifts = [normal(widths[i + 1]) if biases[i] else None for i in range(2)]

    def block(x):
        y = F.conv2d(x, weights[0], shifts[0], data_format=data_format)
        y = F.conv2d(y, weights[1], shifts[1], padding=padding, data_format=data_format)
        return y * F.sigmoid(F.adaptive_avg_pool2d(y, 1, data_format))

    x = normal(2, widths[0], 17, 19) if data_format == "NCHW" else normal(2, 17, 19, widths[0])
    call = compiled(block, x)
    assert_runs_as_eager(call, block, x, tolerance=1e-5)
    run = [name for name in operators_run(call) if name in ("packed_conv", "avg_pool")]
    joins, averages_first = widths != (20, 2, 20), widths != (6, 20, 5)
    if not padding:
        before, after = run[: run.index("avg_pool")], run[run.index("avg_pool") + 1 :]
        assert (len(before), len(after)) == (2 - joins - averages_first, 2 * averages_first)


@given(
    factors=st.tuples(st.booleans(), st.booleans()),
    mask_shape=st.sampled_from([None, (2, 1, 1, 7), (5, 7), (2, 3, 5, 7)]),
    keys_in_rows=st.booleans(),
    key_heads=st.sampled_from([3, 3, 1]),
    joins_heads=st.booleans(),
)
def test_attention_that_is_spelt_out_is_one_kernel(factors, mask_shape, keys_in_rows, key_heads, joins_heads):
    weight = normal(4, 4)

    def attend(query, key, value, mask):
        query = query @ weight * 0.3 if factors[0] else query @ weight
        scores = sampan.matmul(query, key if keys_in_rows else key.transpose([0, 1, 3, 2]), transpose_y=keys_in_rows)
        scores = scores / 1.7 if factors[1] else scores
        heads = F.softmax(scores + mask if mask_shape else scores) @ value
        return heads.transpose([0, 2, 1, 3]).reshape([2, 5, 18]) if joins_heads else heads

    inputs = normal(2, 3, 5, 4), normal(2, key_heads, 7, 4), normal(2, 3, 7, 6), normal(*mask_shape or [1])
    call = compiled(attend, *inputs)
    assert_runs_as_eager(call, attend, *inputs, tolerance=2e-6)
    run = operators_run(call)
    assert ("attention" in run) == (key_heads == 3) == ("softmax" not in run)
    if key_heads == 3 and joins_heads:
        assert run[-2:] == ["attention", "reshape"]
    assert "attention" not in without("-attention", attend, *inputs)[0]


def sliced(x, axis, part):
    return x[(slice(None),) * axis + (part,)]


def swap_channels(x):
    return x.transpose([0, 2, 3, 1] if x.ndim == 4 else [0, 2, 1])


def swap_back(x):
    return x.transpose([0, 3, 1, 2] if x.ndim == 4 else [0, 2, 1])


# Each takes an image of 16 channels to one, and needs no copy of it with the channels first.
KEEP_CHANNELS_LAST = [
    lambda x: sampan.concat(sampan.split(x, [5, 11], 1)[::-1], 1),
    lambda x: sampan.concat([x[:, 9:] * 2, x[:, :9]], -x.ndim + 1),
    lambda x: sliced(x, x.ndim - 1, slice(None, None, -1)) + 1,
    lambda x: F.pad(x, [1, 2, 0, 3][: 2 * x.ndim - 4], value=0.5, data_format="NCHW" if x.ndim == 4 else "NCL"),
    lambda x: F.pad(x, [2, 1, 1, 0][: 2 * x.ndim - 4], "reflect", data_format="NCHW" if x.ndim == 4 else "NCL"),
    lambda x: F.group_norm(x, 4, weight=SLOPES, bias=SLOPES),
    lambda x: F.instance_norm(x),
    lambda x: F.prelu(x, SLOPES),
    lambda x: x - x.min(2, keepdim=True),
    lambda x: x + swap_back(F.layer_norm(swap_channels(x), [16])),
]
SLOPES = normal(16)
OTHER_STEPS = [
    lambda x: x * x.mean(1).unsqueeze(1),
    lambda x: (x + normal(2, *[1] * x.ndim)).sum(0),
    lambda x: x + sampan.gather(x, sampan.to_tensor(1), 1).unsqueeze(1),
    lambda x: F.softmax(x, 1),
    lambda x: x.transpose([0, 1, *range(2, x.ndim)[::-1]]) * 1,
]


@given(
    size=st.sampled_from([(2, 7), (2, 6, 5), (1, 50, 60)]),
    steps=st.lists(st.sampled_from(KEEP_CHANNELS_LAST + OTHER_STEPS), max_size=5),
    returned=st.sampled_from([lambda x: x, swap_channels, lambda x: x[:, 1:]]),
    unknown_sizes=st.booleans(),
)
def test_operators_between_convolutions_see_the_same_images(size, steps, returned, unknown_sizes):
    conv = F.conv2d if len(size) == 3 else F.conv1d
    weight = normal(16, 16, *[3] * (len(size) - 1)) / 8

    def net(x):
        x = conv(x, weight, padding=1)
        for step in steps:
            x = step(x)
        return [conv(x, weight, padding=1), returned(x)]

    x = normal(size[0], 16, *size[1:])
    assert_runs_as_eager(compiled(net, x, unknown_sizes=unknown_sizes), net, x, tolerance=1e-4)


@pytest.mark.parametrize("step", KEEP_CHANNELS_LAST)
@pytest.mark.parametrize("conv", [nn.Conv1D, nn.Conv2D])
def test_an_image_is_copied_only_at_the_end(conv, step):
    first, second = conv(16, 16, 1), conv(16, 16, 1)

    def net(x):
        return second(step(first(x)))

    x = normal(2, 16, 5, 6) if conv is nn.Conv2D else normal(2, 16, 6)
    call = compiled(net, x)
    assert_runs_as_eager(call, net, x, tolerance=1e-5)
    assert operators_run(call).count("assign") == 1


@each_isa
@given(
    layer=st.sampled_from([(nn.Conv1D, 1), (nn.Conv1D, 2), (nn.Conv1D, 18), (nn.Conv1DTranspose, 1)]),
    window=st.sampled_from([(1, 1), (3, 1), (4, 2), (15, 3)]),
    padding=st.sampled_from([0, 2, [0, 3]]),
    size=st.tuples(st.integers(1, 3), st.sampled_from([15, 40, 700])),
    unknown_sizes=st.booleans(),
)
def test_a_packed_convolution_over_one_axis(layer, window, padding, size, unknown_sizes):
    first, second = nn.Conv1D(16, 18, 3, padding=2, dilation=2), layer[0](18, 18, *window, padding, groups=layer[1])
    second.bias.set_value(normal(18))

    def net(x):
        return F.leaky_relu(second(F.relu(first(x))))

    x = normal(size[0], 16, size[1])
    call = compiled(net, x, unknown_sizes=unknown_sizes)
    assert_runs_as_eager(call, net, x, tolerance=5e-6)
    assert len([name for name in operators_run(call) if name.startswith("packed")]) == 2


def test_attention_whose_weights_are_returned_stays_as_it_is():
    weight = normal(4, 4)

    def attend(x):
        weights = F.softmax(sampan.matmul(x @ weight, x, transpose_y=True))
        return [weights @ x, weights]

    x = normal(1, 2, 3, 4)
    call = compiled(attend, x)
    assert_runs_as_eager(call, attend, x, tolerance=2e-6)
    assert "attention" not in operators_run(call)


@given(st.sampled_from(["float32", "float64"]), st.sampled_from([4, 24, 70]), st.sampled_from([2, 3, 0.5, 1.3]))
def test_channels_last_images_are_resized_joined_and_averaged_as_numpy_does(dtype, channels, factor):
    x = normal(2, 34, 40, channels).astype(dtype)
    resized = F.interpolate(x, scale_factor=factor, data_format="NHWC")
    planes = F.interpolate(x.transpose([0, 3, 1, 2]), scale_factor=factor)
    np.testing.assert_array_equal(resized.numpy(), planes.numpy().transpose(0, 2, 3, 1))
    parts = [x, normal(2, 34, 40, 5).astype(dtype), x * 2]
    np.testing.assert_array_equal(sampan.concat(parts, -1).numpy(), np.concatenate([it.numpy() for it in parts], -1))
    for got, want in zip(sampan.split(sampan.concat(parts, 3), [channels, 5, channels], 3), parts, strict=True):
        np.testing.assert_array_equal(got.numpy(), want.numpy())
    average = x.numpy().mean((1, 2), "float64", keepdims=True)
    np.testing.assert_allclose(F.adaptive_avg_pool2d(x, 1, "NHWC").numpy(), average, atol=1e-6)
