"""Saving and loading state dicts, tensors and containers of them, in the pickle layout that Paddle uses."""

from __future__ import annotations

import io
import os
import pickle
import sys
import types
import warnings
from collections.abc import Callable, Iterable
from typing import IO, Any, BinaryIO

import numpy as np

from sampan._core import Tensor, peek_numpy
from sampan.framework import checkpoint_files, restricted_pickle, safetensors_file
from sampan.framework.atomic_file import replacing
from sampan.framework.mode import outside_program
from sampan.framework.restricted_pickle import map_nested
from sampan.tensor.conversion import to_tensor

__all__ = ["load", "save"]

_NAME_TABLE = "StructuredToParameterName@@"
_SPLIT_TABLE = "UnpackBigParamInfor@@"


def _check_configs(function: str, configs: dict[str, Any], honoured: tuple[str, ...], refused: tuple[str, ...]) -> None:
    for key, value in configs.items():
        if key not in honoured and (value or key not in refused):
            raise ValueError(f"{function}: the option {key}={value!r} is not supported.")


def _is_instance(value: object, module: str, kind: str) -> bool:
    loaded = sys.modules.get(f"sampan.{module}")  # there is no instance before its module is imported
    return loaded is not None and isinstance(value, getattr(loaded, kind))


def _values_of(tensor: Tensor) -> np.ndarray[Any, Any]:
    """An array to read at once, which may lie in the tensor's own memory. Pickling makes a copy anyway."""
    return peek_numpy(tensor) if type(tensor).numpy is Tensor.numpy else tensor.numpy()


class _Pickler(pickle.Pickler):
    """Writes each tensor as ``(name, array)``, and notes what `load` would refuse."""

    def __init__(self, file: IO[bytes], protocol: int) -> None:
        super().__init__(file, protocol)
        self.unloadable: set[str] = set()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Tensor):
            return tuple, ((obj.name, _values_of(obj)),)
        if _is_instance(obj, "static.dense_tensor", "DenseTensor"):
            return self.reducer_override(obj._tensor())
        if _is_instance(obj, "sparse._tensor", "SparseTensor"):
            raise ValueError("save: cannot save a sparse tensor; save its values(), its indices and its shape.")
        if _is_instance(obj, "static.program", "Program"):
            raise ValueError("save: cannot save a Program; save its state_dict(), or use static.save_inference_model.")
        if _is_instance(obj, "nn.layer.layers", "Layer"):
            raise ValueError(f"save: cannot save the layer {type(obj).__name__} itself; save its state_dict().")
        if isinstance(obj, type | types.FunctionType | types.BuiltinFunctionType):
            if not restricted_pickle.is_allowed(obj.__module__, obj.__qualname__):
                self.unloadable.add(f"{obj.__module__}.{obj.__qualname__}")
        elif isinstance(obj, np.dtype) and obj.kind not in "biufcSU":
            self.unloadable.add(f"arrays of dtype {obj}")
        return NotImplemented


def _holds_tensor(value: object) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    return any(map(_holds_tensor, value)) if isinstance(value, list | tuple) else isinstance(value, Tensor)


def _is_flat_state(obj: object) -> bool:
    """Whether `obj` is a dict of tensors, perhaps with dicts of settings (an optimizer's schedule) among them."""
    return isinstance(obj, dict) and all(
        isinstance(value, Tensor) or (isinstance(value, dict) and not _holds_tensor(value)) for value in obj.values()
    )


def _dump(obj: Any, file: IO[bytes], protocol: int) -> None:
    if _is_flat_state(obj):
        names = {key: value.name for key, value in obj.items() if isinstance(value, Tensor)}
        obj = {key: _values_of(value) if key in names else value for key, value in obj.items()} | {_NAME_TABLE: names}
    pickler = _Pickler(file, protocol)
    pickler.dump(obj)
    if pickler.unloadable:
        warnings.warn(
            f"save: the file holds {', '.join(sorted(pickler.unloadable))}, so load() will refuse it: it reads only "
            "tensors, arrays, numbers, strings and plain containers.",
            stacklevel=4,
        )


def _dump_safetensors(obj: Any, file: IO[bytes], protocol: int) -> None:
    file.write(safetensors_file.encode(obj))


def save(obj: Any, path: str | os.PathLike[str] | io.BytesIO, protocol: int = 4, **configs: Any) -> None:
    """Write a state dict, a tensor or nested containers of them to a file that Paddle opens too.

    With ``safetensors=True`` or the suffix ``.safetensors``, a flat dict of tensors is written in that format.
    An existing file is replaced only once the new one is whole. Missing folders are made.
    """
    if not isinstance(path, str | os.PathLike | io.BytesIO):
        raise ValueError(
            f"save: path, which comes second, must be the name of a file or a BytesIO, but got {type(path).__name__}."
        )
    dump = _dumper(path, protocol, configs)
    if isinstance(path, io.BytesIO):
        dump(obj, draft := io.BytesIO())
        path.write(draft.getbuffer())
    else:
        checkpoint_files.settle(path)
        with replacing(path) as file:
            dump(obj, file)


