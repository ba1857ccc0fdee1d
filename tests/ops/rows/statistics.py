"""Searching, counting, and values at given ranks."""

import numpy as np
from scipy import stats

import sampan
from tests.ops.spec import FLOAT_32_64, Case, Raises, composed, distinct, ints, positive, rand, values

NUMBERS = ("int32", *FLOAT_32_64)
WITH_NAN = values([[1, np.nan, 3, np.nan], [4, 6, 5, 2], [np.nan] * 4], grad=False)


def few(*shape):
    """Values that repeat."""
    return rand(*shape, low=0, high=3, grad=False).map(np.floor)


def ascending(*shape):
    return few(*shape).map(np.sort)


def searchsorted(sequence, values, out_int32=False, right=False, side=None, sorter=None):
    if sorter is not None:
        sequence = np.take_along_axis(sequence, sorter, -1)
    rows, wanted = sequence[..., None, :] if sequence.ndim > 1 else sequence, values[..., None]
    before = rows <= wanted if right or side == "right" else rows < wanted
    return (before | np.isnan(wanted)).sum(-1, "int32" if out_int32 else "int64")


def unique(x, return_index=False, return_inverse=False, return_counts=False, axis=None, dtype="int64"):
    found, *extras = np.unique(x, True, True, True, axis, equal_nan=False)
    wanted = (return_index, return_inverse, return_counts)
    return found, *(extra.ravel().astype(dtype) for extra, asked in zip(extras, wanted, strict=True) if asked)


def unique_consecutive(x, return_inverse=False, return_counts=False, axis=None):
    items = x.ravel() if axis is None else np.moveaxis(x, axis, 0)
    starts = np.array([i == 0 or not np.array_equal(items[i], items[i - 1]) for i in range(len(items))], bool)
    runs = np.cumsum(starts) - 1
    extras = [runs] * return_inverse + [np.bincount(runs)] * return_counts
    return np.moveaxis(items[starts], 0, axis or 0), *extras


def with_index(x, index, axis, keepdim):
    results = np.take_along_axis(x, index, axis), index
    return results if keepdim else [result.squeeze(axis) for result in results]


def kthvalue(x, k, axis=-1, keepdim=False):
    return with_index(x, np.take(np.argsort(x, axis, "stable"), [k - 1], axis), axis, keepdim)


def mode(x, axis=-1, keepdim=False):
    is_mode = np.flip(x == stats.mode(x, axis, keepdims=True).mode, axis)
    return with_index(x, x.shape[axis] - 1 - np.argmax(is_mode, axis, keepdims=True), axis, keepdim)


