"""Norms whose statistics come from one sample, as layers."""

from __future__ import annotations

from typing import Any

from sampan._core import Tensor
from sampan.framework.aliases import aliases
from sampan.framework.dtype import DTypeLike, get_default_dtype
from sampan.framework.param_attr import ParamAttrLike
from sampan.nn import functional as F
from sampan.nn.functional.norm import channel_axis
from sampan.nn.initializer import Constant
from sampan.nn.layer.describe import describe, unusual
from sampan.nn.layer.layers import Layer


def check_rank(layer: Layer, input: Tensor, ranks: tuple[int, ...]) -> None:
    if input.ndim not in ranks:
        expected = " or ".join(f"{rank}D" for rank in ranks)
        raise ValueError(f"{type(layer).__name__}: expected {expected} input, but its shape is {list(input.shape)}.")


class GroupNorm(Layer):
    """Standardises each sample's ``num_groups`` runs of channels, then applies a learned scale and shift."""

    @aliases(epsilon="eps")
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-05,
        *,
        affine: bool = True,
        device: Any = None,
        dtype: DTypeLike | None = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype or get_default_dtype())
        channel_axis("GroupNorm", data_format)
        self._num_groups = num_groups
        self._num_channels = num_channels
        self._epsilon = epsilon
        self._device = device
        self._weight_attr = weight_attr if affine else False
        self._bias_attr = bias_attr if affine else False
        self._data_format = data_format
        self.weight = self.create_parameter([num_channels], self._weight_attr, dtype, False, Constant(1.0), device)
        self.bias = self.create_parameter([num_channels], self._bias_attr, dtype, True, None, device)

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self._num_groups, self._epsilon, self.weight, self.bias, self._data_format)

    def extra_repr(self) -> str:
        return describe(num_groups=self._num_groups, num_channels=self._num_channels, epsilon=self._epsilon)


class _InstanceNormBase(Layer):
    _ranks: tuple[int, ...] = (2, 3, 4, 5)

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-05,
        momentum: float = 0.9,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        if (weight_attr is False) != (bias_attr is False):
            raise AssertionError(f"{type(self).__name__}: weight_attr and bias_attr can only be False together.")
        self._num_features = num_features
        self._epsilon = epsilon
        self._momentum = momentum
        self._weight_attr = weight_attr
        self._bias_attr = bias_attr
        self._data_format = data_format
        self.scale = self.create_parameter([num_features], weight_attr, default_initializer=Constant(1.0))
        self.bias = self.create_parameter([num_features], bias_attr, is_bias=True)

    def forward(self, input: Tensor) -> Tensor:
        check_rank(self, input, self._ranks)
        return F.instance_norm(
            input, weight=self.scale, bias=self.bias, eps=self._epsilon, data_format=self._data_format
        )

    def extra_repr(self) -> str:
        return describe(num_features=self._num_features, epsilon=self._epsilon)


class InstanceNorm1D(_InstanceNormBase):
    """Standardises each channel of a sequence on its own, then applies a learned ``scale`` and ``bias``."""

    _ranks = (2, 3)

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-05,
        momentum: float = 0.9,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, epsilon, momentum, weight_attr, bias_attr, data_format, name)


class InstanceNorm2D(_InstanceNormBase):
    """Standardises each channel of an image on its own, then applies a learned ``scale`` and ``bias``."""

    _ranks = (4,)


class InstanceNorm3D(_InstanceNormBase):
    """Standardises each channel of a volume on its own, then applies a learned ``scale`` and ``bias``."""

    _ranks = (5,)

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-05,
        momentum: float = 0.9,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, epsilon, momentum, weight_attr, bias_attr, data_format, name)


class LocalResponseNorm(Layer):
    """Divides by ``(k + alpha * mean(x ** 2)) ** beta``, the mean being over ``size`` neighbouring channels."""

    def __init__(
        self,
        size: int,
        alpha: float = 0.0001,
        beta: float = 0.75,
        k: float = 1.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.size = size
        self.alpha = alpha
        self.beta = beta
        self.k = k
        self.data_format = data_format
        self.name = name

    def forward(self, input: Tensor) -> Tensor:
        return F.local_response_norm(input, self.size, self.alpha, self.beta, self.k, self.data_format)

    def extra_repr(self) -> str:
        return describe(
            size=self.size,
            alpha=self.alpha,
            beta=self.beta,
            k=self.k,
            **unusual(data_format=(self.data_format, "NCHW")),
            name=self.name,
        )
