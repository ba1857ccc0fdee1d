"""Attention under the names and layouts of Paddle's GPU kernels. They take every floating dtype here."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import sampan
from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import bool_, int64
from sampan.nn.functional._attention import (
    attend,
    attend_by_position,
    attend_within,
    attention_scores,
    by_head,
    causal_mask,
    check_operands,
    positions,
    share_heads,
    swap_heads,
)
from sampan.tensor._precision import widened
from sampan.tensor._sizes import Size

__all__ = ["flash_attn_qkvpacked", "flash_attn_varlen_qkvpacked", "flashmask_attention", "sdp_kernel"]

_MASK_BLOCK = 128


@contextlib.contextmanager
def sdp_kernel(
    enable_math: bool = False, enable_flash: bool = True, enable_mem_efficient: bool = True
) -> Iterator[None]:
    """A context that chooses among Paddle's GPU kernels. All give one result, and so it changes nothing here."""
    yield


def _refuse_own_randomness(function: str, dropout: float, fixed_seed_offset: Tensor | None, rng_name: str) -> None:
    if dropout and (fixed_seed_offset is not None or rng_name):
        raise NotImplementedError(f"{function}: fixed_seed_offset and rng_name are not offered; call seed() instead.")


def _unpacked(function: str, qkv: Tensor, rank: int) -> tuple[Tensor, Tensor, Tensor]:
    if qkv.ndim != rank:
        raise ValueError(f"{function}: qkv must be {rank}-D, but its shape is {list(qkv.shape)}.")
    # The query heads that share a key head become neighbours.
    query = _ops.flatten(swap_heads(qkv[..., :-2, :, :]), -3, -2)
    return query, qkv[..., -2, :, :], qkv[..., -1, :, :]


def flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
) -> tuple[Tensor, Tensor | None]:
    """`scaled_dot_product_attention`, and with ``return_softmax`` its weights ``[batch, heads, queries, keys]``."""
    check_operands("flash_attention", query, key, value, (4,))
    dropout = dropout if training else 0.0
    _refuse_own_randomness("flash_attention", dropout, fixed_seed_offset, rng_name)
    if not return_softmax:
        return attend_by_position(*by_head(query, key, value), None, softmax_scale, dropout, causal), None
    mask = causal_mask(dims_of(query)[1], dims_of(key)[1]) if causal else None
    out, weights = attend(*by_head(query, key, value), mask, softmax_scale, dropout)
    return swap_heads(out), weights


def flash_attn_qkvpacked(
    qkv: Tensor,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    *,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None]:
    """`flash_attention` of ``[batch, positions, groups + 2, heads, features]``: queries, then a key and a value."""
    operands = _unpacked("flash_attn_qkvpacked", qkv, 5)
    options: dict[str, Any] = {"fixed_seed_offset": fixed_seed_offset, "rng_name": rng_name, "training": training}
    return flash_attention(*operands, dropout, causal, return_softmax, **options)


class _Packing:
    """Sequences that lie one after another on an axis of ``total`` rows, as a batch of ``longest`` rows each."""

    def __init__(self, bounds: Tensor, longest: Size, total: Size, padded: bool) -> None:
        bounds = bounds.astype(int64)
        self.total = total
        lengths = (bounds[1:] - bounds[:-1]).unsqueeze(1)
        self.lengths = _ops.require(lengths, lengths <= longest, "attention: no sequence can be longer than max_seqlen")
        self.offsets = positions(longest).unsqueeze(0)
        starts = positions(dims_of(self.lengths)[0]) * longest if padded else bounds[:-1]
        self.present = self.offsets < self.lengths
        # What is absent is read from, and written to, a spare row after the last.
        self.rows = _ops.where(self.present, starts.unsqueeze(1) + self.offsets, total)

    def unpack(self, x: Tensor) -> Tensor:
        return _ops.index_get(_ops.pad(x, [0, 1, 0, 0, 0, 0], 0), [self.rows], 0)

    def pack(self, x: Tensor) -> Tensor:
        return _ops.index_sum(x, [self.rows], 0, [self.total + 1, *dims_of(x)[2:]])[:-1]


def _attend_packed(
    operands: Sequence[Tensor], queries: _Packing, keys: _Packing, scale: float, dropout: float, causal: bool
) -> tuple[Tensor, Tensor]:
    allowed = queries.present.unsqueeze(2) & keys.present.unsqueeze(1)
    if causal:
        last_key = queries.offsets + keys.lengths - queries.lengths
        allowed = allowed & (keys.offsets.unsqueeze(1) <= last_key.unsqueeze(2))
    batched = by_head(queries.unpack(operands[0]), keys.unpack(operands[1]), keys.unpack(operands[2]))
    out, weights = attend_within(*batched, allowed.unsqueeze(1), scale, dropout)
    return queries.pack(swap_heads(out)), weights


