"""Distributions whose batch is read as one value."""

from __future__ import annotations

from sampan._core import Tensor
from sampan.distribution._tools import Shape, sum_last
from sampan.distribution.distribution import Distribution


class Independent(Distribution):
    """``base``, with the last ``reinterpreted_batch_rank`` axes of its batch taken as part of each value."""

    def __init__(self, base: Distribution, reinterpreted_batch_rank: int) -> None:
        if not isinstance(base, Distribution):
            raise TypeError(f"Independent: base must be a Distribution, but is {type(base).__name__}.")
        if not 0 < reinterpreted_batch_rank <= len(base.batch_shape):
            raise ValueError(
                f"Independent: reinterpreted_batch_rank must be in [1, {len(base.batch_shape)}], "
                f"but is {reinterpreted_batch_rank}."
            )
        self._base = base
        self._reinterpreted_batch_rank = rank = reinterpreted_batch_rank
        super().__init__(base.batch_shape[:-rank], (*base.batch_shape[-rank:], *base.event_shape))

    @property
    def mean(self) -> Tensor:
        return self._base.mean

    @property
    def variance(self) -> Tensor:
        return self._base.variance

    def sample(self, shape: Shape = ()) -> Tensor:
        return self._base.sample(shape)

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self._base.rsample(shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return sum_last(self._base.log_prob(value), self._reinterpreted_batch_rank)

    def entropy(self) -> Tensor:
        return sum_last(self._base.entropy(), self._reinterpreted_batch_rank)
