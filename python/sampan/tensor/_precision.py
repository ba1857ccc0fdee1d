"""The range of each dtype, and the precision in which composed functions work."""

from __future__ import annotations

import math
import sys

from sampan import _ops
from sampan._core import Tensor
from sampan.framework import dtype as dtypes
from sampan.framework.dtype import DType, DTypeLike

LARGEST_FINITE = {
    dtypes.float16: 65504.0,
    dtypes.bfloat16: float.fromhex("0x1.fep127"),
    dtypes.float32: float.fromhex("0x1.fffffep127"),
    dtypes.float64: sys.float_info.max,
}
INTEGER_BITS = {dtypes.uint8: 8, dtypes.int8: 8, dtypes.int16: 16, dtypes.int32: 32, dtypes.int64: 64}


def value_range(dtype: DType) -> tuple[float, float]:
    """The least and the greatest value, as numbers that do not promote a tensor of that dtype."""
    if dtype == dtypes.bool_:
        return False, True
    if dtype not in INTEGER_BITS:
        return -math.inf, math.inf
    count = 1 << INTEGER_BITS[dtype]
    return (0, count - 1) if dtype == dtypes.uint8 else (-count // 2, count // 2 - 1)


def widened(x: Tensor) -> Tensor:
    """``x`` in a floating or complex dtype of at least single precision."""
    if x.dtype in (dtypes.float32, dtypes.float64) or dtypes.is_complex(x.dtype):
        return x
    return _ops.cast(x, dtypes.float32)


def narrowed(result: Tensor, x: Tensor) -> Tensor:
    """A result computed from ``widened(x)``, back in half precision if that is what ``x`` has."""
    return _ops.cast(result, x.dtype) if x.dtype in (dtypes.float16, dtypes.bfloat16) else result


def as_given(x: Tensor, dtype: DTypeLike | None) -> Tensor:
    """``x`` in the dtype that the caller asked for, if any."""
    return x if dtype is None else x.astype(dtype)


def as_complex_values(x: Tensor) -> Tensor:
    """``x`` in a complex dtype of its own precision, or of single precision at least."""
    if dtypes.is_complex(x.dtype):
        return x
    return _ops.cast(x, dtypes.complex128 if x.dtype == dtypes.float64 else dtypes.complex64)
