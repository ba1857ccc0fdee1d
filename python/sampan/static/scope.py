"""Where the values of persistable variables live, by name."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework.place import PlaceLike, check_place
from sampan.static.declarations import declaration_of, describe, type_text
from sampan.static.dense_tensor import DenseTensor, tensor_of
from sampan.static.dense_tensor import HeldTensor as HeldTensor  # its place in older pickles

_versions = itertools.count()


class _ScopeEntry(DenseTensor):
    """One name in a scope. It is both what Paddle calls the variable and that variable's tensor."""

    def __init__(self, scope: Scope, name: str) -> None:
        super().__init__()
        self._scope = scope
        self._name = name

    def get_tensor(self) -> _ScopeEntry:
        """The value, to read with ``numpy.array`` or to change with ``set``."""
        return self

    def _is_initialized(self) -> bool:
        return self._scope._tensors.get(self._name) is not None

    def _tensor(self) -> Tensor:
        if (tensor := self._scope._tensors.get(self._name)) is None:
            raise RuntimeError(f"'{self._name}' has no value in its scope yet.")
        return tensor

    def set(self, array: Any, place: PlaceLike | None = None, zero_copy: bool = False) -> None:
        check_place(place)
        self._scope._assign(self._name, tensor_of(np.asarray(array)))


class Scope:
    """The values of parameters and other persistable variables. Programs share those that they name alike."""

    def __init__(self) -> None:
        self._tensors: dict[str, Tensor | None] = {}
        self._version = next(_versions)  # no other scope has it, and it moves when a name gets another tensor

    def var(self, name: str) -> _ScopeEntry:
        """The variable of this name, made without a value if there is none."""
        self._tensors.setdefault(name, None)
        return _ScopeEntry(self, name)

    def find_var(self, name: str) -> _ScopeEntry | None:
        """The variable of this name, or None."""
        return _ScopeEntry(self, name) if name in self._tensors else None

    def local_var_names(self) -> list[str]:
        """The names of all the variables."""
        return list(self._tensors)

    def erase(self, names: Sequence[str]) -> None:
        """Remove these variables."""
        for name in names:
            self._tensors.pop(name, None)
        self._version = next(_versions)

    def _bind(self, name: str, tensor: Tensor) -> None:
        self._tensors[name] = tensor
        self._version = next(_versions)

    def _assign(self, name: str, value: Tensor) -> None:
        held = self._tensors.get(name)
        if held is None or not held._has_meta_of(value):
            value.name = name
            self._bind(name, value)
        else:
            with _core.Untraced():
                _ops.set_value_(held, value)

    def _set_values(self, values: Mapping[Tensor, Tensor]) -> None:
        """Copy a value to each persistable variable, or raise and change nothing."""
        for variable, value in values.items():
            if not value._has_meta_of(variable):
                raise ValueError(f"{describe(variable)} cannot take a value that is {type_text(value)}.")
        with _core.Untraced():
            for variable, value in values.items():
                declaration = declaration_of(variable)
                _ops.set_value_(declaration.value_for(self) if declaration else variable, value)

    def _value_of(self, variable: Tensor) -> Tensor:
        """The tensor that a program reads for ``variable``. One made in dynamic mode is its own value."""
        if declaration_of(variable) is None:
            return variable
        if (held := self._tensors.get(variable.name)) is None:
            raise RuntimeError(
                f"{describe(variable)} has not been initialised in this scope. Run the startup program first, as in "
                "executor.run(paddle.static.default_startup_program())."
            )
        return held


class _Current(threading.local):
    scope = Scope()


_current = _Current()


def global_scope() -> Scope:
    """The scope that programs run in unless they are given another."""
    return _current.scope


@contextlib.contextmanager
def scope_guard(scope: Scope) -> Iterator[None]:
    """Make ``scope`` this thread's `global_scope` for the length of a block."""
    if not isinstance(scope, Scope):
        raise TypeError(f"scope_guard takes a Scope, but got {type(scope).__name__}.")
    outer, _current.scope = _current.scope, scope
    try:
        yield
    finally:
        _current.scope = outer
