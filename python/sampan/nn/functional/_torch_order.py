"""Positional arguments in PyTorch's order, which Paddle takes for some functions beside its own."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])


def or_torch_order(position: int, kind: type, *names: str) -> Callable[[_Function], _Function]:
    """The arguments from ``position`` on are ``names`` if the first of them is None or a ``kind``."""
    end = position + len(names)

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def in_either_order(*args: Any, **kwargs: Any) -> Any:
            if position < len(args) <= end and (args[position] is None or isinstance(args[position], kind)):
                return function(*args[:position], **dict(zip(names, args[position:], strict=False)), **kwargs)
            return function(*args, **kwargs)

        return cast("_Function", in_either_order)

    return decorate
