"""Reading pickles of arrays and plain containers without running anything that the file chooses.

NumPy's own constructors are not exposed either: given an object dtype they read bytes as pointers. The file builds
inert stand-ins, which become arrays once it has been read.
"""

from __future__ import annotations

import pickle
from collections import OrderedDict
from collections.abc import Callable
from typing import IO, Any

import numpy as np

MAX_DEPTH = 100


class _DType:
    def __init__(self, code: str | bytes, *flags: object) -> None:
        self.value = np.dtype(code.decode() if isinstance(code, bytes) else str(code))
        if self.value.kind not in "biufcSU":
            raise pickle.UnpicklingError(f"it holds an array of dtype {self.value}, and only numbers and text are read")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.value = self.value.newbyteorder(state[1])


class _Array:
    def __init__(self, *placeholders: object) -> None:
        self.value: np.ndarray[Any, Any] | None = None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _version, shape, dtype, fortran, data = state
        self.value = _view(data, dtype, shape, "F" if fortran else "C")


def _view(data: bytes, dtype: _DType, shape: tuple[int, ...], order: Any) -> np.ndarray[Any, Any]:
    array: np.ndarray[Any, Any] = np.frombuffer(data, dtype.value).reshape(shape, order=order)
    return array


def _array_from_buffer(data: bytes, dtype: _DType, shape: tuple[int, ...], order: str) -> _Array:
    array = _Array()
    array.value = _view(data, dtype, shape, order)
    return array


def _scalar(dtype: _DType, data: bytes) -> Any:
    return _view(data, dtype, (), "C")[()]


def _dense_tensor(expression: object, scope: object) -> _Array:
    """Paddle writes a raw DenseTensor as ``eval("data", {"data": array})``."""
    if expression == "data" and isinstance(scope, dict) and isinstance(array := scope.get("data"), _Array):
        return array
    raise pickle.UnpicklingError("it calls eval, and loading never runs code")


_BUILTINS: dict[str, Callable[..., Any]] = {
    "bytes": lambda: b"",  # protocol 2 spells other bytes with _codecs.encode
    "complex": complex,
    "eval": _dense_tensor,
    "frozenset": frozenset,
    "set": set,
    "tuple": tuple,
}
_NUMPY_CORE: dict[tuple[str, str], Callable[..., Any]] = {
    ("multiarray", "_reconstruct"): _Array,
    ("multiarray", "scalar"): _scalar,
    ("numeric", "_frombuffer"): _array_from_buffer,
}
_GLOBALS: dict[tuple[str, str], Callable[..., Any]] = {
    ("_codecs", "encode"): lambda text, _encoding: text.encode("latin1"),
    ("collections", "OrderedDict"): OrderedDict,
    ("numpy", "dtype"): _DType,
    ("numpy", "ndarray"): _Array,
    **{(module, name): value for module in ("builtins", "__builtin__") for name, value in _BUILTINS.items()},
    **{
        (f"numpy.{core}.{module}", name): value
        for core in ("core", "_core")
        for (module, name), value in _NUMPY_CORE.items()
    },
}


def is_allowed(module: str, name: str) -> bool:
    """Whether a pickle may refer to this class or function."""
    return (module, name) in _GLOBALS


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if not is_allowed(module, name):
            raise pickle.UnpicklingError(f"it refers to {module}.{name}, and only arrays and plain containers are read")
        # A pickle can set attributes on what it is given, so it gets a throwaway.
        return lambda *args: _GLOBALS[module, name](*args)


def map_nested(root: Any, convert: Callable[[Any], Any], is_leaf: Callable[[Any], bool] = lambda _: False) -> Any:
    """Rebuild nested containers with `convert` applied to each leaf. What was shared stays shared."""
    done: dict[int, Any] = {}

    def visit(value: Any, depth: int) -> Any:
        if id(value) not in done:
            if depth > MAX_DEPTH:
                raise pickle.UnpicklingError(f"its containers hold themselves or are nested over {MAX_DEPTH} deep")
            if is_leaf(value) or not isinstance(value, dict | list | tuple | set | frozenset):
                done[id(value)] = convert(value)
            elif isinstance(value, dict):
                done[id(value)] = type(value)((visit(k, depth + 1), visit(v, depth + 1)) for k, v in value.items())
            else:
                done[id(value)] = type(value)(visit(item, depth + 1) for item in value)
        return done[id(value)]

    try:
        return visit(root, 0)
    finally:
        done.clear()  # `visit` is in a cycle, which would keep every array until the garbage collector runs


def _resolve(value: object) -> object:
    if isinstance(value, _Array | _DType) and value.value is not None:
        return value.value
    if value is None or isinstance(value, int | float | complex | str | bytes | bytearray | np.generic):
        return value
    raise pickle.UnpicklingError("it holds a class, a function or an unfinished array as a value")


def read(file: IO[bytes], encoding: str = "ASCII") -> Any:
    """Read one pickle. Its arrays may be read-only. `encoding` is for the strings of Python 2."""
    return map_nested(_Unpickler(file, encoding=encoding).load(), _resolve)
