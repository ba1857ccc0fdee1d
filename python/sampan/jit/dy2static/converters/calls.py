"""Calls. A function with source is rewritten in turn, unless it is one of ours and is given plain data only."""

from __future__ import annotations

import copy
import dataclasses
import functools
import types
import warnings
from collections.abc import Callable
from typing import Any

from sampan._core import Tensor
from sampan.jit.dy2static.converters import (
    attributes,
    branches,
    builtin_functions,
    library,
    native_arguments,
    natives,
    subscripts,
    unseen,
)
from sampan.jit.dy2static.converters.placeholders import OneOf, Placeholder, Run, has_runs, load
from sampan.jit.dy2static.converters.trace import Trace, active, current
from sampan.jit.dy2static.rewriting import is_rewritten, rewritten_function
from sampan.jit.guards import IMMUTABLE
from sampan.jit.origins import is_own_file, is_standard_file, package_of

# The attribute that `not_to_static` sets to a function's own code; `functools.wraps` copies attributes.
LEFT_ALONE = "_sampan_not_to_static"
ignored_modules: set[str] = set()

# What these do is meant for whoever watches the function being traced.
_FOR_TRACE_TIME = {"warnings", "pdb", "bdb", "ipdb", "pudb", "debugpy"}


def is_converted(function: object) -> bool:
    """Whether ``to_static`` gave it. Its class is built on this package, and cannot be imported here."""
    return hasattr(type(function), "dygraph_function") and package_of(type(function)) == "sampan"


def convert(function: Any) -> Any:
    """What to call in the place of ``function``."""
    trace = active.trace
    if trace is None:
        return function
    kind = type(function := load(function))
    if kind is types.FunctionType:
        return _convert_function(trace, function)
    if kind is types.MethodType:
        return types.MethodType(convert(function.__func__), function.__self__)
    if kind is functools.partial:
        return functools.partial(convert(function.func), *function.args, **function.keywords)
    if kind is OneOf:
        return lambda *args, **kwargs: branches.for_each_option(function, lambda f: convert(f)(*args, **kwargs))
    if id(function) in trace.element_counts:  # as in `x.size(0)`
        shape = trace.element_counts[id(function)][1].shape
        return lambda dim=None: shape if dim is None else shape[dim]
    if not callable(function) or isinstance(function, Placeholder):
        return function
    if package_of(kind) in ("builtins", "numpy") and function in builtin_functions.converters():
        converter = builtin_functions.converters()[function]
        return converter if converter is function else functools.partial(_call_loaded, converter)
    if is_converted(function):
        return convert(attributes.read_attribute(function, "_function"))
    if package_of(kind) != "enum" and (method := attributes.special_method(function, "__call__")) is not None:
        return method
    if isinstance(function, type):
        return functools.partial(_instantiate, function)
    return functools.partial(_call_loaded, natives.call_native, function)


