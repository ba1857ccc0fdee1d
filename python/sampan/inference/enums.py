"""The constants of the inference API."""

from __future__ import annotations

import enum

__all__ = ["DataType", "PlaceType", "PrecisionType", "get_num_bytes_of_data_type"]


class DataType(enum.IntEnum):
    """What a handle holds. The last three are Sampan's own."""

    FLOAT32 = 0
    INT64 = 1
    INT32 = 2
    UINT8 = 3
    INT8 = 4
    FLOAT16 = 5
    BOOL = 6
    FLOAT64 = 7
    BFLOAT16 = 8
    INT16 = 100
    COMPLEX64 = 101
    COMPLEX128 = 102


class PrecisionType(enum.IntEnum):
    """A precision to ask of an accelerator."""

    Float32 = 0
    Int8 = 1
    Half = 2
    Bfloat16 = 3


class PlaceType(enum.IntEnum):
    """A kind of device."""

    UNK = -1
    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM = 4


def get_num_bytes_of_data_type(dtype: DataType, /) -> int:
    """The size of one element."""
    bits = "".join(filter(str.isdigit, DataType(dtype).name))
    return int(bits or 8) // 8
