"""GPUs, under the names that PyTorch gives."""

from sampan import _core
from sampan.device import (
    StreamContext,
    current_device,
    device,
    get_rng_state,
    is_available,
    is_bf16_supported,
    manual_seed,
    manual_seed_all,
    set_rng_state,
    set_stream,
)
from sampan.device import stream_guard as stream
from sampan.device.cuda import *  # noqa: F403
from sampan.device.cuda import reset_peak_memory_stats
from sampan.framework.place import set_device

__all__ = [
    "StreamContext",
    "current_device",
    "device",
    "get_rng_state",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "manual_seed",
    "manual_seed_all",
    "reset_peak_memory_stats",
    "set_device",
    "set_rng_state",
    "set_stream",
    "stream",
]


def is_initialized() -> bool:
    """Whether a GPU has been set up."""
    return _core.gpu_in_use()
