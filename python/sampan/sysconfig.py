"""Where the package's native files are."""

import os

from sampan import _core

__all__ = ["get_include", "get_lib"]


def get_include() -> str:
    """The folder that C++ headers belong in. The wheel has none, since custom operators are not offered."""
    return os.path.join(get_lib(), "include")


def get_lib() -> str:
    """The folder of the compiled core."""
    return os.path.dirname(_core.__file__)
