"""Running results and differences."""

import itertools

import numpy as np
from scipy import integrate

import sampan
from sampan import _ops
from tests.ops.spec import FLOAT_32_64, FLOATING, INEXACT, Case, Raises, composed, distinct, rand, values

ALONG_AXES = [Case(rand(2, 3)), Case(rand(2, 4, 3), 1), Case(rand(2, 5), -1), Case(rand(), 0), Case(rand(0, 3), 0)]


def scan(function):
    def ref(x, axis=None):
        return x if x.ndim == 0 and axis is not None else function(x.ravel() if axis is None else x, axis or 0)

    return ref


def recurrence(factor, term, axis, reverse):
    factors, results = np.moveaxis(factor, axis, 0), np.moveaxis(term, axis, 0)
    order = list(range(len(results)))[:: -1 if reverse else 1]
    for before, place in itertools.pairwise(order):
        results[place] += factors[place] * results[before]
    return term


def running_extreme(extreme):
    def last_position(line):
        best = extreme.accumulate(line)
        return np.maximum.accumulate(np.where((line == best) | np.isnan(line), np.arange(len(line)), 0))

    def ref(x, axis=None, dtype="int64"):
        x, axis = (x.ravel(), 0) if axis is None else (x, axis)
        positions = np.apply_along_axis(last_position, axis, x) if x.size else np.zeros(x.shape)
        return extreme.accumulate(x, axis), positions.astype(dtype)

    return ref


def integral(function):
    return lambda y, x=None, dx=None, axis=-1: function(y, x, dx=1 if dx is None else dx, axis=axis)


SCAN_OPS = [
    composed(
        lambda *args: _ops.linear_recurrence(*args),
        recurrence,
        Case(rand(2, 4, 3), rand(2, 4, 3), 1, False),
        Case(rand(2, 5), rand(2, 5), -1, True),
        Case(rand(0, 2), rand(0, 2), 0, True),
        name="linear_recurrence",
        dtypes=(*FLOAT_32_64, "complex128"),
    ),
    composed(
        sampan.cumprod,
        scan(lambda x, axis: np.cumprod(x, axis, x.dtype)),
        *ALONG_AXES,
        Case(values([[2, 0, 3, 1], [0, 5, 0, 2]]), 1),
        dtypes=("int8", "int64", *INEXACT),
        inplace=sampan.cumprod_,
        errors=[Raises(ValueError, "axis 2", rand(2, 3), 2)],
    ),
    composed(
        sampan.logcumsumexp,
        scan(np.logaddexp.accumulate),
        *ALONG_AXES,
        Case(values([[-np.inf, -np.inf, 1, -np.inf, 2], [900, 901, -900, 0, 1]]), 1).only(*FLOAT_32_64),
        Case(values([1, np.inf, np.inf, np.nan, 1], grad=False)),
        dtypes=FLOATING,
    ),
    *(
        composed(
            function,
            running_extreme(extreme),
            Case(distinct(2, 3)),
            Case(distinct(2, 5, 3), 1, "int32"),
            Case(values([[1, 1, 0, 1], [2, 3, 3, 2]], grad=False), -1),
            Case(values([1, np.nan, 3, np.nan, 0], grad=False)).only(*FLOAT_32_64),
            Case(rand(0, 3), 0),
            dtypes=("int32", *FLOAT_32_64),
            errors=[Raises(IndexError, "axis 2", rand(2, 3), 2), Raises(ValueError, "int32", rand(2), 0, "float32")],
        )
        for function, extreme in [(sampan.cummax, np.maximum), (sampan.cummin, np.minimum)]
    ),
    composed(
        sampan.diff,
        np.diff,
        Case(rand(2, 5)),
        Case(rand(4, 2), 2, 0, prepend=rand(1, 2), append=rand(2, 2)),
        Case(rand(3), 5),
        dtypes=("bool", "int32", *FLOAT_32_64),
        errors=[Raises(ValueError, "at least 1", rand(3), 0)],
    ),
    *(
        composed(
            function,
            integral(ref),
            Case(rand(2, 5)),
            Case(rand(4, 2), rand(4), axis=0),
            Case(rand(2, 4), rand(2, 4)),
            Case(rand(0, 3), dx=0.5),
            errors=[Raises(ValueError, "not both", rand(3), rand(3), 1.0), Raises(TypeError, "floating", np.arange(3))],
        )
        for function, ref in [
            (sampan.trapezoid, integrate.trapezoid),
            (sampan.cumulative_trapezoid, integrate.cumulative_trapezoid),
        ]
    ),
]
