"""Masked softmax, and a loss that is its own input."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.nn.functional._attention import causal_mask

__all__ = ["identity_loss", "softmax_mask_fuse", "softmax_mask_fuse_upper_triangle"]


def softmax_mask_fuse(x: Tensor, mask: Tensor, name: str | None = None) -> Tensor:
    """``softmax(x + mask)`` over the last axis."""
    return _ops.softmax(x + mask.astype(x.dtype), -1)


def softmax_mask_fuse_upper_triangle(x: Tensor) -> Tensor:
    """A softmax over each row's elements up to the diagonal. The rest become zero."""
    if x.ndim < 2:
        raise ValueError(f"softmax_mask_fuse_upper_triangle: x must be at least 2-D, but its shape is {list(x.shape)}.")
    return _ops.softmax(_ops.where(causal_mask(dims_of(x)[-2], dims_of(x)[-1]), x, -math.inf), -1)


def identity_loss(x: Tensor, reduction: str | int = "none") -> Tensor:
    """The sum of ``x`` ("sum" or 0), its mean ("mean" or 1) or a copy ("none" or 2)."""
    for names, function in ((("sum", 0), _ops.sum), (("mean", 1), _ops.mean), (("none", 2), _ops.assign)):
        if (reduction.lower() if isinstance(reduction, str) else reduction) in names:
            return function(x)
    raise ValueError(f"identity_loss: reduction must be 'sum', 'mean', 'none', 0, 1 or 2, but is {reduction!r}.")
