"""How tensors are shown as text."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from sampan._core import Tensor
from sampan.framework.dtype import dtype_name
from sampan.tensor.methods import tensor_members

__all__ = ["set_printoptions"]

_Array: TypeAlias = "np.ndarray[Any, Any]"
_OPENING = "Tensor("


class _Options:
    precision = 8
    threshold = 1000
    edgeitems = 3
    linewidth = 80
    sci_mode = False


_options = _Options()


def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """Change how tensors print; None leaves a setting as it is.

    Floats show ``precision`` decimals, with an exponent under ``sci_mode``. A tensor of more than ``threshold``
    elements shows only ``edgeitems`` at each end of each axis. Rows wrap at about ``linewidth`` characters.
    """
    given = {"precision": precision, "threshold": threshold, "edgeitems": edgeitems, "linewidth": linewidth}
    counts = {name: operator.index(value) for name, value in given.items() if value is not None}
    if any(count < 0 for count in counts.values()):
        raise ValueError(f"set_printoptions: settings must not be negative, but got {counts}.")
    vars(_options).update(counts)
    if sci_mode is not None:
        _options.sci_mode = bool(sci_mode)


def _number_text(value: complex) -> str:
    spec = f".{_options.precision}{'e' if _options.sci_mode else 'f'}"
    if isinstance(value, int):
        return str(value)
    if not isinstance(value, float):
        return f"({value.real:{spec}}{value.imag:+{spec}}j)"
    if not _options.sci_mode and (value.is_integer() or math.isinf(value)):
        return f"{value:.0f}."
    return format(value, spec)


def _is_negative(value: complex) -> bool:
    return (value.real, value.imag) < (0, 0)


def _edges(size: int) -> list[int | None]:
    """The positions at both ends of an axis, with None for the gap between them."""
    count = _options.edgeitems
    return [*range(size)] if size <= 2 * count else [*range(count), None, *range(size - count, size)]


class _Layout:
    """Lays an array out as nested rows of equally wide cells."""

    def __init__(self, array: _Array) -> None:
        # An empty array still has a pair of brackets for each of its rows.
        self._abridged = math.prod(itertools.takewhile(bool, array.shape)) > _options.threshold
        # As in Paddle, only the edges set the width, even when everything is shown.
        corners = array[np.ix_(*([at for at in _edges(size) if at is not None] for size in array.shape))]
        sample = np.ravel(corners).tolist()
        self._width = max((len(_number_text(value)) for value in sample), default=0)
        self._signed = any(map(_is_negative, sample))

    def _cell(self, value: complex) -> str:
        text = _number_text(value)
        if self._signed and len(text) < self._width and not _is_negative(value):
            text = f" {text}"
        return text.ljust(self._width)

    def text(self, array: _Array, indent: int) -> str:
        """The text of `array`, whose opening bracket is in column `indent`."""
        if array.ndim == 0:
            return _number_text(array.item())
        positions: Sequence[int | None] = _edges(len(array)) if self._abridged else range(len(array))
        if array.ndim == 1:
            cells = ["..." if at is None else self._cell(array.item(at)) for at in positions]
            per_line = max(1, (_options.linewidth - indent) // (self._width + 2))
            parts = [", ".join(cells[start : start + per_line]) for start in range(0, len(cells), per_line)]
        else:
            parts = ["..." if at is None else self.text(array[at], indent + 1) for at in positions]
        separator = "," + "\n" * max(1, array.ndim - 1) + " " * (indent + 1)
        return f"[{separator.join(parts)}]"


def elements_text(x: Tensor, indent: int) -> str:
    """The nested rows of ``x``, with the opening bracket in column ``indent``."""
    if x._is_traced:
        return "traced"
    array = x._numbers()
    return _Layout(array).text(array, indent)


@tensor_members
class _Printing(Tensor):
    def __repr__(self) -> str:
        sizes = [size if isinstance(size, int) else -1 for size in self.shape]
        header = f"{_OPENING}shape={sizes}, dtype={dtype_name(self.dtype)}"
        if self._is_traced:
            return f"{header}, stop_gradient={self.stop_gradient}, traced)"
        body = elements_text(self, len(_OPENING))
        return f"{header}, place={self.place}, stop_gradient={self.stop_gradient},\n{' ' * len(_OPENING)}{body})"

    def __format__(self, spec: str) -> str:
        """A 0-D tensor formats as its number. So does any tensor of one element when a format is given."""
        if not self._is_traced and (self.ndim == 0 or (spec and self.size == 1)):
            return format(self.item(), spec)
        return object.__format__(self, spec)
