"""Padding as layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from sampan._core import Tensor
from sampan.nn import functional as F
from sampan.nn.layer.describe import describe
from sampan.nn.layer.layers import Layer

_Padding: TypeAlias = int | Sequence[int] | Tensor


class _PadnD(Layer):
    def __init__(
        self, dims: int, padding: _Padding, mode: str, value: float, data_format: str, name: str | None
    ) -> None:
        super().__init__()
        self.padding: _Padding = [int(padding)] * (2 * dims) if isinstance(padding, int | np.integer) else padding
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


class ConstantPad1D(Pad1D):
    """Pads sequences with ``value``."""

    def __init__(self, padding: _Padding, value: float, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ConstantPad2D(Pad2D):
    """Pads images with ``value``."""

    def __init__(self, padding: _Padding, value: float, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ConstantPad3D(Pad3D):
    """Pads volumes with ``value``."""

    def __init__(self, padding: _Padding, value: float, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "constant", value, data_format, name)


class ReflectionPad1D(Pad1D):
    """Pads sequences with their mirror image, which does not repeat the edge."""

    def __init__(self, padding: _Padding, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReflectionPad2D(Pad2D):
    """Pads images with their mirror image, which does not repeat the edge."""

    def __init__(self, padding: _Padding, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReflectionPad3D(Pad3D):
    """Pads volumes with their mirror image, which does not repeat the edge."""

    def __init__(self, padding: _Padding, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "reflect", 0.0, data_format, name)


class ReplicationPad1D(Pad1D):
    """Pads sequences with copies of their edges."""

    def __init__(self, padding: _Padding, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class ReplicationPad2D(Pad2D):
    """Pads images with copies of their edges."""

    def __init__(self, padding: _Padding, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class ReplicationPad3D(Pad3D):
    """Pads volumes with copies of their edges."""

    def __init__(self, padding: _Padding, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "replicate", 0.0, data_format, name)


class CircularPad1D(Pad1D):
    """Pads sequences by wrapping around."""

    def __init__(self, padding: _Padding, data_format: str = "NCL", name: str | None = None) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


class CircularPad2D(Pad2D):
    """Pads images by wrapping around."""

    def __init__(self, padding: _Padding, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)


class CircularPad3D(Pad3D):
    """Pads volumes by wrapping around."""

    def __init__(self, padding: _Padding, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(padding, "circular", 0.0, data_format, name)
