"""Functions that run as graphs."""

from __future__ import annotations

import copy
import functools
import sys
import types
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from sampan import _core
from sampan._core import MISSING, Tensor, TraceError, run_cached
from sampan.jit import dy2static, eager, errors, logs
from sampan.jit.arguments import (
    Arguments,
    checked_input_spec,
    containers_in,
    has_open_sizes,
    parameter_names,
    specs_for_call,
    with_arrays_as_tensors,
)
from sampan.jit.capture import Capture
from sampan.jit.dy2static.converters.trace import NeedsStopGradient, active
from sampan.jit.dy2static.rewriting import rewritten_text
from sampan.jit.program_cache import MOST_WASTED_TRACES, ConcreteProgram, Entry, ProgramCache, Record, Run
from sampan.jit.results import Template
from sampan.nn.layer.layers import Layer
from sampan.static.input_spec import InputSpec

_MOST_CALLEES = 4096
_BOUND = "_static_functions"

_Args = tuple[Any, ...]
_Kwargs = dict[str, Any]


class Switches:
    enabled = True
    # Whether a call may go straight to its cache: conversion is on, and calls are not being logged.
    direct = logs.verbosity() < logs.CALLS


class _Bound(dict[Any, Any]):
    """An instance's converted methods. A copy or a pickle of the instance starts without them."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Bound, ()


class StaticFunction:
    """What `to_static` returns. It keeps a graph for each kind of call that it has seen."""

    def __init__(self, function: Any, input_spec: Sequence[Any] | None = None, full_graph: bool = False) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._input_spec = checked_input_spec(input_spec)
        self._full_graph = full_graph
        self.program_cache = ProgramCache()
        self._entries = self.program_cache.entries
        # Shared with the callees that are converted while this function runs eagerly.
        self._callees: dict[Any, StaticFunction] = {}
        self._warned: set[object] = set()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            result = run_cached(self._entries, args, kwargs) if Switches.direct else MISSING
            return self._call_slowly(args, kwargs) if result is MISSING else result
        except Exception as error:
            if Switches.enabled and not _core.is_tracing():
                errors.reported(error, self._definition())
            if sys.version_info < (3, 11):  # where a bare raise brings back the frames that were taken out
                raise error
            raise

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None or not isinstance(self._function, types.FunctionType):
            return self
        if active.trace is not None or isinstance(instance, type) or not hasattr(instance, "__dict__"):
            return types.MethodType(self, instance)
        methods = vars(instance).setdefault(_BOUND, _Bound())
        if self not in methods or methods[self].class_instance is not instance:  # a shallow copy shares the dict
            bound = StaticFunction(types.MethodType(self._function, instance), self._input_spec, self._full_graph)
            methods = vars(instance)[_BOUND] = _Bound({**methods, self: bound})
        return methods[self]

    def __deepcopy__(self, memo: dict[int, Any]) -> StaticFunction:
        return StaticFunction(copy.deepcopy(self._function, memo), self._input_spec, self._full_graph)

    def __reduce__(self) -> Any:
        if self.class_instance is None:
            return self.__qualname__  # type: ignore[attr-defined]
        return _bind_again, (self.class_instance, _name_in_class(self._function), self._input_spec, self._full_graph)

    # Calling

    def _call_slowly(self, args: _Args, kwargs: _Kwargs) -> Any:
        if not Switches.enabled:
            return self._function(*args, **kwargs)
        if _core.is_building_program():
            raise RuntimeError(
                f"{self._name} is converted by to_static, and cannot be called in static mode. Call "
                "paddle.disable_static() first, or switch conversion off with paddle.jit.enable_to_static(False)."
            )
        if _core.is_tracing():
            return dy2static.Call(self._function)(*args, **kwargs)
        specs = self._specs_for(args, kwargs)
        args, kwargs = with_arrays_as_tensors((args, kwargs), specs)
        if logs.verbosity() >= logs.CALLS:
            logs.log(logs.CALLS, f"Calling {self._name} with {self._arguments(args, kwargs, None).summary}")
        if (result := run_cached(self._entries, args, kwargs)) is not MISSING:
            return result
        if self._gives_up():
            return self._run_eagerly([], args, kwargs)
        arguments = self._arguments(args, kwargs, specs)
        return self._add_entry(arguments, args, kwargs, has_open_sizes(specs))(arguments.tensors, args, kwargs)

    def _specs_for(self, args: _Args, kwargs: _Kwargs) -> Any:
        return specs_for_call(self._function, self._input_spec, args, kwargs) if self._input_spec else None

    def _arguments(self, args: _Args, kwargs: _Kwargs, specs: Any) -> Arguments:
        return Arguments(args, kwargs, parameter_names(self._function, len(args)), specs)

    def _gives_up(self) -> bool:
        """Whether to run eagerly rather than trace once more. Traces grow rarer, and never stop."""
        cache = self.program_cache
        if not cache.keeps_missing():
            cache.skipped = 0
            return False
        outcome = "is traced again and again" if self._full_graph else "runs eagerly"
        self._warn_once(
            self, f"{self._name} {outcome}: none of its last {MOST_WASTED_TRACES} traces was used again, the latest "
            f"because {cache.history[-1].cause}. Pass what changes as a tensor, or open sizes with input_spec."
        )  # fmt: skip
        cache.skipped += 1
        is_due = cache.skipped >= MOST_WASTED_TRACES and cache.skipped.bit_count() == 1
        return not self._full_graph and not is_due

    def _add_entry(self, arguments: Arguments, args: _Args, kwargs: _Kwargs, can_fix_sizes: bool = False) -> Run:
        record = Record(self.program_cache.cause_of_miss(arguments, args, kwargs), arguments.summary)
        logs.log(logs.CONVERSIONS, f"Tracing {self._name}, because {record.cause}.")
        capture, direct, redo = Capture(arguments), None, False
        try:
            program = record.program = self._trace(capture, checks_leaves=not self._full_graph)
        except NeedsStopGradient as needed:
            run: Run = functools.partial(self._set_flag_and_call, needed.position, needed.value)
        except Exception as error:
            if self._full_graph:
                raise
            if can_fix_sizes:
                return self._add_entry(self._arguments(args, kwargs, None), args, kwargs)
            record.refusal, record.place = str(error).removeprefix("(Untraceable) "), errors.where(error)
            run = self._run_eagerly
            if not isinstance(error, TraceError):
                # If eager code fails as well, the fault is the user's, and there is nothing to remember.
                record.refusal = f"tracing raised {type(error).__name__}: {error}"
                result = run([], args, kwargs)
                self._keep(Entry(arguments.pattern, capture.guards(), None, run, record))
                return lambda *_: result
        else:
            trace = capture.trace
            can_redo = not self._full_graph and not trace.prints
            may_fail = trace.may_fail_alone or trace.may_lack_number or trace.guesses_sizes
            redo = can_redo and (may_fail or bool(_core.written_inputs(program._call)))
            direct = program._call if program._template.is_one_tensor else None
            run = functools.partial(self._run_graph, program, redo)
        self._keep(Entry(arguments.pattern, capture.guards(), direct, run, record, self._redo if redo else None))
        return run

    def _keep(self, entry: Entry) -> None:
        self.program_cache.add(entry)
        record = entry.record
        if record.refusal is not None:
            place = record.place or self._definition()
            line = f"\n  {place}\n    {place.source()}" if place else ""
            self._warn_once(place and place[:2], f"{self._name} runs eagerly: {record.refusal}{line}")

    def _trace(self, capture: Capture, checks_leaves: bool = False) -> ConcreteProgram:
        capture.trace.can_run_eagerly = not self._full_graph
        with capture.tracing(self._function) as result:
            template = Template(capture.trace, result, capture.arguments.copies)
            if checks_leaves and any(map(capture.is_new_leaf, template.tensors)):
                raise TraceError("it returns a leaf that it gave stop_gradient=False, whose grad a graph cannot fill.")
            outputs = [InputSpec(_core.known_sizes(tensor), tensor.dtype) for tensor in template.tensors]
            call = capture.tracer.finish(template.tensors)
            template.tensors = []
        trace = capture.trace
        if trace.prints and (trace.may_fail_alone or trace.guesses_sizes) and not self._full_graph:
            raise TraceError("its graph would print, and may have to stop where eager code goes on.")
        captured = capture.tracer.captured()
        program = ConcreteProgram(self._function, outputs, capture.arguments.described(), call, captured, template)
        if logs.verbosity() >= logs.DETAILS:
            guards = ", ".join(dict.fromkeys(guard.label for guard in capture.guards()))
            logs.log(logs.DETAILS, f"The graph of {self._name}, which depends on {guards}:\n{program!r}")
        return program

    def _run_graph(
        self, program: ConcreteProgram, redo: bool, tensors: list[Tensor], args: _Args, kwargs: _Kwargs
    ) -> Any:
        """With ``redo``, a run that fails is made again eagerly, which may catch the error or write before it."""
        if not program._call.accepts_aliasing(tensors):
            reason = "it writes to a tensor that shares memory with another of its inputs."
            if self._full_graph:
                raise TraceError(f"{self._name} cannot run as a graph: {reason} Pass a clone() of one.")
            self._warn_once(reason, f"{self._name} runs eagerly: {reason}")
            return self._run_eagerly(tensors, args, kwargs)
        random_state = _core.random_state() if redo else None
        try:
            outputs = program._call(tensors)
        except Exception:
            if random_state is None:
                raise
        else:
            template = program._template
            return template.fill(outputs, list(containers_in((args, kwargs))) if template.uses_arguments else ())
        _core.set_random_state(*random_state)
        return self._redo(args, kwargs)

    def _redo(self, args: _Args, kwargs: _Kwargs) -> Any:
        return self._function(*args, **kwargs)

    def _set_flag_and_call(
        self, position: int, value: bool, tensors: list[Tensor], args: _Args, kwargs: _Kwargs
    ) -> Any:
        tensors[position].stop_gradient = value
        return self(*args, **kwargs)

    def _run_eagerly(self, _: list[Tensor], args: _Args, kwargs: _Kwargs) -> Any:
        return eager.run_eagerly(self._function, args, kwargs, self._callee_for)

    def _callee_for(self, function: Any) -> Callable[..., Any]:
        key = getattr(function, "__func__", function), id(getattr(function, "__self__", None))
        if key not in self._callees:
            if len(self._callees) >= _MOST_CALLEES:
                del self._callees[next(iter(self._callees))]
            callee = self._callees[key] = StaticFunction(function)
            callee._callees, callee._warned = self._callees, self._warned
        return self._callees[key]._call_as_callee

    def _call_as_callee(self, /, *args: Any, **kwargs: Any) -> Any:
        """The caller may catch an exception, and look at its message."""
        result = run_cached(self._entries, args, kwargs)
        return self._call_slowly(args, kwargs) if result is MISSING else result

    def _warn_once(self, key: object, message: str) -> None:
        if key not in self._warned:
            self._warned.add(key)
            place = self._definition()
            warnings.warn_explicit(message, UserWarning, *(place[:2] if place else ("<to_static>", 0)))

    def _definition(self) -> errors.Frame | None:
        return errors.definition_of(self._function)

    # Looking inside

    @property
    def _name(self) -> str:
        return str(getattr(self._function, "__qualname__", type(self._function).__name__))

    @property
    def dygraph_function(self) -> Any:
        """The function as it was written."""
        return self._function

    @property
    def class_instance(self) -> Any:
        """The object whose method this is, or None."""
        return getattr(self._function, "__self__", None)

    @property
    def code(self) -> str:
        """The rewritten source."""
        function = getattr(self._function, "__func__", self._function)
        if not isinstance(function, types.FunctionType) or (text := rewritten_text(function)) is None:
            raise OSError(f"the source of {self._name} cannot be found.")
        return text

    def get_traced_count(self) -> int:
        """How many graphs are held."""
        return len(self.program_cache)

    def get_concrete_program(self, /, *args: Any, **kwargs: Any) -> tuple[ConcreteProgram, StaticFunction]:
        """The graph for these arguments, which may be specs, and what to call to run it. Nothing is run."""
        arguments = self._arguments(args, kwargs, self._specs_for(args, kwargs))
        try:
            return self._trace(Capture(arguments)), self
        except NeedsStopGradient as needed:
            given = arguments.tensors[needed.position]
            raise TraceError(f"{self._name} sets stop_gradient of its input {given}; set it beforehand.") from None
        except Exception as error:
            errors.reported(error, self._definition())
            raise

    def concrete_program_specify_input_spec(self, input_spec: Sequence[Any] | None = None) -> ConcreteProgram:
        """The graph for ``input_spec``. Without one: the latest graph, or that for the function's own spec."""
        if input_spec is None and (programs := self.program_cache.concrete_programs()):
            return programs[-1]
        specs = checked_input_spec(input_spec) or self._input_spec
        if specs is None:
            raise ValueError(f"{self._name} has no graph yet. Call it, or give to_static an input_spec.")
        return self.get_concrete_program(*specs)[0]

    @property
    def concrete_program(self) -> ConcreteProgram:
        """The latest graph, or before any call the one for ``input_spec``."""
        return self.concrete_program_specify_input_spec()

    @property
    def inputs(self) -> list[Any]:
        """Those of `concrete_program`."""
        return self.concrete_program.inputs

    @property
    def outputs(self) -> list[Any]:
        """Those of `concrete_program`."""
        return self.concrete_program.outputs

    @property
    def main_program(self) -> str:
        """That of `concrete_program`."""
        return self.concrete_program.main_program

    def rollback(self) -> Any:
        """Return the function as it was written. A layer gets it back as its method, as do the layers below it."""
        owner = self.class_instance
        for layer in owner.sublayers() if isinstance(owner, Layer) else ():
            if isinstance(layer.forward, StaticFunction):
                layer.forward.rollback()
        if owner is not None and hasattr(owner, "__dict__"):
            names = [name for name, member in vars(owner).items() if member is self]
            vars(owner).update(dict.fromkeys(names or [_name_in_class(self._function)], self._function))
        return self._function


def _name_in_class(method: Any) -> str:
    """Under a decorator, or as an alias, that is not the function's own name."""
    function = getattr(method, "__func__", method)
    for base in type(method.__self__).__mro__:
        for name, member in vars(base).items():
            if (member._function if isinstance(member, StaticFunction) else member) is function:
                return name
    return str(method.__name__)


def _bind_again(instance: Any, name: str, input_spec: Any, full_graph: bool) -> StaticFunction:
    function = getattr(type(instance), name)
    return StaticFunction(types.MethodType(getattr(function, "_function", function), instance), input_spec, full_graph)
