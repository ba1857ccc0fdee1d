"""The graphs of one converted function, and the calls for which it has none."""

from __future__ import annotations

import collections
import dataclasses
import itertools
from collections.abc import Callable
from typing import Any

from sampan import _core
from sampan._core import Tensor
from sampan.framework.parameter import Parameter
from sampan.jit.arguments import Arguments
from sampan.jit.errors import Frame
from sampan.jit.guards import Guard
from sampan.jit.results import Template

MOST_ENTRIES = 64
# After this many traces in a row of which none was used again, tracing costs more than it gains.
MOST_WASTED_TRACES = 16

Run = Callable[[list[Tensor], tuple[Any, ...], dict[str, Any]], Any]


@dataclasses.dataclass(eq=False)
class ConcreteProgram:
    """One graph of a converted function. ``inputs`` and ``outputs`` have an ``InputSpec`` for each tensor."""

    function: Callable[..., Any]
    outputs: list[Any]
    _example_call: tuple[tuple[Any, ...], dict[str, Any]]
    _call: _core.CapturedCall
    _captured: list[Tensor]
    _template: Template

    @property
    def inputs(self) -> list[Any]:
        """The arguments, and after them a dict of those given by name."""
        args, kwargs = self._example_call
        return [*args, kwargs] if kwargs else list(args)

    @property
    def parameters(self) -> list[Tensor]:
        """The parameters that the graph reads."""
        return [tensor for tensor in self._captured if isinstance(tensor, Parameter)]

    @property
    def main_program(self) -> str:
        """The graph as text."""
        return self._call.text()

    def __repr__(self) -> str:
        return self._call.text(with_source_lines=True)


@dataclasses.dataclass(eq=False)
class Record:
    """Why a trace was made, and what came of it: a program, or else a reason to run eagerly."""

    cause: str
    summary: dict[str, str]
    program: ConcreteProgram | None = None
    refusal: str | None = None
    place: Frame | None = None


class Entry(list[Any]):
    """A list, for src/bindings/guards.cpp: pattern, guards, a graph to call directly, what to call else, whether it
    has been used again, and what to call if the direct call fails."""

    record: Record

    def __init__(
        self,
        pattern: Any,
        guards: tuple[Guard, ...],
        direct: _core.CapturedCall | None,
        run: Run,
        record: Record,
        redo: Callable[[tuple[Any, ...], dict[str, Any]], Any] | None = None,
    ) -> None:
        super().__init__((pattern, guards, direct, run, False, redo))
        self.record = record

    def matches(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        return _core.arguments_match(self[0], args, kwargs)

    def failed_guard(self) -> Guard | None:
        position = _core.first_failed_guard(self[1])
        return self[1][position] if position >= 0 else None

    @property
    def was_reused(self) -> bool:
        return bool(self[4])


class ProgramCache:
    """Holds at most `MOST_ENTRIES`, and drops the one that has gone unused for longest."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []  # the latest used first
        self.history: collections.deque[Record] = collections.deque(maxlen=4 * MOST_ENTRIES)
        self.skipped = 0  # calls that ran eagerly, since the last trace that was of use, for want of a graph
        self._numbers = itertools.count()
        self._order: dict[Record, int] = {}

    def add(self, entry: Entry) -> None:
        self.entries.insert(0, entry)
        del self.entries[MOST_ENTRIES:]
        self._order = {e.record: self._order.get(e.record, -1) for e in self.entries}
        self._order[entry.record] = next(self._numbers)
        self.history.append(entry.record)
        for record in self.history:
            if record not in self._order:
                record.program = None  # which holds its weights

    def _oldest_first(self) -> list[Entry]:
        return sorted(self.entries, key=lambda entry: self._order.get(entry.record, -1))

    def keeps_missing(self) -> bool:
        latest = self._oldest_first()[-MOST_WASTED_TRACES:]
        return len(latest) == MOST_WASTED_TRACES and not any(entry.was_reused for entry in latest)

    def find(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Entry | None:
        return next((e for e in self.entries if e.matches(args, kwargs) and e.failed_guard() is None), None)

    def cause_of_miss(self, arguments: Arguments, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
        for entry in self.entries:
            if entry.matches(args, kwargs) and (guard := entry.failed_guard()) is not None:
                return guard.describe_change()
        if not self.entries:
            return "this is the first call"
        now, before = arguments.summary, self.entries[0].record.summary
        name = next((name for name in {**now, **before} if now.get(name) != before.get(name)), None)
        if name is None:
            return "an argument changed"
        return f"the argument {name} changed from {before.get(name, 'nothing')} to {now.get(name, 'nothing')}"

    def concrete_programs(self) -> list[ConcreteProgram]:
        """The graphs that are held, oldest first."""
        return [entry.record.program for entry in self._oldest_first() if entry.record.program is not None]

    def clear(self) -> None:
        """Drop all graphs."""
        self.entries.clear()
        self.history.clear()
        self.skipped = 0

    def __len__(self) -> int:
        return len(self.concrete_programs())
