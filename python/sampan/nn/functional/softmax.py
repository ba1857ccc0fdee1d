"""Softmax and its logarithm."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import DTypeLike, as_dtype

__all__ = ["log_softmax", "softmax", "softmax_"]


@aliases(x="input", axis="dim")
def softmax(
    x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """``exp(x) / exp(x).sum(axis, keepdim=True)``, without overflow. ``x`` is first cast to ``dtype``, if given."""
    return write_out(_ops.softmax(x if dtype is None else x.astype(dtype), axis), out)


def softmax_(x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """`softmax`, written to ``x``, or to its cast if ``dtype`` is another."""
    target = x if dtype is None or as_dtype(dtype) == x.dtype else x.astype(dtype)
    _ops.softmax_(target, axis)
    return target


def log_softmax(x: Tensor, axis: int = -1, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """``log(softmax(x, axis))``, which stays finite where the softmax itself underflows."""
    return _ops.log_softmax(x if dtype is None else x.astype(dtype), axis)
