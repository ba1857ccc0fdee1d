"""Putting maxima back where pooling found them, as layers."""

from __future__ import annotations

from sampan._core import Tensor
from sampan.nn import functional as F
from sampan.nn.functional._pool_windows import Sizes
from sampan.nn.functional._spatial_arguments import Padding
from sampan.nn.layer.describe import describe
from sampan.nn.layer.layers import Layer


class _MaxUnPool(Layer):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        data_format: str = "NCHW",
        output_size: Sizes | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.ksize = kernel_size
        self.stride = stride
        self.padding = padding
        self.data_format = data_format
        self.output_size = output_size
        self.name = name

    def extra_repr(self) -> str:
        return describe(output_size=self.output_size)


class MaxUnPool1D(_MaxUnPool):
    """Puts the maxima of a sequence back at the ``indices`` where pooling found them, among zeros."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        data_format: str = "NCL",
        output_size: Sizes | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, data_format, output_size, name)

    def forward(self, x: Tensor, indices: Tensor, output_size: Sizes | None = None) -> Tensor:
        size = self.output_size if output_size is None else output_size
        return F.max_unpool1d(x, indices, self.ksize, self.stride, self.padding, self.data_format, size)


class MaxUnPool2D(_MaxUnPool):
    """Puts the maxima of an image back at the ``indices`` where pooling found them, among zeros."""

    def forward(self, x: Tensor, indices: Tensor, output_size: Sizes | None = None) -> Tensor:
        size = self.output_size if output_size is None else output_size
        return F.max_unpool2d(x, indices, self.ksize, self.stride, self.padding, self.data_format, size)


class MaxUnPool3D(_MaxUnPool):
    """Puts the maxima of a volume back at the ``indices`` where pooling found them, among zeros."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        data_format: str = "NCDHW",
        output_size: Sizes | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, data_format, output_size, name)

    def forward(self, x: Tensor, indices: Tensor, output_size: Sizes | None = None) -> Tensor:
        size = self.output_size if output_size is None else output_size
        return F.max_unpool3d(x, indices, self.ksize, self.stride, self.padding, self.data_format, size)