def loaded(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """For code that is not rewritten, and so cannot take a value that some runs lack."""
    return tuple(map(load, arguments)), {name: load(value) for name, value in keywords.items()}


def _call_loaded(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    arguments, keywords = loaded(arguments, keywords)
    return function(*arguments, **keywords)


def _convert_function(trace: Trace, function: types.FunctionType) -> Any:
    if is_rewritten(function.__code__):
        return function
    if function not in trace.converted:
        trace.converted[function] = _choose(function)
    return trace.converted[function]


def _choose(function: types.FunctionType) -> Any:
    code, module = function.__code__, function.__globals__.get("__name__") or ""
    if function in builtin_functions.converters():
        return functools.partial(_call_loaded, builtin_functions.converters()[function])
    if is_own_file(code.co_filename):
        return library.convert_own(function)
    if function is copy.deepcopy:
        return functools.partial(_deep_copy, rewritten(function) or function)
    if module.partition(".")[0] in _FOR_TRACE_TIME:
        return function
    if module.partition(".")[0] in ("numpy", "re"):
        return functools.partial(natives.call_native, function)
    if module == "logging" and code.co_name in ("getLogger", "isEnabledFor"):
        return functools.partial(natives.call_memoized, function)  # so that a message that is off costs no graph
    if module == "functools" and code.co_name == "dispatch":
        return functools.partial(natives.call_memoized, function)  # of `singledispatch`, which fills a cache
    if module in ("dataclasses", "reprlib") and code.co_name == "wrapper":
        return functools.partial(_run_unseen, function)  # around a `__repr__`: it marks the object only while it runs
    is_ignored = any(module == name or module.startswith(f"{name}.") for name in ignored_modules)
    if not is_ignored and getattr(function, LEFT_ALONE, None) is not code:
        if (twin := rewritten(function)) is not None:
            return twin
        if code.co_filename == "<string>" and code.co_name == "__init__":
            return functools.partial(_fill_dataclass, function)
        if module.startswith("namedtuple_"):
            return function  # it only stores what it is given
        is_generated = code.co_filename.startswith("<") and code.co_name.startswith("__")
        if not is_generated and not is_standard_file(code.co_filename):
            warnings.warn(
                f"to_static cannot find the source of {function.__qualname__}, and traces it as it is: it may not "
                "branch or loop on a tensor.",
                stacklevel=1,
            )
    return functools.partial(_run_unseen, function)


def _deep_copy(deepcopy: Callable[..., Any], /, x: Any, memo: Any = None) -> Any:
    """It asks whether a copy is the original, which a graph cannot tell of a tensor that a branch has chosen."""
    if type(x) is not Tensor:
        return deepcopy(x, memo)
    memo = {} if memo is None else memo
    if id(x) not in memo:
        memo[id(x)] = attributes.read_attribute(x, "__deepcopy__")(memo)
        memo.setdefault(id(memo), []).append(x)
    return memo[id(x)]


def rewritten(function: types.FunctionType) -> types.FunctionType | None:
    """The function's twin, with guards on the variables that the two share."""
    trace = current()
    if function not in trace.twins:
        trace.twins[function] = rewritten_function(function)
        unseen.guard_function(trace, function)
    return trace.twins[function]


def _run_unseen(function: types.FunctionType, /, *arguments: Any, **keywords: Any) -> Any:
    arguments, keywords = loaded(arguments, keywords)
    given = (*arguments, *keywords.values())
    if any(map(has_runs, given)):
        Run.refuse()
    unseen.guard_reachable(current(), [function, *given])
    return function(*arguments, **keywords)


class _Fields:
    def __post_init__(self, *arguments: Any) -> None:
        vars(self)["__post_init__"] = arguments


def _fill_dataclass(init: types.FunctionType, record: Any, /, *arguments: Any, **keywords: Any) -> None:
    """Its ``__init__`` has no source. Run on a blank object, it shows what to store, and the rest can be converted."""
    if not dataclasses.is_dataclass(type(record)):
        _run_unseen(init, record, *arguments, **keywords)
        return
    fields = _Fields()
    unseen.guard_reachable(current(), [init])
    init(fields, *arguments, **keywords)
    for name, value in vars(fields).items():
        if name == "__post_init__":
            attributes.converted_method(record, name)(*value)
        else:
            attributes.write_attribute(record, name, value, skip_hook=record.__dataclass_params__.frozen)


def _instantiate(kind: Any, /, *arguments: Any, **keywords: Any) -> Any:
    new, init = attributes.class_member(kind, "__new__"), attributes.class_member(kind, "__init__")
    if issubclass(kind, IMMUTABLE) and package_of(type(kind)) == "enum":
        return kind(*map(subscripts.key, arguments), **keywords)
    if not isinstance(new, staticmethod) and not isinstance(init, types.FunctionType):
        if issubclass(kind, BaseException) or (new is object.__new__ and init is object.__init__):
            return kind(*arguments, **keywords)
        if not natives.is_pure(new):
            natives.refuse_call(kind)
        return native_arguments.run_as_is(kind, arguments, keywords)
    if new is object.__new__:
        made = new(kind)
    else:
        made = convert(attributes.read_attribute(kind, "__new__"))(kind, *arguments, **keywords)
    if isinstance(made, kind) and init is not object.__init__:
        attributes.converted_method(made, "__init__")(*arguments, **keywords)
    return made
