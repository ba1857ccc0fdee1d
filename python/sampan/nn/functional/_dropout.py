"""Dropout of elements, and of whole channels."""

from __future__ import annotations

import numbers
from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.framework.mode import only_in_training
from sampan.tensor._sizes import Size, as_list, axis_position

__all__ = ["alpha_dropout", "dropout", "dropout1d", "dropout2d", "dropout3d", "feature_alpha_dropout"]

# What SELU tends to far below zero.
_SELU_FLOOR = -1.7580993408473766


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
        ones = _ops.full([size if place in varying else 1 for place, size in enumerate(dims_of(x))], 1, x.dtype)
        factor: Tensor | float = _ops.dropout(ones, _ops.random_key(), p, upscale)
    else:
        factor = 1 - (_ops.item(p) if isinstance(p, Tensor) else p)
    return _ops.multiply_(x, factor) if inplace else x * factor


def _drop_channels(x: Tensor, p: float, training: bool, data_format: str, spatial: str) -> Tensor:
    function = f"dropout{len(spatial)}d"
    if data_format not in (f"NC{spatial}", f"N{spatial}C"):
        raise ValueError(f"{function}: data_format must be 'NC{spatial}' or 'N{spatial}C', but is {data_format!r}.")
    if x.ndim != len(data_format):
        raise ValueError(f"{function}: x must be {len(data_format)}-D, but its shape is {list(x.shape)}.")
    return dropout(x, p, [0, data_format.index("C")], training)


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Dropout of whole channels of a sequence ``[C, L]``, or of each in a batch."""
    if input.ndim not in (2, 3):
        raise RuntimeError(f"dropout1d: the input must be 2-D or 3-D, but its shape is {list(input.shape)}.")
    return dropout(input, p, list(range(input.ndim - 1)), training, inplace)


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


def _alpha_dropout(x: Tensor, p: float, training: bool, choices: list[Size]) -> Tensor:
    _check_probability(p)
    if not training or p == 0:
        return x
    if p == 1:
        return only_in_training(x * 0, x.clone)
    kept = _ops.dropout(_ops.full(choices, 1, x.dtype), _ops.random_key(), p, False) != 0
    scale: float = ((1 - p) * (1 + p * _SELU_FLOOR**2)) ** -0.5
    return only_in_training(_ops.scale(_ops.where(kept, x, _SELU_FLOOR), scale, -scale * p * _SELU_FLOOR), x.clone)


def alpha_dropout(x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None) -> Tensor:
    """Dropout for SELU networks: elements drop to SELU's lowest value, and a mean of 0 and variance of 1 are kept."""
    return _alpha_dropout(x, p, training, dims_of(x))


def feature_alpha_dropout(x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None) -> Tensor:
    """`alpha_dropout` of whole channels, which are along axis 1."""
    if x.ndim < 2:
        raise ValueError(
            f"feature_alpha_dropout: x needs a batch and a channel axis, but its shape is {list(x.shape)}."
        )
    return _alpha_dropout(x, p, training, dims_of(x)[:2] + [1] * (x.ndim - 2))
