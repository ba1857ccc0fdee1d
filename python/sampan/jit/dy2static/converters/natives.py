"""Functions and methods written in C. One that is not known to do nothing but compute is refused."""

from __future__ import annotations

import collections
import functools
import operator
import os
import re
import threading
import types
import weakref
from typing import Any

import numpy as np

from sampan._core import MISSING
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters import (
    attributes,
    exceptions,
    iteration,
    lists,
    native_arguments,
    subscripts,
    text,
    unseen,
)
from sampan.jit.dy2static.converters.placeholders import Run, has_runs
from sampan.jit.dy2static.converters.trace import current, refuse, suspended
from sampan.jit.guards import Kind
from sampan.jit.origins import module_of

_PURE_MODULES = {
    *("builtins", "math", "cmath", "operator", "itertools", "functools", "collections", "types", "typing", "re"),
    *("abc", "bisect", "heapq", "string", "struct", "json", "weakref", "warnings", "decimal", "ml_dtypes"),
}
_IMPURE_BUILTINS = {"open", "input", "eval", "exec", "compile", "globals", "locals", "exit", "quit", "print", "dir"}
_NUMPY_FILES = re.compile(r"load|save|.*file$|genfromtxt|fromregex|memmap|dump$|set_|seterr")
_CONTAINERS = (list, dict, set, collections.deque, bytearray, np.ndarray)
_WRITING_METHODS = {
    *("append", "appendleft", "extend", "extendleft", "insert", "pop", "popleft", "popitem", "remove", "discard"),
    *("clear", "sort", "reverse", "rotate", "add", "update", "setdefault", "move_to_end", "fill", "put", "resize"),
    *("partition", "difference_update", "intersection_update", "symmetric_difference_update"),
    *("__init__", "__setitem__", "__delitem__", "__iadd__", "__imul__", "__ior__"),
}
# What `copy` calls. They read every attribute, and may call each other.
_COPYING_METHODS = ("__reduce_ex__", "__reduce__", "__getstate__")
_METHOD_DESCRIPTORS = (types.MethodDescriptorType, types.WrapperDescriptorType)


def _receiver(function: Any) -> Any:
    """The object that a native method is bound to, or `MISSING` for a function."""
    is_bound = isinstance(function, (types.BuiltinMethodType, types.MethodWrapperType))
    owner = function.__self__ if is_bound else None
    return MISSING if owner is None or isinstance(owner, types.ModuleType) else owner


def _home(function: Any) -> str:
    if isinstance(function, (*_METHOD_DESCRIPTORS, types.MethodWrapperType)):
        return module_of(function.__objclass__)
    if (owner := _receiver(function)) is MISSING:
        return module_of(function)
    name, kind = function.__name__, owner if isinstance(owner, type) else type(owner)
    return module_of(next((base for base in kind.__mro__ if name in vars(base)), kind))


def is_pure(function: Any) -> bool:
    """Whether it reads and writes nothing but its arguments."""
    home, name = _home(function), getattr(function, "__name__", "")
    package = home.partition(".")[0].lstrip("_")
    if function is threading.get_ident or function is os.fspath:
        return True  # a dataclass's repr asks for the first, to notice recursion
    if package == "numpy":
        return ".random" not in home and not _NUMPY_FILES.match(name)
    if package == "sampan":
        return not name.startswith("set_") or name in ("set_grad_enabled", "set_autocast", "set_value", "set_value_")
    if isinstance(function, (operator.attrgetter, operator.methodcaller, functools._lru_cache_wrapper)):
        return False
    return package in _PURE_MODULES and not (package == "builtins" and name in _IMPURE_BUILTINS)


def refuse_call(function: Any) -> None:
    name = getattr(function, "__qualname__", None) or type(function).__name__
    refuse(
        f"{name}() may depend on, or change, more than its arguments, and a graph would not call it again.",
        "Call it outside the converted function and pass its result in.",
    )


