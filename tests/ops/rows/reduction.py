import numpy as np
import scipy.special

import sampan
from sampan import _ops
from tests.ops.spec import (
    ALL,
    BOOL,
    COMPLEX,
    DTYPE,
    FLOAT_32_64,
    FLOATING,
    INEXACT,
    INTEGER,
    NUMERIC,
    REAL,
    Case,
    OpSpec,
    Raises,
    distinct,
    nonzero,
    rand,
    values,
)

WITH_NAN = values([[1, np.nan, 3, np.nan], [4, 6, 5, 2]], grad=False)
NOTHING_TO_CHOOSE = Raises(ValueError, r"no element.*\[0, 3\]", rand(0, 3), 0)


def over_axes(function):
    """A NumPy reduction under Paddle's arguments."""

    def ref(x, axis=None, keepdim=False, **options):
        axes = None if axis in (None, []) or x.ndim == 0 else tuple(np.atleast_1d(axis))
        return function(x, axis=axes, keepdims=keepdim, **options)

    return ref


def reduction(function, ref, make=rand, dtypes=FLOATING, more=(), errors=(), **options):
    cases = [
        Case(make(3, 5)),
        Case(make(2, 3, 4), axis=[0, -1]),
        Case(make(2, 3, 2), axis=1, keepdim=True).only("float32", "float64"),
        Case(make(3, 2), axis=[], keepdim=True).only("float32"),
        Case(make(0, 3), axis=1).only("float32"),
        *more,
    ]
    errors = [
        Raises(ValueError, "axis 2 is out of range", rand(2, 3), axis=2),
        Raises(ValueError, "more than once", rand(2, 3), axis=[1, -1]),
        *errors,
    ]
    return OpSpec(function, over_axes(ref), dtypes=dtypes, cases=cases, errors=errors, **options)


def total(x, dtype=None, **options):
    return np.sum(x, dtype=dtype or (np.int64 if x.dtype in (bool, np.int32) else x.dtype), **options)


def variance(x, unbiased=True, correction=1, **options):
    return np.var(x, ddof=correction if unbiased else 0, **options)


def position(function):
    return lambda x, axis=None, keepdim=False, dtype="int64": function(x, axis, keepdims=keepdim).astype(dtype)


def sum_to(x, shape):
    padded = [1] * (x.ndim - len(shape)) + shape
    return x.sum(tuple(i for i, size in enumerate(padded) if size == 1), dtype=x.dtype).reshape(shape)


OF_NOTHING = Case(rand(0, 3), axis=0).only("float32", "int64")
OF_SCALAR = Case(rand(), axis=0).only("float32")

REDUCTION_OPS = [
    reduction(
        sampan.sum,
        total,
        dtypes=ALL,
        more=[OF_NOTHING, OF_SCALAR, Case(rand(7, grad=False), dtype="int32").only("float32", "int64")],
    ),
    reduction(sampan.nansum, np.nansum, more=[Case(WITH_NAN, 1)]),
    reduction(sampan.count_nonzero, np.count_nonzero, dtypes=("bool", "int32", "float32")),
    reduction(
        sampan.mean,
        lambda x, **options: np.mean(x, **options).astype(x.dtype),
        dtypes=NUMERIC,
        more=[OF_NOTHING.only("float32"), OF_SCALAR],
    ),
    reduction(sampan.nanmean, np.nanmean, more=[Case(WITH_NAN, 1)]),
    reduction(
        sampan.prod,
        lambda x, **options: np.prod(x, dtype=x.dtype, **options),
        nonzero,
        ("int32", "int64", *FLOAT_32_64, *COMPLEX),
        [OF_NOTHING, Case(values([[2, 0, 3, 1], [0, 0, 5, 2], [0, 0, 0, 4]]), 1)],
    ),
    *(
        reduction(
            function, ref, distinct, BOOL + REAL, [Case(WITH_NAN, 0).only(*FLOATING), OF_SCALAR], [NOTHING_TO_CHOOSE]
        )
        for function, ref in [(sampan.max, np.max), (sampan.min, np.min)]
    ),
    reduction(sampan.amax, np.max, distinct, ("float32",)),
    reduction(sampan.amin, np.min, distinct, ("float32",)),
    *(
        reduction(
            function,
            ref,
            dtypes=("bool", "int64", "float32"),
            more=[OF_NOTHING, Case(values([[0, 0], [0, 2], [1, 3]]), 1)],
        )
        for function, ref in [(sampan.all, np.all), (sampan.any, np.any)]
    ),
    reduction(
        sampan.logsumexp,
        scipy.special.logsumexp,
        more=[Case(values([[1e3, 1e3], [-np.inf, -np.inf], [np.inf, 0]], grad=False), 1).only(*FLOAT_32_64)],
    ),
    reduction(
        sampan.var,
        variance,
        dtypes=INEXACT,
        more=[Case(rand(7), unbiased=False), Case(rand(7), correction=2), Case(rand(3, grad=False), correction=5)],
        errors=[Raises(ValueError, "not both", rand(3), unbiased=False, correction=2)],
    ),
    reduction(
        sampan.std, lambda x, **options: np.sqrt(variance(x, **options)), distinct, more=[Case(rand(7), unbiased=False)]
    ),
    *(
        OpSpec(
            function,
            position(ref),
            dtypes=BOOL + REAL,
            cases=[
                Case(rand(3, 5)),
                Case(rand(2, 5, 3), 1),
                Case(rand(3, 9), -1, True, "int32"),
                Case(rand(2, 3), keepdim=True),
                Case(rand()),
                Case(rand(0, 3), 1),
                Case(WITH_NAN, 0).only(*FLOATING),
                Case(WITH_NAN, 1).only(*FLOATING),
            ],
            errors=[NOTHING_TO_CHOOSE, Raises(ValueError, "int32 or int64", rand(2), dtype="float32")],
        )
        for function, ref in [(sampan.argmax, np.argmax), (sampan.argmin, np.argmin)]
    ),
    OpSpec(
        sampan.cumsum,
        lambda x, axis=None, dtype=None: np.cumsum(x, axis, dtype or (x.dtype if x.dtype.kind in "fc" else np.int64)),
        dtypes=ALL,
        inplace=sampan.cumsum_,
        cases=[Case(rand(3, 5)), Case(rand(2, 4, 3), 1), Case(rand(0, 3), 0), Case(rand(9), -1, DTYPE).only(*INTEGER)],
        errors=[Raises(IndexError, "cumsum.*axis 2", rand(2, 3), 2)],
    ),
    OpSpec(
        lambda x, shape: _ops.sum_to(x, shape),
        sum_to,
        name="sum_to",
        dtypes=NUMERIC,
        cases=[Case(rand(2, 3, 4), [3, 1]), Case(rand(2, 3), []), Case(rand(2, 3), [2, 3]), Case(rand(0, 3), [1, 3])],
        errors=[Raises(ValueError, "not a broadcast", rand(2, 3), [2])],
    ),
]
