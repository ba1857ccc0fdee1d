"""Linear maps, embeddings, dropout and reshaping as layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import sampan
from sampan._core import Tensor
from sampan.framework.aliases import aliases
from sampan.framework.dtype import DTypeLike, get_default_dtype
from sampan.framework.mode import at_build_time
from sampan.framework.param_attr import ParamAttrLike
from sampan.framework.parameter import Parameter
from sampan.nn import functional as F
from sampan.nn.layer._padding import (
    CircularPad1D,
    CircularPad2D,
    CircularPad3D,
    ConstantPad1D,
    ConstantPad2D,
    ConstantPad3D,
    Pad1D,
    Pad2D,
    Pad3D,
    ReflectionPad1D,
    ReflectionPad2D,
    ReflectionPad3D,
    ReplicationPad1D,
    ReplicationPad2D,
    ReplicationPad3D,
    ZeroPad1D,
    ZeroPad2D,
    ZeroPad3D,
)
from sampan.nn.layer._resizing import Fold, Unfold, Upsample, UpsamplingBilinear2D, UpsamplingNearest2D
from sampan.nn.layer.describe import describe
from sampan.nn.layer.layers import Layer
from sampan.tensor._sizes import Sizes

__all__ = [
    "AlphaDropout",
    "Bilinear",
    "CircularPad1D",
    "CircularPad2D",
    "CircularPad3D",
    "ConstantPad1D",
    "ConstantPad2D",
    "ConstantPad3D",
    "CosineSimilarity",
    "Dropout",
    "Dropout2D",
    "Dropout3D",
    "Embedding",
    "FeatureAlphaDropout",
    "Flatten",
    "Fold",
    "Identity",
    "Linear",
    "Pad1D",
    "Pad2D",
    "Pad3D",
    "ReflectionPad1D",
    "ReflectionPad2D",
    "ReflectionPad3D",
    "ReplicationPad1D",
    "ReplicationPad2D",
    "ReplicationPad3D",
    "Unflatten",
    "Unfold",
    "Upsample",
    "UpsamplingBilinear2D",
    "UpsamplingNearest2D",
    "ZeroPad1D",
    "ZeroPad2D",
    "ZeroPad3D",
]

_T = TypeVar("_T")


class Identity(Layer):
    """Returns its input. It takes any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__()

    def forward(self, input: _T) -> _T:
        return input


class Linear(Layer):
    """Computes ``input @ weight + bias``, with a weight of shape ``[in_features, out_features]``."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        self._weight_attr = weight_attr
        self._bias_attr = bias_attr
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)
        self.name = name

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        in_features, out_features = self.weight.shape
        return describe(in_features=in_features, out_features=out_features, dtype=self._dtype, name=self.name)


class Flatten(Layer):
    """Merges the axes from ``start_axis`` to ``stop_axis``, both included, into one."""

    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__()
        self.start_axis = start_axis
        self.stop_axis = stop_axis

    def forward(self, input: Tensor) -> Tensor:
        return sampan.flatten(input, self.start_axis, self.stop_axis)


class Embedding(Layer):
    """Looks up a learned vector for each index. That of ``padding_idx`` is zero, and stays so."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        *,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Any = None,
        dtype: DTypeLike | None = None,
        weight_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=dtype or get_default_dtype())
        size = [num_embeddings, embedding_dim]
        if min(size) <= 0:
            raise ValueError(f"Embedding: num_embeddings and embedding_dim must be positive, but are {size}.")
        if padding_idx is not None and not -num_embeddings <= padding_idx < num_embeddings:
            raise ValueError(
                f"Embedding: padding_idx must be in [{-num_embeddings}, {num_embeddings}), but is {padding_idx}."
            )
        self._num_embeddings = num_embeddings
        self._embedding_dim = embedding_dim
        self._size = size
        self._padding_idx = padding_idx
        self._max_norm = max_norm
        self._norm_type = norm_type
        self._scale_grad_by_freq = scale_grad_by_freq
        self._sparse = sparse
        self._weight_attr = weight_attr
        self._name = name

        if _weight is None:
            self.weight = self.create_parameter(size, weight_attr, dtype, device=device)
            if padding_idx is not None:
                with at_build_time():
                    self.weight.detach()[padding_idx] = 0
        elif list(_weight.shape) != size:
            raise AssertionError(f"Embedding: _weight must have the shape {size}, but has {list(_weight.shape)}.")
        else:
            self.weight = _weight if isinstance(_weight, Parameter) else Parameter(_weight)
        if _freeze:
            self.weight.stop_gradient = True

    def forward(self, x: Tensor) -> Tensor:
        return F.embedding(
            x, self.weight, self._padding_idx, self._max_norm, self._norm_type, self._sparse, self._scale_grad_by_freq
        )

    def extra_repr(self) -> str:
        padding = "" if self._padding_idx is None else f"padding_idx={self._padding_idx}, "
        settings = describe(sparse=self._sparse, scale_grad_by_freq=self._scale_grad_by_freq, name=self._name)
        return f"{self._num_embeddings}, {self._embedding_dim}, {padding}{settings}"


