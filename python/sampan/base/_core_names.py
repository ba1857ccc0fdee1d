"""Names that code looks for in Paddle's extension module."""

from __future__ import annotations

from types import SimpleNamespace

from sampan._core import Tensor
from sampan.framework import random
from sampan.framework.dtype import DType

__all__ = ["DataType", "EOFException", "VarDesc", "default_cpu_generator", "eager", "set_prim_eager_enabled"]

DataType = DType
eager = SimpleNamespace(Tensor=Tensor)


class VarDesc:
    """Holds ``VarType``."""

    class VarType:
        """The dtypes, by their older names, and the ``type`` of a tensor."""

        BOOL, UINT8, INT8 = DType.BOOL, DType.UINT8, DType.INT8
        INT16, INT32, INT64 = DType.INT16, DType.INT32, DType.INT64
        BF16, FP16, FP32, FP64 = DType.BFLOAT16, DType.FLOAT16, DType.FLOAT32, DType.FLOAT64
        COMPLEX64, COMPLEX128 = DType.COMPLEX64, DType.COMPLEX128
        DENSE_TENSOR = Tensor.type


class EOFException(Exception):
    """What Paddle's readers inside a program raise at their end. Sampan has none, so this is only ever caught."""


def default_cpu_generator() -> random._Generator:
    """The generator that ``seed`` returns."""
    return random._GENERATOR


def set_prim_eager_enabled(value: bool, print_flag: bool = False) -> None:
    """Paddle needs this for some higher derivatives. Here they always work, so it changes nothing."""


_set_prim_all_enabled = _set_prim_forward_enabled = _set_prim_backward_enabled = set_prim_eager_enabled
