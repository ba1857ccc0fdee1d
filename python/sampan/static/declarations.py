"""Persistable variables: those that a startup program puts in a scope, where they keep their values between runs."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework.dtype import dtype_name

if TYPE_CHECKING:
    from sampan.static.scope import Scope

Fill: TypeAlias = "Callable[[Tensor, Scope], object]"

# By the id of the tensor, which its declaration keeps alive.
_declarations: weakref.WeakValueDictionary[int, Declaration] = weakref.WeakValueDictionary()


class Declaration:
    """A persistable variable, and how to give it its first values.

    The tensor has data from the start, so that a layer's constructor can read and change it. It becomes the value in
    the first scope that it is initialised in; other scopes get copies.
    """

    def __init__(self, tensor: Tensor, fill: Fill | None) -> None:
        self.tensor = tensor
        self.line = _core.user_line()
        self.fill = fill
        self._writes = _core.write_count(tensor)
        self._is_in_a_scope = False
        _declarations[id(tensor)] = self

    def initialize(self, scope: Scope) -> None:
        if not self._is_in_a_scope and _core.write_count(self.tensor) != self._writes:
            self.fill = None  # values that were set after its creation are the ones to start from
        if self.fill is None:
            first = _ops.assign(self.tensor.detach())
            self.fill = lambda tensor, _: _ops.set_value_(tensor, first)
        self.fill(self.value_for(scope), scope)

    def value_for(self, scope: Scope) -> Tensor:
        """The tensor that holds this variable in ``scope``, which is put there if need be."""
        name = self.tensor.name
        held = scope._tensors.get(name)
        if not self._is_in_a_scope:
            held, self._is_in_a_scope = self.tensor, True
        elif held is None or not held._has_meta_of(self.tensor):
            held = _ops.assign(self.tensor.detach())
            held.name = name
        scope._bind(name, held)
        return held


def declaration_of(tensor: Tensor) -> Declaration | None:
    return _declarations.get(id(tensor))


def type_text(tensor: Tensor) -> str:
    return f"{dtype_name(tensor.dtype)}{list(tensor.shape)}"


def describe(tensor: Tensor) -> str:
    """A variable's name and type, and the line that made it."""
    declaration = declaration_of(tensor)
    line = declaration.line if declaration else vars(tensor).get("_line") or _core.origin_line(tensor)
    return f"'{tensor.name}' ({type_text(tensor)}{f', made at {line}' if line else ''})"


_core.register_variable_describer(describe)
