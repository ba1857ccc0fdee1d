"""The base class of transforms, and those that are made of others."""

from __future__ import annotations

import enum
import functools
from collections.abc import Sequence
from typing import Any, cast

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution import variable
from sampan.distribution._tools import Shape, sum_last
from sampan.distribution.distribution import Distribution


class Type(enum.Enum):
    """How a transform maps its domain to its codomain."""

    BIJECTION = "bijection"
    INJECTION = "injection"
    SURJECTION = "surjection"
    OTHER = "other"


class Transform:
    """A function of random values, with its inverse and the change of volume that it makes.

    A subclass defines ``_forward``, ``_inverse``, and one of ``_forward_log_det_jacobian`` and
    ``_inverse_log_det_jacobian``; and, unless it is elementwise on real numbers, ``_domain`` and ``_codomain``.
    """

    _type = Type.INJECTION

    def _is_injective(self) -> bool:
        return self._type in (Type.BIJECTION, Type.INJECTION)

    def __call__(self, input: Tensor | Distribution | Transform) -> Any:
        """``forward`` of a tensor, the transformed distribution, or the chain of this transform and then another."""
        from sampan.distribution.transformed_distribution import TransformedDistribution

        if isinstance(input, Distribution):
            return TransformedDistribution(input, [self])
        return ChainTransform([self, input]) if isinstance(input, Transform) else self.forward(input)

    def forward(self, x: Tensor) -> Tensor:
        """The function itself."""
        return self._forward(self._checked(x, self._domain))

    def inverse(self, y: Tensor) -> Tensor:
        """The value that ``forward`` maps to ``y``."""
        return self._inverse(self._checked(y, self._codomain))

    def forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        """The logarithm of the factor by which ``forward`` stretches volumes at ``x``."""
        self._checked(x, self._domain)
        if not self._is_injective():
            raise NotImplementedError(f"{type(self).__name__} is not injective, so it has no change of volume.")
        if hasattr(self, "_forward_log_det_jacobian"):
            return cast(Tensor, self._forward_log_det_jacobian(x))
        if hasattr(self, "_inverse_log_det_jacobian"):
            return -cast(Tensor, self._inverse_log_det_jacobian(self.forward(x)))
        raise NotImplementedError(f"{type(self).__name__} defines neither of the log-determinants.")

    def inverse_log_det_jacobian(self, y: Tensor) -> Tensor:
        """The logarithm of the factor by which ``inverse`` stretches volumes at ``y``."""
        if hasattr(self, "_inverse_log_det_jacobian"):
            return cast(Tensor, self._inverse_log_det_jacobian(self._checked(y, self._codomain)))
        return -self.forward_log_det_jacobian(self.inverse(y))

    def forward_shape(self, shape: Shape) -> Shape:
        """The shape that ``forward`` gives for this one."""
        return self._forward_shape(self._checked_shape(shape, self._domain))

    def inverse_shape(self, shape: Shape) -> Shape:
        """The shape that ``inverse`` gives for this one."""
        return self._inverse_shape(self._checked_shape(shape, self._codomain))

    @property
    def _domain(self) -> variable.Variable:
        return variable.real

    @property
    def _codomain(self) -> variable.Variable:
        return variable.real

    def _forward(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _forward.")

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _inverse.")

    def _forward_shape(self, shape: Shape) -> Shape:
        return shape

    def _inverse_shape(self, shape: Shape) -> Shape:
        return shape

    def _checked(self, value: Tensor, within: variable.Variable) -> Tensor:
        if not isinstance(value, Tensor):
            raise TypeError(f"{type(self).__name__}: expected a Tensor, but got {type(value).__name__}.")
        self._checked_shape(value.shape, within)
        return value

    def _checked_shape(self, shape: Shape, within: variable.Variable) -> Shape:
        if not isinstance(shape, Sequence):
            raise TypeError(f"{type(self).__name__}: a shape must be a sequence, but is {shape!r}.")
        if len(shape) < within.event_rank:
            raise ValueError(f"{type(self).__name__}: needs {within.event_rank} axes, but the shape is {list(shape)}.")
        return shape


def log_volume(transform: Transform, x: Tensor, event_rank: int) -> Tensor:
    """The log-determinant for values that span the last ``event_rank`` axes of ``x``."""
    own = transform.forward_log_det_jacobian(x)
    spare = event_rank - transform._domain.event_rank
    if spare > 0:  # a constant factor counts once for each element
        own = own + _ops.full(dims_of(x)[: x.ndim - transform._domain.event_rank], 0, own.dtype)
    return sum_last(own, spare)


def _check_transforms(name: str, transforms: Sequence[Transform]) -> None:
    if not isinstance(transforms, Sequence) or not all(isinstance(item, Transform) for item in transforms):
        raise TypeError(f"{name}: expected a sequence of Transform objects, but got {transforms!r}.")


class ChainTransform(Transform):
    """Each of ``transforms`` in turn."""

    def __init__(self, transforms: Sequence[Transform]) -> None:
        _check_transforms("ChainTransform", transforms)
        self.transforms = transforms
        self._domain_rank = self._added_rank = 0
        for transform in transforms:
            self._domain_rank = max(self._domain_rank, transform._domain.event_rank - self._added_rank)
            self._added_rank += transform._codomain.event_rank - transform._domain.event_rank

    def _is_injective(self) -> bool:
        return all(transform._is_injective() for transform in self.transforms)

    @property
    def _domain(self) -> variable.Variable:
        first = self.transforms[0]._domain if self.transforms else variable.real
        return variable.Independent(first, self._domain_rank - first.event_rank)

    @property
    def _codomain(self) -> variable.Variable:
        last = self.transforms[-1]._codomain if self.transforms else variable.real
        return variable.Independent(last, self._domain_rank + self._added_rank - last.event_rank)

    def _forward(self, x: Tensor) -> Tensor:
        return functools.reduce(lambda value, step: step.forward(value), self.transforms, x)

    def _inverse(self, y: Tensor) -> Tensor:
        return functools.reduce(lambda value, step: step.inverse(value), reversed(self.transforms), y)

    def _forward_shape(self, shape: Shape) -> Shape:
        return functools.reduce(lambda sizes, step: step.forward_shape(sizes), self.transforms, shape)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return functools.reduce(lambda sizes, step: step.inverse_shape(sizes), reversed(self.transforms), shape)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        total, rank = _ops.full([], 0, x.dtype), self._domain_rank
        for transform in self.transforms:
            total = total + log_volume(transform, x, rank)
            x = transform.forward(x)
            rank += transform._codomain.event_rank - transform._domain.event_rank
        return total


class IndependentTransform(Transform):
    """``base``, with its log-determinant summed over ``reinterpreted_batch_rank`` more axes."""

    def __init__(self, base: Transform, reinterpreted_batch_rank: int) -> None:
        _check_transforms("IndependentTransform", [base])
        if reinterpreted_batch_rank <= 0:
            raise ValueError(f"IndependentTransform: the rank must be positive, but is {reinterpreted_batch_rank}.")
        self._base = base
        self._reinterpreted_batch_rank = reinterpreted_batch_rank

    def _is_injective(self) -> bool:
        return self._base._is_injective()

    @property
    def _domain(self) -> variable.Variable:
        return variable.Independent(self._base._domain, self._reinterpreted_batch_rank)

    @property
    def _codomain(self) -> variable.Variable:
        return variable.Independent(self._base._codomain, self._reinterpreted_batch_rank)

    def _forward(self, x: Tensor) -> Tensor:
        return self._base.forward(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._base.inverse(y)

    def _forward_shape(self, shape: Shape) -> Shape:
        return self._base.forward_shape(shape)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return self._base.inverse_shape(shape)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return log_volume(self._base, x, self._domain.event_rank)


class StackTransform(Transform):
    """One of ``transforms`` for each slice along ``axis``."""

    def __init__(self, transforms: Sequence[Transform], axis: int = 0) -> None:
        _check_transforms("StackTransform", transforms)
        if not transforms or not isinstance(axis, int):
            raise TypeError(
                f"StackTransform: needs some transforms and an int axis, but got {transforms} and {axis!r}."
            )
        self.transforms = transforms
        self.axis = axis

    def _is_injective(self) -> bool:
        return all(transform._is_injective() for transform in self.transforms)

    @property
    def _domain(self) -> variable.Variable:
        return variable.Stack([transform._domain for transform in self.transforms], self.axis)

    @property
    def _codomain(self) -> variable.Variable:
        return variable.Stack([transform._codomain for transform in self.transforms], self.axis)

    def _each(self, method: str, value: Tensor) -> Tensor:
        slices = [_ops.squeeze(part, [self.axis]) for part in _ops.split(value, [1] * len(self.transforms), self.axis)]
        results = [getattr(transform, method)(part) for transform, part in zip(self.transforms, slices, strict=True)]
        if method == "forward_log_det_jacobian" and self._domain.event_rank == 0:
            results = [_ops.expand(result, dims_of(part)) for result, part in zip(results, slices, strict=True)]
        return _ops.stack(results, self.axis)

    def _forward(self, x: Tensor) -> Tensor:
        return self._each("forward", x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._each("inverse", y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self._each("forward_log_det_jacobian", x)
