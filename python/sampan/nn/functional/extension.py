"""Functions on sequences and videos."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import DTypeLike, int64, is_floating
from sampan.nn.functional._checks import require_same_shape
from sampan.tensor import diag_embed
from sampan.tensor._precision import widened
from sampan.tensor._sizes import Size, is_exactly, may_be

__all__ = ["diag_embed", "gather_tree", "sequence_mask", "temporal_shift"]


def sequence_mask(x: Tensor, maxlen: Size | None = None, dtype: DTypeLike = "int64", name: str | None = None) -> Tensor:
    """For each length in ``x``, that many ones and then zeros up to ``maxlen``, which by default is the longest.

    >>> sequence_mask(sampan.to_tensor([1, 3])).tolist()
    [[1, 0, 0], [1, 1, 1]]
    """
    if maxlen is None or is_exactly(maxlen, -1):
        maxlen = _ops.max(_ops.pad(_ops.flatten(_ops.cast(x, int64)), [0, 1], 0))
    # In a narrow dtype, positions would wrap or round.
    lengths = widened(x) if is_floating(x.dtype) else x.astype(int64)
    return _ops.cast(_ops.progression(maxlen, 0, 1, lengths.dtype) < _ops.unsqueeze(lengths, -1), dtype)


def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    """The whole sequences of a beam search, from each step's ``ids`` and the beams that they extend.

    All three are ``[time, batch, beams]``.
    """
    require_same_shape("gather_tree", "ids and parents", ids, parents)
    return _ops.take_along_axis(ids, _ops.trace_beams(parents.astype(int64)), 2)


def temporal_shift(
    x: Tensor, seg_num: int, shift_ratio: float = 0.25, name: str | None = None, data_format: str = "NCHW"
) -> Tensor:
    """Mix the frames of clips that are each ``seg_num`` images of the batch.

    The first ``shift_ratio`` of the channels come from the frame before, and as many more from the one after. Beyond
    the ends of a clip they are zero.
    """
    if data_format not in ("NCHW", "NHWC"):
        raise ValueError(f"temporal_shift: data_format must be 'NCHW' or 'NHWC', but is {data_format!r}.")
    if x.ndim != 4 or seg_num < 1 or not may_be(dims_of(x)[0] % seg_num, 0):
        raise ValueError(
            "(InvalidArgument) "
            f"temporal_shift: x must be 4-D and hold clips of {seg_num} frames, but is {list(x.shape)}."
        )
    if not 0 < shift_ratio < 0.5:
        raise ValueError(
            f"(InvalidArgument) temporal_shift: shift_ratio must lie between 0 and 0.5, but is {shift_ratio}."
        )
    axis = data_format.index("C") + 1
    clips = _ops.reshape(x, [dims_of(x)[0] // seg_num, seg_num, *dims_of(x)[1:]])
    channels = dims_of(clips)[axis]
    ends = [channels * shift_ratio, channels * 2 * shift_ratio]
    first, second = (_ops.item(_ops.cast(end, int64)) if isinstance(end, Tensor) else int(end) for end in ends)
    before, after, rest = _ops.split(clips, [first, second - first, channels - second], axis)
    others = [0] * 6
    shifted = [_ops.pad(before, [0, 0, 1, -1, *others], 0), _ops.pad(after, [0, 0, -1, 1, *others], 0), rest]
    return _ops.reshape(_ops.concat(shifted, axis), dims_of(x))
