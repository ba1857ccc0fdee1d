"""NVIDIA GPUs. With none to use, what needs one raises the exception that Paddle's CPU build does."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any, NoReturn

from sampan.device import _streams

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
    "memory_allocated",
    "memory_reserved",
    "reset_max_memory_allocated",
    "reset_max_memory_reserved",
    "stream_guard",
    "synchronize",
]


def _needs_gpu(name: str, kind: type[Exception] = ValueError) -> NoReturn:
    category = "(Unavailable) " if kind is RuntimeError else ""
    raise kind(f"{category}{name} needs a GPU, and this build of Sampan runs on the CPU only.")


class Stream:
    """A GPU's queue of work."""

    def __init__(self, device: Any = None, priority: int = 2) -> None:
        _needs_gpu("cuda.Stream", RuntimeError)


class Event:
    """A point in a GPU's queue of work."""

    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> None:
        _needs_gpu("cuda.Event", RuntimeError)


def device_count() -> int:
    """How many GPUs this build can use."""
    return 0


def empty_cache() -> None:
    """Give back the GPU memory that is held but unused, if there is any."""


def current_stream(device: Any = None) -> Stream:
    """The stream that takes a GPU's work."""
    _needs_gpu("cuda.current_stream", RuntimeError)


def stream_guard(stream: _streams.Stream | None) -> AbstractContextManager[None]:
    """Give a block's work to ``stream``, unless that is None."""
    return _streams.stream_guard(stream)


def synchronize(device: Any = None) -> None:
    """Return once a GPU has done all its work."""
    _needs_gpu("cuda.synchronize", RuntimeError)


def get_device_properties(device: Any = None) -> Any:
    """A GPU's name, compute capability and memory."""
    _needs_gpu("get_device_properties")


def get_device_name(device: Any = None) -> str:
    """A GPU's model."""
    _needs_gpu("get_device_name")


def get_device_capability(device: Any = None) -> tuple[int, int]:
    """A GPU's major and minor compute capability."""
    _needs_gpu("get_device_capability")


def memory_allocated(device: Any = None) -> int:
    """The bytes that tensors take on a GPU."""
    _needs_gpu("memory_allocated")


def memory_reserved(device: Any = None) -> int:
    """The bytes that the allocator holds on a GPU."""
    _needs_gpu("memory_reserved")


def max_memory_allocated(device: Any = None) -> int:
    """The peak of ``memory_allocated``."""
    _needs_gpu("max_memory_allocated")


def max_memory_reserved(device: Any = None) -> int:
    """The peak of ``memory_reserved``."""
    _needs_gpu("max_memory_reserved")


def reset_max_memory_allocated(device: Any = None) -> None:
    """Forget the peak of ``memory_allocated``."""
    _needs_gpu("reset_max_memory_allocated")


def reset_max_memory_reserved(device: Any = None) -> None:
    """Forget the peak of ``memory_reserved``."""
    _needs_gpu("reset_max_memory_reserved")


def ipc_collect() -> None:
    """Free the GPU memory that other processes have stopped sharing."""
    _needs_gpu("ipc_collect", RuntimeError)


def get_stream_from_external(data_ptr: int, device: Any = None) -> Stream:
    """Wrap a GPU's stream that another library made."""
    _needs_gpu("get_stream_from_external", RuntimeError)
