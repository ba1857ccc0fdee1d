"""The activation that an ``act`` argument names."""

from __future__ import annotations

from collections.abc import Callable

import sampan
from sampan._core import Tensor
from sampan.nn import functional as F

# The names of Paddle's operators, with their defaults, where those are not a function's.
_OPERATORS: dict[str, Callable[[Tensor], Tensor]] = {
    "brelu": lambda x: F.hardtanh(x, 0.0, 24.0),
    "hard_shrink": lambda x: F.hardshrink(x, 0.5),
    "hard_sigmoid": lambda x: F.hardsigmoid(x, 0.2),
    "hard_swish": F.hardswish,
    "tanh_shrink": F.tanhshrink,
}


def activation_named(act: str) -> Callable[[Tensor], Tensor]:
    function: Callable[[Tensor], Tensor] | None
    function = _OPERATORS.get(act) or getattr(F, act, None) or getattr(sampan, act, None)
    if not callable(function):
        raise ValueError(f"there is no activation named {act!r}.")
    return function


def activated(x: Tensor, act: str | None) -> Tensor:
    return activation_named(act)(x) if act else x
