"""Losses that push scores or distances apart by a margin."""

from __future__ import annotations

import math
from collections.abc import Callable

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import int64
from sampan.nn.functional._checks import require, require_same_shape
from sampan.nn.functional._reduction import reduce
from sampan.nn.functional.distance import pairwise_distance
from sampan.tensor._precision import narrowed, widened
from sampan.tensor._size_checks import check_sizes, same_shape


def margin_ranking_loss(
    input: Tensor, other: Tensor, label: Tensor, margin: float = 0.0, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """``max(0, margin - label * (input - other))``: a label of 1 wants ``input`` higher, and one of -1 ``other``."""
    return reduce("margin_ranking_loss", _ops.relu((other - input) * label + margin), reduction)


def hinge_embedding_loss(
    input: Tensor, label: Tensor, margin: float = 1.0, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """``input`` where the label is 1, ``max(0, margin - input)`` where it is -1, and otherwise 0."""
    losses = _ops.where(label == 1, input, _ops.where(label == -1, _ops.relu(margin - input), 0.0))
    return reduce("hinge_embedding_loss", losses, reduction)


def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, label: Tensor, margin: float = 0, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """With the cosine of each pair of rows: ``1 - cosine`` for the label 1, and ``max(0, cosine - margin)`` for -1."""
    if label.ndim != 1 or input1.ndim not in (1, 2) or input1.ndim != input2.ndim:
        raise ValueError(
            f"cosine_embedding_loss: the inputs must be two vectors or two matrices, and the label 1-D, "
            f"but their shapes are {list(input1.shape)}, {list(input2.shape)} and {list(label.shape)}."
        )
    a, b = widened(input1), widened(input2)
    cosine = _ops.sum(a * b, -1) / (_ops.sqrt(_ops.sum(a * a, -1) + 1e-11) * _ops.sqrt(_ops.sum(b * b, -1) + 1e-11))
    losses = _ops.where(label == 1, 1 - cosine, _ops.where(label == -1, _ops.relu(cosine - margin), 0.0))
    return narrowed(reduce("cosine_embedding_loss", losses, reduction), input1)


def soft_margin_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """``log(1 + exp(-label * input))``, for labels of 1 and -1."""
    require_same_shape("soft_margin_loss", "the input and the label", input, label)
    return reduce("soft_margin_loss", _ops.softplus(-input * label.astype(input.dtype), 1.0, math.inf), reduction)


def multi_label_soft_margin_loss(
    input: Tensor, label: Tensor, weight: Tensor | None = None, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """The binary cross-entropy of the logits ``input``, times ``weight``, averaged over the last axis."""
    require_same_shape("multi_label_soft_margin_loss", "the input and the label", input, label)
    target = label.astype(input.dtype)
    losses = target * _ops.softplus(-input, 1.0, math.inf) + (1 - target) * _ops.softplus(input, 1.0, math.inf)
    losses = _ops.mean(losses if weight is None else losses * weight, -1)
    return reduce("multi_label_soft_margin_loss", losses, reduction)


def multi_margin_loss(
    input: Tensor,
    label: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """For each row, ``weight[label] * max(0, margin - input[label] + input[j]) ** p`` averaged over the classes ``j``.

    The label's own class adds nothing.
    """
    check_sizes(
        input.ndim == 2 and same_shape(dims_of(label), dims_of(input)[:1]),
        "multi_margin_loss: the input must be [N, classes] and the label [N], but they are {} and {}.",
        dims_of(input),
        dims_of(label),
    )
    if weight is not None:
        shapes = dims_of(input)[1:], dims_of(weight)
        check_sizes(same_shape(*shapes), "multi_margin_loss: the weight must be {}, but is {}.", *shapes)
    require((label >= 0) & (label < dims_of(input)[1]), "multi_margin_loss: each label must be one of the classes.")
    own = _ops.unsqueeze(label, 1)
    hinges = _ops.relu(margin - _ops.take_along_axis(input, own, 1) + input) ** p
    losses = _ops.mean(_ops.put_along_axis(hinges, own, 0.0, 1), 1)
    return reduce("multi_margin_loss", losses if weight is None else losses * _ops.gather(weight, label), reduction)


def multi_label_margin_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """For each row, ``max(0, 1 - input[i] + input[j])`` over its classes ``i`` and the others ``j``, over ``classes``.

    A row of ``label`` lists its classes, up to the first -1.
    """
    if input.ndim != 2:
        raise ValueError(f"multi_label_margin_loss: the input must be [N, classes], but is {list(input.shape)}.")
    require_same_shape("multi_label_margin_loss", "the input and the label", input, label)
    classes = dims_of(input)[1]
    require((label >= -1) & (label < classes), "multi_label_margin_loss: each label must be -1 or one of the classes.")
    listed = _ops.cumsum(_ops.cast(label < 0, int64), 1) == 0
    mentions = _ops.put_along_axis(
        _ops.full(dims_of(input), 0, input.dtype), _ops.maximum(label, 0), _ops.cast(listed, input.dtype), 1, True
    )
    hinges = _ops.relu(1 - _ops.unsqueeze(input, 2) + _ops.unsqueeze(input, 1))
    totals = _ops.sum(_ops.where(_ops.unsqueeze(mentions == 0, 1), hinges, 0.0), 2)
    return reduce("multi_label_margin_loss", _ops.mean(totals * mentions, 1), reduction)


def _triplet_losses(
    function: str,
    triplet: tuple[Tensor, Tensor, Tensor],
    distance: Callable[[Tensor, Tensor], Tensor],
    margin: float,
    swap: bool,
) -> Tensor:
    if margin < 0:
        raise ValueError(f"{function}: margin must not be negative, but is {margin}.")
    anchor, positive, negative = triplet
    for other in (positive, negative):
        require_same_shape(function, "the input, the positive and the negative", anchor, other)
    far = distance(anchor, negative)
    if swap:
        far = _ops.minimum(far, distance(positive, negative))
    return _ops.relu(distance(anchor, positive) - far + margin)


def triplet_margin_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    epsilon: float = 1e-06,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """``max(0, d(input, positive) - d(input, negative) + margin)``, where ``d`` is `pairwise_distance`.

    With ``swap``, ``d(positive, negative)`` stands for the second distance where it is smaller.
    """
    function = "triplet_margin_loss"
    losses = _triplet_losses(
        function, (input, positive, negative), lambda a, b: pairwise_distance(a, b, p, epsilon), margin, swap
    )
    return reduce(function, losses, reduction)


def triplet_margin_with_distance_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """`triplet_margin_loss` with any distance; the Euclidean one by default."""
    function = "triplet_margin_with_distance_loss"

    def distance(a: Tensor, b: Tensor) -> Tensor:
        result = pairwise_distance(a, b) if distance_function is None else distance_function(a, b)
        require(~(result < 0), f"{function}: distance_function gave a negative distance.")
        return result

    return reduce(function, _triplet_losses(function, (input, positive, negative), distance, margin, swap), reduction)


def npair_loss(anchor: Tensor, positive: Tensor, labels: Tensor, l2_reg: float = 0.002) -> Tensor:
    """The cross-entropy of ``anchor @ positive.T`` against equality of labels, plus a penalty on the rows' norms.

    The penalty is ``l2_reg / 4`` times the mean squared norm of the anchors plus that of the positives.
    """
    rows = _ops.reshape(labels, [dims_of(anchor)[0], 1])
    same = _ops.cast(rows == _ops.transpose(rows, [1, 0]), anchor.dtype)
    logs = _ops.log_softmax(_ops.matmul(anchor, positive, False, True), 1)
    penalty = _ops.sum(anchor * anchor + positive * positive, 1) * (l2_reg / 4)
    return _ops.mean(penalty - _ops.sum(same * logs, 1) / _ops.sum(same, 1))
