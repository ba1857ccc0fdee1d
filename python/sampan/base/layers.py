"""Operators by the names and arguments that they had in Paddle 2.0.

``use_cudnn``, and ``force_cpu`` of a comparison, are hints.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import sampan
from sampan import static
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import write_out
from sampan.framework.dtype import DTypeLike
from sampan.nn._named_activations import activated
from sampan.nn.functional import relu, sigmoid, softmax
from sampan.static import Assert, Print, accuracy, create_global_var, create_parameter, py_func
from sampan.static.nn import (
    batch_norm,
    case,
    cond,
    conv2d,
    conv2d_transpose,
    layer_norm,
    sequence_conv,
    sequence_expand,
    sequence_first_step,
    sequence_last_step,
    sequence_lod,
    sequence_pool,
    sequence_softmax,
    switch_case,
    while_loop,
)
from sampan.tensor import (
    abs,
    cast,
    exp,
    log,
    logical_and,
    logical_not,
    logical_or,
    mean,
    ones,
    shape,
    sqrt,
    square,
    stack,
    tanh,
    transpose,
    zeros,
)
from sampan.tensor.array import array_length, array_read, array_write, create_array, tensor_array_to_tensor

__all__ = [
    "Assert",
    "Print",
    "abs",
    "accuracy",
    "array_length",
    "array_read",
    "array_write",
    "assign",
    "batch_norm",
    "case",
    "cast",
    "concat",
    "cond",
    "conv2d",
    "conv2d_transpose",
    "create_array",
    "create_global_var",
    "create_parameter",
    "data",
    "elementwise_add",
    "elementwise_div",
    "elementwise_floordiv",
    "elementwise_max",
    "elementwise_min",
    "elementwise_mod",
    "elementwise_mul",
    "elementwise_pow",
    "elementwise_sub",
    "equal",
    "exp",
    "fc",
    "fill_constant",
    "greater_equal",
    "greater_than",
    "im2sequence",
    "increment",
    "layer_norm",
    "less_equal",
    "less_than",
    "log",
    "logical_and",
    "logical_not",
    "logical_or",
    "matmul",
    "mean",
    "not_equal",
    "ones",
    "py_func",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
    "relu",
    "reshape",
    "sequence_conv",
    "sequence_expand",
    "sequence_first_step",
    "sequence_last_step",
    "sequence_pool",
    "sequence_softmax",
    "shape",
    "sigmoid",
    "softmax",
    "sqrt",
    "square",
    "square_error_cost",
    "stack",
    "switch_case",
    "tanh",
    "tensor_array_to_tensor",
    "transpose",
    "while_loop",
    "zeros",
]

_Sizes = int | Sequence[int]


def data(
    name: str,
    shape: Sequence[int | None],
    append_batch_size: bool = True,
    dtype: DTypeLike = "float32",
    lod_level: int = 0,
    stop_gradient: bool = True,
) -> Tensor:
    """``static.data``, with an unknown batch size put first unless the shape has an unknown size already."""
    has_unknown = any(size is None or size < 0 for size in shape)
    feed = static.data(name, [-1, *shape] if append_batch_size and not has_unknown else shape, dtype, lod_level)
    feed.stop_gradient = stop_gradient
    return feed


def fill_constant(
    shape: Any,
    dtype: DTypeLike,
    value: Any,
    force_cpu: bool = False,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """``full(shape, value, dtype)``."""
    return sampan.tensor.creation.fill_constant(shape, dtype, value, force_cpu, out)


def assign(input: Any, output: Tensor | None = None) -> Tensor:
    """``sampan.assign``."""
    return sampan.assign(input, output)


def concat(input: Any, axis: int = 0, name: str | None = None) -> Tensor:
    """``sampan.concat``."""
    return sampan.concat(input, axis)


def reshape(x: Tensor, shape: Any, *, act: str | None = None, name: str | None = None) -> Tensor:
    """``sampan.reshape``, and then ``act``."""
    return activated(sampan.reshape(x, shape), act)


def matmul(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """``sampan.matmul``, times ``alpha``."""
    product = sampan.matmul(x, y, transpose_x, transpose_y)
    return product if alpha == 1 else product * alpha


def square_error_cost(input: Tensor, label: Tensor) -> Tensor:
    """``(input - label) ** 2``."""
    return square(input - label)


def increment(x: Tensor, value: float = 1.0, in_place: bool = True) -> Tensor:
    """Add ``value`` to the one element of ``x``, or of a copy."""
    return sampan.increment(x if in_place else x.clone(), value)


def fc(
    input: Tensor | Sequence[Tensor],
    size: int,
    num_flatten_dims: int = 1,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """``static.nn.fc``."""
    return static.nn.fc(input, size, num_flatten_dims, param_attr, bias_attr, act, name)


def im2sequence(
    input: Tensor,
    filter_size: _Sizes = 1,
    stride: _Sizes = 1,
    padding: _Sizes = 0,
    input_image_size: Tensor | None = None,
    out_stride: _Sizes = 1,
    name: str | None = None,
) -> Tensor:
    """Every window of NCHW images as a row, in (n, oh, ow) order with (c, kh, kw) columns; a sequence for each image.

    ``padding`` is one size, a vertical and a horizontal one, or up, left, down and right. In a batch of several images,
    ``input_image_size`` of shape ``[N, 2]`` crops each, once divided by ``out_stride`` and rounded up.
    """
    kernels, strides, pads, divisors = (
        [item] * 2 if isinstance(item, int) else list(item) for item in (filter_size, stride, padding, out_stride)
    )
    return sequence_lod.im2sequence(
        input, input_image_size, kernels, strides, pads * 2 if len(pads) == 2 else pads, divisors
    )


def _elementwise(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def elementwise(x: Tensor, y: Tensor, axis: int = -1, act: str | None = None, name: str | None = None) -> Tensor:
        """The operator, with the axes of ``y`` matched to those of ``x`` from ``axis`` on, and then ``act``."""
        missing = 0 if axis == -1 else max(x.ndim - axis - y.ndim, 0)
        return activated(function(x, y.reshape([*dims_of(y), *[1] * missing]) if missing else y), act)

    return elementwise


def _comparison(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def comparison(
        x: Tensor, y: Tensor, *, force_cpu: bool | None = None, cond: Tensor | None = None, name: str | None = None
    ) -> Tensor:
        """The comparison, written to ``cond`` if that is given."""
        return write_out(function(x, y), cond)

    return comparison


def _reduction(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def reduction(input: Tensor, dim: _Sizes | None = None, keep_dim: bool = False, name: str | None = None) -> Tensor:
        """The reduction over ``dim``, or over all axes. As in Paddle 2.0, the result has at least one axis."""
        result = function(input, axis=dim, keepdim=keep_dim)
        return result.reshape([1]) if result.ndim == 0 else result

    return reduction


elementwise_add = _elementwise(sampan.add)
elementwise_sub = _elementwise(sampan.subtract)
elementwise_mul = _elementwise(sampan.multiply)
elementwise_div = _elementwise(sampan.divide)
elementwise_floordiv = _elementwise(sampan.floor_divide)
elementwise_mod = _elementwise(sampan.remainder)
elementwise_pow = _elementwise(sampan.pow)
elementwise_max = _elementwise(sampan.maximum)
elementwise_min = _elementwise(sampan.minimum)
equal = _comparison(sampan.equal)
not_equal = _comparison(sampan.not_equal)
less_than = _comparison(sampan.less_than)
less_equal = _comparison(sampan.less_equal)
greater_than = _comparison(sampan.greater_than)
greater_equal = _comparison(sampan.greater_equal)
reduce_sum = _reduction(sampan.sum)
reduce_mean = _reduction(sampan.mean)
reduce_max = _reduction(sampan.max)
reduce_min = _reduction(sampan.min)
reduce_prod = _reduction(sampan.prod)
