"""The oldest operators that Paddle's model suites still call: with tensors, then each attribute's name and value."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sampan import _detection_ops, _ops
from sampan._core import Tensor


def _by_name(attributes: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(attributes[::2], attributes[1::2], strict=True))


def _taking(tensors: int, function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: function(*arguments[:tensors], **_by_name(arguments[tensors:]))


argsort = _taking(1, lambda x, axis=-1, descending=False: _ops.sort(x, axis, descending))
box_coder = _taking(3, _detection_ops.box_coder)
generate_proposals_v2 = _taking(5, _detection_ops.generate_proposals)
matrix_nms = _taking(2, _detection_ops.matrix_nms)
multiclass_nms3 = _taking(3, _detection_ops.multiclass_nms3)
prior_box = _taking(2, _detection_ops.prior_box)


def distribute_fpn_proposals(
    fpn_rois: Tensor, rois_num: Tensor, outputs: int, counted_outputs: int, *attributes: Any
) -> Any:
    rois, counts, restoring = _detection_ops.distribute_fpn_proposals(fpn_rois, rois_num, **_by_name(attributes))
    return rois, restoring, counts
