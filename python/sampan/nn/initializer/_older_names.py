"""The initializers under their names and arguments from Paddle 1, which model code still imports."""

from __future__ import annotations

from sampan.nn.initializer.fixed import Assign, Constant
from sampan.nn.initializer.random import Normal, TruncatedNormal, Uniform
from sampan.nn.initializer.scaled import _Kaiming, _Xavier

__all__ = [
    "ConstantInitializer",
    "MSRAInitializer",
    "NormalInitializer",
    "NumpyArrayInitializer",
    "TruncatedNormalInitializer",
    "UniformInitializer",
    "XavierInitializer",
]

NumpyArrayInitializer = Assign


def _refuse_seed(seed: int) -> None:
    if seed:
        raise NotImplementedError(f"An initializer has no seed of its own, but got {seed}; call seed() instead.")


class ConstantInitializer(Constant):
    """`Constant`."""

    def __init__(self, value: float = 0.0, force_cpu: bool = False) -> None:
        super().__init__(value)


class NormalInitializer(Normal):
    """`Normal`."""

    def __init__(self, loc: float = 0.0, scale: float = 1.0, seed: int = 0) -> None:
        _refuse_seed(seed)
        super().__init__(loc, scale)


class TruncatedNormalInitializer(TruncatedNormal):
    """`TruncatedNormal`."""

    def __init__(self, loc: float = 0.0, scale: float = 1.0, seed: int = 0, a: float = -2.0, b: float = 2.0) -> None:
        _refuse_seed(seed)
        super().__init__(loc, scale, a, b)


class UniformInitializer(Uniform):
    """`Uniform`."""

    def __init__(self, low: float = -1.0, high: float = 1.0, seed: int = 0) -> None:
        _refuse_seed(seed)
        super().__init__(low, high)


class XavierInitializer(_Xavier):
    """`XavierUniform`, or without ``uniform`` `XavierNormal`."""

    def __init__(
        self,
        uniform: bool = True,
        fan_in: float | None = None,
        fan_out: float | None = None,
        seed: int = 0,
        gain: float = 1.0,
    ) -> None:
        _refuse_seed(seed)
        super().__init__(fan_in, fan_out, gain)
        self._uniform = uniform


class MSRAInitializer(_Kaiming):
    """`KaimingUniform`, or without ``uniform`` `KaimingNormal`."""

    def __init__(
        self,
        uniform: bool = True,
        fan_in: float | None = None,
        seed: int = 0,
        negative_slope: float = 0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        _refuse_seed(seed)
        super().__init__(fan_in, negative_slope, nonlinearity, mode)
        self._uniform = uniform
