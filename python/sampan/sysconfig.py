"""Where the package's native files are."""

import os

from sampan import _core

__all__ = ["get_include", "get_lib"]


def get_include() -> str:
    """The folder of the core's public headers, in which ``<sampan/sampan.h>`` is found."""
    return os.path.join(get_lib(), "include")


def get_lib() -> str:
    """The folder of the compiled core."""
    return os.path.dirname(_core.__file__)
