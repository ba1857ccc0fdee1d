"""Padding the edges of a tensor."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.nn.functional._spatial_arguments import DATA_FORMATS
from sampan.tensor._sizes import Size, Sizes, as_list, is_exactly

__all__ = ["pad", "zeropad2d"]

_MODES = ("constant", "reflect", "replicate", "circular")
_FORMATS = {axes + 2: formats for axes, formats in DATA_FORMATS.items()}  # by rank


def _padded_axes(x: Tensor, count: int, mode: str, data_format: str | None, from_left: bool) -> range:
    """The axes that ``count`` pairs of paddings belong to, in order."""
    rank = x.ndim
    if mode == "constant" and (count != rank - 2 or rank not in _FORMATS):
        return range(rank) if count == rank and from_left else range(rank - 1, rank - 1 - count, -1)
    if rank not in _FORMATS:
        raise AssertionError(f"pad: mode {mode!r} needs x with 3, 4 or 5 dimensions, but its shape is {list(x.shape)}.")
    if count != rank - 2:
        raise ValueError(
            f"pad: mode {mode!r} needs {2 * (rank - 2)} paddings for the shape {list(x.shape)}, not {2 * count}."
        )
    channels_first, channels_last = _FORMATS[rank]
    layout = channels_first if data_format is None else data_format.upper()
    if layout not in _FORMATS[rank]:
        raise AssertionError(
            f"pad: data_format must be one of {_FORMATS[rank]} for {rank}-D x, but is {data_format!r}."
        )
    return range(rank - 2, 0, -1) if layout == channels_last else range(rank - 1, 1, -1)


@aliases(x="input")
def pad(
    x: Tensor,
    pad: Sizes,
    mode: str = "constant",
    value: float | Tensor = 0.0,
    data_format: str | None = None,
    pad_from_left_axis: bool = True,
    name: str | None = None,
) -> Tensor:
    """Add elements before and after axes of ``x``. ``pad`` holds a pair of counts an axis; a negative one crops.

    Pairs for all but two axes belong to the spatial axes of ``data_format``, the last first; only this form has the
    modes "reflect", "replicate" and "circular". Pairs for every axis start from the first, unless
    ``pad_from_left_axis`` is false. Any other number of pairs starts from the last axis.
    """
    if mode not in _MODES:
        raise AssertionError(f"pad: mode must be one of {_MODES}, but is {mode!r}.")
    counts = as_list(pad)
    if len(counts) % 2 or len(counts) > 2 * x.ndim:
        raise ValueError(
            f"pad: there must be two paddings each for some axes of the shape {list(x.shape)}, not {counts}."
        )
    axes = _padded_axes(x, len(counts) // 2, mode, data_format, pad_from_left_axis)
    pairs = dict(zip(axes, zip(counts[::2], counts[1::2], strict=True), strict=True))
    changed = {axis: pair for axis, pair in pairs.items() if not (is_exactly(pair[0], 0) and is_exactly(pair[1], 0))}
    if mode == "constant" or not changed:
        paddings: list[Size] = [count for axis in range(x.ndim) for count in changed.get(axis, (0, 0))]
        return _ops.pad(x, paddings, value)
    for axis, (before, after) in changed.items():
        x = _ops.gather(x, _ops.pad_indices(dims_of(x)[axis], before, after, mode), axis)
    return x


def zeropad2d(x: Tensor, padding: Sizes, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """Surround each image with zeros. ``padding`` is left, right, top and bottom."""
    return pad(x, padding, data_format=data_format)
