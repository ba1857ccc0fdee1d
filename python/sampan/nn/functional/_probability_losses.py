"""Losses between predicted and observed probabilities or counts."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.nn.functional._checks import require, require_same_shape
from sampan.nn.functional._reduction import reduce
from sampan.tensor._precision import LARGEST_FINITE
from sampan.tensor._size_checks import any_of, check_sizes, same_shape


def kl_div(
    input: Tensor, label: Tensor, reduction: str = "mean", log_target: bool = False, name: str | None = None
) -> Tensor:
    """``label * (log(label) - input)`` for log-probabilities ``input``; 0 where the label is not positive.

    With ``log_target`` the label is a logarithm too. "batchmean" divides the sum by the size of the first axis. As in
    Paddle, the label gets no gradient.
    """
    require_same_shape("kl_div", "the input and the label", input, label)
    target = label.detach()
    share, logs = (_ops.exp(target), target) if log_target else (target, _ops.log(target))
    losses = _ops.where(share <= 0, 0.0, _ops.relu(share) * (logs - input))
    if reduction == "batchmean":
        return _ops.sum(losses) / (dims_of(input)[0] if input.ndim else 1)
    return reduce("kl_div", losses, reduction)


def log_loss(input: Tensor, label: Tensor, epsilon: float = 0.0001, name: str | None = None) -> Tensor:
    """``-label * log(input + epsilon) - (1 - label) * log(1 - input + epsilon)``."""
    require_same_shape("log_loss", "the input and the label", input, label)
    label = label.detach()
    return -label * _ops.log(input + epsilon) - (1 - label) * _ops.log(1 - input + epsilon)


def sigmoid_focal_loss(
    logit: Tensor,
    label: Tensor,
    normalizer: Tensor | None = None,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "sum",
    name: str | None = None,
) -> Tensor:
    """The binary cross-entropy of logits, times ``(1 - p) ** gamma`` for the probability ``p`` of being right.

    Positives weigh ``alpha`` and negatives ``1 - alpha``. The losses are divided by ``normalizer``, if there is one.
    """
    require_same_shape("sigmoid_focal_loss", "the logit and the label", logit, label)
    if normalizer is not None and normalizer.ndim > 1:
        raise ValueError(
            f"sigmoid_focal_loss: normalizer must be 0-D or 1-D, but its shape is {list(normalizer.shape)}."
        )
    other = 1 - label
    target = label.detach()  # the label's gradient comes through the factors alone, as in Paddle
    entropy = target * _ops.softplus(-logit, 1.0, math.inf) + (1 - target) * _ops.softplus(logit, 1.0, math.inf)
    wrong = label * _ops.sigmoid(-logit) + other * _ops.sigmoid(logit)
    # Below 1, the power's slope at 0 is infinite, and times an entropy of 0 would be NaN.
    if not isinstance(gamma, int | float) or gamma < 1:
        wrong = _ops.maximum(wrong, 4 / LARGEST_FINITE[wrong.dtype])
    losses = entropy * (label * alpha + other * (1 - alpha)) * wrong**gamma
    return reduce("sigmoid_focal_loss", losses if normalizer is None else losses / normalizer, reduction)


def dice_loss(input: Tensor, label: Tensor, epsilon: float = 1e-05, name: str | None = None) -> Tensor:
    """The mean over samples of ``1 - 2 * sum(input * truth) / (sum(input) + sum(truth) + epsilon)``.

    ``input`` has probabilities along its last axis, where ``label`` has one class number; ``truth`` is that, one-hot.
    """
    check_sizes(
        input.ndim >= 2 and same_shape(dims_of(label), [*dims_of(input)[:-1], 1]),
        "dice_loss: the input must be [N, ..., classes] and the label [N, ..., 1], but they are {} and {}.",
        dims_of(input),
        dims_of(label),
        error=AssertionError,
    )
    truth = _ops.cast(_ops.one_hot(_ops.squeeze(label, -1), dims_of(input)[-1]), input.dtype)
    axes = list(range(1, input.ndim))
    return _ops.mean(1 - 2 * _ops.sum(input * truth, axes) / (_ops.sum(input + truth, axes) + epsilon))


def poisson_nll_loss(
    input: Tensor,
    label: Tensor,
    log_input: bool = True,
    full: bool = False,
    epsilon: float = 1e-08,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """``rate - label * log(rate)``, where ``input`` is the rate's logarithm, or without ``log_input`` the rate.

    ``full`` adds Stirling's approximation of ``log(label!)`` where the label exceeds 1.
    """
    if epsilon <= 0:
        raise ValueError(f"poisson_nll_loss: epsilon must be positive, but is {epsilon}.")
    require_same_shape("poisson_nll_loss", "the input and the label", input, label)
    losses = _ops.exp(input) - label * input if log_input else input - label * _ops.log(input + epsilon)
    if full:
        count = _ops.maximum(label, 1.0)
        stirling = (count + 0.5) * _ops.log(count) - count + 0.5 * math.log(2 * math.pi)
        losses = losses + _ops.where(label > 1, stirling, 0.0)
    return reduce("poisson_nll_loss", losses, reduction)


def gaussian_nll_loss(
    input: Tensor,
    label: Tensor,
    variance: Tensor,
    full: bool = False,
    epsilon: float = 1e-06,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """``(log(variance) + (input - label) ** 2 / variance) / 2``, with the variance held above ``epsilon``.

    The variance may lack the last axis, or have size 1 there. ``full`` adds the constant ``log(2 pi) / 2``.
    """
    spread = _ops.unsqueeze(variance, -1) if variance.ndim == input.ndim - 1 else variance
    check_sizes(
        any_of(same_shape(dims_of(spread), dims_of(input)), same_shape(dims_of(spread), [*dims_of(input)[:-1], 1])),
        "gaussian_nll_loss: a variance of {} does not fit an input of {}.",
        dims_of(variance),
        dims_of(input),
    )
    require(~(spread < 0), "gaussian_nll_loss: the variance has a negative element.")
    # The gradient passes the bound, so that a variance below it can grow again.
    spread = _ops.set_value(spread, _ops.maximum(spread, epsilon))
    losses = (_ops.log(spread) + _ops.square(input - label) / spread) * 0.5
    return reduce("gaussian_nll_loss", losses + 0.5 * math.log(2 * math.pi) if full else losses, reduction)
