"""Guards for code that runs without being rewritten: all that it could reach by the names that it mentions."""

from __future__ import annotations

import collections
import dis
import enum
import functools
import inspect
import types
from collections.abc import Iterable
from typing import Any

from sampan._core import MISSING
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters import attributes, calls, natives
from sampan.jit.dy2static.converters.trace import Trace
from sampan.jit.dy2static.rewriting import is_rewritten
from sampan.jit.dy2static.source import codes_in
from sampan.jit.guards import IMMUTABLE, cell_value, own_attributes, stored_attribute
from sampan.jit.origins import is_own_file, is_standard_file, package_of

_GLOBAL_USES = {"LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL", "DELETE_GLOBAL"}
# These and `enum` only describe functions and constants, but their code mentions `eval` and `sys`.
_DESCRIBING: set[object] = {inspect.getfullargspec, inspect.signature}
_MAKING = {"__init__", "__new__", "__del__", "__init_subclass__", "__post_init__", "__setstate__", "__getstate__"}


@functools.lru_cache(maxsize=4096)
def _names_used(code: types.CodeType, operations: frozenset[str]) -> tuple[str, ...]:
    instructions = (instruction for inner in codes_in(code) for instruction in dis.get_instructions(inner))
    return tuple(dict.fromkeys(step.argval for step in instructions if step.opname in operations))


def guard_function(trace: Trace, function: types.FunctionType) -> list[Any]:
    """Guard a function's code and the variables that it has from outside. Gives their values."""
    guards, code = trace.guards, function.__code__
    guards.protect(function, function.__name__)
    for name in ("__code__", "__defaults__", "__kwdefaults__"):
        if getattr(function, name) is not None:
            guards.note_attribute(function, name, getattr(function, name))
    names = _names_used(code, frozenset(_GLOBAL_USES))
    for name in names:
        guards.note_item(function.__globals__, name)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        guards.note_cell(cell, name)
    scopes = collections.ChainMap(function.__globals__, function.__builtins__)  # type: ignore[attr-defined,unused-ignore]
    return [function.__defaults__, *map(scopes.get, names), *map(cell_value, function.__closure__ or ())]


