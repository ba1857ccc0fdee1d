"""Marking a function as on its way out."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any, TypeVar, cast

__all__ = ["deprecated"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


class VisibleDeprecationWarning(UserWarning):
    """Unlike a ``DeprecationWarning``, it is shown by default."""


def deprecated(
    update_to: str = "", since: str = "", reason: str = "", level: int = 0
) -> Callable[[_Function], _Function]:
    """A decorator that says so in the docstring. At ``level`` 1 each call also warns, and at 2 it raises instead."""
    if level not in (0, 1, 2):
        raise AssertionError(f"deprecated: level must be 0, 1 or 2, but is {level!r}.")

    def decorate(function: _Function) -> _Function:
        message = f"{function.__module__}.{function.__name__} is deprecated" + (f" since {since}." if since else ".")
        message += (f" Use {update_to} instead." if update_to else "") + (f" {reason}" if reason else "")
        function.__doc__ = f"{message}\n\n{function.__doc__ or ''}"

        @functools.wraps(function)
        def complaining(*args: Any, **kwargs: Any) -> Any:
            if level == 2:
                raise RuntimeError(message)
            warnings.warn(message, VisibleDeprecationWarning, stacklevel=2)
            return function(*args, **kwargs)

        return cast("_Function", complaining) if level else function

    return decorate
