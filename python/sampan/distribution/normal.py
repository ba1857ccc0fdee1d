"""The normal distribution."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, as_parameters, broadcast, check_same_kind, to_value
from sampan.distribution.distribution import Distribution
from sampan.framework import dtype as dtypes
from sampan.tensor._uniform_and_normal import stream_key


class Normal(Distribution):
    """The normal distribution with mean ``loc`` and standard deviation ``scale``.

    A complex ``loc`` makes it circular, with half the variance in each part. As in Paddle, ``sample`` has gradients.

    >>> round(float(Normal(0.0, 1.0).log_prob(sampan.zeros([]))), 3)
    -0.919
    """

    def __init__(self, loc: Parameter, scale: Parameter, name: str | None = None) -> None:
        wide_loc, wide_scale = broadcast(loc, scale)
        self.loc, self.scale = (
            tensor if tensor is given else wide
            for tensor, given, wide in zip(as_parameters(loc, scale), (loc, scale), (wide_loc, wide_scale), strict=True)
        )
        self.scale = _ops.real(self.scale)
        self.name = name or "Normal"
        self.dtype = self.loc.dtype
        self._parts = 2 if dtypes.is_complex(self.dtype) else 1
        super().__init__(dims_of(wide_loc))

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return _ops.square(self.scale)

    def sample(self, shape: Shape = (), seed: int = 0) -> Tensor:
        """Random values. A ``seed`` other than 0 gives the same ones each time."""
        return self.loc + self.scale * _ops.gaussian(stream_key(seed), self._extend_shape(shape), 0.0, 1.0, self.dtype)

    def rsample(self, shape: Shape = ()) -> Tensor:
        return Normal.sample(self, shape)

    def _log_normalizer(self) -> Tensor:
        return (_ops.log(self.scale) + 0.5 * math.log(2 * math.pi / self._parts)) * self._parts

    def _squared_distance(self, value: Tensor) -> Tensor:
        distance = (value - self.loc) / self.scale
        return _ops.square(distance if self._parts == 1 else _ops.abs(distance))

    def log_prob(self, value: Tensor) -> Tensor:
        return self._squared_distance(to_value(value, self.dtype)) * (-self._parts / 2) - self._log_normalizer()

    def entropy(self) -> Tensor:
        return _ops.expand(self._log_normalizer() + self._parts / 2, self._batch_shape)

    def kl_divergence(self, other: Normal) -> Tensor:
        check_same_kind(Normal, other)
        ratio = _ops.square(self.scale / other.scale)
        return (ratio + other._squared_distance(self.loc) - 1 - _ops.log(ratio)) * (self._parts / 2)
