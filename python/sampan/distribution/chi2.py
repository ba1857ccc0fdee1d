"""The chi-squared distribution."""

from __future__ import annotations

from sampan import _ops
from sampan.distribution._tools import Parameter, as_parameters
from sampan.distribution.gamma import Gamma


class Chi2(Gamma):
    """The sum of the squares of ``df`` standard normal values."""

    def __init__(self, df: Parameter) -> None:
        (df,) = as_parameters(df)
        self.df = _ops.require(df, df > 0, "Chi2: df must be positive")
        super().__init__(self.df / 2, 0.5)
