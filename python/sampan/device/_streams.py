"""Streams and events. The CPU finishes each operator before it returns, so there it is never necessary to wait."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import Any

from sampan import _core
from sampan.framework.place import HOST, CardScope, CUDAPlace, Place, PlaceLike, check_place, place_of_card

__all__ = ["Event", "Stream", "StreamContext", "current_stream", "set_stream", "stream_guard", "synchronize"]

_IS_HIGH_PRIORITY = {-1: True, 1: True, 0: False, 2: False}


def _place(device: PlaceLike | int | None) -> Place:
    return CUDAPlace(device) if isinstance(device, int) else check_place(device)


class Event:
    """A point in a stream's work. With ``enable_timing``, it keeps the time at which it was reached.

    With ``blocking``, a thread that waits for it on a GPU sleeps, where it would otherwise spin.
    """

    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> None:
        if interprocess:
            raise ValueError("Event: there are no events that processes share.")
        self.enable_timing = enable_timing
        self._blocking = blocking
        self._seconds: float | None = None
        self._on_gpu: _core.GpuEvent | None = None

    def record(self, stream: Stream | None = None) -> None:
        """Mark the point after the work given to ``stream``, by default the current one, so far."""
        queue = (stream or current_stream())._on_gpu
        if queue is None:
            self._seconds, self._on_gpu = time.perf_counter() if self.enable_timing else None, None
        else:
            self._seconds, self._on_gpu = None, _core.make_event(queue.card, self.enable_timing, self._blocking)
            self._on_gpu.record(queue)

    def query(self) -> bool:
        """Whether the work before this point is done."""
        return self._on_gpu is None or self._on_gpu.is_done()

    def synchronize(self) -> None:
        """Return once the work before this point is done."""
        if self._on_gpu is not None:
            self._on_gpu.synchronize()

    def elapsed_time(self, end_event: Event) -> float:
        """The milliseconds from this event to ``end_event``, once both are reached."""
        if self._on_gpu and end_event._on_gpu and self.enable_timing and end_event.enable_timing:
            return self._on_gpu.milliseconds_until(end_event._on_gpu)
        if self._seconds is None or end_event._seconds is None:
            raise RuntimeError(
                "elapsed_time needs two events that were made with enable_timing=True, and recorded on one device."
            )
        return (end_event._seconds - self._seconds) * 1e3


class Stream:
    """A device's queue of work. A ``priority`` of 1 or -1 is high, and 2 or 0 is normal."""

    def __init__(self, device: PlaceLike | int | None = None, priority: int = 2, stream_base: Any = None) -> None:
        self._on_gpu: _core.GpuStream | None = stream_base._on_gpu if isinstance(stream_base, Stream) else stream_base
        if not isinstance(self._on_gpu, _core.GpuStream | None):
            raise TypeError(f"Stream: stream_base must be a Stream, but is {type(stream_base).__name__}.")
        self.device = _place(device) if self._on_gpu is None else place_of_card(self._on_gpu.card)
        if self._on_gpu is None and self.device.is_gpu_place():
            if priority not in _IS_HIGH_PRIORITY:
                raise ValueError(f"Stream: priority must be one of {list(_IS_HIGH_PRIORITY)}, but is {priority!r}.")
            self._on_gpu = _core.take_stream(self.device._card, _IS_HIGH_PRIORITY[priority])

    @property
    def stream_base(self) -> Stream:
        """The stream itself, through which Paddle's code reaches ``cuda_stream``."""
        return self

    @property
    def cuda_stream(self) -> int:
        """The address of a GPU's stream, for other libraries. That of the default stream is 0."""
        if self._on_gpu is None:
            raise AttributeError("a stream of the CPU has no cuda_stream.")
        return self._on_gpu.handle

    def record_event(self, event: Event | None = None) -> Event:
        """Record ``event``, or a new one, and return it."""
        event = Event() if event is None else event
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Make later work wait for ``event``."""
        if self._on_gpu is None or event._on_gpu is None:
            event.synchronize()
        else:
            self._on_gpu.wait(event._on_gpu)

    def wait_stream(self, stream: Stream) -> None:
        """Make later work wait for that given to ``stream`` so far."""
        self.wait_event(stream.record_event())

    def query(self) -> bool:
        """Whether all its work is done."""
        return self._on_gpu is None or self._on_gpu.is_done()

    def synchronize(self) -> None:
        """Return once all its work is done."""
        if self._on_gpu is not None:
            self._on_gpu.synchronize()

    def _identity(self) -> object:
        return id(self) if self._on_gpu is None else (self._on_gpu.card, self._on_gpu.handle)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())


class _HostStream(threading.local):
    current = Stream("cpu")


_host = _HostStream()


def current_stream(device: PlaceLike | None = None) -> Stream:
    """The stream that takes this thread's work for the device."""
    card = _place(device)._card
    return _host.current if card == HOST else Stream(stream_base=_core.current_stream(card))


def set_stream(stream: Stream) -> Stream:
    """Give this thread's later work for the device of ``stream`` to it. Return the one that had that work."""
    if not isinstance(stream, Stream):
        raise TypeError(f"set_stream takes a Stream, but got {type(stream).__name__}.")
    previous = current_stream(stream.device)
    if stream._on_gpu is None:
        _host.current = stream
    else:
        _core.set_current_stream(stream._on_gpu)
    return previous


@contextlib.contextmanager
def stream_guard(stream: Stream | None = None) -> Iterator[None]:
    """Give a block's work to ``stream``, and its new tensors to that stream's device, unless it is None."""
    stream = stream or current_stream()
    previous = set_stream(stream)
    is_elsewhere = stream.device._card != _core.current_card()
    try:
        with CardScope(stream.device._card) if is_elsewhere else contextlib.nullcontext():
            yield
    finally:
        set_stream(previous)


StreamContext = stream_guard


def synchronize(device: PlaceLike | None = None) -> None:
    """Return once the device has done the work of all its streams."""
    if (card := _place(device)._card) != HOST:
        _core.synchronize_card(card)
