"""The range and the precision of each dtype."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from sampan.framework.aliases import aliases
from sampan.framework.dtype import DTypeLike, as_dtype, bfloat16, dtype_name, is_complex, is_floating, is_integer

__all__ = ["finfo", "iinfo"]


class _IntegerLimits(NamedTuple):
    min: int
    max: int
    bits: int
    dtype: str

    def __repr__(self) -> str:
        return f"paddle.iinfo(min={self.min}, max={self.max}, bits={self.bits}, dtype={self.dtype})"


class _FloatLimits(NamedTuple):
    min: float
    max: float
    eps: float
    resolution: float
    smallest_normal: float
    tiny: float
    bits: int
    dtype: str

    def __repr__(self) -> str:
        numbers = ", ".join(f"{name}={value:g}" for name, value in zip(self._fields, self[:-1], strict=False))
        return f"paddle.finfo({numbers}, dtype={self.dtype})"


@aliases(dtype="type")
def iinfo(dtype: DTypeLike) -> _IntegerLimits:
    """The ``min``, ``max`` and ``bits`` of an integer dtype."""
    if not is_integer(as_dtype(dtype)):
        raise ValueError(f"iinfo takes an integer dtype, but got {dtype_name(dtype)}.")
    limits = np.iinfo(dtype_name(dtype))
    return _IntegerLimits(limits.min, limits.max, limits.bits, dtype_name(dtype))


@aliases(dtype="type")
def finfo(dtype: DTypeLike) -> _FloatLimits:
    """The ``min``, ``max``, ``eps``, ``resolution``, ``tiny`` and ``bits`` of a floating or complex dtype."""
    kind = as_dtype(dtype)
    if not (is_floating(kind) or is_complex(kind)):
        raise ValueError(f"finfo takes a floating or complex dtype, but got {dtype_name(dtype)}.")
    limits: Any
    if kind is bfloat16:
        import ml_dtypes  # not needed before, and slow to import

        limits = ml_dtypes.finfo(ml_dtypes.bfloat16)  # type: ignore[no-untyped-call]
    else:
        limits = np.finfo(dtype_name(kind))
    largest, tiny = float(limits.max), float(limits.tiny)
    return _FloatLimits(
        -largest, largest, float(limits.eps), 10.0**-limits.precision, tiny, tiny, limits.bits, limits.dtype.name
    )