def save_checkpoint(prefix: str, states: Iterable[tuple[str, Any]], protocol: int = 4, **configs: Any) -> None:
    """`save` each state under its suffix. Wherever this fails or is killed, `load` finds the old set or the new."""
    with checkpoint_files.replacing_all(prefix) as create:
        for suffix, state in states:
            dump = _dumper(prefix + suffix, protocol, configs)
            with create(suffix) as file:
                dump(state, file)


def _dumper(
    path: str | os.PathLike[str] | io.BytesIO, protocol: int, configs: dict[str, Any]
) -> Callable[[Any, BinaryIO], None]:
    _check_configs("save", configs, ("pickle_protocol", "safetensors"), ("use_binary_format",))
    protocol = configs.get("pickle_protocol") or protocol
    if not isinstance(protocol, int) or not 2 <= protocol <= 4:
        raise ValueError(f"save: protocol must be 2, 3 or 4, but is {protocol!r}.")
    if not isinstance(path, io.BytesIO) and not os.path.basename(path):
        raise ValueError(f"save: path must be the name of a file, but is {path!r}.")
    dump = _dump_safetensors if safetensors_file.is_meant(path, configs) else _dump
    return lambda obj, file: dump(obj, file, protocol)


def _is_named_array(value: object) -> bool:
    return (
        isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str) and isinstance(value[1], np.ndarray)
    )


def _restore(value: Any, return_numpy: bool) -> Any:
    """Turn ``(name, array)`` or an array into a tensor. An array of a dtype that tensors lack stays an array."""
    name, array = value if _is_named_array(value) else (None, value)
    if not isinstance(array, np.ndarray):
        return value
    if return_numpy or array.dtype.kind in "SU" or (array.dtype.kind == "u" and array.itemsize > 2):
        return array.copy()
    tensor = to_tensor(array)
    if name:
        tensor.name = name
    return tensor


def _join_split_arrays(state: dict[Any, Any]) -> None:
    """Below protocol 4, Paddle cuts an array of a gibibyte or more into flat pieces."""
    for key, layout in state.pop(_SPLIT_TABLE, {}).items():
        state[key] = np.concatenate([state.pop(piece) for piece in layout["slices"]]).reshape(layout["OriginShape"])


def _read(file: IO[bytes], return_numpy: bool, keep_name_table: bool) -> Any:
    obj = restricted_pickle.read(file)
    marks: list[bool] = []
    if isinstance(obj, dict):
        _join_split_arrays(obj)
        if _NAME_TABLE in obj:
            marks.append(True)
            for key, name in (obj[_NAME_TABLE] if keep_name_table else obj.pop(_NAME_TABLE)).items():
                if isinstance(obj.get(key), np.ndarray):
                    obj[key] = (name, obj[key])

    # Where tensors are marked by their names, a bare array was saved as an array. Elsewhere it may have been either.
    map_nested(obj, lambda leaf: marks.append(_is_named_array(leaf)), _is_named_array)
    bare_stay_arrays = any(marks)
    return map_nested(
        obj,
        lambda leaf: _restore(leaf, return_numpy or (bare_stay_arrays and not _is_named_array(leaf))),
        _is_named_array,
    )


@outside_program
def load(path: str | os.PathLike[str] | io.BytesIO, **configs: Any) -> Any:
    """Read what ``save`` or Paddle wrote. With ``return_numpy=True``, tensors come as arrays.

    Only arrays, numbers, strings and plain containers are read, so a file cannot run code. Anything else, or a damaged
    file, raises ``ValueError``. ``safetensors=True`` or the suffix ``.safetensors`` reads that format.
    """
    _check_configs(
        "load", configs, ("return_numpy", "keep_name_table", "safetensors"), ("model_filename", "params_filename")
    )
    if isinstance(path, io.BytesIO):
        return _load(path, "the BytesIO", configs)
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"load: path must be the name of a file or a BytesIO, but is {path!r}.")
    if not os.path.isfile(source := checkpoint_files.current(path)):
        raise ValueError(f"load: there is no file {os.fspath(path)}.")
    with open(source, "rb") as file:
        return _load(file, os.fspath(path), configs)


def _load(file: IO[bytes], source: str, configs: dict[str, Any]) -> Any:
    if safetensors_file.is_meant(source, configs):
        arrays = safetensors_file.decode(file.read(), source)
        return {key: _restore(array, bool(configs.get("return_numpy"))) for key, array in arrays.items()}
    start = file.tell()
    first = file.read(1)
    if first != pickle.PROTO:
        cause = "it is not a pickle, so it was not written by save()" if first else "it is empty"
        advice = " jit.load reads a saved model." if source.endswith((".json", ".pdmodel", ".pdiparams")) else ""
        raise ValueError(f"load: cannot read {source}: {cause}.{advice}")
    file.seek(start)
    try:
        return _read(file, bool(configs.get("return_numpy")), bool(configs.get("keep_name_table")))
    except OSError:
        raise
    except Exception as error:  # damage can make the unpickler raise nearly anything
        if isinstance(error, EOFError) or "truncated" in str(error):
            cause = "it is cut off"
        else:
            cause = str(error) if isinstance(error, pickle.UnpicklingError) else f"it is damaged ({error!r})"
        raise ValueError(f"load: cannot read {source}: {cause}.") from error
