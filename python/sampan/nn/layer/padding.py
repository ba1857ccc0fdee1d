"""Padding as layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from sampan._core import Tensor
from sampan.nn import functional as F
from sampan.nn.layer.describe import describe
from sampan.nn.layer.layers import Layer

__all__ = ["Pad1D", "Pad2D", "Pad3D", "ZeroPad1D", "ZeroPad2D", "ZeroPad3D"]

_Padding: TypeAlias = int | Sequence[int] | Tensor


class _PadnD(Layer):
    def __init__(
        self, dims: int, padding: _Padding, mode: str, value: float, data_format: str, name: str | None
    ) -> None:
        super().__init__()
        self.padding = [padding] * (2 * dims) if isinstance(padding, int) else padding
        self._mode = mode
        self.value = value
        self._data_format = data_format
        self._name = name

    def forward(self, x: Tensor) -> Tensor:
        return F.pad(x, self.padding, self._mode, self.value, self._data_format)

    def extra_repr(self) -> str:
        return describe(
            padding=self.padding, mode=self._mode, value=self.value, data_format=self._data_format, name=self._name
        )


class Pad1D(_PadnD):
    """Pads sequences by ``[left, right]``, or by one amount on every side."""

    def __init__(
        self,
        padding: _Padding,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(1, padding, mode, value, data_format, name)


class ZeroPad1D(Pad1D):
    """Pads sequences with zeros."""

    def __init__(self, padding: _Padding, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, data_format=data_format, name=name)


class Pad2D(_PadnD):
    """Pads images by ``[left, right, top, bottom]``, or by one amount on every side."""

    def __init__(
        self,
        padding: _Padding,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(2, padding, mode, value, data_format, name)


class ZeroPad2D(Pad2D):
    """Pads images with zeros."""

    def __init__(self, padding: _Padding, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, data_format=data_format, name=name)


class Pad3D(_PadnD):
    """Pads volumes by ``[left, right, top, bottom, front, back]``, or by one amount on every side."""

    def __init__(
        self,
        padding: _Padding,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(3, padding, mode, value, data_format, name)


class ZeroPad3D(Pad3D):
    """Pads volumes with zeros."""

    def __init__(self, padding: _Padding, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, data_format=data_format, name=name)
