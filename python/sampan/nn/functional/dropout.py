"""Dropout of elements, and of whole channels."""

from __future__ import annotations

import numbers
from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.aliases import aliases
from sampan.tensor._sizes import as_list, axis_position

__all__ = ["dropout", "dropout2d", "dropout3d"]


def _check_probability(p: float | Tensor) -> None:
    if isinstance(p, Tensor):
        return
    if not isinstance(p, float | numbers.Real):
        raise TypeError(f"dropout: p must be a number or a tensor, but got {type(p).__name__}.")
    if not 0 <= p <= 1:
        raise ValueError(f"dropout: p must be in [0, 1], but is {p}.")


@aliases(x="input")
def dropout(
    x: Tensor,
    p: float | Tensor = 0.5,
    axis: int | Sequence[int] | None = None,
    training: bool = True,
    inplace: bool = False,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """In training, set each element to 0 with probability ``p``.

    With ``axis``, the choice varies only along those axes. To keep the mean, "upscale_in_train" divides what is left
    by ``1 - p``, and "downscale_in_infer" multiplies by that outside training.
    """
    _check_probability(p)
    if mode not in ("upscale_in_train", "downscale_in_infer"):
        raise ValueError(f"dropout: mode must be 'upscale_in_train' or 'downscale_in_infer', but is {mode!r}.")
    upscale = mode == "upscale_in_train"
    if not isinstance(p, Tensor) and p == 0:
        return x
    if not training and upscale:
        return x if inplace else _ops.assign(x)
    if training and axis is None:
        return (_ops.dropout_ if inplace else _ops.dropout)(x, _ops.random_key(), p, upscale)

    if training:
        varying = {axis_position("dropout", item, x.ndim) for item in as_list(axis)}
        ones = _ops.full([size if place in varying else 1 for place, size in enumerate(x._dims)], 1, x.dtype)
        factor: Tensor | float = _ops.dropout(ones, _ops.random_key(), p, upscale)
    else:
        factor = 1 - (_ops.item(p) if isinstance(p, Tensor) else p)
    return _ops.multiply_(x, factor) if inplace else x * factor


def _drop_channels(x: Tensor, p: float, training: bool, data_format: str, spatial: str) -> Tensor:
    function = f"dropout{len(spatial)}d"
    if data_format not in (f"NC{spatial}", f"N{spatial}C"):
        raise ValueError(f"{function}: data_format must be 'NC{spatial}' or 'N{spatial}C', but is {data_format!r}.")
    if x.ndim != len(data_format):
        raise ValueError(f"{function}: x must be {len(data_format)}-D, but its shape is {x.shape}.")
    return dropout(x, p, [0, data_format.index("C")], training)


def dropout2d(
    x: Tensor, p: float = 0.5, training: bool = True, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Dropout of whole channels of each image."""
    return _drop_channels(x, p, training, data_format, "HW")


def dropout3d(
    x: Tensor, p: float = 0.5, training: bool = True, data_format: str = "NCDHW", name: str | None = None
) -> Tensor:
    """Dropout of whole channels of each volume."""
    return _drop_channels(x, p, training, data_format, "DHW")
