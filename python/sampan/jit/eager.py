"""Running a function eagerly because no graph can hold it, while what it calls is still converted."""

from __future__ import annotations

import functools
import inspect
import threading
import types
from collections.abc import Callable
from typing import Any

from sampan.framework.nest import leaves
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters.calls import LEFT_ALONE
from sampan.jit.dy2static.rewriting import rewritten_function
from sampan.jit.origins import is_own_file, is_user_file, package_of
from sampan.nn.layer.layers import Layer


class _Running(threading.local):
    # Gives the converted function for a callee of the innermost function that is running eagerly.
    callee_for: Callable[[Any], Callable[..., Any]] | None = None


_running = _Running()


def _with_converted_calls(function: Any) -> Any:
    if isinstance(function, types.MethodType):
        return types.MethodType(_with_converted_calls(function.__func__), function.__self__)
    if isinstance(function, types.FunctionType) and getattr(function, LEFT_ALONE, None) is not function.__code__:
        if not {"locals", "vars"}.isdisjoint(function.__code__.co_names):
            return function  # it would find the converters among its variables
        return rewritten_function(function, eager=True) or function
    return function


def run_eagerly(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], callee_for: Any) -> Any:
    outer, _running.callee_for = _running.callee_for, callee_for
    try:
        return _with_converted_calls(function)(*args, **kwargs)
    finally:
        _running.callee_for = outer


def _is_worth_a_graph(layer: Layer) -> bool:
    """One of our layers with nothing inside is about one operator."""
    return package_of(layer) != "sampan" or bool(layer._sub_layers)


def convert_callee(function: Any) -> Any:
    """What a function that runs eagerly calls in the place of ``function``."""
    if _running.callee_for is None:
        return function
    if isinstance(function, Layer):
        return _with_converted_calls(function.__call__) if _is_worth_a_graph(function) else function
    plain = function.__func__ if isinstance(function, types.MethodType) else function
    if not isinstance(plain, types.FunctionType) or getattr(plain, LEFT_ALONE, None) is plain.__code__:
        return function
    owner, code = getattr(function, "__self__", None), plain.__code__
    if isinstance(owner, Layer) and plain.__name__ == "forward":
        return _running.callee_for(function)
    if is_own_file(code.co_filename):
        return _with_converted_calls(function) if code.co_name == "call_with_hooks" else function
    # A closure, or a method of anything else, may be a new one in each call.
    is_lasting = isinstance(owner, Layer) or (owner is None and "<locals>" not in plain.__qualname__)
    is_suspended = code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR)
    if is_lasting and not is_suspended and is_user_file(code.co_filename) and "-packages" not in code.co_filename:
        return functools.partial(_call_converted_on_tensors, function, _running.callee_for)
    return function


def _call_converted_on_tensors(function: Any, callee_for: Any, /, *args: Any, **kwargs: Any) -> Any:
    has_tensors = any(isinstance(leaf, Dense) for leaf in leaves((args, kwargs)))
    return (callee_for(function) if has_tensors else function)(*args, **kwargs)
