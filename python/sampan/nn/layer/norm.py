"""Normalisation as layers."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

from sampan._core import Tensor
from sampan.framework import job
from sampan.framework.aliases import aliases
from sampan.framework.dtype import DType, DTypeLike, as_dtype, get_default_dtype
from sampan.framework.param_attr import ParamAttr, ParamAttrLike
from sampan.nn import functional as F
from sampan.nn._named_activations import activated, activation_named
from sampan.nn.initializer import Constant
from sampan.nn.layer._sample_norms import (
    GroupNorm,
    InstanceNorm1D,
    InstanceNorm2D,
    InstanceNorm3D,
    LocalResponseNorm,
    check_rank,
)
from sampan.nn.layer._sample_norms import _InstanceNormBase as _InstanceNormBase
from sampan.nn.layer.describe import describe, unusual
from sampan.nn.layer.layers import Layer

__all__ = [
    "BatchNorm",
    "BatchNorm1D",
    "BatchNorm2D",
    "BatchNorm3D",
    "GroupNorm",
    "InstanceNorm1D",
    "InstanceNorm2D",
    "InstanceNorm3D",
    "LayerNorm",
    "LocalResponseNorm",
    "SyncBatchNorm",
]


class _BatchStatistics(Layer):
    """The tensors of a batch norm. As in Paddle, the running statistics are parameters that are not trainable."""

    _needs_full_precision = True

    def __init__(
        self,
        channels: int,
        dtype: DTypeLike,
        weight_attr: ParamAttrLike,
        bias_attr: ParamAttrLike,
        mean_name: str | None,
        variance_name: str | None,
    ) -> None:
        if as_dtype(dtype) in (DType.FLOAT16, DType.BFLOAT16):
            dtype = "float32"
        super().__init__(dtype=dtype)
        self.weight = self.create_parameter([channels], weight_attr, dtype, default_initializer=Constant(1.0))
        self.bias = self.create_parameter([channels], bias_attr, dtype, is_bias=True)
        self._mean = self.create_parameter([channels], ParamAttr(mean_name, Constant(0.0), trainable=False), dtype)
        self._variance = self.create_parameter(
            [channels], ParamAttr(variance_name, Constant(1.0), trainable=False), dtype
        )


class _BatchNormBase(_BatchStatistics):
    _ranks: tuple[int, ...] = (2, 3, 4, 5)
    _data_formats: tuple[str, ...] = ("NCHW", "NHWC", "NC", "NCL", "NLC", "NCDHW", "NDHWC")

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        mean_name, variance_name = (f"{name}_mean", f"{name}_variance") if name else (None, None)
        super().__init__(num_features, get_default_dtype(), weight_attr, bias_attr, mean_name, variance_name)
        if data_format not in self._data_formats:
            raise ValueError(
                f"{type(self).__name__}: data_format must be one of {self._data_formats}, but is {data_format!r}."
            )
        self._num_features = num_features
        self._momentum = momentum
        self._epsilon = epsilon
        self._weight_attr = weight_attr
        self._bias_attr = bias_attr
        self._data_format = data_format
        self._use_global_stats = use_global_stats
        self._name = name

    def _check_input_dim(self, input: Tensor) -> None:
        check_rank(self, input, self._ranks)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        return F.batch_norm(
            input,
            self._mean,
            self._variance,
            self.weight,
            self.bias,
            self.training,
            self._momentum,
            self._epsilon,
            self._data_format,
            self._use_global_stats,
        )

    def extra_repr(self) -> str:
        layout = unusual(data_format=(self._data_format, "NCHW"))
        return describe(
            num_features=self._num_features, momentum=self._momentum, epsilon=self._epsilon, **layout, name=self._name
        )


class BatchNorm1D(_BatchNormBase):
    """Batch normalisation of vectors or sequences. See ``BatchNorm2D``."""

    _ranks = (2, 3)
    _data_formats = ("NC", "NCL", "NLC", "NCHW", "NHWC")

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCL",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, momentum, epsilon, weight_attr, bias_attr, data_format, use_global_stats, name)


class BatchNorm2D(_BatchNormBase):
    """Gives each channel of a batch of images zero mean and unit variance, then a learned scale and shift.

    Training uses the batch's statistics and updates ``running = momentum * running + (1 - momentum) * batch``.
    Evaluation uses the running ones. ``use_global_stats`` fixes the choice for both.
    """

    _ranks = (4,)
    _data_formats = ("NCHW", "NHWC")


class BatchNorm3D(_BatchNormBase):
    """Batch normalisation of volumes. See ``BatchNorm2D``."""

    _ranks = (5,)
    _data_formats = ("NCDHW", "NDHWC", "NCHW", "NHWC")

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCDHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, momentum, epsilon, weight_attr, bias_attr, data_format, use_global_stats, name)


def _across_ranks(*arguments: Any) -> Tensor:
    from sampan.distributed._differentiable import sync_batch_norm  # it is built on nn

    return sync_batch_norm(*arguments)


class SyncBatchNorm(_BatchNormBase):
    """Batch normalisation over the batches of all processes, which with one process is ``BatchNorm2D`` for any rank.

    A ``weight_attr`` or ``bias_attr`` of False leaves that parameter in the state, frozen.
    """

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        weight, bias = (ParamAttr(trainable=False) if attr is False else attr for attr in (weight_attr, bias_attr))
        super().__init__(num_features, momentum, epsilon, weight, bias, data_format, None, name)
        self._is_alone = job.rank_and_size()[1] == 1
        self._weight_attr = weight_attr
        self._bias_attr = bias_attr

    def forward(self, x: Tensor) -> Tensor:
        uses_batch = self.training if self._use_global_stats is None else not self._use_global_stats
        if not uses_batch or self._is_alone:
            return super().forward(x)
        self._check_input_dim(x)
        tensors = self._mean, self._variance, self.weight, self.bias
        return _across_ranks(x, *tensors, self._momentum, self._epsilon, self._data_format)

    @classmethod
    def convert_sync_batchnorm(cls, layer: Layer) -> Layer:
        """Replace each ``BatchNorm1D``, ``2D`` and ``3D`` in ``layer`` by a ``SyncBatchNorm`` with the same tensors."""
        converted = layer
        if isinstance(layer, _BatchNormBase) and not isinstance(layer, SyncBatchNorm):
            converted = cls(layer._num_features, layer._momentum, layer._epsilon, data_format=layer._data_format)
            for key in (
                "weight",
                "bias",
                "_mean",
                "_variance",
                "_weight_attr",
                "_bias_attr",
                "_use_global_stats",
                "_name",
                "training",
            ):
                setattr(converted, key, getattr(layer, key))
        for name, child in list(layer._sub_layers.items()):  # a shared layer is replaced under each of its names
            converted.add_sublayer(name, None if child is None else cls.convert_sync_batchnorm(child))
        return converted


class BatchNorm(_BatchStatistics):
    """Batch normalisation of an input of any rank, followed by the activation that ``act`` names.

    ``is_test`` selects the running statistics as evaluation does, unless ``trainable_statistics`` is set.
    """

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        param_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        dtype: DTypeLike = "float32",
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        super().__init__(num_channels, dtype, param_attr, bias_attr, moving_mean_name, moving_variance_name)
        if act:
            activation_named(act)  # refuses a wrong name now, and not at the first call
        self._mean.do_model_average = self._variance.do_model_average = do_model_average_for_mean_and_var
        self._act = act
        self._is_test = is_test
        self._momentum = momentum
        self._epsilon = epsilon
        self._param_attr = param_attr
        self._bias_attr = bias_attr
        self._data_layout = data_layout
        self._in_place = in_place  # a hint about memory, which does not change the result
        self._use_global_stats = use_global_stats
        self._trainable_statistics = trainable_statistics

    def forward(self, input: Tensor) -> Tensor:
        learning = self._trainable_statistics or (self.training and not self._is_test)
        out = F.batch_norm(
            input,
            self._mean,
            self._variance,
            self.weight,
            self.bias,
            learning and not self._use_global_stats,
            self._momentum,
            self._epsilon,
            self._data_layout,
        )
        return activated(out, self._act)


class LayerNorm(Layer):
    """Gives the last axes of each sample zero mean and unit variance, then a learned scale and shift.

    ``weight`` and ``bias`` are flat, whatever the rank of ``normalized_shape``.
    """

    @aliases(epsilon="eps")
    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        epsilon: float = 1e-05,
        *,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Any = None,
        dtype: DTypeLike | None = None,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype or get_default_dtype())
        sizes = normalized_shape if isinstance(normalized_shape, Iterable) else [normalized_shape]
        self._normalized_shape = [operator.index(size) for size in sizes]
        self._epsilon = epsilon
        self._device = device
        self._weight_attr = weight_attr if elementwise_affine else False
        self._bias_attr = bias_attr if elementwise_affine and bias else False
        shape = [math.prod(self._normalized_shape)]
        self.weight = self.create_parameter(shape, self._weight_attr, dtype, False, Constant(1.0), device)
        self.bias = self.create_parameter(shape, self._bias_attr, dtype, True, None, device)

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self._normalized_shape, self.weight, self.bias, self._epsilon)

    def extra_repr(self) -> str:
        return describe(normalized_shape=self._normalized_shape, epsilon=self._epsilon)
