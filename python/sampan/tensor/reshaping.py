"""Giving a tensor another shape."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.tensor._call_forms import spread_list
from sampan.tensor._sizes import is_exactly
from sampan.tensor.methods import tensor_members, tensor_method

__all__ = ["expand", "reshape", "reshape_"]

ShapeLike: TypeAlias = Sequence[int | Tensor] | Tensor


def _copy_sizes(x: Tensor, shape: Any) -> Any:
    """Replace each 0 by the size of that axis of ``x``, unless ``x`` is empty."""
    if not isinstance(shape, (list, tuple)):
        shape = list(shape) if getattr(shape, "ndim", 0) else [shape]
    zeros = [axis for axis, size in enumerate(shape) if not getattr(size, "_is_traced", False) and size == 0]
    if not zeros:
        return shape
    dims = dims_of(x)
    # With a -1 beside it, a 0 that stood for itself would leave the -1 open.
    if any(is_exactly(size, 0) for size in dims) and not any(is_exactly(size, -1) for size in shape):
        return shape
    if zeros[-1] >= len(dims):
        raise ValueError(f"reshape: the 0 at position {zeros[-1]} of {shape} copies a size that {list(x.shape)} lacks.")
    return [dims[axis] if axis in zeros else size for axis, size in enumerate(shape)]


@aliases(x="input")
@spread_list(1)
def reshape(x: Tensor, shape: ShapeLike, name: str | None = None) -> Tensor:
    """The elements of ``x`` in another shape, sharing its memory where the strides allow.

    One size may be -1, which is worked out. A 0 keeps the size that ``x`` has on that axis.
    """
    return _ops.reshape(x, _copy_sizes(x, shape))


@tensor_method
def reshape_(x: Tensor, shape: ShapeLike, name: str | None = None) -> Tensor:
    """`reshape` in place."""
    return _ops.reshape_(x, _copy_sizes(x, shape))


@aliases(x="input", shape="size")
@spread_list(1)
def expand(x: Tensor, shape: ShapeLike, name: str | None = None) -> Tensor:
    """A copy of ``x`` broadcast to ``shape``, in which -1 keeps a size."""
    return _ops.expand(x, shape)


def _given_shape(args: tuple[Any, ...], shape: Any) -> Any:
    if shape is not None and not args:
        return shape
    if shape is not None or not args:
        raise TypeError("give the shape once, as a list or as several sizes.")
    return args[0] if len(args) == 1 else args


@tensor_members
class _Reshaping(Tensor):
    @functools.wraps(reshape, assigned=())
    def reshape(self, *args: Any, shape: ShapeLike | None = None, name: str | None = None) -> Tensor:
        """See `sampan.reshape`. The sizes may also be separate arguments."""
        return _ops.reshape(self, _copy_sizes(self, _given_shape(args, shape)))

    @functools.wraps(expand, assigned=())
    @aliases(shape="size")
    def expand(self, *args: Any, shape: ShapeLike | None = None, name: str | None = None) -> Tensor:
        """See `sampan.expand`. The sizes may also be separate arguments."""
        return _ops.expand(self, _given_shape(args, shape))
