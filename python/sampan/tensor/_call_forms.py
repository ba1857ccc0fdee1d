"""Decorators for the second, PyTorch-like way in which Paddle lets some functions be called."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from sampan._core import Tensor
from sampan.framework.aliases import write_out

_Function = TypeVar("_Function", bound=Callable[..., Any])

_INTEGERS = (int, np.integer)


def spread_list(position: int) -> Callable[[_Function], _Function]:
    """Let the list of integers at ``position`` be given as separate arguments: ``zeros(2, 3)``."""

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if len(args) > position + 1 and isinstance(args[position + 1], (*_INTEGERS, Tensor)):
                return function(*args[:position], list(args[position:]), **kwargs)
            return function(*args, **kwargs)

        return cast(_Function, wrapper)

    return decorate


def dim_before_index(other_form: Callable[..., Any]) -> Callable[[_Function], _Function]:
    """Send a call of the form ``(input, dim, index, ...)`` to ``other_form``."""

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            dim_first = isinstance(args[1], _INTEGERS) if len(args) > 1 else "dim" in kwargs and "x" not in kwargs
            return (other_form if dim_first else function)(*args, **kwargs)

        return cast(_Function, wrapper)

    return decorate


def perm_or_two_axes(function: _Function) -> _Function:
    """Let two axes to exchange stand for a permutation: ``x.transpose(0, 1)``."""

    def exchange(x: Tensor, first: int, second: int) -> Any:
        if not all(-max(x.ndim, 1) <= axis < max(x.ndim, 1) for axis in (first, second)):
            raise IndexError(
                f"{function.__name__}: axes {first} and {second} do not both exist in the shape {list(x.shape)}."
            )
        perm = list(range(x.ndim))
        if perm:
            perm[first], perm[second] = perm[second], perm[first]
        return function(x, perm)

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if kwargs:
            args += tuple(kwargs.pop(key) for key in ("x", "input", "dim0", "axis0", "dim1", "axis1") if key in kwargs)
        if len(args) > 1 and args[1] is None:  # NumPy's transpose tries this first, and goes on after a TypeError
            raise TypeError(f"{function.__name__} takes a permutation or two axes, but got None.")
        if len(args) > 1 and isinstance(args[1], _INTEGERS):
            if len(args) != 3 or kwargs.keys() - {"name"}:
                raise TypeError(f"{function.__name__} takes a permutation or two axes, but got {args[1:]}.")
            return exchange(*args)
        return function(*args, **kwargs)

    return cast(_Function, wrapper)


def takes_out(function: _Function) -> _Function:
    """Accept the keyword ``out`` where Paddle does without having it in the signature."""

    @functools.wraps(function)
    def wrapper(*args: Any, out: Tensor | None = None, **kwargs: Any) -> Any:
        return write_out(function(*args, **kwargs), out)

    return cast(_Function, wrapper)
