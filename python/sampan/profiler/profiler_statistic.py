"""Tables of what a profiler recorded."""

from __future__ import annotations

import enum
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from statistics import fmean

from sampan.profiler.utils import Span, TracerEventType
from sampan.utils._table import format_table

__all__ = ["SortedKeys", "SummaryView"]


class SortedKeys(enum.Enum):
    """The column that orders a table. With no GPU, its columns stand for the CPU's."""

    CPUTotal = 0
    CPUAvg = 1
    CPUMax = 2
    CPUMin = 3
    GPUTotal = 4
    GPUAvg = 5
    GPUMax = 6
    GPUMin = 7


class SummaryView(enum.Enum):
    """A table of the summary. Those of devices, memory and communication stay empty."""

    DeviceView = 0
    OverView = 1
    ModelView = 2
    DistributedView = 3
    KernelView = 4
    OperatorView = 5
    MemoryView = 6
    MemoryManipulationView = 7
    UDFView = 8


_NANOSECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1}
_COLUMNS: dict[str, Callable[[list[int]], float]] = {"Total": sum, "Avg": fmean, "Max": max, "Min": min}
_Type = TracerEventType
# The title of each table, the views that ask for it, and the spans that it counts.
_TABLES = (
    ("Overview Summary", {SummaryView.OverView}, set(_Type)),
    ("Model Summary", {SummaryView.ModelView}, {_Type.Dataloader, _Type.Forward, _Type.Backward, _Type.Optimization}),
    ("Operator Summary", {SummaryView.OperatorView, SummaryView.KernelView}, {_Type.Operator}),
    ("UserDefined Summary", {SummaryView.UDFView}, {_Type.UserDefined, _Type.PythonUserDefined, _Type.PythonOp}),
)


def tables(
    spans: Sequence[Span],
    sorted_by: SortedKeys,
    by_shape: bool,
    by_thread: bool,
    unit: str,
    views: Collection[SummaryView],
) -> Iterator[str]:
    if unit not in _NANOSECONDS:
        raise ValueError(f"time_unit must be one of {list(_NANOSECONDS)}, but is {unit!r}.")
    recorded = max(span.end_ns for span in spans) - min(span.start_ns for span in spans) if spans else 0
    order = _COLUMNS[sorted_by.name[3:]]
    for title, asking, types in _TABLES:
        groups: defaultdict[str, list[int]] = defaultdict(list)
        for span in spans:
            if span.type in types:
                name = (
                    span.type.name if SummaryView.OverView in asking else f"{span.name} {span.input_shapes * by_shape}"
                )
                groups[name.strip() + f" (thread {span.thread_id})" * by_thread].append(span.end_ns - span.start_ns)
        if not groups or asking.isdisjoint(views):
            continue
        rows = [
            [
                name,
                len(times),
                *(f"{column(times) / _NANOSECONDS[unit]:.3f}" for column in _COLUMNS.values()),
                f"{100 * sum(times) / max(recorded, 1):.2f}",
            ]
            for name, times in sorted(groups.items(), key=lambda item: order(item[1]), reverse=order is not min)
        ]
        yield f"{title} (time unit: {unit})\n" + format_table(["Name", "Calls", *_COLUMNS, "Ratio (%)"], rows)
