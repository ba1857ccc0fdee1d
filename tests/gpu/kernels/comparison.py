"""Holds a function on a card to the same function on the CPU.

Sizes reach past a pack, a warp, a block, and the length from which a simulated card cuts a line into parts.
"""

import math

import numpy as np
from hypothesis import strategies as st

import sampan
from sampan import _core
from tests.ops.gradients import gradient_arrays
from tests.ops.layouts import LAYOUTS
from tests.ops.sample import assert_all_close, flatten, to_array, to_tensor
from tests.ops.spec import INEXACT, rand

SIZES = st.sampled_from([1, 2, 3, 4, 7, 8, 17, 32, 33, 130, 257, 1031, 9001])
FLOATS = st.sampled_from(["float32", "float32", "bfloat16", "float64"])
LAYOUT = st.sampled_from([to_tensor, *LAYOUTS.values()])


@st.composite
def shapes(draw, min_rank=1, max_rank=4, most=20000):
    shape = draw(st.lists(SIZES, min_size=min_rank, max_size=max_rank))
    while math.prod(shape) > most:
        longest = shape.index(max(shape))
        shape[longest] = shape[longest] // 3 + 1
    return shape


def axis_of(shape):
    return st.integers(0, len(shape) - 1)


def numbers(shape, dtype="float32", **bounds):
    return rand(*shape, **bounds).make(np.random.default_rng(np.random.randint(2**31)), dtype)


def outcome(device, function, arrays, make, gradients):
    with sampan.device.device_guard(device):
        sampan.seed(7)
        tensors = [make(array, gradients and array.dtype.name in INEXACT) for array in arrays]
        results = function(*tensors)
        assert all(result.is_cuda == (device != "cpu") for result in flatten(results))
        return [to_array(result) for result in flatten(results)], gradient_arrays(results, tensors) if gradients else []


def assert_agrees(function, *arrays, make=to_tensor, gradients=False, allowance=1):
    """An allowance of zero asks for the same values. No operator may go through the CPU."""
    results, grads = outcome("gpu:0", function, arrays, make, gradients)
    assert _core.take_fallback_counts() == {}
    expected, expected_grads = outcome("cpu", function, arrays, make, gradients)
    assert_all_close(results, expected, allowance)
    assert_all_close(grads, expected_grads, 8 * max(allowance, 1), "gradient")
