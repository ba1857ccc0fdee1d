"""Samples of distributions other than the uniform and the normal. None passes on a gradient, unless it says so."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import bool_, float64, int64, is_floating
from sampan.framework.limits import finfo, iinfo
from sampan.tensor._size_checks import check_sizes
from sampan.tensor._sizes import Size, Sizes, sliced
from sampan.tensor._uniform_and_normal import normal, stream_key
from sampan.tensor.methods import tensor_method

__all__ = [
    "binomial",
    "cauchy_",
    "geometric_",
    "log_normal",
    "log_normal_",
    "multinomial",
    "poisson",
    "standard_gamma",
]


def _fractions(shape: Sizes, seed: int = 0) -> Tensor:
    """float64 samples uniform between 0 and 1, and never either."""
    return _ops.uniform(stream_key(seed), shape, 2.0**-55, 1.0, float64)


@aliases(x="input")
def poisson(x: Tensor, name: str | None = None) -> Tensor:
    """A Poisson sample for each rate in ``x``, which may be up to 1e12."""
    return _ops.poisson(x, _ops.random_key())


def standard_gamma(x: Tensor, name: str | None = None) -> Tensor:
    """A sample of the gamma distribution of scale 1 for each order in ``x``. None is zero."""
    return _ops.standard_gamma(x, _ops.random_key())


def binomial(count: Tensor, prob: Tensor, name: str | None = None) -> Tensor:
    """The int64 number of successes in ``count`` trials, up to 1e12, with the chance ``prob``. The two broadcast."""
    count, prob = _ops.broadcast_tensors([count, prob], [])
    return _ops.binomial(count, prob, _ops.random_key())


def _draw_with_replacement(weights: Tensor, count: Size, seed: int = 0) -> Tensor:
    bounds = _ops.cumsum(weights, -1)
    total = _ops.sum(sliced(bounds, -1, -1, None), [-1], True)
    total = _ops.require(total, (total > 0) & (total < math.inf), "the weights must have a finite, positive sum")
    # A fraction is above zero, so a class of weight zero gets none.
    return _ops.searchsorted(bounds / total, _fractions([*dims_of(weights)[:-1], count], seed), False)


@tensor_method
@aliases(x="input")
def multinomial(
    x: Tensor,
    num_samples: Size = 1,
    replacement: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Draw int64 class numbers from a vector of weights, or from each row of a matrix. They need not add up to 1."""
    check_sizes(
        x.ndim in (1, 2) and num_samples >= 1,
        "multinomial needs a 1-D or 2-D x and at least one sample, but got {} and {}.",
        dims_of(x),
        num_samples,
    )
    weights = _ops.detach(x).astype(float64)
    weights = _ops.require(weights, (weights >= 0) & (weights < math.inf), "multinomial needs finite weights from 0 up")
    if replacement or (isinstance(num_samples, int) and num_samples == 1):
        return write_out(_draw_with_replacement(weights, num_samples), out)
    # Each class waits an exponential time at the rate of its weight, and the first to finish are drawn.
    speeds, classes = _ops.topk(weights / -_ops.log(_fractions(dims_of(x))), num_samples, -1, True)
    rule = "without replacement, multinomial needs num_samples classes of positive weight"
    return write_out(_ops.require(classes, speeds > 0, rule), out)


