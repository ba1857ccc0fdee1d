"""Tracing one call of a function. Nothing that the function does takes effect."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator
from typing import Any

from sampan import _core
from sampan._core import MISSING, Tensor, TraceError
from sampan.jit.arguments import Arguments
from sampan.jit.dy2static.converters import calls, exceptions
from sampan.jit.dy2static.converters.trace import MODES, Trace, Unreachable, activated
from sampan.jit.guards import Guard, Kind, own_attributes


def _call(trace: Trace, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    try:
        return calls.convert(function)(*args, **kwargs)
    except Unreachable:
        return None
    except Exception as error:
        if trace.failure is None and exceptions.is_deliberate(trace, error) and not trace.is_for_saving:
            # A run may print, or raise something else, before it gets here.
            exceptions.raise_when_run(trace, error)
            return None
        raise


_core.register_outermost_code(_call.__code__)


class Capture:
    def __init__(self, arguments: Arguments, is_for_saving: bool = False) -> None:
        self.arguments = arguments
        self.trace = Trace(is_for_saving)
        self.tracer = _core.Tracer()

    @contextlib.contextmanager
    def tracing(self, function: Any, flags: dict[int, bool] | None = None) -> Iterator[Any]:
        """Give the function's result, with the tracer still active."""
        guards = self.trace.guards
        modes = [read() for read, _, _ in MODES]
        for (read, _, name), value in zip(MODES, modes, strict=True):
            guards.add(Kind.QUERY, MISSING, read, value, name)
        guards.add(Kind.QUERY, MISSING, _core.current_card, _core.current_card(), "the current device")
        try:
            with self.tracer, activated(self.trace):
                guards.adopt(function, "self" if inspect.ismethod(function) else type(function).__name__)
                args, kwargs = self.arguments.stand_ins(self.tracer, self.trace, flags or {})
                try:
                    result = _call(self.trace, function, args, kwargs)
                finally:
                    if self.trace.failure is not None:
                        raise self.trace.failure  # whatever the code has made of it since
                yield result
        finally:
            changed = self._undo_unseen_writes()
            self.trace.scratch.undo()
            for (_, write, _), value in zip(MODES, modes, strict=True):
                write(value)
        if changed is not None:
            raise TraceError(
                f"the function changes {changed.label}, which lives outside it, and a graph would not do so again. "
                "Make that change in the caller."
            )

    def is_new_leaf(self, tensor: Tensor) -> bool:
        """Whether the function made this tensor, and `backward` would end at it."""
        is_given = id(tensor) in self.trace.arguments or self.trace.guards.is_outside(tensor)
        return not is_given and not tensor._is_list and not tensor.stop_gradient and tensor.is_leaf

    def _undo_unseen_writes(self) -> Guard | None:
        """The first guard that the trace has itself broken, through code that no converter saw."""
        first, rest = None, self.trace.guards.all()
        while (position := _core.first_failed_guard(rest)) >= 0:
            first = first or rest[position]
            if self.trace.ran_unseen_code:
                rest[position].restore()
            rest = rest[position + 1 :]
        return first

    def guards(self) -> tuple[Guard, ...]:
        """Those on the trace's own copies of the arguments are left out, since the pattern stands for them."""

        def is_needed(guard: Guard) -> bool:
            if id(guard.owner) not in self.trace.argument_copies:
                return True
            return guard.kind is Kind.ATTRIBUTE and guard.key not in own_attributes(guard.owner)  # its class's

        return tuple(filter(is_needed, self.trace.guards.all()))
