"""The options that every function that makes a tensor from nothing takes."""

from __future__ import annotations

from sampan import _core
from sampan._core import Tensor
from sampan.framework.aliases import write_out
from sampan.framework.dtype import DTypeLike
from sampan.framework.place import PlaceLike, check_place


def dtype_or_default(dtype: DTypeLike | None) -> DTypeLike:
    return _core.default_dtype() if dtype is None else dtype


def deliver(result: Tensor, device: PlaceLike | None, requires_grad: bool, out: Tensor | None = None) -> Tensor:
    if device is not None:
        check_place(device)
    if out is not None:
        result = write_out(result, out)
    if requires_grad:
        result.stop_gradient = False
    return result
