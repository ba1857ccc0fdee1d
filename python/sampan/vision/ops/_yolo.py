"""The boxes and the loss of one output of YOLOv3."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import int64
from sampan.tensor import to_tensor
from sampan.tensor._size_checks import check_sizes, same_shape
from sampan.vision.ops._boxes import cell_positions, check_boxes, corners

__all__ = ["yolo_box", "yolo_loss"]


def _anchor_sizes(function: str, anchors: Sequence[int], x: Tensor) -> Tensor:
    if not len(anchors) or len(anchors) % 2:
        raise ValueError(f"{function}: anchors must be pairs of a width and a height, but are {anchors}.")
    return _ops.reshape(to_tensor(list(anchors), x.dtype), [-1, 2])


def _check_channels(function: str, x: Tensor, anchors: int, each: int) -> None:
    check_sizes(
        x.ndim == 4 and dims_of(x)[1] == anchors * each,
        "(InvalidArgument) {}: x must be [N, {} * {}, H, W] for the anchors and classes, but is {}.",
        function,
        anchors,
        each,
        dims_of(x),
    )


def _by_anchor(x: Tensor, anchors: int, each: int) -> Tensor:
    """``[N, anchors, H, W, each]``"""
    return _ops.transpose(_ops.reshape(x, [dims_of(x)[0], anchors, each, *dims_of(x)[2:]]), [0, 1, 3, 4, 2])


def _predicted_boxes(logits: Tensor, anchors: Tensor, downsample_ratio: int, scale_x_y: float) -> tuple[Tensor, Tensor]:
    """Centres and sizes, as shares of the image."""
    height, width = dims_of(logits)[2:4]
    cells = _ops.cast(_ops.from_dims([width, height]), logits.dtype)
    within = _ops.scale(_ops.sigmoid(logits[..., :2]), scale_x_y, (1 - scale_x_y) / 2)
    sizes = _ops.exp(logits[..., 2:4]) * _ops.unsqueeze(anchors, [1, 2]) / (cells * downsample_ratio)
    return (cell_positions(height, width, logits) + within) / cells, sizes


def yolo_box(
    x: Tensor,
    img_size: Tensor,
    anchors: Sequence[int],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[Tensor, Tensor]:
    """Decode boxes ``[N, M, 4]``, in images whose ``img_size`` is ``(height, width)``, and their scores by class.

    For each anchor, ``x`` has the channels x, y, width, height, confidence and classes. With ``iou_aware``, one more
    for each anchor comes before them all, and is blended into the confidence. Below ``conf_thresh``, both results are
    0.
    """
    sizes = _anchor_sizes("yolo_box", anchors, x)
    count = len(anchors) // 2
    _check_channels("yolo_box", x, count, 5 + class_num + iou_aware)
    check_sizes(
        same_shape(dims_of(img_size), [dims_of(x)[0], 2]),
        "yolo_box: img_size must be [{}, 2], but is {}.",
        dims_of(x)[0],
        dims_of(img_size),
    )
    x = x.detach()
    logits = _by_anchor(x[:, count * iou_aware :], count, 5 + class_num)
    confidence = _ops.sigmoid(logits[..., 4:5])
    if iou_aware:
        overlap = _ops.sigmoid(_by_anchor(x[:, :count], count, 1))
        confidence = confidence ** (1 - iou_aware_factor) * overlap**iou_aware_factor
    pixels = _ops.unsqueeze(_ops.flip(img_size, 1).astype(x.dtype), [1, 2, 3])
    centers, sides = _predicted_boxes(logits, sizes, downsample_ratio, scale_x_y)
    boxes = corners(centers * pixels, sides * pixels)
    if clip_bbox:
        boxes = _ops.concat([_ops.maximum(boxes[..., :2], 0.0), _ops.minimum(boxes[..., 2:], pixels - 1)], -1)
    doubtful = confidence < conf_thresh
    scores = _ops.where(doubtful, 0.0, confidence * _ops.sigmoid(logits[..., 5:]))
    return _ops.flatten(_ops.where(doubtful, 0.0, boxes), 1, 3), _ops.flatten(scores, 1, 3)


def _area(sizes: Tensor) -> Tensor:
    return sizes[..., 0] * sizes[..., 1]


def _overlap(shared: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union, from the sizes of the intersection and of the two boxes."""
    return _area(shared) / (_area(first) + _area(second) - _area(shared))


def _near_any(centers: Tensor, sizes: Tensor, truth: Tensor, real: Tensor, threshold: float) -> Tensor:
    """Which of the predicted boxes ``[N, M, 2]`` overlap one of their image's real ones by more than ``threshold``."""
    ours = _ops.unsqueeze(corners(centers, sizes), 2)
    theirs = _ops.unsqueeze(corners(truth[..., :2], truth[..., 2:]), 1)
    shared = _ops.relu(_ops.minimum(ours[..., 2:], theirs[..., 2:]) - _ops.maximum(ours[..., :2], theirs[..., :2]))
    overlaps = _overlap(shared, _ops.unsqueeze(sizes, 2), _ops.unsqueeze(truth[..., 2:], 1))
    return _ops.any((overlaps > threshold) & _ops.unsqueeze(real, 1), 2)


