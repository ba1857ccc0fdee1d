"""The detection operators of `_C_ops`, which PaddleDetection calls directly."""

from __future__ import annotations

import math
from typing import Any

import sampan
from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.vision import ops

__all__ = [
    "box_coder",
    "distribute_fpn_proposals",
    "generate_proposals",
    "matrix_nms",
    "multiclass_nms3",
    "prior_box",
    "roi_align",
]


def _leading(scores: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """Each row's best scores and their places, or all for a negative limit."""
    if limit > 0 and isinstance(count := dims_of(scores)[-1], int) and count > limit:
        return _ops.topk(scores, limit, -1, True)
    ordered, places = _ops.sort(scores, -1, True)
    return (ordered, places) if limit < 0 else (ordered[..., :limit], places[..., :limit])


def multiclass_nms3(
    bboxes: Tensor,
    scores: Tensor,
    rois_num: Tensor | None,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = 0,
) -> tuple[Tensor, Tensor, Tensor]:
    """Suppress within each class. Gives rows of (class, score, box), their boxes' indices, and each image's count.

    Boxes are `[N, M, 4]` with scores `[N, classes, M]`, or `[M, classes, 4]` with `[M, classes]` and `rois_num`.
    """
    shared = scores.ndim == 3
    if bboxes.ndim != 3 or not (shared or (scores.ndim == 2 and rois_num is not None)):
        raise ValueError(
            "(InvalidArgument) multiclass_nms3 takes 3-D boxes with 3-D scores, or with 2-D scores and rois_num, "
            f"but got the shapes {list(bboxes.shape)} and {list(scores.shape)}."
        )
    boxes, scores = bboxes.detach().flatten(0, 1), scores.detach()
    if rois_num is not None and not shared:
        sizes, rows = rois_num.astype("int64").reshape([-1, 1, 1]), sampan.arange(dims_of(scores)[0])
        ends = sizes.cumsum(0)
        scores = _ops.where((rows < ends) & (rows >= ends - sizes), scores.T, -math.inf)
    images, classes, count = dims_of(scores)
    labels = sampan.arange(classes).unsqueeze(1)

    best, places = _leading(_ops.where(labels == background_label, -math.inf, scores), nms_top_k)
    indices = places + sampan.arange(images).reshape([-1, 1, 1]) * count if shared else places * classes + labels
    groups = (best > score_threshold).astype("int64").flatten(0, 1) - 1
    kept = _ops.nms_mask(boxes[indices.flatten(0, 1)], groups, nms_threshold, nms_eta, int(not normalized))
    best = _ops.where(kept.reshape(dims_of(best)), best, -math.inf)
    if keep_top_k >= 0:
        flat = best.flatten(1)
        top, where = _leading(flat, keep_top_k)
        best = _ops.put_along_axis(sampan.full_like(flat, -math.inf), where, top, 1).reshape(dims_of(best))
    if not shared:  # within a class, in the boxes' own order
        indices, order = _ops.sort(indices, 2, False)
        best = _ops.take_along_axis(best, order, 2)
    chosen = best > -math.inf
    heads = sampan.stack([labels.astype(best.dtype).expand(dims_of(best))[chosen], best[chosen]], 1)
    found = indices[chosen]
    return (
        sampan.concat([heads, boxes[found]], 1),
        found.unsqueeze(1).astype("int32"),
        chosen.sum([1, 2]).astype("int32"),
    )


def matrix_nms(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    post_threshold: float = 0.0,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
) -> Any:
    decay = use_gaussian, gaussian_sigma, background_label, normalized
    rows, counts, indices = ops.matrix_nms(
        bboxes, scores, score_threshold, post_threshold, nms_top_k, keep_top_k, *decay, True
    )
    return rows, indices, counts


def generate_proposals(
    scores: Tensor,
    bbox_deltas: Tensor,
    im_shape: Tensor,
    anchors: Tensor,
    variances: Tensor,
    pre_nms_topN: int,
    post_nms_topN: int,
    nms_thresh: float,
    min_size: float,
    eta: float,
    pixel_offset: bool = True,
) -> Any:
    choice = pre_nms_topN, post_nms_topN, nms_thresh, min_size, eta, pixel_offset
    return ops.generate_proposals(scores, bbox_deltas, im_shape, anchors, variances, *choice, return_rois_num=True)


def distribute_fpn_proposals(
    fpn_rois: Tensor,
    rois_num: Tensor,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool,
) -> Any:
    levels = min_level, max_level, refer_level, refer_scale
    rois, restoring, counts = ops.distribute_fpn_proposals(fpn_rois, *levels, pixel_offset, rois_num)
    return rois, counts, restoring


def prior_box(
    input: Tensor,
    image: Tensor,
    min_sizes: Any,
    max_sizes: Any = None,
    aspect_ratios: Any = (1.0,),
    variances: Any = (0.1, 0.1, 0.2, 0.2),
    flip: bool = True,
    clip: bool = True,
    step_w: float = 0.0,
    step_h: float = 0.0,
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
) -> Any:
    sizes = min_sizes, max_sizes, aspect_ratios, variances
    return ops.prior_box(input, image, *sizes, flip, clip, (step_w, step_h), offset, min_max_aspect_ratios_order)


def box_coder(
    prior_box: Tensor,
    prior_box_var: Tensor | None,
    target_box: Tensor,
    code_type: Any = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    variance: Any = (),
) -> Tensor:
    scales = (variance or [1.0] * 4) if prior_box_var is None else prior_box_var
    return ops.box_coder(prior_box, scales, target_box, code_type, box_normalized, axis)


def roi_align(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
) -> Tensor:
    return ops.roi_align(x, boxes, boxes_num, (pooled_height, pooled_width), spatial_scale, sampling_ratio, aligned)
