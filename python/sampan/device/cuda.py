"""NVIDIA GPUs. With none to use, what needs one raises the exception that Paddle's CPU build does.

A ``device`` is a card's number, a name such as ``"gpu:1"``, or a ``CUDAPlace``; by default it is the current GPU.
"""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from sampan import _core
from sampan.device import _streams
from sampan.framework.place import CUDAPlace, check_place, is_compiled_with_cuda

__all__ = [
    "Event",
    "Stream",
    "current_stream",
    "device_count",
    "empty_cache",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "get_stream_from_external",
    "ipc_collect",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "reset_max_memory_allocated",
    "reset_max_memory_reserved",
    "stream_guard",
    "synchronize",
]


def _card(name: str, device: Any, kind: type[Exception] = ValueError) -> int:
    try:
        _core.require_card(0)
    except ValueError as error:
        category = "(Unavailable) " if kind is RuntimeError else ""
        raise kind(f"{category}{name} needs a GPU: {str(error).partition(': ')[2]}") from None
    place = CUDAPlace(device) if isinstance(device, int) else check_place("gpu" if device is None else device)
    if not place.is_gpu_place():
        raise ValueError(f"{name} needs a GPU, but got {device!r}.")
    return place._card


class Stream(_streams.Stream):
    """A GPU's queue of work."""

    def __init__(self, device: Any = None, priority: int = 2) -> None:
        super().__init__(_card("cuda.Stream", device, RuntimeError), priority)


class Event(_streams.Event):
    """A point in a GPU's queue of work."""

    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> None:
        _card("cuda.Event", None, RuntimeError)
        super().__init__(enable_timing, blocking, interprocess)

    def record(self, stream: _streams.Stream | None = None) -> None:
        """Mark the point after the work given to ``stream``, by default the current GPU's, so far."""
        super().record(stream or current_stream())


class _Properties(NamedTuple):
    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int


def device_count() -> int:
    """How many GPUs can be used: none unless ``is_compiled_with_cuda()``."""
    return _core.card_count() if is_compiled_with_cuda() else 0


def empty_cache() -> None:
    """Give back the GPU memory that is held but unused, if there is any."""
    for card in range(_core.card_count() if _core.gpu_in_use() else 0):
        if _core.card_memory(card)["reserved"]:
            _core.trim_card(card)


def current_stream(device: Any = None) -> _streams.Stream:
    """The stream that takes this thread's work for a GPU."""
    return _streams.current_stream(CUDAPlace(_card("cuda.current_stream", device, RuntimeError)))


def stream_guard(stream: _streams.Stream | None) -> AbstractContextManager[None]:
    """Give a block's work to ``stream``, unless that is None."""
    return _streams.stream_guard(stream)


def synchronize(device: Any = None) -> None:
    """Return once a GPU has done all its work."""
    _core.synchronize_card(_card("cuda.synchronize", device, RuntimeError))


def get_device_properties(device: Any = None) -> _Properties:
    """A GPU's ``name``, ``major`` and ``minor`` compute capability, ``total_memory`` and ``multi_processor_count``."""
    return _Properties(*_core.card_properties(_card("get_device_properties", device)))


def get_device_name(device: Any = None) -> str:
    """A GPU's model."""
    return get_device_properties(_card("get_device_name", device)).name


def get_device_capability(device: Any = None) -> tuple[int, int]:
    """A GPU's major and minor compute capability."""
    properties = get_device_properties(_card("get_device_capability", device))
    return properties.major, properties.minor


def mem_get_info(device: Any = None) -> tuple[int, int]:
    """The bytes of a GPU that no process has taken, and all its bytes."""
    card = _card("mem_get_info", device)
    return _core.free_card_bytes(card), get_device_properties(card).total_memory


def memory_allocated(device: Any = None) -> int:
    """The bytes that tensors take on a GPU."""
    return _core.card_memory(_card("memory_allocated", device))["allocated"]


def memory_reserved(device: Any = None) -> int:
    """The bytes that the allocator holds on a GPU."""
    return _core.card_memory(_card("memory_reserved", device))["reserved"]


def max_memory_allocated(device: Any = None) -> int:
    """The peak of ``memory_allocated``."""
    return _core.card_memory(_card("max_memory_allocated", device))["peak_allocated"]


def max_memory_reserved(device: Any = None) -> int:
    """The peak of ``memory_reserved``."""
    return _core.card_memory(_card("max_memory_reserved", device))["peak_reserved"]


def reset_max_memory_allocated(device: Any = None) -> None:
    """Forget the peak of ``memory_allocated``."""
    _core.reset_peak_allocated(_card("reset_max_memory_allocated", device))


def reset_max_memory_reserved(device: Any = None) -> None:
    """Forget the peak of ``memory_reserved``."""
    _core.reset_peak_reserved(_card("reset_max_memory_reserved", device))


def reset_peak_memory_stats(device: Any = None) -> None:
    """Forget both peaks, by default of every GPU."""
    named = _card("reset_peak_memory_stats", device)
    for card in range(device_count()) if device is None else [named]:
        _core.reset_peak_allocated(card)
        _core.reset_peak_reserved(card)


def ipc_collect() -> None:
    """Free the GPU memory that other processes have stopped sharing. Sampan shares none, so there is never any."""
    _card("ipc_collect", None, RuntimeError)


def get_stream_from_external(data_ptr: int, device: Any = None) -> _streams.Stream:
    """Wrap a GPU's stream that another library made. It must last while tensors that were used on it do."""
    card = _card("get_stream_from_external", device, RuntimeError)
    return _streams.Stream(stream_base=_core.foreign_stream(card, data_ptr))
