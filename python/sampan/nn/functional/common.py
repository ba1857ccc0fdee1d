"""Affine maps, and the functions that Paddle keeps beside them."""

from __future__ import annotations

from sampan import _core, _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.framework.dtype import float64, int64
from sampan.nn.functional._checks import require
from sampan.nn.functional._dropout import alpha_dropout, dropout, dropout1d, dropout2d, dropout3d, feature_alpha_dropout
from sampan.nn.functional._interpolate import interpolate, upsample
from sampan.nn.functional._padding import pad, zeropad2d
from sampan.nn.functional._patches import fold, unfold
from sampan.tensor._precision import narrowed, widened
from sampan.tensor._size_checks import check_sizes, same_shape

__all__ = [
    "alpha_dropout",
    "bilinear",
    "class_center_sample",
    "cosine_similarity",
    "dropout",
    "dropout1d",
    "dropout2d",
    "dropout3d",
    "feature_alpha_dropout",
    "fold",
    "interpolate",
    "label_smooth",
    "linear",
    "pad",
    "unfold",
    "upsample",
    "zeropad2d",
]


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None) -> Tensor:
    """Compute ``x @ weight + bias``. The weight is ``[in_features, out_features]``.

    >>> linear(sampan.ones([5, 3]), sampan.ones([3, 2]), sampan.ones([2])).shape
    paddle.Size([5, 2])
    """
    if weight.ndim == 2 and (
        bias is None or (bias.ndim == 1 and (bias.dtype == x.dtype or _core.autocast() is not None))
    ):
        return _ops.linear(x, weight, bias)
    product = _ops.matmul(x, weight, False, False)
    return product if bias is None else product + bias


def bilinear(x1: Tensor, x2: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None) -> Tensor:
    """``out[n, k] = x1[n] @ weight[k] @ x2[n] + bias[0, k]``."""
    check_sizes(
        x1.ndim == x2.ndim == 2 and same_shape([*dims_of(x1), dims_of(x2)[1]], [dims_of(x2)[0], *dims_of(weight)[1:]]),
        "(InvalidArgument) bilinear: x1, x2 and weight must be [N, A], [N, B] and [K, A, B], but are {}, {} and {}.",
        dims_of(x1),
        dims_of(x2),
        dims_of(weight),
    )
    out = _ops.assign(_ops.transpose(_ops.sum(_ops.matmul(x1, weight) * x2, -1), [1, 0]))
    return out if bias is None else out + bias


@aliases(axis="dim")
def cosine_similarity(x1: Tensor, x2: Tensor, axis: int = 1, eps: float = 1e-08) -> Tensor:
    """``dot(x1, x2) / max(norm(x1) * norm(x2), eps)`` along ``axis``, after broadcasting."""
    first, second = _ops.broadcast_tensors([widened(x1), widened(x2)])
    # The product of the squared norms would overflow long before either does. A root has no slope at 0.
    least = (2.0**-1022 if first.dtype == second.dtype == float64 else 2.0**-126) * (eps > 0)
    norms = _ops.sqrt(_ops.sum(first * first, axis) + least) * _ops.sqrt(_ops.sum(second * second, axis) + least)
    return narrowed(_ops.sum(first * second, axis) / _ops.maximum(norms, eps), x1)


def label_smooth(
    label: Tensor, prior_dist: Tensor | None = None, epsilon: float = 0.1, name: str | None = None
) -> Tensor:
    """``(1 - epsilon) * label + epsilon * prior_dist``; the prior is even over the last axis by default."""
    if not 0 <= epsilon <= 1:
        raise ValueError(f"label_smooth: epsilon must be in [0, 1], but is {epsilon}.")
    if prior_dist is not None:
        return label * (1 - epsilon) + _ops.flatten(prior_dist) * epsilon
    classes = dims_of(label)[-1] if label.ndim else 1
    return label * (1 - epsilon) + epsilon / (classes + (classes == 0))


def class_center_sample(
    label: Tensor, num_classes: int, num_samples: int, group: object = None
) -> tuple[Tensor, Tensor]:
    """Choose the classes in ``label``, in order, and then others at random until there are ``num_samples``.

    Returns each label's position among the chosen classes, and those classes.
    """
    if group not in (None, False):
        raise NotImplementedError("class_center_sample: classes cannot be split across a group of processes.")
    if label.ndim != 1:
        raise ValueError(f"class_center_sample: label must be 1-D, but its shape is {list(label.shape)}.")
    if not 0 < num_samples <= num_classes:
        raise ValueError(f"class_center_sample: num_samples must be in [1, {num_classes}], but is {num_samples}.")
    require((label >= 0) & (label < num_classes), f"class_center_sample: labels must be in [0, {num_classes}).")
    present = _ops.index_put(_ops.full([num_classes], 0, int64), [label], 1)
    turns = _ops.where(present == 1, -1, _ops.randperm(_ops.random_key(), num_classes))
    chosen = _ops.sort(turns)[1][: _ops.maximum(_ops.sum(present), num_samples)]
    return _ops.cast(_ops.gather(_ops.cumsum(present, 0) - 1, label), label.dtype), _ops.cast(chosen, label.dtype)
