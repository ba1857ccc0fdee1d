"""Distributions of functions of random values."""

from __future__ import annotations

from collections.abc import Sequence

from sampan._core import Tensor
from sampan.distribution._tools import Shape
from sampan.distribution._transform_base import ChainTransform, Transform, log_volume
from sampan.distribution.distribution import Distribution
from sampan.distribution.independent import Independent


class TransformedDistribution(Distribution):
    """The values of ``base`` after each of ``transforms`` in turn."""

    def __init__(self, base: Distribution, transforms: Sequence[Transform]) -> None:
        if not isinstance(base, Distribution):
            raise TypeError(f"TransformedDistribution: base must be a Distribution, but is {type(base).__name__}.")
        self._chain = chain = ChainTransform(transforms)
        self._transforms = transforms
        shape = (*base.batch_shape, *base.event_shape)
        needed = chain._domain.event_rank
        if needed > len(shape):
            raise ValueError(f"TransformedDistribution: the transforms need {needed} axes, but base has shape {shape}.")
        missing = needed - len(base.event_shape)
        self._base = Independent(base, missing) if missing > 0 else base
        shape = tuple(chain.forward_shape(shape))
        cut = len(shape) - len(self._base.event_shape) - chain._added_rank
        super().__init__(shape[:cut], shape[cut:])

    def sample(self, shape: Shape = ()) -> Tensor:
        return self._chain.forward(self._base.sample(shape))

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self._chain.forward(self._base.rsample(shape))

    def log_prob(self, value: Tensor) -> Tensor:
        rank = len(self._event_shape)
        correction: Tensor | float = 0
        for transform in reversed(self._transforms):
            value = transform.inverse(value)
            rank += transform._domain.event_rank - transform._codomain.event_rank
            correction = correction + log_volume(transform, value, rank)
        return self._base.log_prob(value) - correction
