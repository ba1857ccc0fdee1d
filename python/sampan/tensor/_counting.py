"""Which values occur, and how often. No result has a gradient, and each NaN counts as a value of its own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.framework.dtype import DType, DTypeLike, float32, float64, int64, is_floating
from sampan.tensor._new_tensors import dtype_or_default
from sampan.tensor._size_checks import check_sizes, same_shape
from sampan.tensor._sizes import Size, axis_position, index_dtype
from sampan.tensor.methods import tensor_method

__all__ = ["bincount", "histogram", "histogram_bin_edges", "histogramdd", "isin", "unique", "unique_consecutive"]


def _flat(x: Tensor) -> Tensor:
    return _ops.flatten(_ops.detach(x), 0, -1)


def _items(function: str, x: Tensor, axis: int | None) -> tuple[Tensor, int, Tensor]:
    """``x`` and the axis along which its items lie, and the items as the elements of a vector or rows of a matrix."""
    if axis is None:
        x = _flat(x)
        return x, 0, x
    x, axis = _ops.detach(x), axis_position(function, axis, x.ndim)
    moved = _ops.transpose(x, [axis, *(other for other in range(x.ndim) if other != axis)])
    return x, axis, _ops.reshape(moved, [dims_of(moved)[0], math.prod(dims_of(moved)[1:])])


def _run_starts(items: Tensor) -> Tensor:
    """Which items start a run of equal ones."""
    differs = items != _ops.roll(items, [1], [0])
    return _ops.slice_scatter(_ops.any(differs, [1]) if items.ndim > 1 else differs, True, [0], [0], [1], [1])


def _run_lengths(starts: Tensor, count: Size) -> Tensor:
    return _ops.pad(starts, [-1, 1], count) - starts


def _with_extras(values: Tensor, extras: list[Tensor], dtype: DType) -> Any:
    return (values, *(extra.astype(dtype) for extra in extras)) if extras else values


@tensor_method
@aliases(x="input", axis="dim")
def unique(
    x: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DTypeLike = "int64",
    sorted: bool = True,
    name: str | None = None,
) -> Any:
    """The distinct elements, or slices along ``axis``, always in ascending order.

    On request, a tuple with vectors of ``dtype`` after it: where each first occurs in ``x``; for each item of ``x``,
    its place in the result; and how often each occurs.
    """
    x, axis, items = _items("unique", x, axis)
    if items.ndim == 1:
        ordered, order = _ops.sort(items, 0)
    else:
        ordered = _ops.gather(items, order := _ops.row_order(items), 0)
    is_start = _run_starts(ordered)
    starts = _ops.select(_ops.nonzero(is_start), 1, 0)
    firsts = _ops.gather(order, starts, 0)
    extras = [firsts] if return_index else []
    if return_inverse:
        extras.append(_ops.scatter(order, order, _ops.cumsum(is_start, 0) - 1))
    if return_counts:
        extras.append(_run_lengths(starts, dims_of(items)[0]))
    return _with_extras(_ops.gather(x, firsts, axis), extras, index_dtype("unique", dtype))


@tensor_method
@aliases(x="input", axis="dim")
def unique_consecutive(
    x: Tensor,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Any:
    """The first of each run of equal elements, or slices along ``axis``. The other results are as for ``unique``."""
    x, axis, items = _items("unique_consecutive", x, axis)
    is_start = _run_starts(items)
    starts = _ops.select(_ops.nonzero(is_start), 1, 0)
    extras = [_ops.cumsum(is_start, 0) - 1] if return_inverse else []
    if return_counts:
        extras.append(_run_lengths(starts, dims_of(items)[0]))
    return _with_extras(_ops.gather(x, starts, axis), extras, index_dtype("unique_consecutive", dtype))


@tensor_method
@aliases(x="elements", test_x="test_elements")
def isin(
    x: Tensor, test_x: Tensor, assume_unique: bool = False, invert: bool = False, name: str | None = None
) -> Tensor:
    """Where an element of ``x`` is among those of ``test_x``; with ``invert``, where it is not."""
    if not isinstance(x, Tensor) or not isinstance(test_x, Tensor):
        raise TypeError(f"isin takes two tensors, but got {type(x).__name__} and {type(test_x).__name__}.")
    known = _ops.sort(_flat(test_x), 0)[0]
    found = (_ops.searchsorted(known, x, True) > _ops.searchsorted(known, x, False)) & ~_ops.isnan(x)
    return ~found if invert else found


def _weights(function: str, weights: Tensor, shape: Sequence[Size]) -> Tensor:
    check_sizes(
        same_shape(dims_of(weights), shape),
        "(InvalidArgument) {}: the weights must have the shape {}, but have {}.",
        function,
        shape,
        dims_of(weights),
    )
    return _ops.cast(_ops.reshape(_flat(weights), [math.prod(shape)]), float64)


@tensor_method
@aliases(x="input")
def bincount(x: Tensor, weights: Tensor | None = None, minlength: Size = 0, name: str | None = None) -> Tensor:
    """How often each of 0, 1, ... occurs in ``x``, or the sum of its ``weights``, for ``minlength`` or more."""
    counts = _ops.bincount(x, minlength)
    if weights is None:
        return counts
    sums = _ops.index_sum(_weights("bincount", weights, dims_of(x)), [x.astype(int64)], 0, dims_of(counts))
    return sums.astype(float32 if weights.dtype == float32 else float64)


def _span(function: str, values: Tensor, bounds: Sequence[float] | None, margin: float) -> tuple[Tensor, Tensor]:
    """The ends of the bins in float64: by default the extremes of ``values``; ``margin`` further out if they meet."""
    if bounds is None:
        wide = values.astype(float64)
        is_empty = dims_of(values)[0] == 0
        low = _ops.where(is_empty, 0, _ops.min(_ops.pad(wide, [0, 1], math.inf)))
        high = _ops.where(is_empty, 0, _ops.max(_ops.pad(wide, [0, 1], -math.inf)))
    else:
        # A bound is rounded as the values were, so that a value at an end is inside.
        precision = values.dtype if is_floating(values.dtype) else float64
        low, high = (_ops.full([], bound, precision).astype(float64) for bound in bounds)
    width = high - low
    width = _ops.require(
        width, (width >= 0) & _ops.isfinite(width), f"{function} needs a finite max - min of at least 0"
    )
    widening = _ops.where(width == 0, margin, width * 0)
    return low - widening, high + widening


def _check_bins(function: str, bins: int) -> None:
    if bins < 1:
        raise ValueError(f"(InvalidArgument) {function}: there must be at least one bin, but bins is {bins}.")


def _totals(places: Tensor, inside: Tensor, count: Size, weights: Tensor | None) -> Tensor:
    amounts = inside.astype(int64) if weights is None else _ops.where(inside, weights, 0)
    return _ops.index_sum(amounts, [_ops.where(inside, places, 0)], 0, [count])


@tensor_method
def histogram(
    input: Tensor,
    bins: int = 100,
    min: float = 0.0,
    max: float = 0.0,
    weight: Tensor | None = None,
    density: bool = False,
    name: str | None = None,
) -> Tensor:
    """How many elements fall in each of ``bins`` equal parts of ``[min, max]``, or of their range if the two are equal.

    With ``weight`` their weights are summed, and with ``density`` the result has an integral of 1; both give float32.
    """
    _check_bins("histogram", bins)
    values = _flat(input)
    low, high = _span("histogram", values, None if min == max else (min, max), 1)
    values = values.astype(float64)
    places = _ops.minimum(((values - low) * bins / (high - low)).astype(int64), bins - 1)
    weights = None if weight is None else _weights("histogram", weight, dims_of(input))
    totals = _totals(places, (values >= low) & (values <= high), bins, weights)
    if density:
        totals = totals.astype(float64) / _ops.sum(totals) * (bins / (high - low))
    return totals if weight is None and not density else totals.astype(float32)


@tensor_method
def histogram_bin_edges(
    input: Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0, name: str | None = None
) -> Tensor:
    """The ``bins + 1`` edges of equal parts of ``[min, max]``, which by default is the range of ``input``."""
    _check_bins("histogram_bin_edges", bins)
    span = _span("histogram_bin_edges", _flat(input), None if min == max == 0 else (min, max), 0.5)
    return _ops.linspace(*span, bins + 1, dtype_or_default(None))


@tensor_method
def histogramdd(
    x: Tensor,
    bins: int | Sequence[int] | Sequence[Tensor] = 10,
    ranges: Sequence[float] | None = None,
    density: bool = False,
    weights: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """The histogram of points whose coordinates lie along the last axis of ``x``, and its edges for each coordinate.

    ``bins`` is a count, or a count or a vector of edges for each coordinate. ``ranges`` has a low and a high end for
    each in turn. ``weights`` and ``density`` are as for ``histogram``.
    """
    if x.ndim < 2 or not is_floating(x.dtype):
        raise AssertionError(
            f"histogramdd: x must be floating and at least 2-D, but is {x.dtype} of shape {list(x.shape)}."
        )
    rank = int(dims_of(x)[-1])
    each: list[Any] = [bins] * rank if isinstance(bins, int) else list(bins)
    if len(each) != rank or (ranges is not None and len(ranges) != 2 * rank):
        raise AssertionError(f"histogramdd: {rank} coordinates do not fit {len(each)} bins and the ranges {ranges}.")
    count = math.prod(dims_of(x)[:-1])
    places, inside = _ops.full([count], 0, int64), _ops.full([count], True, "bool")
    all_edges = []
    for axis, given in enumerate(each):
        values = _flat(_ops.select(x, -1, axis))
        if isinstance(given, Tensor):
            edges = _flat(given).astype(x.dtype)
        else:
            _check_bins("histogramdd", given)
            bounds = None if ranges is None else ranges[2 * axis : 2 * axis + 2]
            edges = _ops.linspace(*_span("histogramdd", values, bounds, 0.5), given + 1, x.dtype)
        places = places * (dims_of(edges)[0] - 1) + _ops.searchsorted(edges[1:-1], values, True)
        inside = inside & (values >= edges[0]) & (values <= edges[-1])
        all_edges.append(edges)
    amounts = None if weights is None else _weights("histogramdd", weights, dims_of(x)[:-1])
    shape = [dims_of(edges)[0] - 1 for edges in all_edges]
    totals = _ops.reshape(_totals(places, inside, math.prod(shape), amounts), shape).astype(float64)
    if density:
        volumes = _ops.full([], 1, float64)
        for edges in all_edges:
            volumes = _ops.unsqueeze(volumes, [-1]) * (edges[1:] - edges[:-1]).astype(float64)
        totals = totals / _ops.sum(totals) / volumes
    return totals.astype(x.dtype), all_edges
