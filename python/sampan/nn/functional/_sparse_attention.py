"""Attention over a pattern of pairs given in CSR form."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import int32, int64
from sampan.nn.functional._attention import attend_within, check_operands, positions

__all__ = ["sparse_attention"]


def sparse_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    sparse_csr_offset: Tensor,
    sparse_csr_columns: Tensor,
    key_padding_mask: Tensor | None = None,
    attn_mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Attention over ``[batch, heads, positions, features]`` in which query ``i`` sees only the keys
    ``columns[offset[i]:offset[i + 1]]`` of its head.

    A zero in ``key_padding_mask`` (``[batch, keys]``) or ``attn_mask`` (``[queries, keys]``) hides a key as well. The
    cost is that of dense attention.
    """
    check_operands("sparse_attention", query, key, value, (4,))
    batch, heads, length, _ = dims_of(query)
    entries = dims_of(sparse_csr_columns)[-1]
    # An entry's row is the number of rows that end at or before it. Entries past the last end fall in a spare row.
    ends = _ops.put_along_axis(
        _ops.full([batch, heads, entries + 1], 0, int64),
        sparse_csr_offset[..., 1:].astype(int64),
        _ops.full([batch, heads, length], 1, int64),
        2,
        True,
    )
    place = [positions(batch).unsqueeze([1, 2]), positions(heads).unsqueeze(1), _ops.cumsum(ends, 2)[..., :-1]]
    ones = _ops.full([batch, heads, entries], 1, int32)
    counts = _ops.index_sum(
        ones, [*place, sparse_csr_columns.astype(int64)], 0, [batch, heads, length + 1, dims_of(key)[2]]
    )
    allowed = counts[:, :, :-1] > 0
    if key_padding_mask is not None:
        allowed = allowed & (key_padding_mask != 0).unsqueeze([1, 2])
    if attn_mask is not None:
        allowed = allowed & (attn_mask != 0)
    return attend_within(query, key, value, allowed, None, 0.0)[0]
