"""Choosing a device, and asking about it. Calling the module itself, as in ``device("cpu")``, makes a ``Device``."""

import sys as _sys

from sampan._namespaces import Package as _Package
from sampan.device import cuda
from sampan.device._choice import *
from sampan.device._generator import *
from sampan.device._queries import *
from sampan.device._streams import *
from sampan.device.cuda import (
    device_count,
    empty_cache,
    get_device_capability,
    get_device_name,
    get_device_properties,
    get_stream_from_external,
    ipc_collect,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    reset_max_memory_allocated,
    reset_max_memory_reserved,
    reset_peak_memory_stats,
)
from sampan.framework.place import IPUPlace, XPUPlace, get_device, is_compiled_with_cuda, set_device


class _CallablePackage(_Package):
    __call__ = staticmethod(Device)


_sys.modules[__name__].__class__ = _CallablePackage
