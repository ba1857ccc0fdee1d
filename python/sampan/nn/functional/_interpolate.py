"""Resizing sequences, images and volumes."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any, TypeAlias

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.framework.dtype import float32, int64, is_floating, uint8
from sampan.nn.functional._torch_order import or_torch_order
from sampan.tensor._sizes import Size, Sizes, as_list

__all__ = ["interpolate", "upsample"]

Scales: TypeAlias = float | Tensor | Sequence[float | Tensor]

# The operator's name for each mode, and the number of spatial axes that it is for.
_MODES = {
    "nearest": ("nearest", None),
    "area": ("area", None),
    "linear": ("linear", 1),
    "bilinear": ("linear", 2),
    "trilinear": ("linear", 3),
    "bicubic": ("cubic", 2),
}
_FORMATS = {1: ("NCW", "NWC", "NCL", "NLC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}


def _for_each_axis(name: str, value: Any, x: Tensor) -> list[Any]:
    if getattr(value, "ndim", 0) == 0 and not isinstance(value, list | tuple):
        return [value] * (x.ndim - 2)
    items = as_list(value)
    if len(items) != x.ndim - 2:
        raise ValueError(
            f"interpolate: {name} must have {x.ndim - 2} items for the shape {list(x.shape)}, but is {value}."
        )
    return items


def _whole(size: Any) -> Size:
    """A size from a number of any kind, rounded toward zero."""
    if not isinstance(size, Tensor):
        return int(size)
    return _ops.cast(size, int64) if is_floating(size.dtype) else size


def _scale(factor: Any) -> float | Tensor:
    if isinstance(factor, Tensor):
        return _ops.item(factor)
    if not isinstance(factor, numbers.Real):
        raise TypeError(f"interpolate: scale_factor must be numbers or tensors, but has a {type(factor).__name__}.")
    if not 0 < float(factor) < 1e30:
        raise ValueError(f"interpolate: scale_factor must be positive and finite, but is {factor}.")
    # A whole factor keeps an unknown size an exact expression of the input's.
    return int(float(factor)) if float(factor).is_integer() else float(factor)


@aliases(x="input")
@or_torch_order(5, bool, "recompute_scale_factor", "antialias")
def interpolate(
    x: Tensor,
    size: Sizes | None = None,
    scale_factor: Scales | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resize the spatial axes to ``size``, or to their sizes times ``scale_factor``, rounded down.

    ``mode`` is "nearest", "linear", "bilinear", "trilinear", "bicubic", or "area" for the mean of what each result
    covers. With ``ratio = input / output``, result ``i`` is read at ``(i + 0.5) * ratio - 0.5``; at ``i * ratio`` for
    "nearest", and for the linear modes with ``align_mode=1``; and with ``align_corners`` so that the first and the last
    pixels coincide. The ratio is ``1 / scale_factor`` if there is one, unless ``recompute_scale_factor`` is set.
    ``antialias`` widens the filter when shrinking, as Pillow does.

    >>> interpolate(sampan.ones([1, 3, 4, 6]), scale_factor=1.5, mode="bilinear").shape
    paddle.Size([1, 3, 6, 9])
    """
    axes = x.ndim - 2
    if axes not in _FORMATS:
        raise ValueError(f"interpolate: x must have 3, 4 or 5 dimensions, but its shape is {list(x.shape)}.")
    if mode.lower() not in _MODES:
        raise ValueError(f"interpolate: mode must be one of {list(_MODES)}, but is {mode!r}.")
    kind, wanted_axes = _MODES[mode.lower()]
    if wanted_axes not in (None, axes):
        raise ValueError(
            f"interpolate: mode {mode!r} is for {wanted_axes} spatial axes, but the shape is {list(x.shape)}."
        )
    layout = _FORMATS[axes][0] if data_format is None else data_format.upper()
    if layout not in _FORMATS[axes]:
        raise ValueError(
            f"interpolate: data_format must be one of {_FORMATS[axes]} for {x.ndim}-D x, but is {data_format!r}."
        )
    if not isinstance(align_corners, bool):
        raise TypeError(f"interpolate: align_corners must be a bool, but is {align_corners!r}.")
    if align_mode not in (0, 1):
        raise ValueError(f"interpolate: align_mode must be 0 or 1, but is {align_mode!r}.")
    if align_corners and kind == "nearest":
        raise ValueError("interpolate: align_corners does not apply to mode 'nearest'.")
    if antialias and wanted_axes != 2:
        raise ValueError(f"interpolate: antialias needs mode 'bilinear' or 'bicubic', but mode is {mode!r}.")
    if (size is None) == (scale_factor is None):
        raise ValueError(f"interpolate: give one of size and scale_factor, but they are {size} and {scale_factor}.")

    channels_last = layout.endswith("C")
    scales: list[Any] = []
    if size is None:
        scales = [_scale(factor) for factor in _for_each_axis("scale_factor", scale_factor, x)]
        extents = dims_of(x)[1:-1] if channels_last else dims_of(x)[2:]
        sizes = [_whole(extent * factor) for extent, factor in zip(extents, scales, strict=True)]
    elif recompute_scale_factor:
        raise ValueError(f"interpolate: recompute_scale_factor needs a scale_factor, but got the size {size}.")
    else:
        sizes = [_whole(item) for item in _for_each_axis("size", size, x)]
        if any(isinstance(item, int) and item <= 0 for item in sizes):
            raise AssertionError(f"interpolate: each size must be positive, but they are {sizes}.")
    if kind == "area":
        return _ops.avg_pool(x, sizes, (), (), "adaptive", channels_last, True)

    from_starts = kind == "nearest" or (kind == "linear" and align_mode == 1)
    alignment = "corners" if align_corners else "starts" if from_starts else "centers"
    blends_bytes = x.dtype == uint8 and kind == "linear"
    out = _ops.interpolate(
        _ops.cast(x, float32) if blends_bytes else x,
        sizes,
        [] if recompute_scale_factor else scales,
        f"{kind}_antialias" if antialias else kind,
        alignment,
        channels_last,
    )
    # The margin keeps rounding from taking an even area down by one.
    return _ops.cast(out + 2**-13, uint8) if blends_bytes else out


def upsample(
    x: Tensor,
    size: Sizes | None = None,
    scale_factor: Scales | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """`interpolate` under its older name. It shrinks as well."""
    return interpolate(x, size, scale_factor, mode, align_corners, align_mode=align_mode, data_format=data_format)
