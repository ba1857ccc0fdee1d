"""Switching the recording of gradients, for the calling thread."""

from __future__ import annotations

import functools
import inspect
from collections import defaultdict
from collections.abc import Callable, Generator
from threading import get_ident
from typing import Any, TypeVar, cast

from sampan import _core

_Function = TypeVar("_Function", bound=Callable[..., Any])


def is_grad_enabled() -> bool:
    """Whether operators are being recorded for gradients."""
    return _core.grad_enabled()


def _call_in_mode(enabled: bool, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    outer = _core.grad_enabled()
    _core.set_grad_enabled(enabled)
    try:
        return function(*args, **kwargs)
    finally:
        _core.set_grad_enabled(outer)


def _step_in_mode(enabled: bool, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """The mode holds while the generator runs, and not between its steps."""
    step: Callable[[Any], Any] = generator.send
    given = None
    while True:
        try:
            item = _call_in_mode(enabled, step, given)
        except StopIteration as stop:
            return stop.value
        try:
            step, given = generator.send, (yield item)
        except BaseException as error:
            step, given = generator.throw, error


class _GradMode:
    _enabled: bool

    def __init__(self) -> None:
        self._outer: defaultdict[int, list[bool]] = defaultdict(list)  # threads may share one object

    def __enter__(self) -> None:
        self._outer[get_ident()].append(_core.grad_enabled())
        _core.set_grad_enabled(self._enabled)

    def __exit__(self, *exception: object) -> None:
        if outer := self._outer[get_ident()]:  # a generator may end on a thread that it did not begin on
            _core.set_grad_enabled(outer.pop())

    def __call__(self, function: _Function) -> _Function:
        enabled = self._enabled

        def call(*args: Any, **kwargs: Any) -> Any:
            return _call_in_mode(enabled, function, *args, **kwargs)

        def iterate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            return (yield from _step_in_mode(enabled, function(*args, **kwargs)))

        return cast("_Function", functools.wraps(function)(iterate if inspect.isgeneratorfunction(function) else call))


class _FixedGradMode(_GradMode):
    def __new__(cls, function: Callable[..., Any] | None = None) -> Any:
        """Also a decorator without parentheses."""
        return super().__new__(cls) if function is None else cls()(function)


class no_grad(_FixedGradMode):
    """A context or decorator inside which operators are not recorded for gradients."""

    _enabled = False


class enable_grad(_FixedGradMode):
    """A context or decorator inside which operators are recorded for gradients."""

    _enabled = True


class set_grad_enabled(_GradMode):
    """Switch recording on or off at once. As a context or a decorator, only inside it."""

    def __init__(self, mode: bool) -> None:
        super().__init__()
        self._enabled = bool(mode)
        super().__enter__()

    def __enter__(self) -> None:
        if not (outer := self._outer[get_ident()]):
            outer.append(_core.grad_enabled())
        _core.set_grad_enabled(self._enabled)

    def __call__(self, function: _Function) -> _Function:
        self.__exit__()
        return super().__call__(function)
