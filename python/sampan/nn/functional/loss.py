"""Loss functions.

As in Paddle, a cross-entropy takes its label as a constant. Models rely on that: they compute soft labels from their
own predictions, or from a teacher's, and do not detach them.
"""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.framework.dtype import is_floating
from sampan.nn.functional._checks import require_same_shape
from sampan.nn.functional._many_class_losses import adaptive_log_softmax_with_loss, hsigmoid_loss, margin_cross_entropy
from sampan.nn.functional._margin_losses import (
    cosine_embedding_loss,
    hinge_embedding_loss,
    margin_ranking_loss,
    multi_label_margin_loss,
    multi_label_soft_margin_loss,
    multi_margin_loss,
    npair_loss,
    soft_margin_loss,
    triplet_margin_loss,
    triplet_margin_with_distance_loss,
)
from sampan.nn.functional._probability_losses import (
    dice_loss,
    gaussian_nll_loss,
    kl_div,
    log_loss,
    poisson_nll_loss,
    sigmoid_focal_loss,
)
from sampan.nn.functional._reduction import check_reduction, reduce
from sampan.nn.functional._sequence_losses import ctc_loss, rnnt_loss
from sampan.tensor._precision import widened
from sampan.tensor._size_checks import check_sizes, same_shape

__all__ = [
    "adaptive_log_softmax_with_loss",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cosine_embedding_loss",
    "cross_entropy",
    "ctc_loss",
    "dice_loss",
    "gaussian_nll_loss",
    "hinge_embedding_loss",
    "hsigmoid_loss",
    "kl_div",
    "l1_loss",
    "log_loss",
    "margin_cross_entropy",
    "margin_ranking_loss",
    "mse_loss",
    "multi_label_margin_loss",
    "multi_label_soft_margin_loss",
    "multi_margin_loss",
    "nll_loss",
    "npair_loss",
    "poisson_nll_loss",
    "rnnt_loss",
    "sigmoid_focal_loss",
    "smooth_l1_loss",
    "soft_margin_loss",
    "softmax_with_cross_entropy",
    "square_error_cost",
    "triplet_margin_loss",
    "triplet_margin_with_distance_loss",
]

_DEFAULT_IGNORE_INDEX = -100
# Stands for log(0), so that a class with no share of the label adds nothing rather than NaN.
_LOWEST_LOG = -1e20


def _distribution_losses(input: Tensor, target: Tensor, axis: int, use_softmax: bool) -> Tensor:
    """The cross-entropy of each line along ``axis`` against a distribution, with that axis kept."""
    if use_softmax:
        logs = _ops.log_softmax(input, axis)
    else:
        logs = _ops.log(_ops.where((input == 0) & (target == 0), 1.0, input))
    return -_ops.sum(target.detach() * _ops.maximum(logs, _LOWEST_LOG), axis, True)


def _one_hot(label: Tensor, like: Tensor, axis: int, ignore_index: int) -> Tensor:
    """Class numbers as distributions along ``axis`` of ``like``. An ignored label gives zeros."""
    minus_ones = _ops.full(dims_of(label), -1.0, like.dtype)
    return _ops.nll_loss_grad(minus_ones, label, None, dims_of(like), axis, ignore_index, "none")


def _general_cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
    soft_label: bool,
    axis: int,
    use_softmax: bool,
    label_smoothing: float,
) -> Tensor:
    """Every form of `cross_entropy`, by way of a target distribution."""
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"cross_entropy: label_smoothing must be in [0, 1], but is {label_smoothing}.")
    if not is_floating(input.dtype):
        raise ValueError(f"cross_entropy: the input must be floating, but is {input.dtype}.")
    x = widened(input)
    # Smoothing takes either kind of label. Rank and dtype tell them apart, since a graph may not know the sizes.
    soft = label.ndim == x.ndim and (soft_label or is_floating(label.dtype)) if label_smoothing else soft_label
    if soft:
        require_same_shape("cross_entropy", "the input and the label", x, label)
    target = label.astype(x.dtype) if soft else _one_hot(label, x, axis, ignore_index)
    if label_smoothing:
        spread = label_smoothing if soft else _ops.sum(target, axis, True) * label_smoothing
        target = target * (1 - label_smoothing) + spread / dims_of(x)[axis]
    losses = _distribution_losses(x, target, axis, use_softmax)
    if weight is not None:
        check_sizes(
            same_shape(dims_of(weight), [dims_of(x)[axis]]),
            "(InvalidArgument) cross_entropy: the weight must have an entry for each of the {} classes, "
            "but has shape {}.",
            dims_of(x)[axis],
            dims_of(weight),
        )
        target = target * _ops.reshape(weight.astype(x.dtype), [-1] + [1] * (x.ndim - 1 - axis % x.ndim))
        losses = losses * _ops.sum(target, axis, True)
    if reduction == "mean" and (weight is not None or (not soft and ignore_index >= 0)):
        total = _ops.sum(target, (), False)
        result = _ops.sum(losses, (), False) / _ops.where(total == 0, 1.0, total)
    elif reduction == "none" and not soft and not label_smoothing:
        result = _ops.reshape(losses, dims_of(label))
    else:
        result = reduce("cross_entropy", losses, reduction)
    return result.astype(input.dtype)


