"""Operators by the names and positional arguments of Paddle's own private module. They work in both modes.

Those whose arguments are in the public function's order are borrowed from it, in the table of inner paths.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import sampan
from sampan import _ops
from sampan._core import Tensor
from sampan.nn import functional as F
from sampan.static.nn.sequence_lod import im2sequence as im2sequence

_Axes = Sequence[int] | int

add_, clip_, exp_, scale_, sqrt_ = (getattr(Tensor, name) for name in ("add_", "clip_", "exp_", "scale_", "sqrt_"))


def _axes(axis: _Axes, reduce_all: bool = False) -> Any:
    return None if reduce_all or axis in ([], ()) else axis


def _padding(paddings: Sequence[int], algorithm: str) -> Any:
    return paddings if algorithm == "EXPLICIT" else algorithm


def elementwise_pow(x: Tensor, y: Tensor) -> Tensor:
    return x**y


def prod(x: Tensor, axis: _Axes, keepdim: bool, reduce_all: bool) -> Tensor:
    return sampan.prod(x, _axes(axis, reduce_all), keepdim)


def logsumexp(x: Tensor, axis: _Axes, keepdim: bool, reduce_all: bool) -> Tensor:
    return sampan.logsumexp(x, _axes(axis, reduce_all), keepdim)


def mean_all(x: Tensor) -> Tensor:
    return sampan.mean(x)


def squared_l2_norm(x: Tensor) -> Tensor:
    return _ops.squared_l2_norm(x).reshape([1])


def p_norm(x: Tensor, porder: float, axis: int, epsilon: float, keepdim: bool, asvector: bool) -> Any:
    return sampan.linalg.vector_norm(x, porder, _axes(axis, asvector), keepdim)


def argsort(x: Tensor, axis: int, descending: bool, stable: bool) -> tuple[Tensor, Tensor]:
    return _ops.sort(x, axis, descending)


def cumsum(x: Tensor, axis: int, flatten: bool, exclusive: bool, reverse: bool) -> Tensor:
    x, axis = (x.flatten(), 0) if flatten else (x, axis)
    sums = sampan.cumsum(x.flip(axis) if reverse else x, axis)
    if exclusive:
        sums = sampan.concat(
            [sampan.zeros_like(sampan.slice(sums, [axis], [0], [1])), sampan.slice(sums, [axis], [0], [-1])], axis
        )
    return sampan.flip(sums, axis) if reverse else sums


def roll(x: Tensor, shifts: _Axes, axis: _Axes) -> Tensor:
    return sampan.roll(x, shifts, axis)


def shape(x: Tensor) -> Tensor:
    return sampan.shape(x).astype("int32")


def shape64(x: Tensor) -> Tensor:
    return sampan.shape(x)


def take_along_axis(arr: Tensor, indices: Tensor, axis: int) -> Tensor:
    return sampan.take_along_axis(arr, indices, axis, broadcast=False)


def split_with_num(x: Tensor, num: int, axis: int) -> Any:
    return sampan.split(x, num, axis)


def slice(
    x: Tensor, axes: Sequence[int], starts: Any, ends: Any, infer_flags: Any, decrease_axis: Sequence[int]
) -> Tensor:
    part = sampan.slice(x, axes, starts, ends)
    return sampan.squeeze(part, decrease_axis) if decrease_axis else part


def index_add(x: Tensor, index: Tensor, add_value: Tensor, axis: int) -> Tensor:
    return sampan.index_add(x, index, axis, add_value)


def einsum(operands: Sequence[Tensor], equation: str) -> tuple[Tensor, list[Tensor], list[Tensor]]:
    return sampan.einsum(equation, *operands), [], []


def full(shape: Any, value: Any, dtype: Any, place: Any) -> Tensor:
    return sampan.full(shape, value, dtype, device=place)


def full_like(x: Tensor, value: Any, dtype: Any, place: Any) -> Tensor:
    return sampan.full_like(x, value, dtype, device=place)


def embedding(x: Tensor, weight: Tensor, padding_idx: int, sparse: bool) -> Tensor:
    return F.embedding(x, weight, None if padding_idx == -1 else padding_idx)


def logsigmoid(x: Tensor) -> Tensor:
    return F.log_sigmoid(x)


def tanh_shrink(x: Tensor) -> Tensor:
    return F.tanhshrink(x)


def dropout(
    x: Tensor, seed_tensor: Tensor | None, p: float, is_test: bool, mode: str, seed: int, fix_seed: bool
) -> Tensor:
    if fix_seed or seed_tensor is not None:
        raise NotImplementedError("_C_ops.dropout takes no seed of its own; call paddle.seed() instead.")
    return F.dropout(x, p, training=not is_test, mode=mode.replace("downgrade", "downscale"))  # type: ignore[arg-type,unused-ignore]


def layer_norm(x: Tensor, scale: Tensor | None, bias: Tensor | None, epsilon: float, begin_norm_axis: int) -> Tensor:
    return F.layer_norm(x, x.shape[begin_norm_axis:], scale, bias, epsilon)


def conv2d(
    x: Tensor,
    filter: Tensor,
    strides: Any,
    paddings: Any,
    padding_algorithm: str,
    dilations: Any,
    groups: int,
    data_format: Any,
) -> Tensor:
    return F.conv2d(x, filter, None, strides, _padding(paddings, padding_algorithm), dilations, groups, data_format)


def depthwise_conv2d(
    x: Tensor,
    filter: Tensor,
    strides: Any,
    paddings: Any,
    padding_algorithm: str,
    groups: int,
    dilations: Any,
    data_format: Any,
) -> Tensor:
    return conv2d(x, filter, strides, paddings, padding_algorithm, dilations, groups, data_format)


def pool2d(
    x: Tensor,
    kernel_size: Any,
    strides: Any,
    paddings: Any,
    ceil_mode: bool,
    exclusive: bool,
    data_format: Any,
    pooling_type: str,
    global_pooling: bool,
    adaptive: bool,
    padding_algorithm: str,
) -> Any:
    if pooling_type not in ("max", "avg"):
        raise ValueError(f"(InvalidArgument) pool2d: pooling_type must be 'max' or 'avg', but is {pooling_type!r}.")
    if global_pooling or adaptive:
        size = 1 if global_pooling else kernel_size
        if pooling_type == "avg":
            return F.adaptive_avg_pool2d(x, size, data_format)
        if data_format == "NHWC":
            return sampan.moveaxis(F.adaptive_max_pool2d(x.moveaxis(3, 1), size), 1, 3)
        return F.adaptive_max_pool2d(x, size)
    padding = _padding(paddings, padding_algorithm)
    if pooling_type == "avg":
        return F.avg_pool2d(x, kernel_size, strides, padding, ceil_mode, exclusive, data_format=data_format)
    return F.max_pool2d(x, kernel_size, strides, padding, ceil_mode=ceil_mode, data_format=data_format)


def cross_entropy_with_softmax(
    input: Tensor,
    label: Tensor,
    soft_label: bool,
    use_softmax: bool,
    numeric_stable_mode: bool,
    ignore_index: int,
    axis: int,
) -> tuple[Tensor, Tensor]:
    loss = F.cross_entropy(input, label, None, ignore_index, "none", soft_label, axis, use_softmax)
    return F.softmax(input, axis) if use_softmax else input, loss