def _logistic(logits: Tensor, target: Tensor | float) -> Tensor:
    return _ops.softplus(logits, 1.0, math.inf) - logits * target


def yolo_loss(
    x: Tensor,
    gt_box: Tensor,
    gt_label: Tensor,
    anchors: Sequence[int],
    anchor_mask: Sequence[int],
    class_num: int,
    ignore_thresh: float,
    downsample_ratio: int,
    gt_score: Tensor | None = None,
    use_label_smooth: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
) -> Tensor:
    """Each image's sum of the losses of position, size, class and confidence, for ``x`` laid out as in `yolo_box`.

    ``gt_box`` is ``[N, B, 4]``: centres and sizes as shares of the image, or zeros. A box whose best-fitting anchor is
    in ``anchor_mask`` trains that anchor in its cell, with the weight ``gt_score``. Every other prediction is trained
    toward no confidence, unless it overlaps a real box by more than ``ignore_thresh``.
    """
    sizes = _anchor_sizes("yolo_loss", anchors, x)
    _check_channels("yolo_loss", x, len(anchor_mask), 5 + class_num)
    check_boxes("yolo_loss", "gt_box", gt_box, 3)
    if not all(0 <= anchor < len(anchors) // 2 for anchor in anchor_mask):
        raise ValueError(f"yolo_loss: anchor_mask must be among the {len(anchors) // 2} anchors, but is {anchor_mask}.")
    batch, _, height, width = dims_of(x)
    check_sizes(
        same_shape(dims_of(gt_label), [batch, dims_of(gt_box)[1]]),
        "yolo_loss: gt_label must be {}, but is {}.",
        [batch, dims_of(gt_box)[1]],
        dims_of(gt_label),
    )
    grid = _by_anchor(x, len(anchor_mask), 5 + class_num)
    logits = _ops.flatten(grid, 1, 3)
    truth = gt_box.detach().astype(x.dtype)
    weights = _ops.full(dims_of(truth)[:2], 1, x.dtype) if gt_score is None else gt_score.detach().astype(x.dtype)
    real = _ops.all(truth[..., 2:] >= 1e-6, 2)

    # The prediction that answers for each box.
    cells = _ops.cast(_ops.from_dims([width, height]), x.dtype)
    pixels = _ops.maximum(truth[..., 2:], 1e-6) * (cells * downsample_ratio)
    each = _ops.unsqueeze(pixels, 2)
    anchor = _ops.argmax(_overlap(_ops.minimum(each, sizes), each, sizes), 2)
    slots = [list(anchor_mask).index(i) if i in anchor_mask else -1 for i in range(len(anchors) // 2)]
    slot = _ops.index_get(to_tensor(slots), [anchor])
    cell = _ops.clip(_ops.floor(truth[..., :2] * cells), 0.0, cells - 1)
    matched = real & (slot >= 0)
    place = _ops.where(matched, (slot * height + cell[..., 1].astype(int64)) * width + cell[..., 0].astype(int64), -1)

    answers = _ops.index_get(logits, [_ops.unsqueeze(_ops.progression(batch, 0, 1, int64), 1), place])
    shape_error = abs(answers[..., 2:4] - _ops.log(pixels / _ops.index_get(sizes, [anchor])))
    position = _ops.sum(_logistic(answers[..., :2], truth[..., :2] * cells - cell) + shape_error, 2)
    smoothing = min(1 / class_num, 1 / 40) if use_label_smooth else 0.0
    own = _ops.unsqueeze(gt_label.astype(int64), 2) == _ops.progression(class_num, 0, 1, int64)
    classes = _ops.sum(_logistic(answers[..., 5:], _ops.scale(own.astype(x.dtype), 1 - 2 * smoothing, smoothing)), 2)
    box_losses = _ops.where(matched, (position * (2 - _area(truth[..., 2:])) + classes) * weights, 0.0)

    chosen = _ops.gather(sizes, to_tensor(list(anchor_mask)))
    centers, sides = (
        _ops.flatten(part, 1, 3) for part in _predicted_boxes(grid.detach(), chosen, downsample_ratio, scale_x_y)
    )
    # The weight of each prediction's box, -1 if it is ignored, and a last place for the boxes that none answers for.
    ignored = _near_any(centers, sides, truth, real, ignore_thresh)
    wanted = _ops.put_along_axis(_ops.pad(-ignored.astype(x.dtype), [0, 0, 0, 1], 0), place, weights, 1)[:, :-1]
    confidence = logits[..., 4]
    background = _ops.where(wanted > -0.5, _logistic(confidence, 0.0), 0.0)
    confidence_losses = _ops.where(wanted > 1e-5, _logistic(confidence, 1.0) * wanted, background)
    return _ops.sum(box_losses, 1) + _ops.sum(confidence_losses, 1)
