import ctypes
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sampan
from sampan import _ops
from tests.gpu.libraries.comparing import FLOATING, assert_agrees, assert_close, normal, on

LENGTHS = st.sampled_from([1, 2, 5, 17])
HALVES = st.sampled_from(["float16", "bfloat16"])
# Each keeps [batch, positions, heads, features], from an array with eight more features.
VIEWS = {
    "dense": lambda x: x[..., 8:].contiguous(),
    "rows apart": lambda x: x[..., 8:],
    "unaligned": lambda x: x[..., 1:-7],
    "heads first": lambda x: x[..., 8:].transpose([0, 2, 1, 3]).contiguous().transpose([0, 2, 1, 3]),
}


def check(batch, heads, lengths, widths, mask_axes, causal, view, dtype):
    (queries, keys), (features, values) = lengths, widths
    shapes = [(queries, features), (keys, features), (keys, values)]
    arrays = [normal(batch, length, heads, width + 8, dtype=dtype, seed=i) for i, (length, width) in enumerate(shapes)]
    sizes = [batch, heads, queries, keys][4 - len(mask_axes or []) :]
    mask = None if mask_axes is None else normal(*np.where(mask_axes, sizes, 1).astype(int), dtype=dtype)

    def attend(*operands):
        placed = None if mask is None else on(operands[0].place, mask)
        return _ops.attention(*(VIEWS[view](x) for x in operands), placed, 0.3, causal)

    assert_agrees(attend, *arrays)


@settings(max_examples=max(60, settings().max_examples))
@given(
    batch=st.integers(1, 2),
    heads=st.integers(1, 3),
    lengths=st.tuples(LENGTHS | st.just(0), LENGTHS | st.just(0)),
    widths=st.tuples(st.sampled_from([1, 3, 8, 0]), st.sampled_from([2, 8, 0])),
    mask_axes=st.none() | st.lists(st.booleans(), min_size=1, max_size=4),
    causal=st.booleans(),
    view=st.sampled_from(list(VIEWS)),
    dtype=FLOATING,
)
def test_any_operands(batch, heads, lengths, widths, mask_axes, causal, view, dtype):
    check(batch, heads, lengths, widths, mask_axes, causal, view, dtype)


@given(
    batch=st.integers(1, 2),
    heads=st.integers(1, 3),
    lengths=st.tuples(LENGTHS, LENGTHS),
    widths=st.tuples(st.sampled_from([8, 24, 64, 128]), st.sampled_from([8, 64])),
    causal=st.booleans(),
    view=st.sampled_from(list(VIEWS)),
    dtype=HALVES,
)
def test_operands_that_cudnn_takes(batch, heads, lengths, widths, causal, view, dtype):
    check(batch, heads, lengths, widths, None, causal, view, dtype)


def test_halves_go_to_cudnn_unless_gradients_must_repeat(counted, flags):
    x = on("gpu:0", normal(2, 9, 3, 16, dtype="float16"), stop_gradient=False)
    _ops.attention(x, x, x, None, 0.25, True).backward()
    assert (counted("cudnn attentions"), counted("cublas products")) == (3, 0)
    flags(cudnn_deterministic=True)
    _ops.attention(x, x, x, None, 0.25, True).backward()
    assert counted("cudnn attentions") == 4


@pytest.mark.parametrize("convert", [False, True])
def test_a_layer_trains_with_cudnn_under_amp(counted, gpu, convert):
    layer = sampan.nn.MultiHeadAttention(16, 2)
    with sampan.amp.auto_cast(dtype="bfloat16"):
        loss = (sampan.jit.to_static(layer, full_graph=True) if convert else layer)(sampan.ones([2, 5, 16])).sum()
    loss.backward()
    assert counted("cudnn attentions") == 3


def test_long_sequences_are_taken_in_bands():
    if hasattr(ctypes.CDLL("libcuda.so.1"), "simulatorCount") and not os.environ.get("SAMPAN_LONG_TESTS"):
        pytest.skip("a simulated card takes minutes")
    query, key, value = (normal(1, length, 2, 1, seed=i) for i, length in enumerate([4200, 4200, 4200]))
    mask = normal(4200, 1)
    assert_agrees(lambda *x: _ops.attention(*x, on(x[0].place, mask), 1.0, True), query, key, value)


def test_a_key_that_is_masked_out_has_no_weight():
    x, mask = normal(1, 4, 2, 8), np.array([0, -np.inf, 0, -np.inf], "float32")
    expected = _ops.attention(on("cpu", x), on("cpu", x[:, ::2]), on("cpu", x[:, ::2]), None, 0.5, False)
    assert_close(_ops.attention(*[on("gpu:0", x)] * 3, on("gpu:0", mask), 0.5, False), expected)
