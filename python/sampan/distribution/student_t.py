"""Student's t distribution."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, broadcast, gammas, normals, to_value
from sampan.distribution.distribution import Distribution


class StudentT(Distribution):
    """Student's t with ``df`` degrees of freedom, times ``scale`` plus ``loc``. Those get a sample's gradient."""

    def __init__(self, df: Parameter, loc: Parameter, scale: Parameter, name: str | None = None) -> None:
        df, self.loc, scale = broadcast(df, loc, scale)
        self.df = _ops.require(df, df > 0, "StudentT: df must be positive")
        self.scale = _ops.require(scale, scale > 0, "StudentT: scale must be positive")
        self.name = name or "StudentT"
        super().__init__(dims_of(self.loc))

    @property
    def mean(self) -> Tensor:
        return _ops.where(self.df > 1, self.loc, math.nan)

    @property
    def variance(self) -> Tensor:
        finite = _ops.square(self.scale) * self.df / _ops.where(self.df > 2, self.df - 2, 1)
        return _ops.where(self.df > 1, _ops.where(self.df > 2, finite, math.inf), math.nan)

    def sample(self, shape: Shape = ()) -> Tensor:
        sizes, half = self._extend_shape(shape), self.df.detach() / 2
        stretch = _ops.cast(_ops.sqrt(half / gammas(half, sizes)), self.loc.dtype)
        return self.loc + self.scale * normals(sizes, self.loc.dtype) * stretch

    def _log_normalizer(self) -> Tensor:
        half = self.df / 2
        return _ops.log(self.scale) + _ops.log(self.df * math.pi) / 2 + _ops.lgamma(half) - _ops.lgamma(half + 0.5)

    def log_prob(self, value: Tensor) -> Tensor:
        distance = (to_value(value, self.loc.dtype) - self.loc) / self.scale
        return -(self.df + 1) / 2 * _ops.log1p(_ops.square(distance) / self.df) - self._log_normalizer()

    def entropy(self) -> Tensor:
        half = self.df / 2
        return self._log_normalizer() + (half + 0.5) * (_ops.polygamma(half + 0.5, 0) - _ops.polygamma(half, 0))
