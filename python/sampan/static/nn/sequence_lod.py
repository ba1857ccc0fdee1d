"""Operators on rows that form sequences of different lengths."""

from __future__ import annotations

from collections.abc import Sequence

import sampan
from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.param_attr import ParamAttrLike
from sampan.nn._named_activations import activated
from sampan.static.nn._parameters import LayerParameters
from sampan.tensor._lod import offsets_of, with_offsets

_POOL_TYPES = ("sum", "average", "sqrt", "max", "first", "last")


def im2sequence(
    x: Tensor,
    y: Tensor | None,
    kernels: Sequence[int],
    strides: Sequence[int],
    paddings: Sequence[int],
    out_stride: Sequence[int],
) -> Tensor:
    """Every window of the NCHW images ``x`` as a row of ``C * kh * kw`` columns, with a sequence for each image.

    ``paddings`` are up, left, down and right. If there are several images, ``y`` of shape ``[N, 2]`` crops each to a
    height and a width, once these are divided by ``out_stride`` and rounded up.
    """
    return with_offsets(*_ops.im2sequence(x, y, kernels, strides, paddings, out_stride))


class _Sequences:
    def __init__(self, function: str, x: Tensor) -> None:
        if (offsets := offsets_of(x)) is None:
            raise ValueError(
                f"{function}: the input, of shape {list(x.shape)}, has no sequences. They come from im2sequence, or "
                "from static.data with lod_level=1."
            )
        self.offsets = offsets
        self.starts, self.ends = offsets[:-1], offsets[1:]
        self.lengths = self.ends - self.starts
        self.count = dims_of(self.lengths)[0]

    def numbers(self) -> Tensor:
        """For each row, the sequence that it is in."""
        return _ops.repeat_indices(self.lengths, self.count)


def _as_column(values: Tensor, like: Tensor) -> Tensor:
    return _ops.reshape(values, [dims_of(values)[0], *[1] * (like.ndim - 1)])


def _rows_or(x: Tensor, positions: Tensor, present: Tensor, value: float) -> Tensor:
    padded = _ops.concat([x, _ops.full([1, *dims_of(x)[1:]], value, x.dtype)], 0)
    return sampan.index_select(padded, _ops.where(present, positions, dims_of(x)[0]), 0)


def sequence_pool(input: Tensor, pool_type: str, is_test: bool = False, pad_value: float = 0.0) -> Tensor:
    """One row for each sequence: its "sum", "average", "max", "first" or "last", or ``pad_value`` if it is empty.

    "sqrt" is the sum over the square root of the length.
    """
    if (kind := pool_type.lower()) not in _POOL_TYPES:
        raise ValueError(f"sequence_pool: pool_type must be one of {_POOL_TYPES}, but is {pool_type!r}.")
    sequences = _Sequences("sequence_pool", input)
    present = sequences.lengths > 0
    if kind in ("first", "last"):
        return _rows_or(input, sequences.starts if kind == "first" else sequences.ends - 1, present, pad_value)
    pooled = _ops.full([sequences.count, *dims_of(input)[1:]], 0, input.dtype)
    if kind == "max":
        numbers = _ops.expand(_as_column(sequences.numbers(), input), dims_of(input))
        pooled = sampan.put_along_axis(pooled, numbers, input, 0, "amax", include_self=False, broadcast=False)
    else:
        pooled = _ops.index_add(pooled, sequences.numbers(), 0, input)
    if kind in ("average", "sqrt"):
        lengths = _as_column(_ops.maximum(sequences.lengths, 1).astype(input.dtype), input)
        pooled = pooled / (lengths if kind == "average" else _ops.sqrt(lengths))
    return _ops.where(_as_column(present, input), pooled, _ops.full([], pad_value, pooled.dtype))


def sequence_first_step(input: Tensor) -> Tensor:
    """The first row of each sequence."""
    return sequence_pool(input, "first")


def sequence_last_step(input: Tensor) -> Tensor:
    """The last row of each sequence."""
    return sequence_pool(input, "last")


def sequence_softmax(input: Tensor, use_cudnn: bool = False, name: str | None = None) -> Tensor:
    """The softmax over the rows of each sequence."""
    sequences = _Sequences("sequence_softmax", input)
    numbers, offsets = sequences.numbers(), sequences.offsets
    powers = _ops.exp(input - sampan.index_select(sequence_pool(input, "max").detach(), numbers, 0))
    sums = sequence_pool(with_offsets(powers, offsets), "sum")
    return with_offsets(powers / sampan.index_select(sums, numbers, 0), offsets)


def sequence_expand(x: Tensor, y: Tensor, ref_level: int = -1, name: str | None = None) -> Tensor:
    """Each sequence of ``x``, or if it has none each row, as many times as the matching sequence of ``y`` is long."""
    if ref_level not in (-1, 0):
        raise ValueError(f"sequence_expand: sequences have one level, but ref_level is {ref_level}.")
    repeats = _Sequences("sequence_expand", y)
    if offsets_of(x) is None:
        return with_offsets(sampan.repeat_interleave(x, repeats.lengths, 0), repeats.offsets)
    source = _Sequences("sequence_expand", x)
    starts, lengths = (sampan.repeat_interleave(item, repeats.lengths, 0) for item in (source.starts, source.lengths))
    offsets = sampan.concat([sampan.zeros([1], "int64"), lengths.cumsum(0)])
    shifts = sampan.repeat_interleave(starts - offsets[:-1], lengths, 0)
    return with_offsets(sampan.index_select(x, shifts + sampan.arange(dims_of(shifts)[0]), 0), offsets)


def shifted_rows(function: str, x: Tensor, shifts: Sequence[int]) -> list[Tensor]:
    """For each shift, the rows that lie that much later in the same sequence, or zeros."""
    sequences = _Sequences(function, x)
    numbers, rows = sequences.numbers(), sampan.arange(dims_of(x)[0])
    starts, ends = sequences.starts[numbers], sequences.ends[numbers]
    return [_rows_or(x, rows + shift, (rows + shift >= starts) & (rows + shift < ends), 0) for shift in shifts]


def sequence_conv(
    input: Tensor,
    num_filters: int,
    filter_size: int = 3,
    filter_stride: int = 1,
    padding: bool = True,
    padding_start: int | None = None,
    bias_attr: ParamAttrLike = None,
    param_attr: ParamAttrLike = None,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """A linear map of ``filter_size`` rows around each row, from ``padding_start`` on, with zeros past a sequence."""
    if filter_stride != 1:
        raise ValueError(f"sequence_conv: filter_stride must be 1, but is {filter_stride}.")
    start = -(filter_size // 2) if padding_start is None else padding_start
    layer = LayerParameters("sequence_conv", name, input)
    weight = layer.weight([filter_size * input.shape[1], num_filters], param_attr)
    windows = sampan.concat(shifted_rows("sequence_conv", input, range(start, start + filter_size)), 1)
    out = sampan.nn.functional.linear(windows, weight, layer.bias([num_filters], bias_attr))
    return with_offsets(activated(out, act), offsets_of(input))
