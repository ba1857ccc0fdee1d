"""The uniform distribution."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, broadcast, to_value
from sampan.distribution.distribution import Distribution
from sampan.tensor._uniform_and_normal import stream_key


class Uniform(Distribution):
    """Equal density between ``low`` and ``high``. As in Paddle, it is zero at both, and ``sample`` has gradients."""

    def __init__(self, low: Parameter, high: Parameter, name: str | None = None) -> None:
        self.low, self.high = broadcast(low, high)
        self.name = name or "Uniform"
        self.dtype = self.low.dtype
        super().__init__(dims_of(self.low))

    @property
    def mean(self) -> Tensor:
        return (self.low + self.high) / 2

    @property
    def variance(self) -> Tensor:
        return _ops.square(self.high - self.low) / 12

    def sample(self, shape: Shape = (), seed: int = 0) -> Tensor:
        """Random values. A ``seed`` other than 0 gives the same ones each time."""
        return self.low + (self.high - self.low) * _ops.uniform(
            stream_key(seed), self._extend_shape(shape), 0.0, 1.0, self.dtype
        )

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.sample(shape)

    def log_prob(self, value: Tensor) -> Tensor:
        value = to_value(value, self.dtype)
        return _ops.where((self.low < value) & (value < self.high), -self.entropy(), -math.inf)

    def entropy(self) -> Tensor:
        return _ops.log(self.high - self.low)
