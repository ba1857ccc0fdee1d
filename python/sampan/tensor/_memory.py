"""Other views of a tensor's memory, and pointing a tensor at other memory."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence

import numpy as np

from sampan import _core, _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.framework.dtype import DType, DTypeLike, as_dtype, item_size
from sampan.tensor._call_forms import spread_list
from sampan.tensor._sizes import Size, Sizes, as_list, axis_position
from sampan.tensor.methods import tensor_method

__all__ = [
    "as_complex",
    "as_real",
    "as_strided",
    "ravel",
    "unflatten",
    "unfold",
    "view",
    "view_as",
    "view_as_complex",
    "view_as_real",
]


@tensor_method
@aliases(shape_or_dtype=("size", "dtype"))
@spread_list(1)
def view(x: Tensor, shape_or_dtype: Sizes | DTypeLike, name: str | None = None) -> Tensor:
    """The memory of ``x`` in another shape, or as another dtype. Unlike ``reshape``, it raises rather than copy."""
    if isinstance(shape_or_dtype, DType | str | np.dtype | type):
        dtype = as_dtype(shape_or_dtype)
        if dtype == DType.BOOL != x.dtype:  # a copy, since the bytes of a bool may only be 0 or 1
            return view(x, DType.UINT8) != 0
        result = _ops.unsqueeze(x, []) if dtype == x.dtype else _ops.view_dtype(x, dtype)
    else:
        result = _ops.reshape(x, shape_or_dtype)
    if not result._is_traced and not result._is_shared_buffer_with(x):
        raise ValueError(
            f"view: a tensor of shape {list(x.shape)} and strides {x.strides} has no view as {shape_or_dtype}. "
            "Call contiguous() first, or use reshape."
        )
    return result


@tensor_method
def view_as(x: Tensor, other: Tensor, name: str | None = None) -> Tensor:
    """``view`` with the shape of ``other``."""
    return view(x, dims_of(other))


@tensor_method
def ravel(input: Tensor) -> Tensor:
    """The elements in one dimension; a view where the strides allow."""
    return _ops.flatten(input, 0, -1)


@tensor_method
@aliases(x="input", axis="dim", shape="sizes")
def unflatten(x: Tensor, axis: int, shape: Sizes, name: str | None = None) -> Tensor:
    """Split ``axis`` into axes of ``shape``, in which one size may be -1."""
    axis = axis_position("unflatten", axis, x.ndim)
    return _ops.reshape(x, [*dims_of(x)[:axis], *as_list(shape), *dims_of(x)[axis + 1 :]])


@tensor_method
@aliases(axis="dimension")
def unfold(x: Tensor, axis: int, size: Size, step: Size, name: str | None = None) -> Tensor:
    """A view of the windows of ``size`` elements along ``axis``, ``step`` apart. Each lies along a new last axis."""
    if x.ndim == 0:
        return _ops.select(_ops.unfold(_ops.unsqueeze(x, [0]), axis, size, step), 0, 0)
    return _ops.unfold(x, axis, size, step)


@tensor_method
@aliases(x="input", shape="size")
def as_strided(
    x: Tensor, shape: Sequence[int], stride: Sequence[int], offset: int = 0, name: str | None = None
) -> Tensor:
    """A view of the memory that ``x`` lies in, from ``offset`` bytes after that memory's start.

    ``stride`` counts elements. The view must stay inside the memory. A graph has no fixed layout, and cannot hold it.
    """
    elements, rest = divmod(offset, item_size(x.dtype))
    if rest:
        raise ValueError(f"as_strided: offset counts bytes, and {offset} is no whole number of {x.dtype} elements.")
    return _ops.as_strided(_core.whole_storage(x), shape, stride, elements)


@tensor_method
def as_complex(x: Tensor, name: str | None = None) -> Tensor:
    """Pairs along the last axis as complex numbers; a view if each pair lies side by side."""
    return _ops.as_complex(x)


@tensor_method
def as_real(x: Tensor, name: str | None = None) -> Tensor:
    """A view of the real and imaginary parts along a new last axis."""
    return _ops.as_real(x)


@tensor_method
def view_as_complex(input: Tensor) -> Tensor:
    """The same as ``as_complex``."""
    return _ops.as_complex(input)


@tensor_method
def view_as_real(input: Tensor) -> Tensor:
    """The same as ``as_real``."""
    return _ops.as_real(input)


def _check_no_gradient(function: str, x: Tensor) -> None:
    if not x.stop_gradient and _core.grad_enabled():
        raise ValueError(f"{function} cannot change a tensor with stop_gradient=False, except under no_grad().")


@tensor_method
def set_(
    x: Tensor,
    source: Tensor | None = None,
    shape: Sequence[int] | None = None,
    stride: Sequence[int] | None = None,
    offset: int = 0,
    name: str | None = None,
) -> Tensor:
    """Make ``x`` share the memory of ``source``: as it is, or as ``as_strided`` would see it; by default, none."""
    _check_no_gradient("set_", x)
    source = _ops.full([0], 0, x.dtype) if source is None else _ops.detach(source)
    if shape is not None or stride is not None or offset:
        if stride is None and shape is not None:
            stride = list(itertools.accumulate([1, *shape[:0:-1]], operator.mul))[::-1] if shape else []
        sizes = source.shape if shape is None else shape
        source = as_strided(source, sizes, source.strides if stride is None else stride, offset)
    x._replace_data(source)
    return x


@tensor_method
def resize_(x: Tensor, shape: Sequence[int], fill_zero: bool = False, name: str | None = None) -> Tensor:
    """Give ``x`` another shape, keeping its first elements. Any new ones are zero."""
    _check_no_gradient("resize_", x)
    if any(size < 0 for size in shape):
        raise ValueError(f"resize_: no size can be negative, but shape is {list(shape)}.")
    flat, count = ravel(_ops.detach(x)), math.prod(shape)
    flat = flat[:count] if count <= len(flat) else _ops.pad(flat, [0, count - len(flat)], 0)
    x._replace_data(_ops.reshape(flat, shape))
    return x
