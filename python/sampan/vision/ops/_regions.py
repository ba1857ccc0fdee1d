"""Features of a fixed size from regions of interest."""

from __future__ import annotations

from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import int32, int64
from sampan.nn import Layer
from sampan.tensor._sizes import as_list, may_be, part_count
from sampan.vision.ops._boxes import check_boxes, extents

__all__ = ["PSRoIPool", "RoIAlign", "RoIPool", "distribute_fpn_proposals", "psroi_pool", "roi_align", "roi_pool"]


def _bins(function: str, x: Tensor, output_size: int | Sequence[int]) -> list[int]:
    size = as_list(output_size)
    if x.ndim != 4 or len(size) not in (1, 2) or min(size) < 1:
        raise ValueError(
            "(InvalidArgument) "
            f"{function}: x must be 4-D and output_size one or two positive integers, "
            f"but they are {list(x.shape)} and {output_size}."
        )
    return [size[0], size[-1]]


def _channels_last(x: Tensor) -> Tensor:
    return _ops.transpose(x, [0, 2, 3, 1])


def _channels_first(x: Tensor) -> Tensor:
    return _ops.assign(_ops.transpose(x, [0, 3, 1, 2]))


def _boxes_and_counts(boxes: Tensor, boxes_num: Tensor | None) -> tuple[Tensor, Tensor]:
    counts = _ops.from_dims(dims_of(boxes)[:1]) if boxes_num is None else boxes_num.astype(int64)
    return boxes.detach(), counts


def roi_align(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = True,
    name: str | None = None,
) -> Tensor:
    """Cut each box into ``output_size`` bins, and average bilinear samples of ``x`` in each.

    ``boxes`` is ``[count, 4]``, as ``(x1, y1, x2, y2)`` before ``spatial_scale``, and ``boxes_num`` says how many
    belong to each image. A bin has ``sampling_ratio`` samples a side, by default about one a pixel. With ``aligned``,
    the centre of the first pixel is at 0.5 rather than 0.
    """
    size = _bins("roi_align", x, output_size)
    mode = "aligned" if aligned else "unaligned"
    regions = _boxes_and_counts(boxes, boxes_num)
    return _channels_first(_ops.roi_average(_channels_last(x), *regions, size, spatial_scale, mode, sampling_ratio))


def roi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """`roi_align` with boxes rounded to whole pixels, and the maximum of each bin; 0 for one outside the image."""
    size = _bins("roi_pool", x, output_size)
    images = _ops.assign(_channels_last(x))
    places = _ops.roi_argmax(images, *_boxes_and_counts(boxes, boxes_num), size, spatial_scale)
    # An empty bin has the place -1, which picks the zero at the end.
    return _channels_first(_ops.index_get(_ops.pad(_ops.flatten(images), [0, 1], 0), [places]))


def psroi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """The position-sensitive pooling of R-FCN: bin ``k`` of result channel ``c`` averages channel ``c * bins + k``."""
    size = _bins("psroi_pool", x, output_size)
    batch, channels, height, width = dims_of(x)
    bins = size[0] * size[1]
    if not may_be(channels % bins, 0):
        raise ValueError(
            f"(InvalidArgument) psroi_pool: the {channels} channels must be a multiple of the {bins} bins."
        )
    by_bin = _ops.transpose(_ops.reshape(x, [batch, channels // bins, bins, height, width]), [0, 3, 4, 2, 1])
    regions = _boxes_and_counts(boxes, boxes_num)
    return _channels_first(_ops.roi_average(_ops.flatten(by_bin, 3), *regions, size, spatial_scale, "sensitive", 0))


def distribute_fpn_proposals(
    fpn_rois: Tensor,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool = False,
    rois_num: Tensor | None = None,
    name: str | None = None,
) -> tuple[list[Tensor], Tensor, list[Tensor] | None]:
    """Send each box to the level ``floor(refer_level + log2(sqrt(area) / refer_scale))`` of a feature pyramid.

    Returns each level's boxes; where each box is once those are joined, as ``[count, 1]``; and, given each image's
    ``rois_num``, those numbers for each level.
    """
    check_boxes("distribute_fpn_proposals", "fpn_rois", fpn_rois, 2)
    if min_level > max_level:
        raise ValueError(f"distribute_fpn_proposals: min_level {min_level} exceeds max_level {max_level}.")
    part_count("distribute_fpn_proposals", max_level - min_level + 1)
    rois = fpn_rois.detach()
    sides = extents(rois, 0)
    sides = _ops.where(sides < 0, 0.0, sides + int(pixel_offset))
    exact = _ops.log2(_ops.sqrt(sides[:, 0] * sides[:, 1]) / refer_scale + 1e-6) + refer_level
    levels = _ops.clip(_ops.cast(_ops.floor(exact), int64), min_level, max_level)
    members = [_ops.nonzero(levels == level)[:, 0] for level in range(min_level, max_level + 1)]
    restore = _ops.cast(_ops.unsqueeze(_ops.sort(_ops.sort(levels)[1])[1], 1), int32)
    counts = None
    if rois_num is not None:
        images = _ops.repeat_indices(rois_num, dims_of(rois_num)[0])
        owners = [_ops.gather(images, rows) for rows in members]
        counts = [_ops.index_sum(_ops.full(dims_of(each), 1, int32), [each], 0, dims_of(rois_num)) for each in owners]
    return [_ops.gather(rois, rows) for rows in members], restore, counts


class RoIAlign(Layer):
    """`roi_align` as a layer."""

    def __init__(self, output_size: int | Sequence[int], spatial_scale: float = 1.0) -> None:
        super().__init__()
        self._output_size = output_size
        self._spatial_scale = spatial_scale

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor, aligned: bool = True) -> Tensor:
        return roi_align(x, boxes, boxes_num, self._output_size, self._spatial_scale, aligned=aligned)


class RoIPool(Layer):
    """`roi_pool` as a layer."""

    def __init__(self, output_size: int | Sequence[int], spatial_scale: float = 1.0) -> None:
        super().__init__()
        self._output_size = output_size
        self._spatial_scale = spatial_scale

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor) -> Tensor:
        return roi_pool(x, boxes, boxes_num, self._output_size, self._spatial_scale)

    def extra_repr(self) -> str:
        return f"output_size={self._output_size}, spatial_scale={self._spatial_scale}"


class PSRoIPool(Layer):
    """`psroi_pool` as a layer."""

    def __init__(self, output_size: int | Sequence[int], spatial_scale: float = 1.0) -> None:
        super().__init__()
        self.output_size = output_size
        self.spatial_scale = spatial_scale

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor) -> Tensor:
        return psroi_pool(x, boxes, boxes_num, self.output_size, self.spatial_scale)