def call_native(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if isinstance(function, functools._lru_cache_wrapper):
        return call_memoized(function, *arguments, **keywords)
    if isinstance(function, operator.attrgetter):
        paths = [name.split(".") for name in function.__reduce__()[1]]
        values = tuple(functools.reduce(attributes.read_attribute, path, *arguments) for path in paths)
        return values if len(values) > 1 else values[0]
    if isinstance(function, weakref.ref):
        return _referent(function)
    if not is_pure(function):
        refuse_call(function)
    if isinstance(function, _METHOD_DESCRIPTORS) and arguments:
        function, arguments = function.__get__(arguments[0]), arguments[1:]
    owner = _receiver(function)
    if owner is MISSING or isinstance(owner, type):
        if _home(function) == "sampan._core" or getattr(function, "__name__", "") == "__new__":
            return function(*arguments, **keywords)
        return native_arguments.run_as_is(function, arguments, keywords)
    return _call_method(function, owner, function.__name__, arguments, keywords)


def _call_method(method: Any, owner: Any, name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    trace = current()
    if isinstance(owner, Dense):
        return method(*arguments, **keywords)
    if name in ("__setattr__", "__delattr__"):
        return attributes.write_attribute(owner, *arguments, skip_hook=True)  # type: ignore[misc]
    if name == "__getattribute__":
        return attributes.instance_attribute(owner, *arguments)
    if isinstance(owner, weakref.ref) and name == "__call__":
        return _referent(owner)
    if name in _COPYING_METHODS:
        trace.guards.note_attributes(owner)
        overrides = (attributes.class_member(type(owner), each) for each in _COPYING_METHODS)
        unseen.guard_reachable(trace, [member for member in overrides if isinstance(member, types.FunctionType)])
    if isinstance(owner, str) and name in ("format", "format_map"):
        unseen.guard_reachable(trace, [*arguments, *keywords.values()], re.findall(r"\.(\w+)", owner))  # "{0.name}"
        return text.formatted(lambda given: method(*given[0], **given[1]), (arguments, keywords))
    if isinstance(owner, str) and name == "join":
        return text.join(owner, *arguments)
    if hasattr(type(owner), "__next__"):
        iteration.iterable(owner)
    if isinstance(owner, _CONTAINERS) and name in _WRITING_METHODS:
        trace.will_change(owner)
    if isinstance(owner, (list, tuple)):
        if name in ("extend", "__iadd__"):
            return method(iteration.splice(*arguments))
        if name in ("append", "copy", "clear"):
            return method(*arguments)
        if name in ("index", "count") and len(arguments) == 1 and text.shows_tensors([owner, *arguments]):
            return (lists.index_of if name == "index" else lists.count_of)(owner, *arguments)
        if has_runs(owner) or (name in ("pop", "insert") and isinstance((*arguments, None)[0], Dense)):
            return getattr(lists, name)(owner, *arguments) if name in ("pop", "insert", "reverse") else Run.refuse()
    if isinstance(owner, (dict, set)) and arguments and name != "update":
        subscripts.key(arguments[0], owner)
    if isinstance(owner, (list, tuple, collections.deque)) and name in ("index", "count", "remove") and arguments:
        unseen.guard_search(trace, arguments[0], owner)
    if isinstance(owner, list) and name == "sort" and keywords.get("key") is None:
        unseen.guard_reachable(trace, [owner])
    stores = isinstance(owner, (list, dict, set, collections.deque)) and name not in ("update", "extend", "sort")
    if stores:
        return exceptions.looking_up(method, *arguments, **keywords)
    return native_arguments.run_as_is(method, arguments, keywords)


def _referent(reference: weakref.ref[Any]) -> Any:
    """What an outside reference leads to is outside as well."""
    guards, value = current().guards, weakref.ref.__call__(reference)
    if guards.is_outside(reference):
        label = f"{guards.label(reference)}()"
        guards.add(Kind.QUERY, reference, weakref.ref.__call__, value, label)
        guards.adopt(value, label)
    return value


def call_memoized(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Its cache must never hold a value of the graph, so it runs eagerly. The guard is to ask it again."""
    if text.shows_tensors((arguments, keywords)):
        refuse_call(function)
    ask = functools.partial(function, *arguments, **keywords)
    with suspended():
        value = ask()
    guards, label = current().guards, f"{function.__name__}()"
    guards.add(Kind.QUERY, MISSING, ask, value, label)
    guards.adopt(value, label)
    return value