@tensor_method
def top_p_sampling(
    x: Tensor,
    ps: Tensor,
    threshold: Tensor | None = None,
    topp_seed: Tensor | None = None,
    seed: int = -1,
    k: int = 0,
    mode: str = "truncated",
    return_top: bool = False,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """From each row of probabilities, draw one of the fewest likeliest classes that together reach its ``ps``.

    Classes below the row's ``threshold`` are left out, except the likeliest. The result is a column of probabilities
    and one of class numbers; ``return_top`` adds the ``k`` greatest of each row and their numbers.
    """
    if x.ndim != 2:
        raise ValueError(f"top_p_sampling: x must be 2-D, but its shape is {list(x.shape)}.")
    if topp_seed is not None or mode != "truncated":
        raise NotImplementedError("top_p_sampling: Sampan offers only mode='truncated', and seed but not topp_seed.")
    chances, classes = _ops.sort(_ops.detach(x), -1, True)
    wide = chances.astype(float64)
    allowed = _ops.cumsum(wide, -1) - wide < _ops.reshape(ps, [-1, 1]).astype(float64)
    if threshold is not None:
        allowed = allowed & (chances >= _ops.reshape(threshold, [-1, 1]))
    allowed = allowed | (_ops.arange(0, dims_of(x)[1], 1, int64) == 0)
    ranks = _draw_with_replacement(_ops.where(allowed, wide, 0), 1, max(seed + 1, 0))
    drawn = _ops.take_along_axis(chances, ranks, 1), _ops.take_along_axis(classes, ranks, 1)
    return (*drawn, _ops.assign(chances[:, :k]), _ops.assign(classes[:, :k])) if return_top else drawn


def log_normal(
    mean: float | Tensor = 1.0, std: float | Tensor = 2.0, shape: Sizes | None = None, name: str | None = None
) -> Tensor:
    """``exp(normal(mean, std, shape))``, with the gradients of that."""
    return _ops.exp(normal(mean, std, shape))


def _filled(function: str, x: Tensor, samples: Tensor) -> Tensor:
    if not is_floating(x.dtype):
        raise TypeError(f"{function}: x must be floating, but is {x.dtype}.")
    return _ops.assign_(x, samples)


@tensor_method
def log_normal_(x: Tensor, mean: float = 1.0, std: float = 2.0, name: str | None = None) -> Tensor:
    """Fill with samples whose logarithms are normal with this ``mean`` and ``std``."""
    return _filled("log_normal_", x, _ops.exp(_ops.gaussian(_ops.random_key(), dims_of(x), mean, std, float64)))


@tensor_method
@aliases(lam="lambd")
def exponential_(x: Tensor, lam: float = 1.0, name: str | None = None) -> Tensor:
    """Fill with exponential samples of rate ``lam``."""
    if not lam > 0:
        raise ValueError(f"exponential_: lam must be positive, but is {lam}.")
    return _filled("exponential_", x, _ops.log(_fractions(dims_of(x))) / -lam)


@tensor_method
def cauchy_(x: Tensor, loc: float | Tensor = 0, scale: float | Tensor = 1, name: str | None = None) -> Tensor:
    """Fill with Cauchy samples whose median is ``loc``, and whose quartiles lie ``scale`` from it."""
    return _filled("cauchy_", x, _ops.tan((_fractions(dims_of(x)) - 0.5) * math.pi) * scale + loc)


@tensor_method
def geometric_(x: Tensor, probs: float | Tensor, name: str | None = None) -> Tensor:
    """Fill with the numbers of trials up to and with the first success, at the chance ``probs``."""
    chances = _ops.cast(_ops.detach(probs) if isinstance(probs, Tensor) else probs, float64)
    chances = _ops.require(chances, (chances > 0) & (chances <= 1), "geometric_ needs probs in (0, 1]")
    return _filled("geometric_", x, _ops.floor(_ops.log(_fractions(dims_of(x))) / _ops.log1p(-chances)) + 1)


@tensor_method
@aliases(from_="from")
def random_(x: Tensor, from_: int = 0, to: int | None = None, *, generator: None = None) -> Tensor:
    """Fill with whole numbers uniform in ``[from_, to)``. One bound is ``to``; with none, all that the dtype holds."""
    if generator is not None:
        raise NotImplementedError("random_ draws only from the default generator.")
    if to is None and from_ != 0:
        from_, to = 0, from_
    if to is None and is_floating(x.dtype):
        to = int(2 / finfo(x.dtype).eps)
    elif to is None:
        to = 2 if x.dtype == bool_ else min(iinfo(x.dtype).max + 1, iinfo(int64).max)
    return _ops.assign_(x, _ops.randint(_ops.random_key(), dims_of(x), from_, to, int64))
