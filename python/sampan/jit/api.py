"""Converting functions, and the switches of conversion."""

from __future__ import annotations

import functools
import types
from collections.abc import Sequence
from typing import Any

from sampan.jit import logs
from sampan.jit.arguments import checked_input_spec
from sampan.jit.dy2static.converters import calls
from sampan.jit.dy2static.rewriting import forget_rewritten
from sampan.jit.static_function import StaticFunction, Switches
from sampan.nn.layer.layers import Layer
from sampan.static.compiler import BuildStrategy


def to_static(
    function: Any = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: BuildStrategy | None = None,
    backend: str | None = "CINN",
    *,
    full_graph: bool | None = False,
    property: bool = False,
) -> Any:
    """Make a function, or a layer's ``forward``, run as a graph that gives what it gives eagerly.

    A graph is made for each kind of call, and used for as long as all that it read from Python stays as it was.
    ``input_spec`` has an `InputSpec` for each tensor argument; one graph then serves all sizes that it leaves open.
    What no graph can hold runs eagerly with a warning, or with ``full_graph`` raises an error that names the line.
    ``build_strategy`` and ``backend`` choose among Paddle's compilers, and change nothing here.
    ``property`` marks a method that gives a setting of the model: it stays Python, and `save` stores its value.
    """
    checked_input_spec(input_spec)
    if build_strategy is not None and not isinstance(build_strategy, BuildStrategy):
        raise TypeError(f"build_strategy must be a BuildStrategy, but got {type(build_strategy).__name__}.")
    if backend not in ("CINN", None):
        raise ValueError(f"backend must be 'CINN' or None, but is {backend!r}.")
    if function is None:
        return functools.partial(to_static, input_spec=input_spec, full_graph=full_graph, property=property)
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(to_static(function.__func__, input_spec, full_graph=full_graph, property=property))
    if not callable(function):
        raise TypeError(f"to_static takes a function or a Layer, but got {type(function).__name__}.")
    if property:
        function._is_model_property = True
        return function
    target = function.forward if isinstance(function, Layer) else function
    if isinstance(target, StaticFunction):
        target, input_spec = target.dygraph_function, target._input_spec if input_spec is None else input_spec
    converted = StaticFunction(target, input_spec, bool(full_graph))
    if not isinstance(function, Layer):
        return converted
    function.forward = converted  # type: ignore[method-assign]
    return function


def not_to_static(func: Any = None) -> Any:
    """Mark a function to be traced as it is written, so that its ``if`` and ``while`` cannot take a tensor."""
    if func is None:
        return not_to_static
    plain = getattr(func, "__func__", func)
    if not isinstance(plain, types.FunctionType):
        raise TypeError(f"not_to_static takes a function or a method, but got {type(func).__name__}.")
    setattr(plain, calls.LEFT_ALONE, plain.__code__)
    return func


def ignore_module(modules: Sequence[types.ModuleType]) -> None:
    """Treat every function of these modules, and of those inside them, as marked by `not_to_static`."""
    if not isinstance(modules, (list, tuple)) or not all(isinstance(m, types.ModuleType) for m in modules):
        raise TypeError(f"ignore_module takes a list of modules, but got {modules!r}.")
    calls.ignored_modules.update(module.__name__ for module in modules)


def _update_switches() -> None:
    Switches.direct = Switches.enabled and logs.verbosity() < logs.CALLS


def enable_to_static(enable_to_static_bool: bool) -> None:
    """Switch conversion on or off. While it is off, converted functions run as they were written."""
    if not isinstance(enable_to_static_bool, bool):
        raise TypeError(f"enable_to_static takes a bool, but got {enable_to_static_bool!r}.")
    Switches.enabled = enable_to_static_bool
    _update_switches()


class ProgramTranslator:
    """The switch of conversion under its older name."""

    def enable(self, enable_to_static: bool) -> None:
        """The same as `enable_to_static`."""
        _enable(enable_to_static)

    @classmethod
    def get_instance(cls) -> ProgramTranslator:
        """All instances share one switch."""
        return cls()


_enable = enable_to_static


def set_verbosity(level: int = 0, also_to_stdout: bool = False) -> None:
    """Log nothing (0), each conversion with its source (1), also each call (2), or also each step and graph (3).

    This overrides ``TRANSLATOR_VERBOSITY``. Messages go to the logger ``sampan.jit``.
    """
    logs.verbosity_setting.set(level, also_to_stdout)
    forget_rewritten()
    _update_switches()


def set_code_level(level: int = logs.ALL_REWRITERS, also_to_stdout: bool = False) -> None:
    """Log each function's source after that many rewriters; 100 is all of them, and 0 logs nothing.

    This overrides ``TRANSLATOR_CODE_LEVEL``.
    """
    logs.code_level_setting.set(level, also_to_stdout)
    forget_rewritten()
