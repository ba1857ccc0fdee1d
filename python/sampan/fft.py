"""Discrete Fourier transforms.

The input is cut, or padded with zeros, to ``n`` or ``s`` points. ``norm`` names the direction that is divided by their
number, "backward" or "forward"; "ortho" divides both by its root.
"""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Literal

from sampan import _core, _ops
from sampan._core import Tensor, dims_of
from sampan.framework import dtype as dtypes
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import DTypeLike
from sampan.framework.place import PlaceLike
from sampan.tensor._matrices import positions
from sampan.tensor._new_tensors import deliver, dtype_or_default
from sampan.tensor._precision import as_complex_values, widened
from sampan.tensor._sizes import Size, as_list, axis_position, is_exactly

__all__ = [
    "fft",
    "ifft",
    "rfft",
    "irfft",
    "hfft",
    "ihfft",
    "fft2",
    "ifft2",
    "rfft2",
    "irfft2",
    "hfft2",
    "ihfft2",
    "fftn",
    "ifftn",
    "rfftn",
    "irfftn",
    "hfftn",
    "ihfftn",
    "fftfreq",
    "rfftfreq",
    "fftshift",
    "ifftshift",
]

_Kind = Literal["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
_Points = Sequence[Size] | None
_Axes = Sequence[int] | None


def _resized(x: Tensor, axes: list[int], sizes: list[Size]) -> Tensor:
    paddings: list[Size] = [0] * (2 * x.ndim)
    for axis, size in zip(axes, sizes, strict=True):
        paddings[2 * axis + 1] = size - dims_of(x)[axis]
    return x if all(is_exactly(padding, 0) for padding in paddings) else _ops.pad(x, paddings, 0)


def _positions(kind: _Kind, x: Tensor, sizes: _Points, axes: _Axes) -> list[int]:
    for name, items in (("s", sizes), ("axes", axes)):
        if items is not None and (not isinstance(items, Sequence) or not items):
            raise ValueError(f"{kind}: {name} must be a sequence of integers, but is {items!r}.")
    if not all(isinstance(size, Tensor) or (isinstance(size, numbers.Integral) and size > 0) for size in sizes or ()):
        raise ValueError(f"{kind}: each number of points must be a positive integer, but got {sizes}.")
    if axes is None:
        axes = range(-len(sizes) if sizes else -max(x.ndim, 1), 0)
    if sizes is not None and len(sizes) != len(axes):
        raise ValueError(f"{kind}: s and axes must be as long as each other, but are {sizes} and {axes}.")
    return [axis_position(kind, axis, x.ndim) for axis in axes]


def _transform(kind: _Kind, x: Tensor, sizes: _Points, axes: _Axes, norm: str, out: Tensor | None) -> Tensor:
    if norm not in ("backward", "ortho", "forward"):
        raise ValueError(f"{kind}: norm must be 'backward', 'ortho' or 'forward', but is {norm!r}.")
    forward = not kind.startswith("i")
    scaling = "sqrt" if norm == "ortho" else "full" if forward == (norm == "forward") else "none"
    axes = _positions(kind, x, sizes, axes)
    x = _ops.cast(x, _core.default_dtype()) if dtypes.is_integer(x.dtype) else x
    x = widened(x)
    if kind in ("irfft", "hfft"):
        points = 2 * (dims_of(x)[axes[-1]] - 1) if sizes is None else sizes[-1]
        x = as_complex_values(x if sizes is None else _resized(x, axes, [*sizes[:-1], points // 2 + 1]))
        return write_out(_ops.fft_c2r(_ops.conj(x) if forward else x, axes, points, scaling), out)
    x = x if sizes is None else _resized(x, axes, list(sizes))
    if kind in ("fft", "ifft"):
        return write_out(_ops.fft_c2c(as_complex_values(x), axes, forward, scaling), out)
    half = _ops.fft_r2c(x, axes, scaling)
    return write_out(half if forward else _ops.conj(half), out)


def _along_one(kind: _Kind, x: Tensor, n: Size | None, axis: int, norm: str, out: Tensor | None) -> Tensor:
    return _transform(kind, x, None if n is None else [n], [axis], norm, out)


def _along_two(kind: _Kind, x: Tensor, sizes: _Points, axes: _Axes, norm: str, out: Tensor | None) -> Tensor:
    if any(items is not None and len(as_list(items)) != 2 for items in (sizes, axes)):
        raise ValueError(f"{kind}2: s and axes must have two items each, but are {sizes} and {axes}.")
    return _transform(kind, x, sizes, axes, norm, out)


@aliases(x="input", axis="dim")
def fft(
    x: Tensor,
    n: Size | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The spectrum of a signal along ``axis``."""
    return _along_one("fft", x, n, axis, norm, out)


@aliases(x="input", axis="dim")
def ifft(
    x: Tensor,
    n: Size | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The inverse of ``fft``."""
    return _along_one("ifft", x, n, axis, norm, out)


@aliases(x="input", axis="dim")
def rfft(
    x: Tensor,
    n: Size | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The ``n // 2 + 1`` lowest frequencies of a real signal, which imply the others."""
    return _along_one("rfft", x, n, axis, norm, out)


@aliases(x="input", axis="dim")
def irfft(
    x: Tensor,
    n: Size | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The real signal of ``n`` points that has this ``rfft``. By default ``n`` is even."""
    return _along_one("irfft", x, n, axis, norm, out)


@aliases(x="input", axis="dim")
def hfft(
    x: Tensor,
    n: Size | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The real spectrum, of ``n`` points, of a Hermitian signal given by its first half."""
    return _along_one("hfft", x, n, axis, norm, out)


@aliases(x="input", axis="dim")
def ihfft(
    x: Tensor,
    n: Size | None = None,
    axis: int = -1,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The inverse of ``hfft``."""
    return _along_one("ihfft", x, n, axis, norm, out)


@aliases(x="input", axes="dim")
def fft2(
    x: Tensor,
    s: _Points = None,
    axes: _Axes = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """``fft`` over two axes."""
    return _along_two("fft", x, s, axes, norm, out)


@aliases(x="input", axes="dim")
def ifft2(
    x: Tensor,
    s: _Points = None,
    axes: _Axes = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """``ifft`` over two axes."""
    return _along_two("ifft", x, s, axes, norm, out)


@aliases(x="input", axes="dim")
def rfft2(
    x: Tensor,
    s: _Points = None,
    axes: _Axes = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """``rfft`` over two axes. Only the last is halved."""
    return _along_two("rfft", x, s, axes, norm, out)


@aliases(x="input", axes="dim")
def irfft2(
    x: Tensor,
    s: _Points = None,
    axes: _Axes = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """``irfft`` over two axes. Only the last is halved."""
    return _along_two("irfft", x, s, axes, norm, out)


@aliases(x="input", axes="dim")
def hfft2(
    x: Tensor,
    s: _Points = None,
    axes: _Axes = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """``hfft`` over two axes. Only the last is halved."""
    return _along_two("hfft", x, s, axes, norm, out)


@aliases(x="input", axes="dim")
def ihfft2(
    x: Tensor,
    s: _Points = None,
    axes: _Axes = (-2, -1),
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """``ihfft`` over two axes. Only the last is halved."""
    return _along_two("ihfft", x, s, axes, norm, out)


@aliases(x="input", axes="dim")
def fftn(
    x: Tensor,
    s: _Points = None,
    axes: _Axes = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """``fft`` over ``axes``, by default the last ``len(s)`` or all."""
    return _transform("fft", x, s, axes, norm, out)


@aliases(x="input", axes="dim")
def ifftn(
    x: Tensor,
    s: _Points = None,
    axes: _Axes = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """``ifft`` over ``axes``, by default the last ``len(s)`` or all."""
    return _transform("ifft", x, s, axes, norm, out)


@aliases(x="input", axes="dim")
def rfftn(
    x: Tensor,
    s: _Points = None,
    axes: _Axes = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """``rfft`` over ``axes``, by default the last ``len(s)`` or all. Only the last is halved."""
    return _transform("rfft", x, s, axes, norm, out)


@aliases(x="input", axes="dim")
def irfftn(
    x: Tensor,
    s: _Points = None,
    axes: _Axes = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """``irfft`` over ``axes``, by default the last ``len(s)`` or all. Only the last is halved."""
    return _transform("irfft", x, s, axes, norm, out)


@aliases(x="input", axes="dim")
def hfftn(
    x: Tensor,
    s: _Points = None,
    axes: _Axes = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """``hfft`` over ``axes``, by default the last ``len(s)`` or all. Only the last is halved."""
    return _transform("hfft", x, s, axes, norm, out)


@aliases(x="input", axes="dim")
def ihfftn(
    x: Tensor,
    s: _Points = None,
    axes: _Axes = None,
    norm: str = "backward",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """``ihfft`` over ``axes``, by default the last ``len(s)`` or all. Only the last is halved."""
    return _transform("ihfft", x, s, axes, norm, out)


def _frequencies(function: str, cycles: Tensor, n: Size, d: float, dtype: DTypeLike | None) -> Tensor:
    if is_exactly(n, 0) or d == 0:
        raise ValueError(f"{function}: neither n nor d can be zero, but they are {n} and {d}.")
    return _ops.cast(_ops.cast(cycles, dtypes.float64) / (n * d), dtype_or_default(dtype))


def fftfreq(
    n: Size,
    d: float = 1.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """The frequency of each result of ``fft``, for ``n`` samples that are ``d`` apart."""
    cycles = _ops.roll(positions(n) - n // 2, [-(n // 2)], [0])
    return deliver(_frequencies, ("fftfreq", cycles, n, d, dtype), device, requires_grad, out)


def rfftfreq(
    n: Size,
    d: float = 1.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """The frequency of each result of ``rfft``, for ``n`` samples that are ``d`` apart."""
    cycles = positions(n // 2 + 1)
    return deliver(_frequencies, ("rfftfreq", cycles, n, d, dtype), device, requires_grad, out)


def _shift(function: str, x: Tensor, axes: Sequence[int] | int | None, direction: int) -> Tensor:
    chosen = [axis_position(function, axis, x.ndim) for axis in as_list(range(x.ndim) if axes is None else axes)]
    return _ops.roll(x, [dims_of(x)[axis] // 2 * direction for axis in chosen], chosen) if chosen else _ops.assign(x)


@aliases(x="input", axes="dim")
def fftshift(x: Tensor, axes: Sequence[int] | int | None = None, name: str | None = None) -> Tensor:
    """Roll frequency zero to the middle of each of ``axes``, by default all."""
    return _shift("fftshift", x, axes, 1)


@aliases(x="input", axes="dim")
def ifftshift(x: Tensor, axes: Sequence[int] | int | None = None, name: str | None = None) -> Tensor:
    """The inverse of ``fftshift``."""
    return _shift("ifftshift", x, axes, -1)
