"""Calls of Sampan's own functions.

One that computes on tensors and plain data reads nothing else, and runs as it is. Any other, such as a layer's
``forward``, is rewritten like the user's code, which guards its reads and catches its side effects.
"""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from sampan._core import Tensor
from sampan.framework import dtype as dtypes
from sampan.framework import nest
from sampan.framework.place import Place
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters import attributes, calls, iteration, lists, regions
from sampan.jit.dy2static.converters.placeholders import Placeholder, Run, has_runs, is_weak
from sampan.jit.dy2static.converters.state import State
from sampan.jit.dy2static.converters.trace import current, refuse
from sampan.jit.guards import IMMUTABLE, cell_value
from sampan.jit.origins import is_own_file
from sampan.nn.layer.layers import Layer

_PLAIN = (*IMMUTABLE, type, np.ndarray, Place)
_COMMUNICATION = {
    f"sampan.distributed.{name}" for name in ("_differentiable", "_tasks", "collectives", "groups", "objects", "stream")
}
_Converter = Callable[..., Any]


def _is_own_throughout(function: Any) -> bool:
    """False for one of our decorators around a function of the user's."""
    if not is_own_file(function.__code__.co_filename):
        return False
    inner = (value for value in map(cell_value, function.__closure__ or ()) if callable(value))
    return all(
        isinstance(value, type) or not isinstance(value, (types.FunctionType, types.MethodType, Layer))
        or (isinstance(value, types.FunctionType) and (value is function or _is_own_throughout(value)))
        for value in inner
    )  # fmt: skip


def _survey(values: Any, found: set[type]) -> set[type]:
    """Which of tensors, runs and other objects there are among these values, at any depth."""
    for value in values:
        if isinstance(value, Dense):
            found.add(Tensor)
        elif isinstance(value, (list, tuple, dict)):
            _survey(value.values() if isinstance(value, dict) else value, found)
        elif type(value) is Run:
            found.add(Run)
        elif isinstance(value, Placeholder):
            value.refuse()
        elif not isinstance(value, _PLAIN):
            found.add(object)
    return found


def convert_own(function: types.FunctionType) -> _Converter:
    module, name = function.__module__, function.__qualname__
    if not _is_own_throughout(function):
        return calls.rewritten(function) or function
    if module.startswith("sampan.jit.dy2static"):
        return function
    if module == "sampan.static.nn.control_flow":
        return functools.partial(_with_sealed_blocks, function)
    if module in _COMMUNICATION:
        return functools.partial(_communicate, function)
    if name in _SPECIAL:
        return functools.partial(_SPECIAL[name], function)
    return functools.partial(_call_own, function)


def _call_own(function: types.FunctionType, /, *arguments: Any, **keywords: Any) -> Any:
    if function.__name__ == "__init__" and isinstance(arguments[0], (Layer, Dense)):
        current().will_change(arguments[0])
        return function(*arguments, **keywords)
    arguments, keywords = calls.loaded(arguments, keywords)
    found = _survey(keywords.values(), _survey(arguments, set()))
    if Run in found and object not in found:
        return _call_on_run(function, *arguments, **keywords)
    computes = Tensor in found or (
        function.__module__.startswith("sampan.tensor.") and not function.__name__.startswith("set_")
    )
    if computes and object not in found:
        return function(*arguments, **keywords)
    return (calls.rewritten(function) or function)(*arguments, **keywords)


def _call_on_run(function: types.FunctionType, /, *arguments: Any, **keywords: Any) -> Any:
    name = function.__name__
    given = dict(zip(("x", "dtype" if name == "to_tensor" else "axis"), arguments, strict=False)) | keywords
    items: Any = next((given.pop(key) for key in ("x", "tensors", "data", "inputs") if key in given), None)
    if has_runs(items) and name in ("stack", "concat") and set(given) <= {"axis", "dim", "name"}:
        return lists.join(items, given.get("axis", given.get("dim", 0)), stack=name == "stack")
    if has_runs(items) and name == "add_n":
        stacked = lists.join(items, 0, stack=True)
        return stacked.sum(0, dtype=stacked.dtype)
    if has_runs(items) and name == "to_tensor":
        stacked = lists.join(items, 0, stack=True)
        if given.get("dtype") is None and dtypes.is_floating(stacked.dtype):
            given["dtype"] = dtypes.get_default_dtype()
        return function(stacked, **given)
    # It may still do no more than a converter can, as to loop over the list.
    return (calls.rewritten(function) or Run.refuse())(*arguments, **keywords)


