"""The base class of distributions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sampan import _ops
from sampan._core import Tensor
from sampan.autograd import no_grad
from sampan.distribution._tools import Shape
from sampan.tensor._sizes import Size


class Distribution:
    """A batch of independent distributions, over values that have ``event_shape``.

    A sample has the shape that was asked for, then ``batch_shape``, then ``event_shape``.
    """

    def __init__(self, batch_shape: Shape = (), event_shape: Shape = ()) -> None:
        self._batch_shape = tuple(batch_shape)
        self._event_shape = tuple(event_shape)

    @property
    def batch_shape(self) -> tuple[Size, ...]:
        """The shape of the batch of distributions."""
        return self._batch_shape

    @property
    def event_shape(self) -> tuple[Size, ...]:
        """The shape of one value of one distribution."""
        return self._event_shape

    @property
    def mean(self) -> Tensor:
        """The expected value."""
        raise self._lacks("mean")

    @property
    def variance(self) -> Tensor:
        """The expected square of the distance from the mean."""
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        """The root of the variance."""
        return _ops.sqrt(self.variance)

    def sample(self, shape: Shape = ()) -> Tensor:
        """Random values."""
        with no_grad():
            return self.rsample(shape)

    def rsample(self, shape: Shape = ()) -> Tensor:
        """Random values through which gradients reach the parameters."""
        raise self._lacks("rsample")

    def entropy(self) -> Tensor:
        """The expected value of ``-log_prob``."""
        raise self._lacks("entropy")

    def kl_divergence(self, other: Any) -> Tensor:
        """The expected value, under this distribution, of ``self.log_prob - other.log_prob``."""
        from sampan.distribution.kl import kl_divergence

        return kl_divergence(self, other)

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density, or of the mass, at ``value``."""
        raise self._lacks("log_prob")

    def prob(self, value: Tensor) -> Tensor:
        """The density, or the mass, at ``value``."""
        return _ops.exp(self.log_prob(value))

    if not TYPE_CHECKING:  # some subclasses keep a parameter under this name

        def probs(self, value: Tensor) -> Tensor:
            """The same as ``prob``."""
            return self.prob(value)

    def _extend_shape(self, sample_shape: Shape) -> tuple[Size, ...]:
        sample_shape = sample_shape.tolist() if isinstance(sample_shape, np.ndarray) else sample_shape
        if not isinstance(sample_shape, Sequence):
            raise TypeError(f"the shape of a sample must be a sequence of sizes, but is {sample_shape!r}.")
        return (*sample_shape, *self._batch_shape, *self._event_shape)

    def _lacks(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} has no {name}.")
