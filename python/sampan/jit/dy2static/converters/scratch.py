"""Attributes that a layer uses as local variables, as in ``self.inputs = inputs``.

One that is assigned before it is read carries nothing from call to call, so a saved program can do without it.
"""

from __future__ import annotations

from typing import Any

from sampan._core import MISSING
from sampan.framework.parameter import Parameter
from sampan.jit.guards import Guards, Kind
from sampan.nn.layer.layers import Layer


class Scratch:
    """Holds the assignments of one trace. They are really made, so that all code sees them, and later undone."""

    def __init__(self) -> None:
        self._originals: dict[tuple[int, str], tuple[Layer, Any]] = {}

    def holds(self, owner: object, name: str) -> bool:
        return (id(owner), name) in self._originals

    def values(self) -> list[Any]:
        return [vars(owner)[name] for (_, name), (owner, _) in self._originals.items()]

    def assign(self, guards: Guards, owner: object, name: str, value: object) -> bool:
        """Whether the attribute is such a one, and now has the value."""
        if not (isinstance(owner, Layer) and guards.is_outside(owner)):
            return False
        if isinstance(value, Layer | Parameter) or name in owner._parameters or name in owner._sub_layers:
            return False
        if any(guard.kind is Kind.ATTRIBUTE and guard.owner is owner and guard.key == name for guard in guards.all()):
            return False
        self._originals.setdefault((id(owner), name), (owner, vars(owner).get(name, MISSING)))
        vars(owner)[name] = value
        return True

    def undo(self) -> None:
        for (_, name), (owner, original) in self._originals.items():
            if original is MISSING:
                vars(owner).pop(name, None)
            else:
                vars(owner)[name] = original
