"""Parameters, random draws and formulas that several distributions share."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from sampan import _core, _ops
from sampan._core import Tensor, dims_of
from sampan.framework import dtype as dtypes
from sampan.framework.dtype import DType
from sampan.tensor._sizes import Size
from sampan.tensor.conversion import to_tensor

Parameter: TypeAlias = "Tensor | complex | Sequence[Any] | np.ndarray[Any, Any]"
Shape: TypeAlias = Sequence[Size]

_EPSILON = {dtypes.float16: 2.0**-10, dtypes.bfloat16: 2.0**-7, dtypes.float32: 2.0**-23, dtypes.float64: 2.0**-52}
_LEAST_GAMMA = 1e-300
_SMALLEST = {
    dtypes.float16: 2.0**-14,
    dtypes.bfloat16: 2.0**-126,
    dtypes.float32: 2.0**-126,
    dtypes.float64: 2.0**-1022,
}


def as_parameters(*values: Parameter) -> list[Tensor]:
    """Inexact tensors. Numbers, lists and integers take the dtype of the others, or else the default."""
    for value in values:
        if not isinstance(value, Tensor | numbers.Number | list | tuple | np.ndarray):
            raise TypeError(f"a parameter must be a Tensor, a number, a list or an array, but is {value!r}.")
    given = [to_tensor(value) if isinstance(value, np.ndarray | complex) else value for value in values]
    inexact = [
        value
        for value in given
        if isinstance(value, Tensor) and (dtypes.is_floating(value.dtype) or dtypes.is_complex(value.dtype))
    ]
    dtype = _ops.real(inexact[0]).dtype if inexact else _core.default_dtype()
    tensors = [value if isinstance(value, Tensor) else to_tensor(value, dtype) for value in given]
    return [tensor if any(tensor is other for other in inexact) else tensor.astype(dtype) for tensor in tensors]


def broadcast(*values: Parameter) -> list[Tensor]:
    return _ops.broadcast_tensors(as_parameters(*values))


def at_least_1d(value: Parameter) -> Tensor:
    """As Paddle has it for some distributions, a number is a batch of one."""
    return as_parameters([value] if isinstance(value, numbers.Number) else value)[0]


def open_unit(probs: Tensor) -> Tensor:
    """Probabilities kept a rounding away from 0 and 1."""
    return _ops.clip(probs, _EPSILON[probs.dtype], 1 - _EPSILON[probs.dtype])


def uniforms(shape: Shape, dtype: DType) -> Tensor:
    """In (0, 1), so that a logarithm is finite at either end."""
    return _ops.uniform(_ops.random_key(), shape, _EPSILON[dtype] / 2, 1 - _EPSILON[dtype] / 2, dtype)


def normals(shape: Shape, dtype: DType) -> Tensor:
    return _ops.gaussian(_ops.random_key(), shape, 0.0, 1.0, dtype)


def gammas(concentration: Tensor, shape: Shape) -> Tensor:
    """Of rate 1, in float64: for small concentrations, float32 would often round them to zero."""
    orders = _ops.expand(_ops.cast(_ops.detach(concentration), dtypes.float64), shape)
    return _ops.maximum(_ops.standard_gamma(orders, _ops.random_key()), _LEAST_GAMMA)


def log_gammas(concentration: Tensor, shape: Shape) -> Tensor:
    """The logarithms of `gammas`, also where those are too small for float64.

    So near to zero the density is a power, and a draw is the bound times ``uniform ** (1 / concentration)``.
    """
    orders = _ops.cast(_ops.detach(concentration), dtypes.float64)
    orders = _ops.require(orders, orders >= 0, "a concentration must not be negative")
    key = _ops.random_key()
    draws = _ops.standard_gamma(_ops.expand(orders, shape), key)
    # The key's complement names another stream, and a seed's later numbers stay what they are after `gammas`.
    fractions = _ops.uniform(_ops.bitwise_not(key), shape, 2.0**-53, 1 - 2.0**-53, dtypes.float64)
    tails = _ops.log(fractions) / _ops.maximum(orders, _LEAST_GAMMA) + math.log(_LEAST_GAMMA)
    return _ops.where(draws < _LEAST_GAMMA, tails, _ops.log(draws))


def above_zero(draws: Tensor, dtype: DType) -> Tensor:
    """In ``dtype``, and not rounded to zero, where a density may be infinite."""
    return _ops.cast(_ops.maximum(draws, _SMALLEST[dtype]), dtype)


def below_one(draws: Tensor) -> Tensor:
    return _ops.minimum(draws, 1 - _EPSILON[draws.dtype] / 2)


def categories(weights: Tensor, count: Size) -> Tensor:
    """``count`` draws from each row, along the last axis."""
    totals = _ops.cumsum(_ops.cast(_ops.detach(weights), dtypes.float64), -1)
    total = totals[..., -1:]
    total = _ops.require(total, total > 0, "the probabilities must have a positive sum")
    return _ops.searchsorted(totals, uniforms([*dims_of(weights)[:-1], count], dtypes.float64) * total, True)


def xlogy(x: Tensor, y: Tensor) -> Tensor:
    """``x * log(y)``, which is zero where both are."""
    return x * _ops.log(_ops.where((x == 0) & (y == 0), 1, y))


def log_beta(concentration: Tensor) -> Tensor:
    """The logarithm of the multivariate beta function of the last axis."""
    return _ops.sum(_ops.lgamma(concentration), [-1]) - _ops.lgamma(_ops.sum(concentration, [-1]))


def sum_last(x: Tensor, count: int) -> Tensor:
    return _ops.sum(x, list(range(-count, 0))) if count > 0 else x


def to_value(value: Parameter, dtype: DType) -> Tensor:
    """An argument of ``log_prob`` and the like, in the dtype of the parameters."""
    return value.astype(dtype) if isinstance(value, Tensor) else to_tensor(value, dtype)


def counts_below(limits: Tensor, rank: int) -> Tensor:
    """0, 1, ... below the largest limit, along a first axis that ``rank`` more follow."""
    largest = _ops.max(_ops.pad(_ops.flatten(_ops.detach(limits)), [0, 1], 0))
    counts = _ops.arange(0, _ops.cast(largest, dtypes.int64), 1, dtypes.float64)
    return _ops.unsqueeze(counts, list(range(1, rank + 1)))


def check_same_kind(kind: type, other: object) -> None:
    if not isinstance(other, kind):
        raise TypeError(f"kl_divergence: other must be a {kind.__name__}, but is {type(other).__name__}.")
