"""Power, fractional and inverse pooling as layers."""

from __future__ import annotations

from typing import Any

from sampan._core import Tensor
from sampan.framework.aliases import aliases
from sampan.nn import functional as F
from sampan.nn.functional._pool_windows import OutputSizes, Padding, Sizes
from sampan.nn.layer.describe import describe
from sampan.nn.layer.layers import Layer


class LPPool1D(Layer):
    """Takes ``sum(x ** p) ** (1 / p)`` over each window of a sequence, where ``p`` is ``norm_type``."""

    def __init__(
        self,
        norm_type: float,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.norm_type = float(norm_type)
        self.kernel_size = kernel_size
        self.stride = stride
        self.padding = padding
        self.ceil_mode = ceil_mode
        self.data_format = data_format
        self.name = name

    @aliases(x="input")
    def forward(self, x: Tensor) -> Tensor:
        return F.lp_pool1d(
            x, self.norm_type, self.kernel_size, self.stride, self.padding, self.ceil_mode, self.data_format
        )

    def extra_repr(self) -> str:
        return describe(
            norm_type=self.norm_type, kernel_size=self.kernel_size, stride=self.stride, padding=self.padding
        )


class LPPool2D(Layer):
    """Takes ``sum(x ** p) ** (1 / p)`` over each window of an image, where ``p`` is ``norm_type``."""

    def __init__(
        self,
        norm_type: float,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.norm_type = float(norm_type)
        self.ksize = kernel_size
        self.stride = kernel_size if stride is None else stride
        self.padding = padding
        self.ceil_mode = ceil_mode
        self.data_format = data_format
        self.name = name

    @aliases(x="input")
    def forward(self, x: Tensor) -> Tensor:
        return F.lp_pool2d(x, self.norm_type, self.ksize, self.stride, self.padding, self.ceil_mode, self.data_format)

    def extra_repr(self) -> str:
        return describe(norm_type=self.norm_type, kernel_size=self.ksize, stride=self.stride, padding=self.padding)


class FractionalMaxPool2D(Layer):
    """Shrinks an image to ``output_size``, taking the maxima of windows at random, uneven steps."""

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

    def forward(self, x: Tensor) -> Any:
        return F.fractional_max_pool2d(x, self._output_size, self._kernel_size, self._random_u, self._return_mask)

    def extra_repr(self) -> str:
        return describe(output_size=self._output_size, return_mask=self._return_mask)


class FractionalMaxPool3D(Layer):
    """Shrinks a volume to ``output_size``, taking the maxima of windows at random, uneven steps."""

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

    def forward(self, x: Tensor) -> Any:
        return F.fractional_max_pool3d(x, self._output_size, self._kernel_size, self._random_u, self._return_mask)

    def extra_repr(self) -> str:
        return describe(output_size=self._output_size, return_mask=self._return_mask)


class MaxUnPool1D(Layer):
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
        super().__init__()
        self.ksize = kernel_size
        self.stride = stride
        self.padding = padding
        self.data_format = data_format
        self.output_size = output_size
        self.name = name

    def forward(self, x: Tensor, indices: Tensor, output_size: Sizes | None = None) -> Tensor:
        size = self.output_size if output_size is None else output_size
        return F.max_unpool1d(x, indices, self.ksize, self.stride, self.padding, self.data_format, size)

    def extra_repr(self) -> str:
        return describe(output_size=self.output_size)


class MaxUnPool2D(Layer):
    """Puts the maxima of an image back at the ``indices`` where pooling found them, among zeros."""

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

    def forward(self, x: Tensor, indices: Tensor, output_size: Sizes | None = None) -> Tensor:
        size = self.output_size if output_size is None else output_size
        return F.max_unpool2d(x, indices, self.ksize, self.stride, self.padding, self.data_format, size)

    def extra_repr(self) -> str:
        return describe(output_size=self.output_size)


class MaxUnPool3D(Layer):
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
        super().__init__()
        self.ksize = kernel_size
        self.stride = stride
        self.padding = padding
        self.data_format = data_format
        self.output_size = output_size
        self.name = name

    def forward(self, x: Tensor, indices: Tensor, output_size: Sizes | None = None) -> Tensor:
        size = self.output_size if output_size is None else output_size
        return F.max_unpool3d(x, indices, self.ksize, self.stride, self.padding, self.data_format, size)

    def extra_repr(self) -> str:
        return describe(output_size=self.output_size)
