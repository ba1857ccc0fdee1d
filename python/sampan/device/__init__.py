"""Choosing a device."""

from sampan.device import cuda
from sampan.framework.place import get_device, is_compiled_with_cuda, set_device

__all__ = ["cuda", "get_device", "is_compiled_with_cuda", "set_device"]
