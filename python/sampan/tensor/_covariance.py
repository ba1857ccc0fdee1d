"""Covariance and correlation."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework import dtype as dtypes
from sampan.tensor._matrices import adjoint, as_column
from sampan.tensor._precision import narrowed, widened
from sampan.tensor._size_checks import check_sizes, rule_out, same_shape
from sampan.tensor._sizes import is_exactly
from sampan.tensor._views import squeeze
from sampan.tensor.methods import tensor_method

__all__ = ["corrcoef", "cov"]


def _weights(name: str, weights: Tensor, samples: Tensor) -> Tensor:
    wanted = dims_of(samples)[1:]
    check_sizes(
        same_shape(dims_of(weights), wanted),
        "cov: {} must have the shape {}, but has {}.",
        name,
        wanted,
        dims_of(weights),
    )
    weights = _ops.require(weights, weights >= 0, f"cov: {name} cannot be negative")
    if name == "fweights":
        weights = _ops.require(weights, weights % 1 == 0, "cov: fweights must be whole numbers")
    return _ops.real(_ops.cast(weights, samples.dtype))


def _covariance(x: Tensor, rowvar: bool, ddof: bool, fweights: Tensor | None, aweights: Tensor | None) -> Tensor:
    if x.ndim not in (1, 2):
        raise ValueError(f"cov: x must be 1-D or 2-D, but its shape is {list(x.shape)}.")
    samples = widened(x if x.ndim == 2 else _ops.unsqueeze(x, [0]))
    if not rowvar and not is_exactly(dims_of(samples)[0], 1):
        rule_out(dims_of(samples)[0] == 1, "cov: x of shape {} is one variable, whatever rowvar says.", dims_of(x))
        samples = _ops.transpose(samples, [1, 0])
    counts = _ops.real(_ops.full(dims_of(samples)[1:], 1, samples.dtype))
    counts = counts if fweights is None else _weights("fweights", fweights, samples)
    importance = 1 if aweights is None else _weights("aweights", aweights, samples)
    weights = counts * importance
    total = _ops.sum(weights)
    centred = samples - _ops.sum(samples * weights, [1], True) / total
    freedom = _ops.relu(total - _ops.sum(weights * importance) / total) if ddof else total
    return (centred * weights) @ adjoint(centred) / freedom


def _finished(matrix: Tensor, x: Tensor) -> Tensor:
    """One variable gives a 0-D result."""
    return narrowed(squeeze(matrix), x)


@tensor_method
def cov(
    x: Tensor,
    rowvar: bool = True,
    ddof: bool = True,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The covariance of each pair of rows, or of columns unless ``rowvar``; ``ddof`` makes the estimate unbiased.

    ``fweights`` says how often each observation occurred, and ``aweights`` how much it matters.
    """
    return _finished(_covariance(x, rowvar, ddof, fweights, aweights), x)


@tensor_method
def corrcoef(x: Tensor, rowvar: bool = True, name: str | None = None) -> Tensor:
    """Pearson's correlation of each pair of rows, or of columns unless ``rowvar``."""
    covariance = _covariance(x, rowvar, False, None, None)
    deviations = _ops.sqrt(_ops.real(_ops.diagonal(covariance)))
    result = covariance / as_column(deviations) / deviations
    return _finished(result if dtypes.is_complex(x.dtype) else _ops.clip(result, -1, 1), x)
