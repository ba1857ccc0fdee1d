"""Functions of random values, with their inverses and changes of volume."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution import constraint, variable
from sampan.distribution._tools import Parameter, Shape, as_parameters
from sampan.distribution._transform_base import ChainTransform, IndependentTransform, StackTransform, Transform
from sampan.distribution._transform_base import Type as Type
from sampan.framework.dtype import DType
from sampan.tensor._sizes import Size, is_exactly, may_be, may_match

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "ChainTransform",
    "ExpTransform",
    "IndependentTransform",
    "PowerTransform",
    "ReshapeTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "StackTransform",
    "StickBreakingTransform",
    "TanhTransform",
    "Transform",
]

_SIMPLEX = variable.Variable(False, 1, constraint.simplex)
_VECTORS = variable.Independent(variable.real, 1)


def _log_sigmoid(x: Tensor) -> Tensor:
    return -_ops.logaddexp(-x, 0)


def _with_parameters(shape: Shape, *parameters: Tensor) -> tuple[Size, ...]:
    """``shape`` broadcast against the parameters, whose sizes of 1 and missing axes it fills in."""
    sizes = list(shape)
    for parameter in parameters:
        sizes = [*dims_of(parameter)[: max(parameter.ndim - len(sizes), 0)], *sizes]
        for axis in range(-parameter.ndim, 0):
            own = dims_of(parameter)[axis]
            if is_exactly(sizes[axis], 1):
                sizes[axis] = own
            elif not may_be(own, 1) and not may_be(own, sizes[axis]):
                raise ValueError(f"the shape {list(shape)} does not broadcast with {list(parameter.shape)}.")
    return tuple(sizes)


class AbsTransform(Transform):
    """``abs(x)``. Its ``inverse`` gives both candidates, ``(-y, y)``."""

    _type = Type.SURJECTION
    _codomain = variable.positive

    def _forward(self, x: Tensor) -> Tensor:
        return _ops.abs(x)

    def _inverse(self, y: Tensor) -> Any:
        return -y, y

    def _inverse_log_det_jacobian(self, y: Tensor) -> tuple[Tensor, Tensor]:
        return _ops.full([], 0, y.dtype), _ops.full([], 0, y.dtype)


class AffineTransform(Transform):
    """``loc + scale * x``."""

    _type = Type.BIJECTION

    def __init__(self, loc: Parameter, scale: Parameter) -> None:
        self.loc, self.scale = as_parameters(loc, scale)

    def _forward(self, x: Tensor) -> Tensor:
        return self.loc + self.scale * x

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return _ops.log(_ops.abs(self.scale))

    def _forward_shape(self, shape: Shape) -> Shape:
        return _with_parameters(shape, self.loc, self.scale)

    _inverse_shape = _forward_shape


class ExpTransform(Transform):
    """``exp(x)``."""

    _type = Type.BIJECTION
    _codomain = variable.positive

    def _forward(self, x: Tensor) -> Tensor:
        return _ops.exp(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return _ops.log(y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return x


class PowerTransform(Transform):
    """``x ** power``."""

    _type = Type.BIJECTION
    _codomain = variable.positive

    def __init__(self, power: Parameter) -> None:
        (self.power,) = as_parameters(power)

    def _forward(self, x: Tensor) -> Tensor:
        return x**self.power

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** (1 / self.power)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return _ops.log(_ops.abs(self.power * x ** (self.power - 1)))

    def _forward_shape(self, shape: Shape) -> Shape:
        return _with_parameters(shape, self.power)

    _inverse_shape = _forward_shape


class SigmoidTransform(Transform):
    """``1 / (1 + exp(-x))``."""

    _codomain = variable.Variable(False, 0, constraint.Range(0.0, 1.0))

    def _forward(self, x: Tensor) -> Tensor:
        return _ops.sigmoid(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return _ops.log(y) - _ops.log1p(-y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return _log_sigmoid(x) + _log_sigmoid(-x)


class TanhTransform(Transform):
    """``tanh(x)``."""

    _type = Type.BIJECTION
    _codomain = variable.Variable(False, 0, constraint.Range(-1.0, 1.0))

    def _forward(self, x: Tensor) -> Tensor:
        return _ops.tanh(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return _ops.atanh(y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return 2 * (math.log(2) - _ops.logaddexp(x, -x))


class SoftmaxTransform(Transform):
    """The softmax of the last axis. ``inverse`` takes logarithms, which gives one of its many preimages."""

    _type = Type.OTHER
    _domain = _VECTORS
    _codomain = _SIMPLEX

    def _forward(self, x: Tensor) -> Tensor:
        return _ops.softmax(x, -1)

    def _inverse(self, y: Tensor) -> Tensor:
        return _ops.log(y)


class StickBreakingTransform(Transform):
    """From ``n`` numbers to ``n + 1`` shares: each takes a part of what is left. Zeros give equal shares."""

    _type = Type.BIJECTION
    _domain = _VECTORS
    _codomain = _SIMPLEX

    @staticmethod
    def _offsets(count: Size, dtype: DType) -> Tensor:
        return _ops.log(_ops.arange(count, 0, -1, dtype))

    def _log_parts(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Of each step: the fraction that it takes, and the length that it leaves."""
        logits = x - self._offsets(dims_of(x)[-1], x.dtype)
        return _log_sigmoid(logits), _ops.cumsum(_log_sigmoid(-logits), -1)

    def _forward(self, x: Tensor) -> Tensor:
        taken, left = self._log_parts(x)
        batch = [0, 0] * (x.ndim - 1)
        return _ops.exp(_ops.pad(taken, [*batch, 0, 1], 0) + _ops.pad(left, [*batch, 1, 0], 0))

    def _inverse(self, y: Tensor) -> Tensor:
        shares = y[..., :-1]
        return _ops.log(shares / (1 - _ops.cumsum(shares, -1))) + self._offsets(dims_of(shares)[-1], y.dtype)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        taken, left = self._log_parts(x)
        return _ops.sum(taken + left, [-1])

    def _forward_shape(self, shape: Shape) -> Shape:
        return (*shape[:-1], shape[-1] + 1)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return (*shape[:-1], shape[-1] - 1)


