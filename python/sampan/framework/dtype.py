"""Element types, and the many ways to name one."""

from __future__ import annotations

import enum
from typing import Any, TypeAlias

import numpy as np

from sampan import _core

__all__ = [
    "bfloat16",
    "complex64",
    "complex128",
    "dtype",
    "float16",
    "float32",
    "float64",
    "get_default_dtype",
    "int8",
    "int16",
    "int32",
    "int64",
    "set_default_dtype",
    "uint8",
]


class DType(enum.Enum):
    """The type of a tensor's elements."""

    BOOL = 1
    UINT8 = 2
    INT8 = 3
    INT16 = 5
    INT32 = 7
    INT64 = 9
    FLOAT32 = 10
    FLOAT64 = 11
    COMPLEX64 = 12
    COMPLEX128 = 13
    FLOAT16 = 15
    BFLOAT16 = 16

    __hash__ = object.__hash__  # an Enum's own is written in Python

    def __str__(self) -> str:
        return f"paddle.{self.name.lower()}"

    def __repr__(self) -> str:
        return f"<DataType.{self.name}: {self.value}>"


class RefusedDType(enum.Enum):
    """Paddle's dtypes that no tensor here can have. Libraries compare with them as they are imported."""

    FLOAT8_E4M3FN = 17
    FLOAT8_E5M2 = 18


float8_e4m3fn, float8_e5m2 = RefusedDType

DTypeLike: TypeAlias = "DType | str | np.dtype[Any] | type"

dtype = DType
bool_ = DType.BOOL
uint8 = DType.UINT8
int8 = DType.INT8
int16 = DType.INT16
int32 = DType.INT32
int64 = DType.INT64
float16 = DType.FLOAT16
bfloat16 = DType.BFLOAT16
float32 = DType.FLOAT32
float64 = DType.FLOAT64
complex64 = DType.COMPLEX64
complex128 = DType.COMPLEX128

_NAMES = {member: member.name.lower() for member in DType}
_BY_NAME = {name: member for member, name in _NAMES.items()}
# NumPy has no bfloat16, so Paddle gives it the name uint16 too.
_SPELLINGS = {**_BY_NAME, "uint16": bfloat16}


def as_dtype(value: object) -> DType:
    """The dtype that a name, a NumPy dtype or a Python number type stands for."""
    if isinstance(value, DType):
        return value
    name = value
    if isinstance(value, (np.dtype, type)) or (isinstance(value, str) and value not in _SPELLINGS):
        try:
            name = np.dtype(value).name
        except TypeError:
            name = None
    if isinstance(name, str) and name in _SPELLINGS:
        return _SPELLINGS[name]
    raise TypeError(f"dtype must be one of {', '.join(_BY_NAME)}, but got {value!r}.")


def dtype_name(value: object) -> str:
    """Such as ``"float32"``."""
    return _NAMES[as_dtype(value)]


def is_floating(value: DType) -> bool:
    return value in (float32, float64, float16, bfloat16)


def is_integer(value: DType) -> bool:
    return value in (int64, int32, int16, int8, uint8)


def is_complex(value: DType) -> bool:
    return value in (complex64, complex128)


def item_size(value: DType) -> int:
    """The bytes that one element takes."""
    return 2 if value is bfloat16 else np.dtype(_NAMES[value]).itemsize


def get_default_dtype() -> str:
    """The name of the dtype that Python floats and new parameters get."""
    return _NAMES[_core.default_dtype()]


def set_default_dtype(d: DTypeLike) -> None:
    """Choose the floating dtype that Python floats and new parameters get."""
    _core.set_default_dtype(d)


_core.register_dtypes(_BY_NAME, as_dtype)
