"""The activation that an ``act`` argument names."""

from __future__ import annotations

from collections.abc import Callable

import sampan
from sampan._core import Tensor
from sampan.nn import functional as F

# Paddle's operators whose names are not a function's: that function, and the operator's defaults as its arguments.
_OPERATORS: dict[str, tuple[str, tuple[float, ...]]] = {
    "brelu": ("hardtanh", (0.0, 24.0)),
    "hard_shrink": ("hardshrink", ()),
    "hard_sigmoid": ("hardsigmoid", (0.2,)),
    "hard_swish": ("hardswish", ()),
    "tanh_shrink": ("tanhshrink", ()),
}


def activation_named(act: str) -> Callable[[Tensor], Tensor]:
    name, arguments = _OPERATORS.get(act, (act, ()))
    function = getattr(F, name, None) or getattr(sampan, name, None)
    if not callable(function):
        raise ValueError(f"there is no activation named {act!r}.")
    return lambda x: function(x, *arguments)


def activated(x: Tensor, act: str | None) -> Tensor:
    return activation_named(act)(x) if act else x