class ReshapeTransform(Transform):
    """Gives the last axes, which have ``in_event_shape``, the shape ``out_event_shape``."""

    _type = Type.BIJECTION

    def __init__(self, in_event_shape: Sequence[int], out_event_shape: Sequence[int]) -> None:
        self.in_event_shape, self.out_event_shape = tuple(in_event_shape), tuple(out_event_shape)
        if math.prod(in_event_shape) != math.prod(out_event_shape):
            raise ValueError(f"ReshapeTransform: {in_event_shape} and {out_event_shape} must have as many elements.")

    @property
    def _domain(self) -> variable.Variable:
        return variable.Independent(variable.real, len(self.in_event_shape))

    @property
    def _codomain(self) -> variable.Variable:
        return variable.Independent(variable.real, len(self.out_event_shape))

    @staticmethod
    def _replace(shape: Shape, old: Shape, new: Shape) -> Shape:
        cut = len(shape) - len(old)
        if not may_match(shape[cut:], old):
            raise ValueError(f"ReshapeTransform: the shape {list(shape)} must end in {list(old)}.")
        return (*shape[:cut], *new)

    def _forward_shape(self, shape: Shape) -> Shape:
        return self._replace(shape, self.in_event_shape, self.out_event_shape)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return self._replace(shape, self.out_event_shape, self.in_event_shape)

    def _forward(self, x: Tensor) -> Tensor:
        return _ops.reshape(x, self._forward_shape(dims_of(x)))

    def _inverse(self, y: Tensor) -> Tensor:
        return _ops.reshape(y, self._inverse_shape(dims_of(y)))

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return _ops.full(self._replace(dims_of(x), self.in_event_shape, ()), 0, x.dtype)
