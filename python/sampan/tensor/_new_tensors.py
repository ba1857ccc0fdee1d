"""The options that every function that makes a tensor from nothing takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sampan import _core
from sampan._core import Tensor
from sampan.framework.aliases import write_out
from sampan.framework.dtype import DTypeLike
from sampan.framework.place import HOST, CardScope, PlaceLike, check_place, moved, place_of_card


def dtype_or_default(dtype: DTypeLike | None) -> DTypeLike:
    return _core.default_dtype() if dtype is None else dtype


def deliver(
    make: Callable[..., Tensor],
    arguments: tuple[Any, ...],
    device: PlaceLike | None,
    requires_grad: bool,
    out: Tensor | None = None,
    pin_memory: bool = False,
    like: Tensor | None = None,
) -> Tensor:
    """``make(*arguments)`` on ``device``: by default that of ``like``, or else the current one."""
    if device is not None:
        place = check_place(device)
        with CardScope(place._card):
            result = make(*arguments)
        result = result if result._is_traced else moved(result, place)
    elif like is not None and _core.gpu_in_use():
        with CardScope(_core.card_of(like)):
            result = make(*arguments)
    else:
        result = make(*arguments)
    if pin_memory and _core.card_of(result) == HOST:
        result = result.pin_memory()
    if out is not None:
        result = write_out(result, out)
    if requires_grad:
        result.stop_gradient = False
    return result


def device_like(x: Tensor, device: PlaceLike | None) -> PlaceLike | None:
    """``device``, or by default that of ``x``."""
    return place_of_card(_core.card_of(x)) if device is None and _core.gpu_in_use() else device
