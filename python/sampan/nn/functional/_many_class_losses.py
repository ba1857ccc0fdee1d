"""Classification losses for very many classes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import int64
from sampan.nn.functional._checks import require
from sampan.nn.functional._reduction import reduce
from sampan.tensor._size_checks import check_sizes, same_shape


def _paths_in_complete_tree(label: Tensor, num_classes: int) -> tuple[Tensor, Tensor]:
    """The nodes from each label's leaf up to the root, and then -1; and at each, which child the path came from."""
    require((label >= 0) & (label < num_classes), f"hsigmoid_loss: labels must be in [0, {num_classes}).")
    leaves = _ops.cast(_ops.reshape(label, [dims_of(label)[0], 1]), int64) + num_classes
    ancestors = leaves >> _ops.progression((num_classes - 1).bit_length(), 0, 1, int64)
    return (ancestors >> 1) - 1, ancestors & 1


def hsigmoid_loss(
    input: Tensor,
    label: Tensor,
    num_classes: int,
    weight: Tensor,
    bias: Tensor | None = None,
    path_table: Tensor | None = None,
    path_code: Tensor | None = None,
    is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The binary cross-entropies of the choices on the way through a tree to each label's leaf, as ``[N, 1]``.

    ``weight`` and ``bias`` have a row for each inner node. The tree is complete, unless ``path_table`` lists each
    sample's nodes, filled up with -1, and ``path_code`` its choices. As in Paddle, each unused place of a path adds
    ``log(2)``. The gradient is dense, whatever ``is_sparse`` says.
    """
    if num_classes < 2:
        raise ValueError(f"hsigmoid_loss: num_classes must be at least 2, but is {num_classes}.")
    check_sizes(
        input.ndim == 2 and same_shape(dims_of(weight)[1:], dims_of(input)[1:]),
        "hsigmoid_loss: the input must be [N, features] and the weight [nodes, features], but they are {} and {}.",
        dims_of(input),
        dims_of(weight),
    )
    if path_table is None and path_code is None:
        path_table, path_code = _paths_in_complete_tree(label, int(num_classes))
    if path_table is None or path_code is None:
        raise ValueError("hsigmoid_loss: give both path_table and path_code, or neither.")
    nodes = _ops.maximum(path_table, 0)
    logits = _ops.sum(_ops.index_get(weight, [nodes]) * _ops.unsqueeze(input, 1), 2)
    if bias is not None:
        logits = logits + _ops.index_get(_ops.flatten(bias), [nodes])
    logits = _ops.where(path_table < 0, 0.0, logits)
    return _ops.sum(_ops.softplus(_ops.where(path_code != 0, -logits, logits), 1.0, math.inf), 1, True)


def margin_cross_entropy(
    logits: Tensor,
    label: Tensor,
    margin1: float = 1.0,
    margin2: float = 0.5,
    margin3: float = 0.0,
    scale: float = 64.0,
    group: object = None,
    return_softmax: bool = False,
    reduction: str | None = "mean",
) -> Tensor | tuple[Tensor, Tensor]:
    """ArcFace: the cross-entropy of ``scale`` times the cosines ``logits``, with a margin on the true class.

    There ``cos(angle)`` becomes ``cos(margin1 * angle + margin2) - margin3``. Unreduced, the loss is ``[N, 1]``.
    """
    if group not in (None, False):
        raise NotImplementedError("margin_cross_entropy: classes cannot be split across a group of processes.")
    if logits.ndim != 2 or label.ndim not in (1, 2):
        raise ValueError(
            f"margin_cross_entropy: logits must be [N, classes] and the label [N] or [N, 1], "
            f"but they are {list(logits.shape)} and {list(label.shape)}."
        )
    own = _ops.reshape(label, [dims_of(logits)[0], 1])
    cosine = _ops.take_along_axis(logits, own, 1)
    if margin1 != 1 or margin2 != 0:
        cosine = _ops.cos(_ops.acos(cosine) * margin1 + margin2)
    adjusted = _ops.put_along_axis(logits, own, cosine - margin3, 1) * scale
    losses, probabilities = _ops.cross_entropy(adjusted, own, None, 1, -100, "none")
    loss = reduce("margin_cross_entropy", losses, reduction or "none")
    return (loss, probabilities) if return_softmax else loss


def cluster_log_probs(input: Tensor, weights: Sequence[Tensor]) -> Tensor:
    return _ops.log_softmax(_ops.linear(_ops.linear(input, weights[0]), weights[1]))


def adaptive_log_softmax_with_loss(
    input: Tensor,
    label: Tensor,
    head_weight: Tensor,
    tail_weights: Sequence[Sequence[Tensor]],
    cutoffs: Sequence[int],
    head_bias: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Each label's log-probability under an adaptive softmax (Grave et al., 2017), and minus their mean.

    The head scores the classes below ``cutoffs[0]``, and then each cluster of classes up to the next cutoff. A
    cluster's two ``tail_weights`` score its classes, and run only on the samples whose label is among them.
    """
    check_sizes(
        label.ndim <= 1 <= input.ndim and same_shape(dims_of(input)[:-1], dims_of(label)),
        "adaptive_log_softmax_with_loss: the input must be [N, features] and the label [N], or both lack N, "
        "but they are {} and {}.",
        dims_of(input),
        dims_of(label),
    )
    require(
        (label >= 0) & (label < cutoffs[-1]), f"adaptive_log_softmax_with_loss: labels must be in [0, {cutoffs[-1]})."
    )
    samples = input if label.ndim else _ops.unsqueeze(input, 0)
    labels = _ops.reshape(label, [dims_of(samples)[0], 1])
    head_labels = labels
    out = _ops.full(dims_of(labels), 0, input.dtype)
    for cluster, (low, high) in enumerate(itertools.pairwise(cutoffs)):
        inside = (labels >= low) & (labels < high)
        rows = _ops.nonzero(inside)[:, 0]
        logs = cluster_log_probs(_ops.gather(samples, rows), tail_weights[cluster])
        out = _ops.index_add(out, rows, 0, _ops.take_along_axis(logs, _ops.gather(labels, rows) - low, 1))
        head_labels = _ops.where(inside, cutoffs[0] + cluster, head_labels)
    head = _ops.log_softmax(_ops.linear(samples, head_weight, head_bias))
    out = _ops.reshape(out + _ops.take_along_axis(head, head_labels, 1), dims_of(label))
    return out, -_ops.mean(out)
