"""A deep learning framework with PaddlePaddle's Python API."""

import importlib as _importlib
import os as _os
import types as _types

from sampan import _core, version
from sampan._core import Tensor
from sampan._stand_in import stand_in
from sampan.autograd import enable_grad, grad, is_grad_enabled, no_grad, set_grad_enabled
from sampan.framework.constants import *
from sampan.framework.dtype import *
from sampan.framework.dtype import bool_ as bool
from sampan.framework.io import load, save
from sampan.framework.limits import *
from sampan.framework.mode import *
from sampan.framework.param_attr import ParamAttr
from sampan.framework.parameter_creation import create_parameter
from sampan.framework.place import *
from sampan.framework.random import *
from sampan.tensor import *

__version__ = version.full_version
_core.register_package_folder(_os.path.dirname(__file__) + _os.sep)  # its frames are not the user's

# Imported on first use, which keeps `import sampan` quick.
_LAZY_MODULES = (
    "device",
    "inference",
    "io",
    "jit",
    "metric",
    "nn",
    "optimizer",
    "regularizer",
    "static",
    "utils",
    "vision",
)


def __getattr__(name: str) -> _types.ModuleType:
    if name in _LAZY_MODULES:
        return _importlib.import_module(f"sampan.{name}")
    raise AttributeError(f"module 'sampan' has no attribute {name!r}; if Paddle has it, Sampan does not offer it yet")


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY_MODULES})
