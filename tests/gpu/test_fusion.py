"""On a card, chains of elementwise operators on halves are fused too, and keep the plain operators' bits."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sampan
from sampan import amp, nn
from sampan.nn import functional as F
from tests.gpu.libraries.comparing import normal, on
from tests.graph.kernel_names import kernel_names

HALVES = ["float16", "bfloat16"]
STEPS = {
    "gelu": lambda y, x: F.gelu(y),
    "leaky": lambda y, x: F.leaky_relu(y, 0.3),
    "number": lambda y, x: y * 0.3 + 1000,
    "overflow": lambda y, x: y * 6e4 / 6e4,
    "where": lambda y, x: sampan.where(y > x, y, x * x),
    "row": lambda y, x: y - x[0].exp(),
    "through float32": lambda y, x: ((y > 0).astype("float32") + y.astype("float32") / 3).astype(y.dtype),
    "through both halves": lambda y, x: (
        (y.astype("float32") * 1.1).astype("bfloat16").astype("float16").astype(y.dtype)
    ),
}


def bits(tensor):
    return tensor.cpu().astype("float32").numpy()


def kernels_of(function):
    with kernel_names() as names:
        function()
    return [name for name in names if name != "constant"]


@settings(max_examples=8)  # each compiles a kernel
@given(st.lists(st.sampled_from(list(STEPS)), min_size=2, max_size=5), st.sampled_from(HALVES))
def test_no_bit_changes(steps, dtype):
    def chain(x):
        y = x
        for step in steps:
            y = STEPS[step](y, x)
        return y, y < x

    x = on("gpu:0", normal(3, 37, dtype=dtype))
    for got, expected in zip(sampan.jit.to_static(chain, full_graph=True)(x), chain(x), strict=True):
        assert got.dtype == expected.dtype
        np.testing.assert_array_equal(bits(got), bits(expected))


def gated(x, y):
    return (x * y + 1).tanh() * y


@pytest.mark.parametrize("dtype", HALVES)
def test_each_pass_of_training_is_one_kernel(monkeypatch, dtype):
    def train(passes):
        monkeypatch.setenv("SAMPAN_PASSES", passes)
        x, y, grad = (on("gpu:0", normal(50, dtype=dtype, seed=i), stop_gradient=i > 0) for i in range(3))
        function = sampan.jit.to_static(gated, full_graph=True)
        return kernels_of(lambda: function(x, y).backward(grad)), bits(x.grad)

    (kernels, grad), (plain_kernels, plain_grad) = train(""), train("-fuse")
    assert kernels.count("fused") == 2 and not {"multiply", "tanh"} & set(kernels) and "tanh" in plain_kernels
    np.testing.assert_array_equal(grad, plain_grad)


@pytest.mark.parametrize("dtype", HALVES)
def test_a_graph_for_a_card_may_have_such_a_chain_on_the_host(dtype):
    def both(on_card, x, y):
        return on_card + 1, gated(x, y)

    operands = [on(place, normal(50, dtype=dtype, seed=i)) for i, place in enumerate(["gpu:0", "cpu", "cpu"])]
    function = sampan.jit.to_static(both, full_graph=True)
    for _ in range(3):
        result = function(*operands)[1]
        assert not result.is_cuda
        np.testing.assert_array_equal(bits(result), bits(gated(*operands[1:])))


@pytest.mark.parametrize("place", ["gpu:0", "cpu"])
@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("dtype", HALVES)
def test_casts_join_a_chain(dtype, rows, place):
    """With one row, the results differ in shape, which the graph cannot know."""

    def chain(on_card, x, y):
        half = x.astype(dtype)
        return on_card + 1, half, half.astype("float32") * 3 + y

    operands = [on("gpu:0", normal(2)), on(place, normal(rows, 9) * 3e4), on(place, normal(3, 9, seed=1))]
    specs = [sampan.static.InputSpec(shape) for shape in ([2], [None, 9], [None, 9])]
    function = sampan.jit.to_static(chain, specs, full_graph=True)
    for got, expected in zip(function(*operands), chain(*operands), strict=True):
        assert (got.dtype, got.place) == (expected.dtype, expected.place)
        np.testing.assert_array_equal(bits(got), bits(expected))
    assert "cast" not in kernels_of(lambda: function(*operands))


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.usefixtures("gpu")
def test_the_weights_are_cast_together_and_so_are_their_gradients(dtype):
    plain = nn.Sequential(nn.Linear(5, 211), nn.Linear(211, 7), nn.Linear(7, 3))
    converted = sampan.jit.to_static(copy.deepcopy(plain), full_graph=True)

    def train(net, seed):
        net.clear_gradients()
        with amp.auto_cast(dtype=dtype):
            y = net(on("gpu:0", normal(4, 5, seed=seed)))
        y.backward(on("gpu:0", normal(4, 3, dtype=dtype)))
        return [bits(tensor) for tensor in (y, *(weight.grad for weight in net.parameters()))]

    for seed in range(4):
        for got, expected in zip(train(converted, seed), train(plain, seed), strict=True):
            np.testing.assert_array_equal(got, expected)
    kernels = kernels_of(lambda: train(converted, 0))
    assert kernels.count("cast_together") == 2


@pytest.mark.parametrize("places", [["gpu:0"], ["gpu:0", "cpu"], ["gpu:0", "gpu:1"]])
@pytest.mark.usefixtures("two_cards")
def test_casts_that_are_gathered_keep_their_places_and_bits(places):
    def casts(*tensors):
        return [tensor.astype("float16") for tensor in tensors]

    tensors = [on(places[i % len(places)], normal(3, 40, seed=i) * 3e4).flatten()[i % 4 : 50 + i] for i in range(70)]
    tensors += [on("gpu:0", normal(3, 5)).T, on("gpu:0", normal(0, 2))]
    function = sampan.jit.to_static(casts, full_graph=True)
    for _ in range(4):
        for got, expected in zip(function(*tensors), casts(*tensors), strict=True):
            assert got.place == expected.place
            np.testing.assert_array_equal(got.numpy(), expected.numpy())
    assert kernels_of(lambda: function(*tensors)) == ["cast_together"]
