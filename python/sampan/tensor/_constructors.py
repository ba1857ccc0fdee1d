"""The further spellings of ``to_tensor`` and ``full`` that Paddle has for code written in PyTorch's style."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework import dtype as dtypes
from sampan.framework.dtype import DType, DTypeLike, as_dtype
from sampan.framework.place import PlaceLike
from sampan.tensor._call_forms import spread_list
from sampan.tensor._from_sizes import full
from sampan.tensor._new_tensors import deliver, device_like
from sampan.tensor._sizes import Sizes
from sampan.tensor.conversion import to_tensor
from sampan.tensor.methods import tensor_members, tensor_method

__all__ = [
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "MmapStorage",
    "ShortTensor",
    "as_tensor",
    "asarray",
    "from_numpy",
]


def as_tensor(
    data: Any,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """``to_tensor`` under other keywords. It always copies."""
    return deliver(to_tensor, (data, dtype), device, requires_grad, None, pin_memory)


def asarray(
    obj: Any,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    copy: bool | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """``to_tensor`` under other keywords. As in Paddle, it copies whatever ``copy`` says."""
    return to_tensor(obj, dtype, device, not requires_grad)


def from_numpy(ndarray: np.ndarray[Any, Any]) -> Tensor:
    """A tensor that shares the memory of an array. One that is read-only, unaligned or byte-swapped is copied."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"from_numpy takes a NumPy array, but got {type(ndarray).__name__}.")
    is_plain = ndarray.flags.writeable and ndarray.flags.aligned and ndarray.dtype.isnative
    whole_steps = ndarray.dtype.char in "?bBhHilqefdFD" and not any(step % ndarray.itemsize for step in ndarray.strides)
    return _core.share_array(ndarray) if is_plain and whole_steps else to_tensor(ndarray)


def _constructor(name: str, dtype: DType) -> Callable[..., Tensor]:
    def construct(*args: Any, **kwargs: Any) -> Tensor:
        if len(args) == 1 and not isinstance(args[0], int | np.integer):
            return to_tensor(args[0], dtype, kwargs.pop("device", None), **kwargs)
        return full(list(args) or [0], 0, dtype, **kwargs)

    construct.__name__ = construct.__qualname__ = name
    construct.__doc__ = f"A {dtypes.dtype_name(dtype)} tensor of the given data, or of zeros with the given sizes."
    return construct


BFloat16Tensor = _constructor("BFloat16Tensor", dtypes.bfloat16)
BoolTensor = _constructor("BoolTensor", dtypes.bool_)
ByteTensor = _constructor("ByteTensor", dtypes.uint8)
CharTensor = _constructor("CharTensor", dtypes.int8)
DoubleTensor = _constructor("DoubleTensor", dtypes.float64)
FloatTensor = _constructor("FloatTensor", dtypes.float32)
HalfTensor = _constructor("HalfTensor", dtypes.float16)
IntTensor = _constructor("IntTensor", dtypes.int32)
LongTensor = _constructor("LongTensor", dtypes.int64)
ShortTensor = _constructor("ShortTensor", dtypes.int16)


class MmapStorage:
    """The first ``nbytes`` of a file, mapped into memory. Writes to its tensors do not reach the file."""

    def __init__(self, filename: str | os.PathLike[str], nbytes: int) -> None:
        self._bytes = np.memmap(filename, np.uint8, "c", shape=(nbytes,))

    def get_slice(self, dtype: DTypeLike = "uint8", start: int = 0, stop: int = -1, step: int = 1) -> Tensor:
        """The elements ``start:stop:step`` of the file read as ``dtype``. A ``stop`` of -1 is the end."""
        whole = len(self._bytes) - len(self._bytes) % dtypes.item_size(as_dtype(dtype))
        if as_dtype(dtype) == dtypes.bool_:
            return self.get_slice("uint8", start, stop, step) != 0
        elements = _ops.view_dtype(_core.share_array(np.asarray(self._bytes[:whole])), dtype)
        return elements[start : None if stop == -1 else stop : step]


def fill_constant(
    shape: Sizes,
    dtype: DTypeLike,
    value: complex | Tensor,
    force_cpu: bool = False,
    out: Tensor | None = None,
    place: PlaceLike | None = None,
    name: str | None = None,
) -> Tensor:
    """``full`` with its arguments in the older order."""
    return full(shape, value, dtype, out=out, device="cpu" if force_cpu else place)


@tensor_method
def create_tensor(dtype: DTypeLike, name: str | None = None, persistable: bool = False) -> Tensor:
    """A 0-D tensor of ``dtype`` for ``assign`` or an ``out`` argument to fill."""
    tensor = _ops.full([], 0, dtype)
    tensor.persistable = persistable
    if name is not None:
        tensor.name = name
    return tensor


@tensor_method
def new_full(
    self: Tensor,
    size: Sizes,
    fill_value: complex | Tensor,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of the shape ``size`` filled with ``fill_value``, by default of this one's dtype."""
    return full(
        size,
        fill_value,
        self.dtype if dtype is None else dtype,
        device=device_like(self, device),
        requires_grad=requires_grad,
        pin_memory=pin_memory,
    )


def _filled_with(name: str, value: int, content: str) -> Callable[..., Tensor]:
    @spread_list(1)
    def new(
        self: Tensor,
        size: Sizes,
        *,
        dtype: DTypeLike | None = None,
        device: PlaceLike | None = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
    ) -> Tensor:
        return new_full(
            self, size, value, dtype=dtype, device=device, requires_grad=requires_grad, pin_memory=pin_memory
        )

    new.__name__ = new.__qualname__ = name
    new.__doc__ = f"A tensor of the shape ``size`` {content}, by default of this one's dtype."
    return new


@tensor_members
class _Constructors(Tensor):
    new_empty = _filled_with("new_empty", 0, "whose elements are not to be relied on")
    new_ones = _filled_with("new_ones", 1, "filled with 1")
    new_zeros = _filled_with("new_zeros", 0, "filled with 0")
