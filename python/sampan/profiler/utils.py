"""Recording spans of time, and files of them."""

from __future__ import annotations

import contextlib
import enum
import json
import os
import threading
from dataclasses import dataclass
from typing import Any, NamedTuple

from sampan import _core
from sampan.framework.atomic_file import replacing

__all__ = ["RecordEvent", "TracerEventType", "load_profiler_result"]

_FORMAT_VERSION = 1


class TracerEventType(enum.Enum):
    """What a span of time was spent on."""

    Operator = 0
    Dataloader = 1
    ProfileStep = 2
    UserDefined = 7
    Forward = 9
    Backward = 10
    Optimization = 11
    Communication = 12
    PythonOp = 13
    PythonUserDefined = 14


class Span(NamedTuple):
    name: str
    type: TracerEventType
    start_ns: int
    end_ns: int
    thread_id: int
    input_shapes: str = ""


@dataclass
class ProfilerResult:
    """The ``events`` that a process recorded, in order of their starts."""

    events: list[Span]
    process_id: int

    def save(self, path: str | os.PathLike[str], format: str = "json") -> None:
        """Write them in the Trace Event Format, whose times are microseconds."""
        if format != "json":
            raise ValueError(f"A trace is written as 'json', but {format!r} was asked for.")
        if not os.path.basename(path):
            raise ValueError(f"A trace needs the name of a file, but the path is {os.fspath(path)!r}.")
        events = [
            {
                "name": span.name,
                "cat": span.type.name,
                "ph": "X",
                "ts": span.start_ns / 1000,
                "dur": (span.end_ns - span.start_ns) / 1000,
                "pid": self.process_id,
                "tid": span.thread_id,
                "args": {"input_shapes": span.input_shapes} if span.input_shapes else {},
            }
            for span in self.events
        ]
        with replacing(path) as file:
            file.write(json.dumps({"sampanTraceVersion": _FORMAT_VERSION, "traceEvents": events}).encode())


def _span_of(event: dict[str, Any]) -> Span:
    start, length = round(event["ts"] * 1000), round(event["dur"] * 1000)
    shapes = event["args"].get("input_shapes", "")
    return Span(event["name"], TracerEventType[event["cat"]], start, start + length, event["tid"], shapes)


def load_profiler_result(filename: str | os.PathLike[str]) -> ProfilerResult:
    """Read back a trace that a ``Profiler`` exported."""
    with open(filename, "rb") as file:
        text = file.read()
    try:
        trace = json.loads(text)
        if trace["sampanTraceVersion"] != _FORMAT_VERSION:
            raise ValueError(f"its version is {trace['sampanTraceVersion']}, not {_FORMAT_VERSION}")
        events = trace["traceEvents"]
        return ProfilerResult([_span_of(event) for event in events], events[0]["pid"] if events else 0)
    except (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{filename} is not a trace that this Sampan wrote: {error!r}") from error


_spans: list[Span] | None = None  # a list while a profiler records


def in_profiler_mode() -> bool:
    """Whether a profiler is recording."""
    return _spans is not None


def start_recording(with_shapes: bool) -> None:
    global _spans
    if _spans is not None:
        raise RuntimeError("Another Profiler is recording already.")
    _spans = []
    _core.take_kernel_runs()
    _core.record_kernels(True, with_shapes)


def _abandon_recording() -> None:
    global _spans
    _spans = None
    _core.record_kernels(False, False)


os.register_at_fork(after_in_child=_abandon_recording)  # nobody would collect a loader's worker's spans


def finish_recording() -> ProfilerResult:
    spans = _spans or []
    _abandon_recording()
    spans += [Span(name, TracerEventType.Operator, *rest) for name, *rest, _ in _core.take_kernel_runs()]  # type: ignore[arg-type]
    return ProfilerResult(sorted(spans, key=lambda span: (span.start_ns, -span.end_ns)), os.getpid())


class RecordEvent(contextlib.ContextDecorator):
    """Names a span of time for the profiler: as a ``with`` block, a decorator, or from ``begin`` to ``end``."""

    def __init__(self, name: str, event_type: TracerEventType = TracerEventType.PythonUserDefined) -> None:
        self.name = name
        self.event_type = event_type
        self._start: int | None = None

    def begin(self) -> None:
        """Start the span, if a profiler is recording."""
        self._start = None if _spans is None else _core.profiler_clock()

    def end(self) -> None:
        """End the span."""
        if self._start is not None and _spans is not None:
            _spans.append(Span(self.name, self.event_type, self._start, _core.profiler_clock(), threading.get_ident()))
        self._start = None

    def _recreate_cm(self) -> RecordEvent:
        """Each call of a decorated function has a span of its own, since calls may nest."""
        return RecordEvent(self.name, self.event_type)

    def __enter__(self) -> RecordEvent:
        self.begin()
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()
