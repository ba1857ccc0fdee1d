"""State dicts in the safetensors format."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from sampan._core import Tensor

_Array: TypeAlias = np.ndarray[Any, Any]

# As in a pickle, bfloat16 is read as uint16, which `to_tensor` takes for it.
_DTYPES = {
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BOOL": "bool",
    "U8": "uint8",
    "BF16": "uint16",
    "C64": "complex64",
}


def is_meant(path: object, configs: Mapping[str, Any]) -> bool:
    """Whether the caller asks for this format, by the option or by the file's suffix."""
    has_suffix = isinstance(path, str | os.PathLike) and os.fsdecode(path).lower().endswith(".safetensors")
    return has_suffix or bool(configs.get("safetensors"))


def encode(state: object) -> bytes:
    import ml_dtypes
    import safetensors.numpy

    if not isinstance(state, Mapping):
        raise ValueError(f"save: a safetensors file holds a flat dict of tensors, but got {type(state).__name__}.")
    arrays = {}
    for key, value in state.items():
        if not isinstance(key, str) or key == "__metadata__" or not isinstance(value, Tensor | np.ndarray):
            raise ValueError(f"save: a safetensors file maps names to tensors, but {key!r} is {type(value).__name__}.")
        array = np.asarray(value.numpy() if isinstance(value, Tensor) else value, order="C")
        if array.dtype.name not in (*_DTYPES.values(), "bfloat16"):
            raise ValueError(f"save: a safetensors file cannot hold {key!r}, whose dtype is {array.dtype}.")
        arrays[key] = array.view(ml_dtypes.bfloat16) if array.dtype == np.uint16 else array
    return safetensors.numpy.save(arrays)


def decode(content: bytes, source: str) -> dict[str, _Array]:
    import safetensors

    try:
        entries = safetensors.deserialize(content)  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise ValueError(f"load: cannot read {source}: it is cut off, or is no safetensors file ({error}).") from error
    arrays = {}
    for key, entry in sorted(entries):
        if entry["dtype"] not in _DTYPES:
            raise ValueError(f"load: cannot read {source}: {key!r} has the dtype {entry['dtype']}, which Sampan lacks.")
        arrays[key] = np.frombuffer(entry["data"], _DTYPES[entry["dtype"]]).reshape(entry["shape"])
    return arrays