def median(function):
    def ref(x, axis=None, keepdim=False, mode="avg"):
        if mode == "avg":
            return function(x, tuple(axis) if isinstance(axis, list) else axis, keepdims=keepdim)
        return kthvalue(x, (x.shape[axis] + 1) // 2, axis, keepdim)

    return ref


def quantile(function):
    def ref(x, q, axis=None, keepdim=False, interpolation="linear"):
        return function(x, q, tuple(axis) if isinstance(axis, list) else axis, method=interpolation, keepdims=keepdim)

    return ref


def histogram(x, bins, low=0, high=0, weight=None, density=False):
    counts = np.histogram(x, bins, (low, high) if low != high else None, density, weight)[0]
    return counts if weight is None and not density else counts.astype("float32")


def histogramdd(x, bins, ranges=None, density=False, weights=None):
    ranges, weights = ranges and np.reshape(ranges, (-1, 2)), None if weights is None else weights.ravel()
    return np.histogramdd(x.reshape(-1, x.shape[-1]), bins, ranges, density, weights)


STATISTICS_OPS = [
    composed(
        sampan.searchsorted,
        searchsorted,
        Case(ascending(6), few(2, 3)),
        Case(ascending(2, 5), few(2, 3), True, True),
        Case(values([3, 1, 2]), few(4), side="right", sorter=np.array([1, 2, 0])),
        Case(ascending(4), np.array([np.nan, np.inf, -np.inf, 0.5])),
        Case(rand(37).map(np.sort), rand(200, low=-3, high=3)),
        Case(rand(0), rand()),
        dtypes=NUMBERS,
        grad_order=0,
        errors=[
            Raises(RuntimeError, "only along the last axis", rand(2, 3), rand(3)),
            Raises(ValueError, "side", rand(3), rand(3), side="up"),
        ],
    ),
    composed(
        sampan.bucketize,
        lambda x, bounds, right=False: np.digitize(x, bounds, not right),
        Case(few(2, 3), ascending(4)),
        Case(few(0), ascending(4), right=True),
        errors=[Raises(ValueError, "1-D", rand(3), rand(2, 3))],
    ),
    composed(sampan.argwhere, np.argwhere, Case(few(2, 3)), Case(few(0))),
    composed(sampan.msort, lambda x: np.sort(x, 0), Case(distinct(3, 2)), Case(rand(0))),
    composed(
        sampan.kthvalue,
        kthvalue,
        Case(distinct(2, 5), 2),
        Case(few(6, 2), 4, 0, True),
        Case(rand(0, 2), 1),
        errors=[Raises(ValueError, "at least 1", rand(3), 0), Raises(ValueError, "4", rand(3), 4)],
    ),
    composed(sampan.mode, mode, Case(distinct(2, 3)), Case(few(7, 2, 3), 0, True), Case(rand(0, 2)), dtypes=NUMBERS),
    composed(
        sampan.unique,
        unique,
        Case(few(2, 5)),
        Case(few(9), True, True, True),
        Case(few(2, 9), True, True, True, 1, "int32"),
        Case(WITH_NAN, False, False, True).only("float32"),
        Case(few(0), True, True, True),
        dtypes=("bool", *NUMBERS),
    ),
    composed(
        sampan.unique_consecutive,
        unique_consecutive,
        Case(few(2, 5), True, True),
        Case(values([[1, 1, 1, 1], [2, 2, 3, 2]], grad=False), True, True, 1),
        Case(few(0)),
        dtypes=NUMBERS,
    ),
    composed(
        sampan.isin,
        np.isin,
        Case(few(2, 4), few(1, 2)),
        Case(WITH_NAN, WITH_NAN, invert=True).only("float32"),
        Case(few(3), few(0)),
        dtypes=NUMBERS,
    ),
    composed(
        sampan.bincount,
        np.bincount,
        Case(ints(9, high=5)),
        Case(ints(9, high=5, dtype="int32"), rand(9), 7),
        Case(ints(0, high=1), None, 2),
        grad_order=0,
        errors=[
            Raises(ValueError, "element 1 is -1", np.array([0, -1])),
            Raises(TypeError, "integers", rand(2)),
            Raises(ValueError, "weights", np.arange(2), rand(3)),
        ],
    ),
    composed(
        sampan.histogram,
        histogram,
        Case(rand(4, 5), 7),
        Case(rand(20), 3, -1, 1.5, positive(20)),
        Case(rand(20), 3, density=True),
        Case(rand(20), 3, 5, 5),
        Case(rand(0), 2, 0, 1),
        dtypes=NUMBERS,
        grad_order=0,
        errors=[
            Raises(ValueError, "max - min.*-1", rand(3), 2, 2, 1),
            Raises(ValueError, "finite", values([1, np.inf]), 2),
            Raises(ValueError, "one bin", rand(3), 0),
        ],
    ),
    composed(
        sampan.histogram_bin_edges,
        np.histogram_bin_edges,
        Case(rand(4, 5), 3),
        Case(values([2, 2]), 4),
        no_empty="there is always an edge",
        out_dtype="float32",
        grad_order=0,
    ),
    composed(
        sampan.histogramdd,
        histogramdd,
        Case(rand(3, 5, 2, known=(-1,)), 3),
        Case(rand(3, 5, 2, known=(-1,)), [2, 3], [-1, 2, -2, 1], True, positive(3, 5)),
        Case(rand(0, 1, known=(-1,)), [values([0, 1, 3])]),
        grad_order=0,
        errors=[
            Raises(AssertionError, "do not fit", rand(3, 2), [2]),
            Raises(ValueError, "64 bits", rand(3, 20, known=(-1,))),
        ],
    ),
    *(
        composed(
            function,
            median(ref),
            Case(distinct(2, 3)),
            Case(distinct(2, 5, 2), 1, True),
            Case(distinct(4, 2), 0, False, "min"),
            Case(WITH_NAN, 1),
            Case(rand(2, 0), 1).only("float32"),
            Case(rand(), None),
            *more,
            errors=[Raises(ValueError, "axis 2", rand(2, 3), 2), Raises(ValueError, "mode", rand(2), mode="max")],
        )
        for function, ref, more in [
            (sampan.median, np.median, []),
            (sampan.nanmedian, np.nanmedian, [Case(distinct(2, 3, 2), [0, -1], True)]),
        ]
    ),
    *(
        composed(
            function,
            quantile(ref),
            Case(distinct(2, 3), 0.3),
            Case(distinct(2, 3, 3), [0, 0.45, 1], [0, 2], True),
            Case(distinct(5, 2), values([0.3, 0.6], known=True), 0),
            Case(WITH_NAN, 0.4, 1),
            *(Case(distinct(6), [0.3, 0.5], 0, False, way).only("float32") for way in ways),
            Case(rand(0, 2), 0.5, 1).only("float32"),
            errors=[
                Raises(ValueError, r"q in \[0, 1\], but got 1.5", rand(3), 1.5),
                Raises(ValueError, "interpolation", rand(3), 0.5, interpolation="cubic"),
            ],
        )
        for function, ref, ways in [
            (sampan.quantile, np.quantile, ["lower", "higher", "midpoint", "nearest"]),
            (sampan.nanquantile, np.nanquantile, []),
        ]
    ),
]
