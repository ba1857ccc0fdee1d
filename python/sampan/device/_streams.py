"""Streams and events. The CPU finishes each operator before it returns, so there is never anything to wait for."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from sampan.framework.place import PlaceLike, check_place

__all__ = ["Event", "Stream", "StreamContext", "current_stream", "set_stream", "stream_guard", "synchronize"]


class Event:
    """A point in a stream's work. With ``enable_timing``, it keeps the time at which it was reached."""

    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> None:
        if interprocess:
            raise ValueError("Event: the CPU has no events that processes share.")
        self.enable_timing = enable_timing
        self._seconds: float | None = None

    def record(self, stream: Stream | None = None) -> None:
        """Mark the point after the work given so far."""
        self._seconds = time.perf_counter() if self.enable_timing else None

    def query(self) -> bool:
        """Whether the work before this point is done."""
        return True

    def synchronize(self) -> None:
        """Return once the work before this point is done."""

    def elapsed_time(self, end_event: Event) -> float:
        """The milliseconds from this event to ``end_event``."""
        if self._seconds is None or end_event._seconds is None:
            raise RuntimeError("elapsed_time needs two events that were made with enable_timing=True, and recorded.")
        return (end_event._seconds - self._seconds) * 1e3


class Stream:
    """A device's queue of work."""

    def __init__(self, device: PlaceLike | None = None, priority: int = 2, stream_base: Any = None) -> None:
        self.device = check_place(device)

    def record_event(self, event: Event | None = None) -> Event:
        """Record ``event``, or a new one, and return it."""
        event = Event() if event is None else event
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Make later work wait for ``event``."""
        event.synchronize()

    def wait_stream(self, stream: Stream) -> None:
        """Make later work wait for that given to ``stream`` so far."""
        stream.synchronize()

    def query(self) -> bool:
        """Whether all its work is done."""
        return True

    def synchronize(self) -> None:
        """Return once all its work is done."""


_current = Stream()


def current_stream(device: PlaceLike | None = None) -> Stream:
    """The stream that takes the device's work."""
    check_place(device)
    return _current


def set_stream(stream: Stream) -> Stream:
    """Give later work to ``stream``. Return the one that had it."""
    global _current
    if not isinstance(stream, Stream):
        raise TypeError(f"set_stream takes a Stream, but got {type(stream).__name__}.")
    previous, _current = _current, stream
    return previous


@contextlib.contextmanager
def stream_guard(stream: Stream | None = None) -> Iterator[None]:
    """Give a block's work to ``stream``, unless that is None."""
    previous = set_stream(stream or _current)
    try:
        yield
    finally:
        set_stream(previous)


StreamContext = stream_guard


def synchronize(device: PlaceLike | None = None) -> None:
    """Return once the device has done all its work."""
    current_stream(device).synchronize()
