"""A deep learning framework with PaddlePaddle's Python API."""

import os as _os
import sys as _sys
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from sampan import _core, _namespaces, version
from sampan._core import Tensor
from sampan._stand_in import stand_in
from sampan.autograd import enable_grad, grad, is_grad_enabled, no_grad, set_grad_enabled
from sampan.framework.constants import *
from sampan.framework.dtype import *
from sampan.framework.dtype import bool_ as bool
from sampan.framework.flags import *
from sampan.framework.io import load, save
from sampan.framework.limits import *
from sampan.framework.mode import *
from sampan.framework.param_attr import ParamAttr
from sampan.framework.parameter_creation import LazyGuard, create_parameter
from sampan.framework.place import *
from sampan.framework.random import *
from sampan.tensor import *

__version__ = version.full_version
__git_commit__ = version.commit
_core.register_package_folder(_os.path.dirname(__file__) + _os.sep)  # its frames are not the user's

# Imported on first use, which keeps `import sampan` quick.
_LAZY_MODULES = (
    "_C_ops",
    "amp",
    "audio",
    "base",
    "callbacks",
    "compat",
    "cuda",
    "device",
    "distributed",
    "distribution",
    "fft",
    "fluid",
    "geometric",
    "hapi",
    "hub",
    "incubate",
    "inference",
    "io",
    "jit",
    "linalg",
    "metric",
    "nn",
    "onnx",
    "optimizer",
    "profiler",
    "reader",
    "regularizer",
    "signal",
    "sparse",
    "static",
    "sysconfig",
    "text",
    "utils",
    "vision",
)

if _TYPE_CHECKING:  # so that an editor completes those that code uses most
    from sampan import amp, device, distributed, fft, inference, io, jit, linalg, metric, nn, optimizer, static, vision


def __getattr__(name: str) -> _Any:
    return _namespaces.find(_sys.modules[__name__], name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY_MODULES, *_namespaces.borrowed_names(__name__)})


_namespaces.install()