@aliases(label="target")
def cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
    name: str | None = None,
) -> Tensor:
    """``-sum(label * log(softmax(input)))`` along ``axis``; with ``use_softmax=False`` the input is probabilities.

    ``label`` holds class numbers, with ``axis`` left out or of size 1, or with ``soft_label`` a distribution.
    ``label_smoothing`` spreads that share of each label over all classes. ``weight`` has an entry for each class.

    A label equal to ``ignore_index`` adds nothing. The mean divides by the total weight of the others, except that
    with no ``weight`` and a negative ``ignore_index`` it divides by the number of all labels, as Paddle's does.
    """
    check_reduction("cross_entropy", reduction)
    if soft_label and ignore_index != _DEFAULT_IGNORE_INDEX:
        raise ValueError(f"cross_entropy: soft labels have no class to ignore, but ignore_index is {ignore_index}.")
    if soft_label or label_smoothing or not use_softmax or (weight is not None and not weight.stop_gradient):
        return _general_cross_entropy(
            input, label, weight, ignore_index, reduction, soft_label, axis, use_softmax, label_smoothing
        )
    if reduction == "mean" and weight is None and ignore_index < 0:
        reduction = "mean_of_all"
    return _ops.cross_entropy(input, label, weight, axis, ignore_index, reduction)[0]


def softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Tensor | tuple[Tensor, Tensor]:
    """The unreduced `cross_entropy`, with ``axis`` kept, and the softmax if asked for. It is always the stable form."""
    if soft_label:
        loss = cross_entropy(logits, label, reduction="none", soft_label=True, axis=axis)
        return (loss, _ops.softmax(logits, axis)) if return_softmax else loss
    loss, probabilities = _ops.cross_entropy(logits, label, None, axis, ignore_index, "none")
    if label.ndim < logits.ndim:
        loss = _ops.unsqueeze(loss, axis)
    return (loss, probabilities) if return_softmax else loss


def nll_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Minus the log-probability that each label picks along axis 1, times its class's ``weight``.

    The mean divides by the total weight of the labels other than ``ignore_index``.
    """
    check_reduction("nll_loss", reduction)
    if input.ndim < 2:
        raise ValueError(f"nll_loss: the input needs a batch axis and a class axis, but its shape is {dims_of(input)}.")
    loss = _ops.nll_loss(input, label, weight, 1, ignore_index, reduction)
    return _ops.squeeze(loss, 1) if loss.ndim == input.ndim else loss


def mse_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """``(input - label) ** 2``, broadcast and reduced."""
    error = input - label
    return reduce("mse_loss", error * error, reduction)


def square_error_cost(input: Tensor, label: Tensor) -> Tensor:
    """``(input - label) ** 2``."""
    return mse_loss(input, label, "none")


def l1_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """``abs(input - label)``, broadcast and reduced."""
    return reduce("l1_loss", abs(input - label), reduction)


def smooth_l1_loss(
    input: Tensor,
    label: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    is_huber: bool = True,
    name: str | None = None,
) -> Tensor:
    """Half the squared error up to ``delta``, and on from there along its tangent.

    With ``is_huber=False`` that is divided by ``delta``, so that the slope of the straight part is 1.
    """
    require_same_shape("smooth_l1_loss", "the input and the label", input, label)
    error = input - label
    distance = abs(error)
    if is_huber or delta != 0:
        losses = _ops.where(distance <= delta, error * 0.5 * error, (distance - 0.5 * delta) * delta)
        return reduce("smooth_l1_loss", losses if is_huber else losses / delta, reduction)
    return reduce("smooth_l1_loss", distance, reduction)


def binary_cross_entropy(
    input: Tensor, label: Tensor, weight: Tensor | None = None, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """``-weight * (label * log(input) + (1 - label) * log(1 - input))``, with each logarithm held above -100."""
    losses = _ops.binary_cross_entropy(input, label)
    return reduce("binary_cross_entropy", losses if weight is None else losses * weight, reduction)


def binary_cross_entropy_with_logits(
    logit: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """`binary_cross_entropy` of ``sigmoid(logit)``, exact for large logits. A label of -100 adds nothing.

    ``pos_weight`` multiplies the term of the positive class.
    """
    require_same_shape("binary_cross_entropy_with_logits", "the input and the label", logit, label)
    label = label.detach()
    positive = label if pos_weight is None else (label * pos_weight).detach()
    losses = (1 - label) * _ops.softplus(logit, 1.0, math.inf) + positive * _ops.softplus(-logit, 1.0, math.inf)
    losses = _ops.where(label == _DEFAULT_IGNORE_INDEX, 0.0, losses)
    return reduce("binary_cross_entropy_with_logits", losses if weight is None else losses * weight, reduction)