def _sealed(block: Any) -> Any:
    """A function for `static.nn.cond` or its like, which carry nothing out of it but its result."""
    if not callable(block):
        return block

    def run(*arguments: Any) -> Any:
        trace, converted = current(), calls.convert(block)
        state = State(trace, block)
        before = state.read()
        result = regions.run_block(trace, lambda: converted(*arguments))
        if result is regions.RAISES or state.changes(before, state.read()):
            refuse("a function given to cond or while_loop raises, or changes Python state.", "Use `if` or `while`.")
        return result

    return run


def _with_sealed_blocks(function: _Converter, /, *arguments: Any, **keywords: Any) -> Any:
    arguments, keywords = nest.map_leaves(_sealed, (arguments, keywords))
    return function(*arguments, **keywords)


def _apply_py_layer(apply: _Converter, kind: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Its ``forward`` is converted. Its ``backward`` stays Python, and runs when gradients are taken."""
    forward = calls.convert(attributes.read_attribute(kind, "forward"))
    twin = types.SimpleNamespace(forward=forward, backward=attributes.read_attribute(kind, "backward"))
    twin.__name__ = kind.__name__
    return apply(twin, *arguments, **keywords)


def _register_hook(register: _Converter, tensor: Tensor, hook: Any) -> Any:
    if any(not isinstance(place, types.CellType) for place in State(current(), hook).places):
        refuse("this hook holds an object that is made anew in each call.", "Make that outside the converted function.")
    return register(tensor, hook)


def _slices(function: _Converter, /, *arguments: Any, **keywords: Any) -> Any:
    """``unbind`` and ``unstack`` along an unknown size give a list of unknown length."""
    arguments, keywords = calls.loaded(arguments, keywords)
    given = dict(zip(("x", "axis", "num"), arguments, strict=False)) | keywords
    tensor: Any = given.get("x", given.get("input"))
    axis = given.get("axis", given.get("dim", 0))
    is_valid = isinstance(tensor, Dense) and isinstance(axis, int) and -tensor.ndim <= axis < tensor.ndim
    if not is_valid or given.get("num") is not None or not is_weak(size := tensor.shape[axis]):
        return function(*arguments, **keywords)
    before = (slice(None),) * (axis % tensor.ndim)
    return iteration.collect(iteration.make_range(size), lambda i: [tensor[(*before, i)]])


def _as_is(function: _Converter, /, *arguments: Any, **keywords: Any) -> Any:
    return function(*arguments, **keywords)


def _communicate(function: _Converter, /, *arguments: Any, **keywords: Any) -> Any:
    """These put themselves in the graph, and a process's rank never changes. They fill an empty list with results."""
    if function.__name__.endswith(("_group", "init_parallel_env", "wait")) and "." not in function.__qualname__:
        refuse(f"a graph cannot hold {function.__name__}.", "Call it outside the converted function.")
    for value in (*arguments, *keywords.values()):
        if isinstance(value, list) and all(item is None for item in value):
            current().will_change(value)
    return function(*arguments, **keywords)


def _set_layer_attribute(method: _Converter, layer: Any, name: str, *value: Any) -> None:
    is_plain = not hasattr(attributes.class_member(type(layer), name), "__set__")
    if value and is_plain and attributes.is_absorbed(current(), layer, name, *value):
        return
    current().will_change(layer, f".{name}")
    method(layer, name, *value)


def _layer_attribute(method: _Converter, layer: Any, name: str) -> Any:
    if (derive := attributes.instance_attribute(layer, "_derived_weights").get(name)) is not None:
        return calls.convert(derive)(layer)
    return attributes.instance_attribute(layer, name)


_SPECIAL: dict[str, _Converter] = {
    "_finish_in_graph": _with_sealed_blocks,
    "PyLayer.apply": _apply_py_layer,
    "_Gradients.register_hook": _register_hook,
    "Layer.__setattr__": _set_layer_attribute,
    "Layer.__delattr__": _set_layer_attribute,
    "Layer.__getattr__": _layer_attribute,
    "unbind": _slices,
    "unstack": _slices,
    "finfo": _as_is,
    "get_autocast_dtype": _as_is,  # the policy is part of a graph's key
    "Layer.create_parameter": _as_is,
}
