"""The functions that repeat another: in place, or under a second name."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.tensor._size_checks import check_sizes, same_shape
from sampan.tensor.methods import tensor_method

Operand: TypeAlias = "Tensor | complex"
_Function = TypeVar("_Function", bound=Callable[..., Any])


def _publish(twin: Callable[..., Tensor], name: str) -> Callable[..., Tensor]:
    twin.__name__ = twin.__qualname__ = name
    twin.__doc__ = f"``{name[:-1]}``, written into ``x``, which is returned."
    return tensor_method(twin)


def unary_twin(name: str, operator: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    def twin(x: Tensor, name: str | None = None) -> Tensor:
        return operator(x)

    return _publish(twin, name)


def binary_twin(name: str, operator: Callable[[Tensor, Operand], Tensor]) -> Callable[..., Tensor]:
    @aliases(x="input", y="other")
    def twin(x: Tensor, y: Operand, name: str | None = None) -> Tensor:
        return operator(x, y)

    return _publish(twin, name)


def update(x: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
    """The twin of a composed function. Its gradient may need the old value, so it is given a copy."""
    result = function(_ops.assign(x))
    if result.dtype == x.dtype:
        return _ops.assign_(x, result)
    shapes = dims_of(result), dims_of(x)
    check_sizes(same_shape(*shapes), "the result has shape {}, and cannot be written in place into {}.", *shapes)
    x._become(result)
    return x


def twin_of(function: _Function) -> _Function:
    """The in-place twin of a composed function, with its signature."""

    @functools.wraps(function)
    def twin(*args: Any, **kwargs: Any) -> Tensor:
        x = args[0] if args else kwargs.pop("x" if "x" in kwargs else "input")
        return update(x, lambda old: function(old, *args[1:], **kwargs))

    return cast(_Function, _publish(twin, f"{function.__name__}_"))


def method_named(name: str, function: _Function) -> _Function:
    """Make ``function`` a method under another of its names."""
    setattr(Tensor, name, function)
    return function
