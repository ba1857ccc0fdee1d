import itertools

import numpy as np
from scipy.special import logsumexp

import sampan.nn.functional as F
from sampan import _ops
from sampan.nn.functional.flash_attention import flash_attention, flash_attn_unpadded
from tests.ops.spec import Case, OpSpec, Raises, rand


def scores_ref(q, k, mask, scale):
    k = np.repeat(k, q.shape[-2] // k.shape[-2], -2)
    scores = np.einsum("...ihd,...jhd->...hij", q, k) * (scale or q.shape[-1] ** -0.5)
    return scores if mask is None else np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask


def attention_ref(q, k, v, attn_mask=None, is_causal=False, scale=None):
    mask = np.tri(q.shape[-3], k.shape[-3], dtype=bool) if is_causal else attn_mask
    weights = np.exp(scores_ref(q, k, mask, scale))
    weights /= np.maximum(weights.sum(-1, keepdims=True), 1e-300)
    return np.einsum("...hij,...jhd->...ihd", weights, np.repeat(v, q.shape[-2] // v.shape[-2], -2))


def flash_ref(q, k, v, causal=False, softmax_scale=None):
    weights = np.exp(scores_ref(q, k, np.tri(q.shape[1], k.shape[1], dtype=bool) if causal else None, softmax_scale))
    return attention_ref(q, k, v, None, causal, softmax_scale), weights / weights.sum(-1, keepdims=True)


def unpack(qkv):
    groups, heads = qkv.shape[-3] - 2, qkv.shape[-2]
    query = np.stack([qkv[..., group, head, :] for head in range(heads) for group in range(groups)], -2)
    return query, qkv[..., -2, :, :], qkv[..., -1, :, :]


def unpadded_ref(q, k, v, q_bounds, k_bounds, longest_q, longest_k, scale, causal=False):
    out = np.zeros_like(q)
    for (a, b), (c, d) in zip(itertools.pairwise(q_bounds), itertools.pairwise(k_bounds), strict=True):
        mask = np.tri(b - a, d - c, (d - c) - (b - a), dtype=bool) if causal else None
        out[a:b] = attention_ref(q[a:b], k[c:d], v[c:d], mask, scale=scale)
    return out


def varlen_ref(qkv, bounds, _, longest, __, scale):
    out = np.zeros_like(unpack(qkv)[0])
    for number, length in enumerate(np.diff(bounds)):
        rows = slice(number * longest, number * longest + length)
        out[rows] = attention_ref(*unpack(qkv[rows]), scale=scale)
    return out


def flashmask_ref(q, k, v, bounds=None, causal=False, window_size=None, return_softmax_lse=False, block_mask=None):
    mask = np.tri(4, dtype=bool) if causal else np.ones((4, 4), bool)
    for column, runs in enumerate([] if bounds is None else bounds[0, 0].tolist()):
        if len(runs) == (1 if causal else 2):
            runs = [runs[0], 4, 0, 0 if causal else runs[1]]
        for start, end in zip(runs[::2], runs[1::2], strict=True):
            mask[start:end, column] = False
    if window_size:
        mask &= np.tri(4, k=window_size[1], dtype=bool) & ~np.tri(4, k=-window_size[0] - 1, dtype=bool)
    if block_mask is not None:
        mask = mask & (block_mask != 0)
    out = attention_ref(q, k, v, mask)
    return [out, logsumexp(scores_ref(q, k, mask, None), -1)] if return_softmax_lse else out


def sparse_ref(q, k, v, offsets, columns, key_padding_mask=None, attn_mask=None):
    mask = np.zeros((*q.shape[:3], k.shape[2]), bool)
    for batch, head, row in np.ndindex(q.shape[:3]):
        mask[batch, head, row, columns[batch, head, offsets[batch, head, row] : offsets[batch, head, row + 1]]] = True
    if attn_mask is not None:
        mask &= (attn_mask != 0) & (key_padding_mask[:, None, None] != 0)
    return attention_ref(*(x.swapaxes(1, 2) for x in (q, k, v)), mask).swapaxes(1, 2)


def first(function):
    return lambda *args, **kwargs: function(*args, **kwargs)[0]


QKV = rand(2, 3, 2, 4), rand(2, 5, 2, 4), rand(2, 5, 2, 3)
GROUPED = rand(1, 3, 4, 2), rand(1, 3, 2, 2), rand(1, 3, 2, 2)
EMPTY = rand(0, 3, 2, 4), rand(0, 5, 2, 4), rand(0, 5, 2, 3)
SQUARE = [rand(1, 4, 2, 3)] * 3
PACKED = rand(5, 2, 3), rand(6, 1, 3), rand(6, 1, 3), np.int32([0, 2, 2, 5]), np.int32([0, 3, 4, 6]), 3, 3, 0.5
PATTERN = np.int32([[[0, 2, 2, 4], [0, 1, 2, 3]]]), np.int32([[[0, 2, 1, 2], [1, 1, 0, 0]]])
SHARED_EMPTY = "it shares its arithmetic with scaled_dot_product_attention"


def run_bounds(*columns):
    return np.int32(columns).T[None, None]


ATTENTION_OPS = [
    OpSpec(
        _ops.attention,
        lambda q, k, v, mask, scale, causal: attention_ref(q, k, v, mask, causal, scale),
        name="attention",
        tolerance=4,
        cases=[
            Case(*QKV, rand(2, 1, 3, 5), 0.3, False),
            Case(*QKV, rand(3, 1, grad=False), 0.5, False),
            Case(*QKV, None, 0.5, True),
            Case(rand(2, 4, 1, 2), *[rand(2, 2, 1, 2)] * 2, None, 0.5, True),
            Case(*EMPTY, None, 0.5, False),
            Case(rand(1, 0, 2, 4), *[rand(1, 3, 2, 4)] * 2, None, 0.5, False),
            Case(rand(1, 3, 2, 4), *[rand(1, 0, 2, 4)] * 2, None, 0.5, False),
        ],
    ),
    OpSpec(
        F.scaled_dot_product_attention,
        attention_ref,
        tolerance=4,
        cases=[
            Case(*QKV),
            Case(*QKV, rand(2, 1, 3, 5), scale=0.3),
            Case(*QKV, np.tri(3, 5, 1, dtype=bool)),
            Case(*GROUPED, is_causal=True),
            Case(rand(3, 2, 4), rand(1, 2, 4), rand(1, 2, 4)),
            Case(rand(2, 4, 1, 2), rand(1, 2, 1, 2), rand(1, 2, 1, 2), is_causal=True),
            Case(*EMPTY),
        ],
        errors=[
            Raises(ValueError, "a value for each key", *QKV[:2], rand(2, 4, 2, 3)),
            Raises(ValueError, "does not broadcast", *QKV, rand(3, 4)),
            Raises(ValueError, "3-D or 4-D", rand(2, 2), rand(2, 2), rand(2, 2)),
            Raises(ValueError, "3 query heads", rand(1, 3, 2), rand(1, 2, 2), rand(1, 2, 2)),
            Raises(ValueError, "without enable_gqa", *GROUPED, enable_gqa=False),
            Raises(TypeError, "bool or floating", *QKV, np.ones((3, 5), "int64")),
        ],
    ),
    OpSpec(
        lambda *args, **kwargs: flash_attention(*args, return_softmax=True, **kwargs),
        flash_ref,
        name="flash_attention",
        tolerance=4,
        cases=[Case(*QKV, causal=True, softmax_scale=0.2), Case(*EMPTY)],
        errors=[Raises(NotImplementedError, "rng_name", *QKV, 0.5, rng_name="local")],
    ),
    OpSpec(
        first(F.flash_attn_qkvpacked),
        lambda qkv: attention_ref(*unpack(qkv)),
        name="flash_attn_qkvpacked",
        tolerance=4,
        cases=[Case(rand(1, 3, 4, 2, 2))],
        no_empty=SHARED_EMPTY,
    ),
    OpSpec(
        first(flash_attn_unpadded),
        unpadded_ref,
        name="flash_attn_unpadded",
        tolerance=4,
        cases=[Case(*PACKED), Case(*PACKED, causal=True)],
        errors=[Raises(ValueError, "longer than max_seqlen, but got 3", *PACKED[:5], 2, 3, 0.5)],
        no_empty=SHARED_EMPTY,
    ),
    OpSpec(
        first(F.flash_attn_varlen_qkvpacked),
        varlen_ref,
        name="flash_attn_varlen_qkvpacked",
        tolerance=4,
        cases=[Case(rand(6, 3, 2, 2), np.int32([0, 2, 5]), np.int32([0, 2, 5]), 3, 3, 0.4)],
        no_empty=SHARED_EMPTY,
    ),
    OpSpec(
        F.flashmask_attention,
        flashmask_ref,
        tolerance=4,
        known_sizes=True,
        cases=[
            Case(*SQUARE, run_bounds([2, 2, 4, 4]), causal=True),
            Case(*SQUARE, run_bounds([1, 2, 3, 4], [3, 3, 4, 4]), causal=True),
            Case(*SQUARE, run_bounds([2, 2, 4, 4], [0, 0, 2, 2])),
            Case(*SQUARE, run_bounds([2, 3, 4, 4], [3, 4, 4, 4], [0, 0, 0, 1], [0, 1, 1, 3])),
            Case(*SQUARE, window_size=(1, 2), return_softmax_lse=True).only("float32", "float64"),
            Case(*SQUARE, run_bounds([4] * 4), causal=True, block_mask=np.int32([[[[1]], [[0]]]])),
        ],
        errors=[Raises(ValueError, "2 or 4", *SQUARE, run_bounds([4] * 4))],
        no_empty=SHARED_EMPTY,
    ),
    OpSpec(
        F.sparse_attention,
        sparse_ref,
        tolerance=4,
        cases=[
            Case(*[rand(1, 2, 3, 2)] * 3, *PATTERN),
            Case(*[rand(1, 2, 3, 2)] * 3, *PATTERN, np.float32([[1, 1, 0]]), np.float32(np.tri(3))),
        ],
        no_empty=SHARED_EMPTY,
    ),
]
