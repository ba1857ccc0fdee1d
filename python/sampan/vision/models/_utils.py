"""Parts that several models share."""

from __future__ import annotations

from sampan import nn
from sampan.framework.param_attr import ParamAttr


def _make_divisible(v: float, divisor: int = 8, min_value: int | None = None) -> int:
    """The nearest multiple of `divisor`, or the next one if that would lose more than a tenth."""
    rounded = max(divisor if min_value is None else min_value, int(v + divisor / 2) // divisor * divisor)
    return rounded + divisor if rounded < 0.9 * v else rounded


def uniform_within(bound: float) -> ParamAttr:
    return ParamAttr(initializer=nn.initializer.Uniform(-bound, bound))