def flash_attn_unpadded(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Attention within each of several sequences, which lie end to end in ``[positions, heads, features]``.

    The ``cu_seqlens`` hold where each starts, and then where the last ends. Under ``causal``, a sequence's last query
    sees its last key.
    """
    check_operands("flash_attn_unpadded", query, key, value, (3,))
    dropout = dropout if training else 0.0
    _refuse_own_randomness("flash_attn_unpadded", dropout, fixed_seed_offset, rng_name)
    queries = _Packing(cu_seqlens_q, max_seqlen_q, dims_of(query)[0], False)
    keys = _Packing(cu_seqlens_k, max_seqlen_k, dims_of(key)[0], False)
    out, weights = _attend_packed((query, key, value), queries, keys, scale, dropout, causal)
    return out, weights if return_softmax else None


def flash_attn_varlen_qkvpacked(
    qkv: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    scale: float,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    varlen_padded: bool = True,
    training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None]:
    """`flash_attn_unpadded` of ``[positions, groups + 2, heads, features]``: queries, then a key and a value.

    With ``varlen_padded`` each sequence takes up ``max_seqlen`` rows, and the result is zero in those that it leaves.
    """
    operands = _unpacked("flash_attn_varlen_qkvpacked", qkv, 4)
    dropout = dropout if training else 0.0
    _refuse_own_randomness("flash_attn_varlen_qkvpacked", dropout, fixed_seed_offset, rng_name)
    queries = _Packing(cu_seqlens_q, max_seqlen_q, dims_of(qkv)[0], varlen_padded)
    keys = _Packing(cu_seqlens_k, max_seqlen_k, dims_of(qkv)[0], varlen_padded)
    out, weights = _attend_packed(operands, queries, keys, scale, dropout, causal)
    return out, weights if return_softmax else None


def _hidden_rows(bounds: Tensor, rows: Tensor, causal: bool) -> Tensor:
    count = bounds.shape[-1]
    if bounds.ndim != 4 or count not in ((1, 2) if causal else (2, 4)):
        raise ValueError(
            f"flashmask_attention: startend_row_indices must be [batch, heads, keys, "
            f"{'1 or 2' if causal else '2 or 4'}] with causal={causal}, but its shape is {list(bounds.shape)}."
        )
    reached: list[Tensor] = [rows >= bound for bound in bounds.astype(int64).unsqueeze(2).unbind(-1)]
    below = reached[0] & ~reached[1] if count == (2 if causal else 4) else reached[0]
    if causal:
        return below
    above = ~reached[1] if count == 2 else reached[2] & ~reached[3]
    return below | above


def flashmask_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    startend_row_indices: Tensor | None = None,
    *,
    dropout: float = 0.0,
    causal: bool = False,
    window_size: int | tuple[int, int] | None = None,
    return_softmax_lse: bool = False,
    return_seed_offset: bool = False,
    fixed_seed_offset: Tensor | None = None,
    rng_name: str = "",
    training: bool = True,
    name: str | None = None,
    softmax_scale: float | None = None,
    block_mask: Tensor | None = None,
) -> Any:
    """`flash_attention` in which each key is hidden from one or two runs of queries.

    For each key, ``startend_row_indices`` holds ``(start)`` or ``(start, end)`` of a run under ``causal``. Otherwise
    it holds ``(start, end)`` of two runs, or the start of one that reaches the last query and the end of one that
    begins at the first. ``window_size`` is how far back and ahead a query sees. ``block_mask`` is zero for each hidden
    block of 128 queries and keys. ``return_softmax_lse`` adds the logarithm of each softmax's denominator.
    """
    check_operands("flashmask_attention", query, key, value, (4,))
    dropout = dropout if training else 0.0
    _refuse_own_randomness("flashmask_attention", dropout, fixed_seed_offset, rng_name)
    if return_seed_offset:
        raise NotImplementedError("flashmask_attention: return_seed_offset is not offered; use get_rng_state().")
    heads = dims_of(query)[2]
    rows, columns = positions(dims_of(query)[1]).unsqueeze(1), positions(dims_of(key)[1])
    allowed = columns <= rows if causal else _ops.full([dims_of(query)[1], dims_of(key)[1]], True, bool_)
    if window_size is not None:
        back, ahead = (window_size, window_size) if isinstance(window_size, int) else window_size
        allowed = allowed & (columns >= rows - back) & (columns <= rows + ahead)
    if startend_row_indices is not None:
        allowed = allowed & ~share_heads(_hidden_rows(startend_row_indices, rows, causal), heads)
    if block_mask is not None:
        allowed = allowed & share_heads(block_mask[:, :, rows // _MASK_BLOCK, columns // _MASK_BLOCK] != 0, heads)
    queries, keys, values = by_head(query, key, value)
    out = swap_heads(attend_within(queries, keys, values, allowed, softmax_scale, dropout)[0])
    if not return_softmax_lse:
        return out
    return [out, sampan.logsumexp(widened(attention_scores(queries, keys, allowed, softmax_scale)), -1)]
