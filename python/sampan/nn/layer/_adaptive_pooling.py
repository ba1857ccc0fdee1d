"""Pooling to a given size, as layers."""

from __future__ import annotations

from typing import Any

from sampan._core import Tensor
from sampan.framework.aliases import aliases
from sampan.nn import functional as F
from sampan.nn.functional._pool_windows import OutputSizes, Sizes
from sampan.nn.layer.describe import describe
from sampan.nn.layer.layers import Layer


class AdaptiveMaxPool1D(Layer):
    """Shrinks a sequence to ``output_size``, taking the maximum of each part."""

    @aliases(return_mask="return_indices")
    def __init__(self, output_size: int, return_mask: bool = False, name: str | None = None) -> None:
        super().__init__()
        self.output_size = output_size
        self.return_mask = return_mask
        self.name = name

    def forward(self, input: Tensor) -> Any:
        return F.adaptive_max_pool1d(input, self.output_size, self.return_mask)

    def extra_repr(self) -> str:
        return f"output_size={self.output_size}, return_mask={self.return_mask}"


class _AdaptiveMaxPool(Layer):
    @aliases(return_mask="return_indices")
    def __init__(self, output_size: OutputSizes, return_mask: bool = False, name: str | None = None) -> None:
        super().__init__()
        self._output_size = output_size
        self._return_mask = return_mask
        self._name = name

    def extra_repr(self) -> str:
        return f"output_size={self._output_size}, return_mask={self._return_mask}"


class AdaptiveMaxPool2D(_AdaptiveMaxPool):
    """Shrinks an image to ``output_size``, taking the maximum of each part."""

    def forward(self, x: Tensor) -> Any:
        return F.adaptive_max_pool2d(x, self._output_size, self._return_mask)


class AdaptiveMaxPool3D(_AdaptiveMaxPool):
    """Shrinks a volume to ``output_size``, taking the maximum of each part."""

    def forward(self, x: Tensor) -> Any:
        return F.adaptive_max_pool3d(x, self._output_size, self._return_mask)


class AdaptiveAvgPool1D(Layer):
    """Shrinks a sequence to ``output_size``, taking the mean of each part."""

    def __init__(self, output_size: int, name: str | None = None) -> None:
        super().__init__()
        self.output_size = output_size
        self.name = name

    def forward(self, input: Tensor) -> Tensor:
        return F.adaptive_avg_pool1d(input, self.output_size)

    def extra_repr(self) -> str:
        return f"output_size={self.output_size}"


class _AdaptiveAvgPool(Layer):
    def __init__(self, output_size: OutputSizes, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__()
        self._output_size = output_size
        self._data_format = data_format
        self._name = name

    def extra_repr(self) -> str:
        return f"output_size={self._output_size}"


class AdaptiveAvgPool2D(_AdaptiveAvgPool):
    """Shrinks an image to ``output_size``, taking the mean of each part."""

    def forward(self, x: Tensor) -> Tensor:
        return F.adaptive_avg_pool2d(x, self._output_size, self._data_format)


class AdaptiveAvgPool3D(_AdaptiveAvgPool):
    """Shrinks a volume to ``output_size``, taking the mean of each part."""

    def __init__(self, output_size: OutputSizes, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(output_size, data_format, name)

    def forward(self, x: Tensor) -> Tensor:
        return F.adaptive_avg_pool3d(x, self._output_size, self._data_format)


class _FractionalMaxPool(Layer):
    def __init__(
        self,
        output_size: OutputSizes,
        kernel_size: Sizes | None = None,
        random_u: float | None = None,
        return_mask: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._output_size = output_size
        self._kernel_size = kernel_size
        self._random_u = random_u
        self._return_mask = return_mask
        self._name = name

    def extra_repr(self) -> str:
        return describe(output_size=self._output_size, return_mask=self._return_mask)


class FractionalMaxPool2D(_FractionalMaxPool):
    """Shrinks an image to ``output_size``, taking the maxima of windows at random, uneven steps."""

    def forward(self, x: Tensor) -> Any:
        return F.fractional_max_pool2d(x, self._output_size, self._kernel_size, self._random_u, self._return_mask)


class FractionalMaxPool3D(_FractionalMaxPool):
    """Shrinks a volume to ``output_size``, taking the maxima of windows at random, uneven steps."""

    def forward(self, x: Tensor) -> Any:
        return F.fractional_max_pool3d(x, self._output_size, self._kernel_size, self._random_u, self._return_mask)
