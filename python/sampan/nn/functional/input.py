"""Vectors for integer ids."""

from __future__ import annotations

import operator

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.nn.functional.distance import vector_norm
from sampan.tensor._sizes import Size, is_exactly

__all__ = ["embedding", "embedding_renorm_", "one_hot"]


@aliases(x="input")
def one_hot(x: Tensor, num_classes: Size = -1, name: str | None = None) -> Tensor:
    """For each id, a float32 vector with 1 at that place. By default it is just long enough for the largest."""
    return _ops.one_hot(x, _ops.max(x, [], False) + 1 if is_exactly(num_classes, -1) else num_classes)


def embedding_renorm_(x: Tensor, weight: Tensor, max_norm: float, norm_type: float = 2.0) -> Tensor:
    """Scale down, in ``weight`` itself, each row that ``x`` names and whose norm exceeds ``max_norm``."""
    table = weight.detach()
    rows = _ops.embedding(x, table, -1, False)
    norms = vector_norm(rows, norm_type, -1, True)
    limited = _ops.where(norms > max_norm, rows * (max_norm / norms), rows)
    _ops.set_value_(weight, _ops.index_put(table, [x], limited, False, 0))
    return weight


@aliases(x="input")
def embedding(
    x: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    sparse: bool = False,
    scale_grad_by_freq: bool = False,
    name: str | None = None,
) -> Tensor:
    """The row of ``weight`` for each id in ``x``; for ``padding_idx``, zeros and no gradient.

    ``max_norm`` first scales down, in ``weight`` itself, each of those rows whose norm exceeds it.
    ``scale_grad_by_freq`` divides a row's gradient by the number of times that it was read. The gradient is a dense
    tensor, whatever ``sparse`` says.
    """
    padding_row = -1
    if padding_idx is not None and weight.ndim == 2:
        padding_row = padding_idx if padding_idx >= 0 else padding_idx + operator.index(dims_of(weight)[0])
        if padding_row < 0:
            raise ValueError(
                f"embedding: padding_idx {padding_idx} is out of range for a weight of shape {list(weight.shape)}."
            )
    if max_norm is not None:
        embedding_renorm_(x, weight, max_norm, norm_type)
    return _ops.embedding(x, weight, padding_row, scale_grad_by_freq)
