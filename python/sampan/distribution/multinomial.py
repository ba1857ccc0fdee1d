"""The multinomial distribution."""

from __future__ import annotations

import math

import numpy as np

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, as_parameters, categories, to_value, xlogy
from sampan.distribution.binomial import Binomial
from sampan.distribution.distribution import Distribution
from sampan.framework import dtype as dtypes


class Multinomial(Distribution):
    """How often each category of the last axis occurs in ``total_count`` draws. ``probs`` is scaled to sum to 1."""

    def __init__(self, total_count: int, probs: Parameter) -> None:
        (probs,) = as_parameters(probs)
        if not isinstance(total_count, int | np.integer) or total_count < 1 or probs.ndim == 0:
            raise ValueError(
                "Multinomial: total_count must be a positive integer and probs at least 1-D, "
                f"but got {total_count!r} and the shape {list(probs.shape)}."
            )
        self.probs: Tensor = probs / _ops.sum(probs, [-1], True)
        self.total_count = int(total_count)
        super().__init__(dims_of(probs)[:-1], dims_of(probs)[-1:])

    @property
    def mean(self) -> Tensor:
        return self.probs * self.total_count

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, shape: Shape = ()) -> Tensor:
        sizes, dtype = self._extend_shape(shape), self.probs.dtype
        draws = categories(_ops.expand(self.probs, sizes), self.total_count)
        return _ops.put_along_axis(_ops.full(sizes, 0, dtype), draws, _ops.full(dims_of(draws), 1, dtype), -1, True)

    def log_prob(self, value: Tensor) -> Tensor:
        counts = to_value(value, self.probs.dtype)
        terms = xlogy(counts, self.probs) - _ops.lgamma(counts + 1)
        return _ops.lgamma(_ops.sum(counts, [-1]) + 1) + _ops.sum(terms, [-1])

    def entropy(self) -> Tensor:
        probs = _ops.cast(self.probs, dtypes.float64)
        marginals = Binomial(self.total_count, probs)
        log_factorials = marginals._expectation(lambda k: _ops.lgamma(k + 1), probs.ndim)
        terms = log_factorials - self.total_count * xlogy(probs, probs)
        return _ops.cast(_ops.sum(terms, [-1]) - math.lgamma(self.total_count + 1), self.probs.dtype)
