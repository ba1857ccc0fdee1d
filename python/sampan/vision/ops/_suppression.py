"""Choosing among boxes that overlap. No result has a gradient."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import int32, int64
from sampan.tensor import to_tensor
from sampan.tensor._size_checks import check_sizes, same_shape
from sampan.vision.ops._boxes import check_boxes, decode, extents

__all__ = ["generate_proposals", "matrix_nms", "nms"]


def nms(
    boxes: Tensor,
    iou_threshold: float = 0.3,
    scores: Tensor | None = None,
    category_idxs: Tensor | None = None,
    categories: Sequence[int] | None = None,
    top_k: int | None = None,
) -> Tensor:
    """The indices of the boxes that no better box that is kept overlaps by more than ``iou_threshold``, best first.

    Without ``scores``, earlier boxes are better. With ``category_idxs``, only boxes of one category compete, and those
    whose category is not among ``categories`` are dropped. At most ``top_k`` are kept.
    """
    check_boxes("nms", "boxes", boxes, 2)
    count = dims_of(boxes)[0]
    for name, values in (("scores", scores), ("category_idxs", category_idxs)):
        if values is not None:
            message = "nms: {} must have an item for each of the {} boxes, but is {}."
            check_sizes(same_shape(dims_of(values), [count]), message, name, count, dims_of(values))
    order = _ops.progression(count, 0, 1, int64) if scores is None else _ops.sort(scores.detach(), 0, True)[1]
    groups = _ops.full([count], 0, int64)
    if category_idxs is not None:
        if categories is None:
            raise AssertionError("nms: category_idxs needs categories, the list of those to keep.")
        matches = _ops.unsqueeze(_ops.gather(category_idxs, order).astype(int64), 1) == to_tensor(categories, int64)
        groups = _ops.argmax(_ops.pad(matches, [0, 0, 1, 0], False), 1) - 1
    ranked = _ops.unsqueeze(_ops.gather(boxes.detach(), order), 0)
    keep = _ops.nms_mask(ranked, _ops.unsqueeze(groups, 0), iou_threshold, 1.0, 0.0, -1 if top_k is None else top_k)
    return order[keep[0]]


def _best(scores: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """The highest scores of each row and their places; all of them if the limit is negative."""
    count = dims_of(scores)[1]
    return _ops.topk(scores, count if limit < 0 else _ops.minimum(count, limit), 1, True)


def _row_counts(keep: Tensor) -> Tensor:
    return _ops.cast(_ops.sum(keep, 1), int32)


def matrix_nms(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    post_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
    return_index: bool = False,
    return_rois_num: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """Lower the ``scores`` ``[N, classes, M]`` of the boxes ``[N, M, 4]`` by their overlap with better ones (SOLOv2).

    Each class but ``background_label`` offers its ``nms_top_k`` best above ``score_threshold``, and each image keeps
    its ``keep_top_k`` best that end above ``post_threshold``; -1 is no limit. Returns rows of ``(class, score, x1, y1,
    x2, y2)``, the number for each image, and each row's index among all boxes; the last two are None unless asked for.
    """
    boxes, margin = bboxes.detach(), int(not normalized)
    if scores.ndim != 3:
        raise ValueError(f"matrix_nms: scores must be [N, classes, M], but their shape is {list(scores.shape)}.")
    batch, classes, count = dims_of(scores)
    background = _ops.unsqueeze(_ops.progression(classes, 0, 1, int64) == background_label, 1)
    offered = _ops.where(background, -math.inf, scores.detach())
    decayed = _ops.nms_decay(boxes, offered, score_threshold, nms_top_k, use_gaussian, gaussian_sigma, margin)
    best, places = _best(_ops.flatten(decayed, 1), keep_top_k)
    keep = best > post_threshold
    divisor = count + (count == 0)
    indices = (places % divisor + _ops.unsqueeze(_ops.progression(batch, 0, count, int64), 1))[keep]
    labels = _ops.cast(places[keep] // divisor, best.dtype)
    rows = _ops.concat([_ops.stack([labels, best[keep]], 1), _ops.gather(_ops.flatten(boxes, 0, 1), indices)], 1)
    return (
        rows,
        _row_counts(keep) if return_rois_num else None,
        _ops.cast(_ops.unsqueeze(indices, 1), int32) if return_index else None,
    )


def generate_proposals(
    scores: Tensor,
    bbox_deltas: Tensor,
    img_size: Tensor,
    anchors: Tensor,
    variances: Tensor,
    pre_nms_top_n: int = 6000,
    post_nms_top_n: int = 1000,
    nms_thresh: float = 0.5,
    min_size: float = 0.1,
    eta: float = 1.0,
    pixel_offset: bool = False,
    return_rois_num: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor | None]:
    """The boxes that a region proposal network suggests, their scores, and if asked for the number for each image.

    ``scores`` is ``[N, A, H, W]``, ``bbox_deltas`` ``[N, 4 * A, H, W]``, and ``anchors`` and ``variances`` ``[H, W, A,
    4]``. The ``pre_nms_top_n`` best are decoded and clipped to ``img_size``, rows of ``(height, width)``. Of those at
    least ``max(min_size, 1)`` wide and high, `nms` keeps ``post_nms_top_n``. An image with none gets one of zeros.
    """
    check_sizes(
        scores.ndim == 4
        and same_shape(dims_of(bbox_deltas), [dims_of(scores)[0], 4 * dims_of(scores)[1], *dims_of(scores)[2:]]),
        "generate_proposals: scores must be [N, A, H, W] and bbox_deltas [N, 4 * A, H, W], but they are {} and {}.",
        dims_of(scores),
        dims_of(bbox_deltas),
    )
    margin = int(pixel_offset)
    flat = _ops.flatten(_ops.transpose(scores.detach(), [0, 2, 3, 1]), 1)
    batch, count = dims_of(flat)
    best, places = _best(flat, int(pre_nms_top_n) or -1)
    deltas = _ops.reshape(_ops.transpose(bbox_deltas.detach(), [0, 2, 3, 1]), [batch, count, 4])
    deltas = _ops.index_get(deltas, [_ops.unsqueeze(_ops.progression(batch, 0, 1, int64), 1), places])
    priors, scales = (_ops.index_get(_ops.reshape(x.detach(), [count, 4]), [places]) for x in (anchors, variances))
    boxes = decode(priors, deltas * scales, margin, math.log(1000 / 16))
    limits = _ops.unsqueeze(_ops.gather(img_size.detach(), to_tensor([1, 0, 1, 0]), 1), 1).astype(boxes.dtype) - margin
    boxes = _ops.maximum(_ops.minimum(boxes, limits), 0.0)
    keep = _ops.all(extents(boxes, margin) >= max(min_size, 1), 2)
    if nms_thresh > 0:
        keep = _ops.nms_mask(boxes, _ops.cast(keep, int64) - 1, nms_thresh, eta, margin, int(post_nms_top_n) or -1)
    keep = _ops.concat([keep, ~_ops.any(keep, 1, True)], 1)
    rois, probabilities = (_ops.pad(x, [0, 0, 0, 1, 0, 0], 0)[keep] for x in (boxes, _ops.unsqueeze(best, 2)))
    return rois, probabilities, _row_counts(keep) if return_rois_num else None
