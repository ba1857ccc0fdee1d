"""What a converted function returns: its tensors come from each run, and the rest is built around them."""

from __future__ import annotations

import copy
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sampan import _core, _ops
from sampan._core import MISSING, Tensor
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters.placeholders import OneOf, Partial, Placeholder, Run
from sampan.jit.dy2static.converters.trace import Trace, refuse
from sampan.jit.guards import IMMUTABLE
from sampan.jit.structure import bounds_of, is_mutable, put_together, take_apart

# Takes a run's tensors, the caller's containers, and the objects made so far.
_Builder = Callable[[Sequence[Tensor], Sequence[Any], dict[int, Any]], Any]


def list_elements(items: Tensor) -> list[Any]:
    """A graph's list as Python's."""
    elements = [_ops.list_read(items, index) for index in range(_ops.list_length(items).item())]
    # An element may be a constant of the graph.
    return [element.item() if element._is_weak else _core.assign_with_strides(element) for element in elements]


def _may_be_widened(trace: Trace, number: Tensor) -> bool:
    """Whether eager code may give an int where the graph has a float. Neither would be right, so it is a 0-D tensor."""
    return any(mixed._is_weak and mixed.dtype is number.dtype for mixed in trace.widened.values())


def _lasts(trace: Trace, value: Any) -> bool:
    """Whether each call returns this very object. A view of an array argument is one of the trace's own copy."""
    if isinstance(value, np.ndarray) and id(value.base) in trace.argument_copies:
        return False
    return trace.guards.is_outside(value.__self__ if isinstance(value, types.MethodType) else value)


class Template:
    def __init__(self, trace: Trace, value: Any, argument_copies: Sequence[Any] = ()) -> None:
        self.tensors: list[Tensor] = []
        self.is_one_tensor = isinstance(value, Dense) and not value._is_weak
        self.uses_arguments = False
        copies = {id(container): position for position, container in enumerate(argument_copies)}
        self._build = self._builder(trace, value, copies, {})

    def fill(self, tensors: Sequence[Tensor], containers: Sequence[Any] = ()) -> Any:
        return self._build(tensors, containers, {})

    def _add(self, tensor: Tensor) -> int:
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def _builder(self, trace: Trace, value: Any, copies: dict[int, int], known: dict[int, Any]) -> _Builder:
        if isinstance(value, Dense):
            number = self._add(value)
            if value._is_weak and _may_be_widened(trace, value):
                return lambda tensors, *_: _ops.cast(tensors[number], tensors[number].dtype)
            if value._is_weak:
                return lambda tensors, *_: tensors[number].item()
            return lambda tensors, *_: tensors[number]
        if type(value) is Partial and value.otherwise is not MISSING:
            flag, inner = self._add(value.present), self._builder(trace, value.value, copies, known)
            otherwise = value.otherwise
            return lambda tensors, *rest: inner(tensors, *rest) if tensors[flag].item() else otherwise
        if type(value) is OneOf:
            index, options = self._add(value.index), value.options
            builders = [self._builder(trace, option, copies, known) for option in options]
            return lambda tensors, *rest: builders[tensors[index].item()](tensors, *rest)
        if isinstance(value, Placeholder):
            value.refuse()
        if (position := copies.get(id(value))) is not None and not isinstance(value, tuple):
            self.uses_arguments = True
            return lambda _, containers, __: containers[position]
        if isinstance(value, slice):
            bounds = self._builder(trace, bounds_of(value), copies, known)
            return lambda *given: slice(*bounds(*given))
        if isinstance(value, IMMUTABLE) or (position is None and _lasts(trace, value)):
            return lambda *_: value
        if id(value) not in known:
            known[id(value)] = None
            known[id(value)] = value, self._object_builder(trace, value, copies, known)
        if known[id(value)] is None:
            refuse("the result holds itself.", "Return a tree of lists, dicts and objects.")
        return known[id(value)][1]  # type: ignore[no-any-return]

    def _run_builder(self, run: Run) -> Callable[[Sequence[Tensor]], list[Any]]:
        numbers, element = [self._add(column) for column in run.columns], run.element

        def build(tensors: Sequence[Tensor]) -> list[Any]:
            rows = zip(*(list_elements(tensors[number]) for number in numbers), strict=True)
            return [element.example(iter(row)) for row in rows]

        return build

    def _object_builder(self, trace: Trace, value: Any, copies: dict[int, int], known: dict[int, Any]) -> _Builder:
        identity = id(value)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return lambda _, __, made: made.setdefault(identity, copy.copy(value))
        if (parts := take_apart(value)) is None:
            refuse(f"a graph cannot return a {type(value).__name__}.", "Return tensors, and containers of them.")
        outline, values = parts
        runs = {i: self._run_builder(item) for i, item in enumerate(values) if type(item) is Run}
        builders = [None if i in runs else self._builder(trace, item, copies, known) for i, item in enumerate(values)]
        is_shareable = is_mutable(outline)

        def build(tensors: Sequence[Tensor], containers: Sequence[Any], made: dict[int, Any]) -> Any:
            if is_shareable and identity in made:
                return made[identity]
            items: list[Any] = []
            for i, builder in enumerate(builders):
                items += runs[i](tensors) if builder is None else [builder(tensors, containers, made)]
            made[identity] = put_together(outline, items)
            return made[identity]

        return build
