"""Activations of the stored entries, and attention over them."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.geometric.math import reduce_rows
from sampan.nn import functional as F
from sampan.sparse._coordinates import distinct
from sampan.sparse._tensor import SparseTensor, checked
from sampan.sparse.binary import dense_product, masked_matmul
from sampan.sparse.unary import map_values
from sampan.tensor._matrices import transposed
from sampan.tensor._sizes import axis_position


def relu(x: SparseTensor, name: str | None = None) -> SparseTensor:
    """``max(x, 0)``."""
    return map_values("relu", x, _ops.relu)


def relu6(x: SparseTensor, name: str | None = None) -> SparseTensor:
    """``min(max(x, 0), 6)``."""
    return map_values("relu6", x, F.relu6)


def leaky_relu(x: SparseTensor, negative_slope: float = 0.01, name: str | None = None) -> SparseTensor:
    """``x`` where it is positive, and otherwise ``negative_slope * x``."""
    return map_values("leaky_relu", x, lambda values: F.leaky_relu(values, negative_slope))


def softmax(x: SparseTensor, axis: int = -1, name: str | None = None) -> SparseTensor:
    """The softmax of the stored entries along ``axis``. The others take no part, and stay zero."""
    x = checked("softmax", x).coalesce()
    axis, values = axis_position("sparse.softmax", axis, x.ndim), x.values()
    if axis >= x.sparse_dim():
        return x._with_values(_ops.softmax(values, axis - x.sparse_dim() + 1))
    lines, groups = distinct([places * (i != axis) for i, places in enumerate(x._coordinates)], x._sparse_dims)

    def over_line(terms: Tensor, reduction: str) -> Tensor:
        return _ops.gather(reduce_rows(terms, groups, dims_of(lines[0])[0], reduction), groups, 0)

    weights = _ops.exp(values - over_line(values.detach(), "max"))
    return x._with_values(weights / over_line(weights, "sum"))


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    sparse_mask: SparseTensor,
    key_padding_mask: Tensor | None = None,
    attn_mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Scaled dot-product attention on ``[batch, heads, length, width]``, for the pairs that ``sparse_mask`` stores.

    That is ``[batch * heads, length, length]``. A zero in ``key_padding_mask``, ``[batch, length]``, or in
    ``attn_mask``, ``[length, length]``, leaves a pair out too.
    """
    if not query.ndim == key.ndim == value.ndim == 4:
        raise ValueError(f"sparse attention needs 4-D tensors, but got {[list(x.shape) for x in (query, key, value)]}.")
    q, k, v = (_ops.flatten(x, 0, 1) for x in (query, key, value))
    scores = masked_matmul(q / dims_of(query)[-1] ** 0.5, transposed(k), sparse_mask)
    matrices, rows, columns = scores._coordinates
    for mask, first in ((key_padding_mask, matrices // dims_of(query)[1]), (attn_mask, rows)):
        if mask is not None:
            scores = scores._with_values(
                _ops.where(_ops.index_get(mask, [first, columns]) != 0, scores.values(), -math.inf)
            )
    return _ops.reshape(dense_product(softmax(scores), v), [*dims_of(query)[:-1], dims_of(value)[-1]])
