import ctypes
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sampan
from sampan import _ops
from sampan.nn import functional as F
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
    masking=st.tuples(st.none(), st.booleans()) | st.tuples(st.lists(st.booleans(), max_size=4), st.just(False)),
    view=st.sampled_from(list(VIEWS)),
    dtype=HALVES,
)
def test_operands_that_cudnn_takes(batch, heads, lengths, widths, masking, view, dtype):
    check(batch, heads, lengths, widths, *masking, view, dtype)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_mask_of_bools_or_numbers_goes_to_cudnn(counted, dtype):
    x, seen = normal(2, 5, 3, 8, dtype=dtype), np.arange(5) < np.reshape([5, 2], [2, 1, 1, 1])
    for mask in (seen, np.where(seen, 0, -1e4).astype(dtype)):
        assert_agrees(lambda x, it=mask: F.scaled_dot_product_attention(x, x, x, on(x.place, it)), x, tolerance=0.03)
    assert (counted("cudnn attentions"), counted("cublas products")) == (6, 0)


def test_generating_text_makes_no_plan_of_cudnns_for_each_step(counted):
    x = on("gpu:0", normal(1, 6, 2, 8, dtype="float16"))
    for step in range(6):
        F.scaled_dot_product_attention(x[:, step : step + 1], x[:, : step + 1], x[:, : step + 1])
    assert (counted("cudnn plans"), counted("cudnn runs")) == (0, 0)


def test_a_query_that_sees_no_key_gives_nan_as_on_the_cpu():
    x, mask = normal(1, 3, 2, 8, dtype="float16"), np.float16([[0], [-np.inf], [0]])
    assert np.isnan(_ops.attention(*[on("cpu", x)] * 3, on("cpu", mask), 0.5, False).numpy()[0, 1]).all()
    assert_agrees(lambda x: _ops.attention(x, x, x, on(x.place, mask), 0.5, False), x)


@pytest.mark.parametrize("number", [-1e4, -1e9, -3e38, 1e9])
def test_a_large_number_for_a_whole_row_changes_neither_weights_nor_gradients(number):
    def attend(x):
        mask = sampan.full([4, 1], number, "bfloat16") if x.is_cuda else None
        return _ops.attention(x, x, x, mask, 0.5, False)

    assert_agrees(attend, normal(1, 4, 2, 8, dtype="bfloat16"))


@pytest.mark.parametrize(("queries", "keys", "is_masked"), [(1, 128, False), (64, 64, True)])
def test_gradients_are_finite_where_all_scores_are_low(queries, keys, is_masked):
    """cuDNN's own are not, at these lengths."""
    query, key, value = (normal(1, length, 1, 64, seed=i) / 8 for i, length in enumerate([queries, keys, keys]))
    query[..., 0], key[..., 0] = 1, -120

    def attend(*operands):
        mask = on(operands[0].place, np.zeros([queries, keys], "bfloat16")) if is_masked else None
        return _ops.attention(*operands, mask, 1.0, False)

    assert_agrees(attend, *(x.astype("bfloat16") for x in (query, key, value)))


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
