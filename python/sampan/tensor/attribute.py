"""Questions about a tensor's dtype and shape."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework import dtype as dtypes
from sampan.framework.aliases import aliases
from sampan.tensor._size_checks import all_of, any_of, check_sizes, same_size
from sampan.tensor._sizes import Size, as_list, is_exactly
from sampan.tensor.methods import tensor_method
from sampan.tensor.ops import imag, real

__all__ = [
    "broadcast_shape",
    "broadcast_shapes",
    "check_shape",
    "imag",
    "is_complex",
    "is_floating_point",
    "is_integer",
    "numel",
    "rank",
    "real",
    "shape",
]


def _dtype_of(function: str, x: Tensor) -> dtypes.DType:
    if not isinstance(getattr(x, "dtype", None), dtypes.DType):
        raise TypeError(f"{function} takes a Tensor, but got {type(x).__name__}.")
    return x.dtype


@tensor_method
@aliases(x="input")
def is_complex(x: Tensor) -> bool:
    """Whether the dtype is complex."""
    return dtypes.is_complex(_dtype_of("is_complex", x))


@tensor_method
@aliases(x="input")
def is_floating_point(x: Tensor) -> bool:
    """Whether the dtype is floating, which a complex one is not."""
    return dtypes.is_floating(_dtype_of("is_floating_point", x))


@tensor_method
def is_integer(x: Tensor) -> bool:
    """Whether the dtype is one of the integers, which bool is not."""
    return dtypes.is_integer(_dtype_of("is_integer", x))


@tensor_method
def rank(input: Tensor) -> Tensor:
    """The number of axes as a 0-D int32 tensor."""
    return _ops.full([], input.ndim, dtypes.int32)


def _broadcast_size(a: Size, b: Size) -> Size:
    if is_exactly(a, 1) or is_exactly(b, 1):
        return b if is_exactly(a, 1) else a
    if is_exactly(a, -1) or is_exactly(b, -1):
        return b if is_exactly(a, -1) else a
    return _ops.where(a == 1, b, a) if isinstance(a, Tensor) or isinstance(b, Tensor) else a


@tensor_method
def broadcast_shape(x_shape: Sequence[Size], y_shape: Sequence[Size]) -> list[Any]:
    """The shape that tensors of these two broadcast to. A size of -1 is unknown."""
    pairs = list(itertools.zip_longest(reversed(x_shape), reversed(y_shape), fillvalue=1))[::-1]
    known = [(a, b) for a, b in pairs if not is_exactly(a, -1) and not is_exactly(b, -1)]
    fit = all_of(*(any_of(same_size(a, b), a == 1, b == 1) for a, b in known))
    check_sizes(fit, "broadcast_shape: the shapes {} and {} cannot be broadcast.", list(x_shape), list(y_shape))
    return [_broadcast_size(a, b) for a, b in pairs]


@tensor_method
def broadcast_shapes(*shapes: Sequence[Size]) -> list[Any]:
    """``broadcast_shape`` of any number of shapes."""
    return functools.reduce(broadcast_shape, shapes, [])


def check_shape(
    shape: Any,
    op_name: str,
    expected_shape_type: tuple[type, ...] = (list, tuple, Tensor, Tensor),
    expected_element_type: tuple[type, ...] = (int, Tensor, Tensor),
    expected_tensor_dtype: tuple[str, ...] = ("int32", "int64"),
) -> None:
    """Raise ``TypeError`` unless ``shape`` is a list of sizes or a tensor of them."""
    if not isinstance(shape, expected_shape_type):
        raise TypeError(f"{op_name}: shape must be a list, a tuple or a Tensor, but got {type(shape).__name__}.")
    for size in [shape] if isinstance(shape, Tensor) else as_list(shape):
        if not isinstance(size, (*expected_element_type, np.integer)):
            raise TypeError(f"{op_name}: a size must be an integer or a Tensor, but got {type(size).__name__}.")
        if isinstance(size, Tensor) and dtypes.dtype_name(size.dtype) not in expected_tensor_dtype:
            raise TypeError(f"{op_name}: sizes must have a dtype among {expected_tensor_dtype}, but got {size.dtype}.")


def shape(input: Tensor) -> Tensor:
    """The sizes as a 1-D int64 tensor. In a graph, they are those of each run."""
    return _ops.from_dims(dims_of(input))


@tensor_method
def numel(x: Tensor, name: str | None = None) -> Tensor:
    """The number of elements as a 0-D int64 tensor."""
    return _ops.full([], math.prod(dims_of(x)), "int64")
