"""The initializers as functions, which fill a tensor in place and return it. Autograd does not see the write."""

from __future__ import annotations

import numpy as np

from sampan._core import Tensor
from sampan.nn import initializer
from sampan.nn.initializer import calculate_gain

__all__ = [
    "calculate_gain",
    "constant_",
    "dirac_",
    "eye_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "normal_",
    "ones_",
    "orthogonal_",
    "trunc_normal_",
    "uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]


def _filled(tensor: Tensor, fill: initializer.Initializer) -> Tensor:
    fill(tensor)
    return tensor


def constant_(tensor: Tensor, val: float) -> Tensor:
    """Set every element to ``val``."""
    return _filled(tensor, initializer.Constant(val))


def ones_(tensor: Tensor) -> Tensor:
    """Set every element to 1."""
    return constant_(tensor, 1)


def zeros_(tensor: Tensor) -> Tensor:
    """Set every element to 0."""
    return constant_(tensor, 0)


def eye_(tensor: Tensor) -> Tensor:
    """Set a matrix's diagonal to 1, and the rest to 0."""
    if tensor.ndim != 2:
        raise AssertionError(f"eye_ needs a 2-D tensor, but the shape is {list(tensor.shape)}.")
    return _filled(tensor, initializer.Assign(np.eye(tensor.shape[0], tensor.shape[1])))


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """Fill as `initializer.Dirac` does."""
    return _filled(tensor, initializer.Dirac(groups))


def orthogonal_(tensor: Tensor, gain: float = 1) -> Tensor:
    """Fill as `initializer.Orthogonal` does."""
    return _filled(tensor, initializer.Orthogonal(gain))


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0) -> Tensor:
    """Draw uniformly from ``[a, b)``."""
    return _filled(tensor, initializer.Uniform(a, b))


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0) -> Tensor:
    """Draw from a normal distribution."""
    return _filled(tensor, initializer.Normal(mean, std))


def trunc_normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0) -> Tensor:
    """Draw from the part of a normal distribution within ``[a, b]``."""
    return _filled(tensor, initializer.TruncatedNormal(mean, std, a, b))


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None
) -> Tensor:
    """Fill as `initializer.XavierUniform` does."""
    return _filled(tensor, initializer.XavierUniform(fan_in, fan_out, gain))


def xavier_normal_(
    tensor: Tensor, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None
) -> Tensor:
    """Fill as `initializer.XavierNormal` does."""
    return _filled(tensor, initializer.XavierNormal(fan_in, fan_out, gain))


def kaiming_uniform_(tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu") -> Tensor:
    """Fill as `initializer.KaimingUniform` does, with the negative slope ``a``. A matrix is ``[in, out]``."""
    return _filled(tensor, initializer.KaimingUniform(None, a, nonlinearity, mode))


def kaiming_normal_(tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu") -> Tensor:
    """Fill as `initializer.KaimingNormal` does, with the negative slope ``a``. A matrix is ``[in, out]``."""
    return _filled(tensor, initializer.KaimingNormal(None, a, nonlinearity, mode))
