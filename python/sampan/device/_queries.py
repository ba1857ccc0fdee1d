"""Which devices this machine can use."""

from __future__ import annotations

from sampan import _core
from sampan.device.cuda import device_count, get_device_capability
from sampan.framework.place import current_gpu, is_compiled_with_cuda

__all__ = [
    "current_device",
    "get_all_custom_device_type",
    "get_all_device_type",
    "get_available_custom_device",
    "get_available_device",
    "get_cudnn_version",
    "is_available",
    "is_bf16_supported",
    "is_compiled_with_cinn",
    "is_compiled_with_custom_device",
    "is_compiled_with_distribute",
    "is_compiled_with_ipu",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
    "is_current_stream_capturing",
]


def is_available() -> bool:
    """Whether there is an accelerator to use."""
    return is_compiled_with_cuda()


def current_device() -> int:
    """The number of the current device among those of its kind."""
    return current_gpu()


def get_all_device_type() -> list[str]:
    """The kinds of accelerator that can be used."""
    return ["gpu"] if is_available() else []


def get_available_device() -> list[str]:
    """The names of the accelerators that can be used."""
    return [f"gpu:{card}" for card in range(device_count())]


def get_all_custom_device_type() -> list[str]:
    """The kinds of plug-in device, of which Sampan has none."""
    return []


def get_available_custom_device() -> list[str]:
    """The names of plug-in devices, of which Sampan has none."""
    return []


def get_cudnn_version() -> int | None:
    """The version of cuDNN in use, or None."""
    return _core.cudnn_version() if is_available() else None


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Whether an accelerator computes in bfloat16. The CPU's operators take it either way."""
    return is_available() and (including_emulation or get_device_capability() >= (8, 0))


def is_current_stream_capturing() -> bool:
    """Whether a CUDA graph is being captured, which is never so while Python code runs."""
    return False


def is_compiled_with_cinn() -> bool:
    """Whether this build has Paddle's compiler, CINN."""
    return False


def is_compiled_with_custom_device(device_type: str) -> bool:
    """Whether this build can use that kind of plug-in device."""
    return device_type in get_all_custom_device_type()


def is_compiled_with_distribute() -> bool:
    """Whether this build can communicate between processes, as every build of Sampan can."""
    return True


def is_compiled_with_ipu() -> bool:
    """Whether this build can use Graphcore's processors."""
    return False


def is_compiled_with_rocm() -> bool:
    """Whether this build can use AMD's GPUs."""
    return False


def is_compiled_with_xpu() -> bool:
    """Whether this build can use Kunlunxin's processors."""
    return False
