"""Whose code is this: Sampan's, Python's, or the user's?"""

from __future__ import annotations

import os
import sysconfig

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep


def is_own_file(path: str) -> bool:
    return path.startswith(_PACKAGE)


def is_standard_file(path: str) -> bool:
    return path.startswith("<frozen ") or (path.startswith(_STANDARD_LIBRARY) and "-packages" not in path)


def is_user_file(path: str) -> bool:
    return not is_own_file(path) and not is_standard_file(path)


def package_of(value: object) -> str:
    """The top package that defines a function or a class, or that of any other object's class."""
    return module_of(value).partition(".")[0]


def module_of(value: object) -> str:
    module = getattr(value, "__module__", None)
    return module if isinstance(module, str) else type(value).__module__
