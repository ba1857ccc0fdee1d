"""The affine map of a fully connected layer."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor

__all__ = ["linear"]


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None) -> Tensor:
    """Compute ``x @ weight + bias``. The weight is ``[in_features, out_features]``.

    >>> linear(sampan.ones([5, 3]), sampan.ones([3, 2]), sampan.ones([2])).shape
    [5, 2]
    """
    if weight.ndim == 2 and (bias is None or (bias.ndim == 1 and bias.dtype == x.dtype)):
        return _ops.linear(x, weight, bias)
    product = _ops.matmul(x, weight, False, False)
    return product if bias is None else product + bias