class Dropout(Layer):
    """While training, zeroes each element with probability ``p``.

    ``mode`` says how the mean is kept: by scaling up the rest while training, or (``"downscale_in_infer"``) by scaling
    everything down in evaluation. With ``axis``, the mask varies along those axes only.
    """

    def __init__(
        self,
        p: float = 0.5,
        inplace: bool = False,
        axis: int | Sequence[int] | None = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.p = p
        self.inplace = inplace
        self.axis = axis
        self.mode = mode
        self.name = name

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.axis, self.training, self.inplace, self.mode)

    def extra_repr(self) -> str:
        return describe(p=self.p, axis=self.axis, mode=self.mode, name=self.name, inplace=self.inplace)


class _ChannelDropout(Layer):
    def __init__(self, p: float, data_format: str, name: str | None) -> None:
        super().__init__()
        self.p = p
        self.data_format = data_format
        self.name = name

    def extra_repr(self) -> str:
        return describe(p=self.p, data_format=self.data_format, name=self.name)


class Dropout2D(_ChannelDropout):
    """While training, zeroes each whole channel of an image with probability ``p``."""

    def __init__(self, p: float = 0.5, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(p, data_format, name)

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout2d(input, self.p, self.training, self.data_format)


class Dropout3D(_ChannelDropout):
    """While training, zeroes each whole channel of a volume with probability ``p``."""

    def __init__(self, p: float = 0.5, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(p, data_format, name)

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout3d(input, self.p, self.training, self.data_format)


class _AlphaDropout(Layer):
    def __init__(self, p: float = 0.5, name: str | None = None) -> None:
        super().__init__()
        self.p = p
        self.name = name

    def extra_repr(self) -> str:
        return describe(p=self.p, name=self.name)


class AlphaDropout(_AlphaDropout):
    """Dropout that keeps a mean of 0 and a variance of 1, for SELU networks."""

    def forward(self, input: Tensor) -> Tensor:
        return F.alpha_dropout(input, self.p, self.training)


class FeatureAlphaDropout(_AlphaDropout):
    """`AlphaDropout` of whole channels."""

    def forward(self, input: Tensor) -> Tensor:
        return F.feature_alpha_dropout(input, self.p, self.training)


class Bilinear(Layer):
    """Computes ``x1[n] @ weight[k] @ x2[n] + bias[0, k]`` for each sample ``n`` and output ``k``."""

    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        self._in1_features = in1_features
        self._in2_features = in2_features
        self._out_features = out_features
        self._weight_attr = weight_attr
        self._bias_attr = bias_attr
        self._name = name
        self.weight = self.create_parameter([out_features, in1_features, in2_features], weight_attr)
        self.bias = self.create_parameter([1, out_features], bias_attr, is_bias=True)

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return F.bilinear(x1, x2, self.weight, self.bias)

    def extra_repr(self) -> str:
        return describe(
            in1_features=self._in1_features,
            in2_features=self._in2_features,
            out_features=self._out_features,
            dtype=self._dtype,
            name=self._name,
        )


class CosineSimilarity(Layer):
    """Computes the cosine of the angle between vectors along ``axis``."""

    @aliases(axis="dim")
    def __init__(self, axis: int = 1, eps: float = 1e-08) -> None:
        super().__init__()
        self._axis = axis
        self._eps = eps

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return F.cosine_similarity(x1, x2, self._axis, self._eps)

    def extra_repr(self) -> str:
        return describe(axis=self._axis, eps=self._eps)


class Unflatten(Layer):
    """Splits ``axis`` into axes of the sizes ``shape``."""

    def __init__(self, axis: int, shape: Sizes, name: str | None = None) -> None:
        super().__init__()
        self.axis = axis
        self.shape = shape
        self.name = name

    def forward(self, input: Tensor) -> Tensor:
        return sampan.unflatten(input, self.axis, self.shape)

    def extra_repr(self) -> str:
        return describe(axis=self.axis, shape=self.shape, name=self.name)
