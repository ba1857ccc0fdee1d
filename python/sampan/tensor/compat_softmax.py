"""The softmax of the top level, whose arguments differ from those of ``nn.functional.softmax``."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.aliases import write_out
from sampan.framework.dtype import DTypeLike
from sampan.tensor.methods import tensor_method

__all__ = ["softmax"]


@tensor_method
def softmax(
    input: Tensor, dim: int | None = None, dtype: DTypeLike | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The softmax along ``dim``, which by default is 0 for an input of 0, 1 or 3 axes, and otherwise 1."""
    if dim is None:
        dim = 0 if input.ndim in (0, 1, 3) else 1
    return write_out(_ops.softmax(input if dtype is None else input.astype(dtype), dim), out)
