"""Boxes as tensors whose last axis is ``(x1, y1, x2, y2)``.

A ``margin`` of 1 says that coordinates number pixels, both ends included.
"""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.tensor._size_checks import check_sizes


def check_boxes(function: str, name: str, boxes: Tensor, rank: int) -> None:
    check_sizes(
        boxes.ndim == rank and dims_of(boxes)[-1] == 4,
        "(InvalidArgument) {}: {} must be {}-D and end in 4 coordinates, but is {}.",
        function,
        name,
        rank,
        dims_of(boxes),
    )


def extents(boxes: Tensor, margin: int) -> Tensor:
    """Width and height."""
    return boxes[..., 2:] - boxes[..., :2] + margin


def corners(centers: Tensor, sizes: Tensor, margin: int = 0) -> Tensor:
    return _ops.concat([centers - sizes / 2, centers + sizes / 2 - margin], -1)


def decode(priors: Tensor, deltas: Tensor, margin: int, largest_log_ratio: float | None = None) -> Tensor:
    """The priors, moved by the first two deltas times their size, and resized by the exponentials of the others."""
    sizes = extents(priors, margin)
    logs = deltas[..., 2:] if largest_log_ratio is None else _ops.minimum(deltas[..., 2:], largest_log_ratio)
    return corners(deltas[..., :2] * sizes + (priors[..., :2] + sizes / 2), _ops.exp(logs) * sizes, margin)


def cell_positions(height: int | Tensor, width: int | Tensor, like: Tensor) -> Tensor:
    """``[height, width, 2]``: the ``(x, y)`` of each cell of a grid."""
    columns = _ops.progression(width, 0, 1, like.dtype)
    rows = _ops.unsqueeze(_ops.progression(height, 0, 1, like.dtype), 1)
    return _ops.stack(_ops.broadcast_tensors([columns, rows]), 2)
