"""The extra keywords that Paddle 3.3 accepts: other spellings, and ``out``."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from sampan import _ops
from sampan._core import Tensor

_Function = TypeVar("_Function", bound=Callable[..., Any])


def aliases(**spellings: str | tuple[str, ...]) -> Callable[[_Function], _Function]:
    """``@aliases(axis="dim")`` lets callers write ``dim=`` for ``axis=``."""
    names = {
        other: name
        for name, others in spellings.items()
        for other in ((others,) if isinstance(others, str) else others)
    }

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def accepting_aliases(*args: Any, **kwargs: Any) -> Any:
            if not kwargs:
                return function(*args)
            for other in names.keys() & kwargs.keys():
                if names[other] in kwargs:
                    raise ValueError(f"{function.__name__} got both {names[other]!r} and its alias {other!r}.")
                kwargs[names[other]] = kwargs.pop(other)
            return function(*args, **kwargs)

        return cast("_Function", accepting_aliases)

    return decorate


def write_out(result: Tensor, out: Tensor | None) -> Tensor:
    """``result``, or ``out`` once it holds the result. An ``out`` of another shape or dtype takes the result's."""
    if out is None:
        return result
    if not isinstance(out, Tensor):
        raise TypeError(f"out must be a Tensor, but got {type(out).__name__}.")
    if out._has_meta_of(result):
        return _ops.assign_(out, result)
    out._become(_ops.assign(result))
    return out
