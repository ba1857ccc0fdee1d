"""On a card, chains of elementwise operators on halves are fused too, and keep the plain operators' bits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sampan
from sampan import _core
from sampan.nn import functional as F
from tests.gpu.libraries.comparing import normal, on

HALVES = ["float16", "bfloat16"]
STEPS = {
    "gelu": lambda y, x: F.gelu(y),
    "leaky": lambda y, x: F.leaky_relu(y, 0.3),
    "number": lambda y, x: y * 0.3 + 1000,
    "overflow": lambda y, x: y * 6e4 / 6e4,
    "where": lambda y, x: sampan.where(y > x, y, x * x),
    "row": lambda y, x: y - x[0].exp(),
    "through float32": lambda y, x: ((y > 0).astype("float32") + y.astype("float32") / 3).astype(y.dtype),
}


def bits(tensor):
    return tensor.cpu().astype("float32").numpy()


def kernels_of(function):
    _core.record_kernels(True, True)
    function()
    names = [run[0] for run in _core.take_kernel_runs()]
    _core.record_kernels(False, False)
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
