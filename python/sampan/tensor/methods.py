"""How functions become methods and properties of ``Tensor``."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from sampan._core import Tensor

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Empty:
    """Has the members that Python gives every class."""


def tensor_method(function: _Function) -> _Function:
    """Also make ``function`` the method of that name."""
    setattr(Tensor, function.__name__, function)
    return function


def tensor_members(namespace: type) -> None:
    """Move the methods and properties written in the body of a class to ``Tensor``."""
    for name, member in vars(namespace).items():
        if name not in vars(_Empty):
            setattr(Tensor, name, member)