class _Search:
    def __init__(self, trace: Trace, names: Iterable[str]) -> None:
        self.trace = trace
        self.names = dict.fromkeys(names, False)  # True for one that is assigned or probed, and so need not be there
        self.holders: dict[int, tuple[Any, set[str]]] = {}
        self.seen: dict[int, Any] = {}
        self.pending: list[Any] = []

    def run(self, roots: Iterable[Any]) -> None:
        self.pending.extend(roots)
        while self.pending:
            while self.pending:
                value = self.pending.pop()
                if not isinstance(value, (*IMMUTABLE, Dense)) and value is not MISSING and id(value) not in self.seen:
                    self.seen[id(value)] = value
                    self._visit(value)
            for holder, done in list(self.holders.values()):
                for name in [name for name in self.names if name not in done]:
                    done.add(name)
                    self._look_up(holder, name)

    def _visit(self, value: Any) -> None:
        if calls.is_converted(value):
            return  # it converts itself
        self.trace.ran_unseen_code |= self.trace.guards.is_outside(value)
        if isinstance(value, types.FunctionType):
            self._visit_function(value)
        elif isinstance(value, types.MethodType):
            self.pending += [value.__func__, value.__self__]
        elif isinstance(value, functools.partial):
            self.pending += [value.func, value.args, value.keywords]
        elif isinstance(value, (list, tuple, set, frozenset, collections.deque, dict)):
            self.pending.extend(dict.values(value) if isinstance(value, dict) else value)
        elif hasattr(type(value), "__next__"):
            self.trace.will_change(value)
        elif callable(value) and not isinstance(attributes.class_member(type(value), "__call__"), types.FunctionType):
            is_python_class = isinstance(value, type) and package_of(value) not in ("builtins", "sampan", "numpy")
            if is_python_class:
                self.names.update(dict.fromkeys(_MAKING - {"__del__"} - set(self.names), False))
            elif not (natives.is_pure(value) or isinstance(value, type) or value is locals):
                natives.refuse_call(value)
            elif isinstance(value, types.BuiltinMethodType):
                self.pending.append(value.__self__ if not isinstance(value.__self__, types.ModuleType) else None)
        if isinstance(value, types.ModuleType) or package_of(value) not in ("builtins", "numpy"):
            self._hold(value)

    def _hold(self, value: Any) -> None:
        if isinstance(value, (types.FunctionType, types.MethodType, types.BuiltinMethodType)):
            return
        self.holders[id(value)] = value, set()
        if isinstance(value, (type, types.ModuleType)):
            return
        kind = type(value)
        if isinstance(value, types.SimpleNamespace):  # which is shown and compared by all that it holds
            self.trace.guards.note_attributes(value)
        # Python's syntax calls these without naming them, as a layer calls its `forward`.
        implied = [
            name for base in kind.__mro__[:-1] for name, member in vars(base).items() if _is_implied(name, member)
        ]
        self.names.update(dict.fromkeys({*implied} - set(self.names), False))
        if any(package_of(base) == "sampan" for base in kind.__mro__) and own_attributes(value):
            if self.trace.guards.is_outside(value):
                self.trace.guards.adopt(vars(value), self.trace.guards.label(value))
            self.pending.extend(item for name, item in vars(value).items() if name.startswith("_"))

    def _visit_function(self, function: types.FunctionType) -> None:
        code = function.__code__
        if is_rewritten(code):
            return
        if function in _DESCRIBING or function.__globals__ is vars(enum):
            self.names.setdefault("_missing_", False)  # the one hook of the user's that they call
            return
        if is_own_file(code.co_filename) or package_of(function) == "numpy":
            self.pending.extend(v for v in map(cell_value, function.__closure__ or ()) if callable(v))
            return
        values = guard_function(self.trace, function)
        if any(value is inspect for value in values):  # or another function's `sampan.stack` would mean its `stack`
            values = [value for value in values if value is not inspect]
            values += [vars(inspect).get(name) for inner in codes_in(code) for name in inner.co_names]
        self.pending.extend(v for v in values if not (is_standard_file(code.co_filename) and isinstance(v, type)))
        for inner in codes_in(code):
            self.names.update(dict.fromkeys(set(inner.co_names) - set(self.names), False))
            if not {"getattr", "hasattr"}.isdisjoint(inner.co_names):
                self.names.update({text: True for text in inner.co_consts if isinstance(text, str)})
        self.names.update(dict.fromkeys(_names_used(code, frozenset({"STORE_ATTR", "DELETE_ATTR"})), True))

    def _look_up(self, holder: Any, name: str) -> None:
        guards = self.trace.guards
        if name == "__dict__" and isinstance(holder, types.ModuleType) and holder.__name__.split(".")[0] == "sampan":
            return  # it holds nothing of the user's, and would lead to every built-in function
        if name in ("__dict__", "vars") and not isinstance(holder, (type, types.ModuleType)):
            guards.note_attributes(holder)
        member = MISSING if isinstance(holder, types.ModuleType) else attributes.class_member(type(holder), name)
        if isinstance(member, (property, functools.cached_property)) and not isinstance(holder, type):
            self.pending.append(member.fget if isinstance(member, property) else member.func)
            return
        if isinstance(member, (types.WrapperDescriptorType, types.GetSetDescriptorType)):
            return
        value = stored_attribute(holder, name)
        if not isinstance(value, types.MethodWrapperType) and (value is not MISSING or self.names[name]):
            if guards.is_outside(holder):
                guards.note_attribute(holder, name, value)
            self.pending.append(value)


def _is_implied(name: str, member: object) -> bool:
    is_special = name.startswith("__") and name not in _MAKING
    return isinstance(member, types.FunctionType) and (is_special or name == "forward")


def _compares_in_python(value: Any) -> bool:
    if isinstance(value, (*IMMUTABLE, Dense)):
        return False
    if isinstance(attributes.class_member(type(value), "__eq__"), types.FunctionType):
        return True
    return isinstance(value, tuple) and any(map(_compares_in_python, value))


def guard_search(trace: Trace, item: Any, container: Iterable[Any]) -> None:
    """Guard what ``__eq__`` and ``__hash__`` may read, as a built-in container looks for ``item``."""
    # A sequence asks each of its elements, whatever the item is. A table asks only those with the item's hash.
    is_sequence = isinstance(container, (list, tuple, collections.deque))
    if _compares_in_python(item) or (is_sequence and any(map(_compares_in_python, container))):
        guard_reachable(trace, [item, *filter(_compares_in_python, container)])


def guard_reachable(trace: Trace, roots: Iterable[Any], names: Iterable[str] = ()) -> None:
    """Guard what code that gets ``roots`` may read, and refuse if it may call what is not pure."""
    _Search(trace, names).run(roots)
