"""Recording chosen steps of a loop."""

from __future__ import annotations

import datetime
import enum
import os
import platform
import time
import warnings
from collections.abc import Callable, Iterable, Sequence

from sampan.profiler.profiler_statistic import SortedKeys, SummaryView, tables
from sampan.profiler.utils import ProfilerResult, RecordEvent, TracerEventType, finish_recording, start_recording

__all__ = ["Profiler", "ProfilerState", "ProfilerTarget", "export_chrome_tracing", "make_scheduler"]


class ProfilerState(enum.Enum):
    """What a profiler does in a step. After one of ``RECORD_AND_RETURN``, it hands over what it has."""

    CLOSED = 0
    READY = 1
    RECORD = 2
    RECORD_AND_RETURN = 3


class ProfilerTarget(enum.Enum):
    """A kind of device to watch."""

    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM_DEVICE = 3


_RECORDING = (ProfilerState.RECORD, ProfilerState.RECORD_AND_RETURN)


def make_scheduler(
    *, closed: int, ready: int, record: int, repeat: int = 0, skip_first: int = 0
) -> Callable[[int], ProfilerState]:
    """A function from a step's number to its state. After ``skip_first``, cycles come ``repeat`` times, or for ever.

    >>> [make_scheduler(closed=1, ready=0, record=2, repeat=1)(step).name for step in range(4)]
    ['CLOSED', 'RECORD', 'RECORD_AND_RETURN', 'CLOSED']
    """
    if min(closed, ready, record - 1, repeat, skip_first) < 0:
        counts = f"{closed=}, {ready=}, {record=}, {repeat=}, {skip_first=}"
        raise AssertionError(f"make_scheduler: record must be positive, and the others not negative, but got {counts}.")
    period = closed + ready + record

    def state_at(step: int) -> ProfilerState:
        cycle, phase = divmod(step - skip_first, period)
        if cycle < 0 or 0 < repeat <= cycle or phase < closed:
            return ProfilerState.CLOSED
        if phase < closed + ready:
            return ProfilerState.READY
        return ProfilerState.RECORD if phase < period - 1 else ProfilerState.RECORD_AND_RETURN

    return state_at


def export_chrome_tracing(dir_name: str, worker_name: str | None = None) -> Callable[[Profiler], None]:
    """An ``on_trace_ready`` that writes each trace to a new file in ``dir_name``."""
    os.makedirs(dir_name, exist_ok=True)

    def write(profiler: Profiler) -> None:
        worker = worker_name or f"host_{platform.node()}pid_{os.getpid()}"
        now = datetime.datetime.now()
        profiler.export(os.path.join(dir_name, f"{worker}_time_{now:%Y_%m_%d_%H_%M_%S_%f}.paddle_trace.json"))

    return write


class Profiler:
    """Times each kernel, eager or in a graph, and each ``RecordEvent``. Call ``step`` at the end of each iteration.

    ``scheduler`` is a function from a step's number to its state, or ``(first, end)`` for one range of steps; by
    default all are recorded. ``on_trace_ready`` is called with the profiler after each range, and by default writes a
    trace to ``./profiler_log``. With ``timer_only``, only the steps are timed, for ``step_info``.
    """

    def __init__(
        self,
        *,
        targets: Iterable[ProfilerTarget] | None = None,
        scheduler: Callable[[int], ProfilerState] | Sequence[int] | None = None,
        on_trace_ready: Callable[[Profiler], None] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        timer_only: bool = False,
        emit_nvtx: bool = False,
        custom_device_types: Sequence[str] = (),
        with_flops: bool = False,
    ) -> None:
        asked = {"profile_memory": profile_memory, "emit_nvtx": emit_nvtx, "with_flops": with_flops}
        asked |= {target.name: target != ProfilerTarget.CPU for target in targets or ()}
        if absent := [name for name, wanted in asked.items() if wanted]:
            warnings.warn(f"Profiler records the CPU's time only, and nothing for {', '.join(absent)}.", stacklevel=2)
        if isinstance(scheduler, Sequence):
            first, end = scheduler
            scheduler = make_scheduler(closed=max(first, 0), ready=0, record=end - max(first, 0), repeat=1)
        self.scheduler = scheduler or (lambda step: ProfilerState.RECORD)
        self.on_trace_ready = on_trace_ready
        self.record_shapes = record_shapes
        self.timer_only = timer_only
        self.step_num = 0
        self.current_state = ProfilerState.CLOSED
        self.profiler_result: ProfilerResult | None = None
        self._step_span = RecordEvent("")
        self._step_start: float | None = None
        self._seconds = self._steps = self._samples = 0.0

    def __enter__(self) -> Profiler:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _begin_step(self) -> None:
        state = ProfilerState.CLOSED if self.timer_only else self.scheduler(self.step_num) or ProfilerState.CLOSED
        if not isinstance(state, ProfilerState):
            raise TypeError(f"a scheduler must give a ProfilerState, but gave {state!r} for step {self.step_num}.")
        self._move_to(state)
        self._step_span = RecordEvent(f"ProfileStep#{self.step_num}", TracerEventType.ProfileStep)
        if self.current_state in _RECORDING:
            self._step_span.begin()
        self._step_start = time.perf_counter()

    def _move_to(self, state: ProfilerState) -> None:
        self._step_span.end()
        if self.current_state == ProfilerState.RECORD and state in _RECORDING:
            self.current_state = state
            return
        if self.current_state in _RECORDING:
            self.current_state, self.profiler_result = ProfilerState.CLOSED, finish_recording()
            (self.on_trace_ready or export_chrome_tracing("./profiler_log"))(self)
        if state in _RECORDING:
            start_recording(self.record_shapes)
        self.current_state = state

    def start(self) -> None:
        """Begin the first step."""
        self._begin_step()

    def stop(self) -> None:
        """End the last step, and hand over what has been recorded."""
        self._step_start = None
        self._move_to(ProfilerState.CLOSED)

    def step(self, num_samples: int | None = None) -> None:
        """End a step, which dealt with ``num_samples``, and begin the next. It does nothing unless started."""
        if self._step_start is None:
            return
        self._seconds += time.perf_counter() - self._step_start
        self._steps += 1
        self._samples += num_samples or 0
        self.step_num += 1
        self._begin_step()

    def step_info(self, unit: str | None = None) -> str:
        """The mean time of the steps since the last call, and the samples, called ``unit``, or steps per second."""
        if not self._steps:
            return ""
        count, name = (self._samples, unit or "samples") if self._samples else (self._steps, "steps")
        text = f" batch_cost: {self._seconds / self._steps:.5f} s ips: {count / self._seconds:.3f} {name}/s"
        self._seconds = self._steps = self._samples = 0.0
        return text

    def export(self, path: str = "", format: str = "json") -> None:
        """Write the last range that was recorded, if any, as a Chrome trace."""
        if self.profiler_result is not None:
            self.profiler_result.save(path, format)

    def summary(
        self,
        sorted_by: SortedKeys = SortedKeys.CPUTotal,
        op_detail: bool = True,
        thread_sep: bool = False,
        time_unit: str = "ms",
        views: SummaryView | Sequence[SummaryView] | None = None,
    ) -> None:
        """Print tables of the last range that was recorded. Ratios are to its whole length.

        With ``op_detail`` and ``record_shapes``, an operator has a row for each set of input shapes.
        """
        chosen = [views] if isinstance(views, SummaryView) else views or list(SummaryView)
        if self.profiler_result is not None:
            print(*tables(self.profiler_result.events, sorted_by, op_detail, thread_sep, time_unit, chosen), sep="\n\n")
