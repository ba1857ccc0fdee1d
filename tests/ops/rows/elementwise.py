import operator

import numpy as np
import scipy.special

import sampan
from tests.ops.spec import (
    ALL,
    BOOL,
    COMPLEX,
    FLOAT_32_64,
    FLOATING,
    INEXACT,
    INTEGER,
    NUMERIC,
    REAL,
    SIGNED,
    Case,
    OpSpec,
    Raises,
    bools,
    distinct,
    nonzero,
    positive,
    rand,
    values,
)

EDGES = values([np.nan, np.inf, -np.inf, 0.0, -0.0, 1.5], grad=False)


def twin(function):
    return getattr(sampan.Tensor, f"{function.__name__}_", None) or getattr(sampan, f"{function.__name__}_", None)


def within(low, high):
    return lambda *shape: rand(*shape, low=low, high=high)


def fractional(*shape):
    """Away from the steps of every kind of rounding."""
    offsets = {"f": 0.25, "c": 0.25 + 0.25j}
    return rand(*shape).map(lambda x: np.round(x * 2) / 2 + offsets.get(x.dtype.kind, 0))


def unary(function, ref, make=rand, dtypes=INEXACT, more=(), **options):
    cases = [Case(make(3, 7)), Case(make(0, 3)).only("float32"), Case(make()).only("float32"), *more]
    return OpSpec(function, ref, dtypes=dtypes, cases=cases, **{"inplace": twin(function), **options})


def binary(function, ref, first=rand, second=rand, dtypes=NUMERIC, more=(), **options):
    common = "float32" if "float32" in dtypes else dtypes[-1]
    cases = [
        Case(first(3, 7), second(3, 7)),
        Case(first(2, 3, 2), second(3, 1)).only(common, dtypes[-1]),
        Case(first(0, 3), second()).only(common),
        *more,
    ]
    return OpSpec(function, ref, dtypes=dtypes, cases=cases, **{"inplace": twin(function), **options})


def odd_eighths(*shape):
    """No quotient by one of `divisors` is whole."""
    return rand(*shape).map(lambda x: x if x.dtype.kind in "iu" else np.round(x * 4) / 4 + 0.125)


def divisors(*shape):
    return nonzero(*shape).map(lambda x: x if x.dtype.kind in "iu" else np.round(x * 4) / 4)


def quotient(x, y, rounding_mode=None):
    rounding = {"trunc": np.trunc, "floor": np.floor}.get(rounding_mode)
    return x / y if rounding is None else rounding(x / y).astype(x.dtype)


def scaled(x, scale=1.0, bias=0.0, bias_after_scale=True, act=None):
    result = x * scale + bias if bias_after_scale else (x + bias) * scale
    return np.tanh(result) if act else result


def logical_right_shift(x, y, is_arithmetic=True):
    return x >> y if is_arithmetic else (x.view(f"u{x.itemsize}") >> y.view(f"u{x.itemsize}")).view(x.dtype)


ZERO_DIVISOR = [Raises(ZeroDivisionError, "by zero", np.array([1, 2]), np.array([1, 0]))]

ARITHMETIC_OPS = [
    binary(
        sampan.add,
        lambda x, y, alpha=1: x + (y if alpha == 1 else alpha * y),
        dtypes=ALL,
        more=[Case(rand(5), 2).only(*NUMERIC), Case(rand(5), rand(5), alpha=0.5).only(*FLOAT_32_64)],
        errors=[
            Raises(ValueError, r"add.*\[2, 3\] and \[4\]", rand(2, 3), rand(4)),
            Raises(TypeError, "add.*float32 and int64", rand(2), rand(2, dtype="int64")),
        ],
    ),
    binary(
        sampan.subtract, lambda x, y, alpha=1: x - alpha * y, more=[Case(rand(5), rand(5), alpha=2).only("float32")]
    ),
    binary(sampan.multiply, np.multiply, dtypes=ALL),
    binary(
        sampan.divide,
        quotient,
        second=nonzero,
        dtypes=(*INEXACT, "int32"),
        errors=[Raises(ValueError, "rounding_mode", rand(2), rand(2), rounding_mode="up")],
    ),
    OpSpec(
        sampan.divide,
        quotient,
        name="divide_rounded",
        dtypes=REAL,
        grad_order=0,
        cases=[Case(odd_eighths(n, 7), divisors(7), rounding_mode=m) for n in (0, 3) for m in ("trunc", "floor")],
    ),
    binary(sampan.true_divide, np.divide, second=nonzero, dtypes=("float32",)),
    binary(sampan.floor_divide, np.floor_divide, odd_eighths, divisors, REAL, grad_order=0, errors=ZERO_DIVISOR),
    binary(sampan.remainder, np.remainder, odd_eighths, divisors, REAL, errors=ZERO_DIVISOR),
    binary(
        sampan.pow,
        np.power,
        positive,
        within(0, 3),
        more=[Case(positive(11), y).only(*FLOAT_32_64) for y in (0, 1, 2, 3, -1, 0.5, -0.5, 1.7)]
        + [Case(values([-1.5, 0, 2]), y).only(*FLOAT_32_64) for y in (0, 1, 2, 3)],
    ),
    binary(sampan.hypot, np.hypot, nonzero, dtypes=FLOATING),
    binary(sampan.atan2, np.arctan2, nonzero, dtypes=FLOATING),
    binary(sampan.logaddexp, np.logaddexp, dtypes=FLOATING, more=[Case(EDGES, EDGES)]),
    binary(sampan.copysign, lambda x, y: np.copysign(x, y).astype(x.dtype), nonzero, nonzero, REAL),
    binary(sampan.heaviside, np.heaviside, nonzero, dtypes=FLOATING, more=[Case(values([0, 1], grad=False), rand(2))]),
    binary(sampan.complex, lambda x, y: x + 1j * y, dtypes=FLOAT_32_64),
    unary(sampan.neg, np.negative, dtypes=NUMERIC),
    unary(sampan.negative, np.negative, dtypes=("float32",), errors=[Raises(TypeError, "bool", bools(2))]),
    unary(sampan.positive, np.positive, dtypes=("float32",)),
    unary(sampan.square, np.square, dtypes=NUMERIC),
    unary(sampan.reciprocal, np.reciprocal, nonzero),
    unary(sampan.sqrt, np.sqrt, positive),
    unary(sampan.rsqrt, lambda x: x**-0.5, positive),
    unary(sampan.deg2rad, np.deg2rad, dtypes=FLOAT_32_64),
    unary(sampan.rad2deg, np.rad2deg, dtypes=FLOAT_32_64),
    unary(sampan.scale, scaled, dtypes=("float32",), more=[Case(rand(5), 1.5, -2.0, False, "tanh")]),
    OpSpec(
        sampan.scale,
        scaled,
        name="scale_dtypes",
        dtypes=NUMERIC,
        cases=[Case(rand(9), 2, 3), Case(rand(0), 2, 0), Case(rand(3), rand(1), 1)],
    ),
    OpSpec(
        sampan.lerp,
        lambda x, y, w: x + w * (y - x),
        inplace=sampan.Tensor.lerp_,
        cases=[Case(rand(3, 7), rand(7), rand(3, 1)), Case(rand(4), rand(4), 0.25), Case(rand(0), rand(0), 1.0)],
    ),
    OpSpec(
        sampan.add_n,
        sum,
        dtypes=("int32", "float32"),
        cases=[Case([rand(2, 3)] * 3), Case([rand(0, 3)]), Case([rand(), rand(1, known=True), rand()])],
        errors=[Raises(ValueError, "one shape", [rand(2, 3), rand(3)]), Raises(ValueError, "at least one", [])],
    ),
    OpSpec(
        lambda x, value: sampan.increment(x.clone(), value),
        operator.add,
        name="increment",
        dtypes=("int64", "float32"),
        cases=[Case(rand(1), 2)],
        no_empty="it takes one element",
        errors=[Raises(ValueError, "one element", rand(2), 1)],
    ),
]

ROUNDING_OPS = [
    unary(sampan.abs, np.abs, nonzero, NUMERIC),
    unary(sampan.sign, lambda x: (x / abs(x)).astype(x.dtype), nonzero, NUMERIC),
    unary(sampan.sgn, np.sign, nonzero, FLOAT_32_64, [Case(EDGES)]),
    unary(sampan.signbit, np.signbit, dtypes=REAL, more=[Case(EDGES).only(*FLOATING)]),
    *(
        unary(function, lambda x, ref=ref: ref(x).astype(x.dtype), fractional, REAL, [Case(EDGES).only(*FLOATING)])
        for function, ref in [(sampan.floor, np.floor), (sampan.ceil, np.ceil), (sampan.trunc, np.trunc)]
    ),
    unary(
        sampan.round,
        np.round,
        fractional,
        NUMERIC,
        [Case(values([0.5, 1.5, 2.5, -2.5, 17.256], grad=False), places).only(*FLOAT_32_64) for places in (0, 2, -1)],
    ),
    unary(sampan.frac, lambda x: np.modf(x)[0], fractional, FLOATING),
]

SELECTION_OPS = [
    *(
        binary(function, ref, odd_eighths, divisors, REAL, [Case(EDGES, values([1.0], grad=False)).only(*FLOATING)])
        for function, ref in [
            (sampan.maximum, np.maximum),
            (sampan.minimum, np.minimum),
            (sampan.fmax, np.fmax),
            (sampan.fmin, np.fmin),
        ]
    ),
    OpSpec(
        sampan.where,
        np.where,
        dtypes=ALL,
        cases=[
            Case(bools(3, 7), rand(3, 7), rand(7)),
            Case(bools(3, 1), rand(), rand(19)).only("float32"),
            Case(bools(5), 1.0, 2.0).only("float32"),
            Case(bools(0), rand(0), rand(1)),
        ],
        errors=[
            Raises(ValueError, "where.*bool.*float32", rand(2), rand(2), rand(2)),
            Raises(ValueError, "both", bools(2), rand(2)),
        ],
    ),
    OpSpec(
        sampan.clip,
        lambda x, min=None, max=None: np.clip(x, min, max),
        dtypes=REAL,
        inplace=sampan.Tensor.clip_,
        cases=[
            Case(distinct(3, 7), 0, 1),
            Case(distinct(6), max=1),
            Case(rand(0), min=0),
            Case(distinct(9), values(-0.3), values(0.9)).only(*FLOAT_32_64),
            Case(EDGES, 0).only(*FLOATING),
        ],
        errors=[Raises(ValueError, "min must not exceed max", rand(2), 2, 1)],
    ),
    unary(
        sampan.nan_to_num,
        np.nan_to_num,
        dtypes=FLOAT_32_64,
        more=[Case(EDGES, nan=1, posinf=2, neginf=3), Case(EDGES).only("float64")],
    ),
]

TRANSCENDENTAL_OPS = [
    unary(sampan.exp, np.exp, dtypes=(*INEXACT, "int32")),
    unary(sampan.expm1, np.expm1),
    unary(sampan.log, np.log, positive),
    unary(sampan.log2, np.log2, positive),
    unary(sampan.log10, np.log10, positive),
    unary(sampan.log1p, np.log1p, within(-0.5, 1)),
    unary(sampan.erf, scipy.special.erf, dtypes=FLOATING),
    unary(
        sampan.logit,
        lambda x, eps=0: scipy.special.logit(np.clip(x, eps, 1 - eps)),
        within(0.1, 0.9),
        FLOAT_32_64,
        [Case(values([0, 0.4, 2]), 0.125)],
    ),
    unary(sampan.sin, np.sin),
    unary(sampan.cos, np.cos),
    unary(sampan.tan, np.tan, within(-1, 1)),
    unary(sampan.asin, np.arcsin, within(-0.8, 0.8)),
    unary(sampan.acos, np.arccos, within(-0.8, 0.8)),
    unary(sampan.atan, np.arctan, within(-0.8, 0.8)),
    unary(sampan.sinh, np.sinh),
    unary(sampan.cosh, np.cosh),
    unary(sampan.tanh, np.tanh, within(-1, 1)),
    unary(sampan.asinh, np.arcsinh, within(-0.8, 0.8)),
    unary(sampan.acosh, np.arccosh, within(1.25, 3), more=[Case(values([-2 + 1j, -0.5 - 1j])).only(*COMPLEX)]),
    unary(sampan.atanh, np.arctanh, within(-0.8, 0.8)),
    unary(sampan.stanh, lambda x: 1.7159 * np.tanh(0.67 * x), dtypes=FLOAT_32_64),
]

COMPLEX_OPS = [
    unary(sampan.conj, np.conj, dtypes=("float32", *COMPLEX)),
    unary(sampan.real, np.real, dtypes=("float32", *COMPLEX)),
    OpSpec(
        sampan.imag,
        np.imag,
        dtypes=COMPLEX,
        cases=[Case(rand(3, 7)), Case(rand(0))],
        errors=[Raises(RuntimeError, "imag.*float32", rand(2, dtype="float32"))],
    ),
    unary(sampan.angle, np.angle, nonzero),
    unary(sampan.isreal, np.isreal, dtypes=("float32", *COMPLEX), more=[Case(values([1, 1j])).only(*COMPLEX)]),
]


def coarse(*shape):
    """With many ties."""
    return rand(*shape, low=-1, high=1, grad=False).map(lambda x: np.round(x) if x.dtype.kind in "fc" else x)


LOGIC_OPS = [
    *(
        binary(getattr(sampan, name), ref, coarse, coarse, ALL, [Case(EDGES, EDGES).only(*FLOATING)], inplace=None)
        for name, ref in {
            "equal": np.equal,
            "not_equal": np.not_equal,
            "less_than": np.less,
            "less_equal": np.less_equal,
            "greater_than": np.greater,
            "greater_equal": np.greater_equal,
            "logical_and": np.logical_and,
            "logical_or": np.logical_or,
            "logical_xor": np.logical_xor,
        }.items()
    ),
    *(
        unary(getattr(sampan, name), getattr(np, name), coarse, ALL, [Case(EDGES).only(*INEXACT)], inplace=None)
        for name in ("logical_not", "isnan", "isinf", "isfinite")
    ),
    unary(sampan.isposinf, np.isposinf, dtypes=FLOATING, more=[Case(EDGES)]),
    unary(sampan.isneginf, np.isneginf, dtypes=FLOATING, more=[Case(EDGES)]),
    *(
        binary(getattr(sampan, name), getattr(np, name), dtypes=BOOL + INTEGER)
        for name in ("bitwise_and", "bitwise_or", "bitwise_xor")
    ),
    OpSpec(
        sampan.bitwise_not,
        np.invert,
        dtypes=BOOL + INTEGER,
        cases=[Case(rand(3, 7)), Case(rand(0))],
        inplace=sampan.bitwise_not_,
        errors=[Raises(RuntimeError, "bitwise_not.*float32", rand(2, dtype="float32"))],
    ),
    binary(sampan.bitwise_left_shift, np.left_shift, second=within(-2, 66), dtypes=INTEGER),
    binary(
        sampan.bitwise_right_shift,
        logical_right_shift,
        second=within(-2, 9),
        dtypes=INTEGER,
        more=[Case(rand(40), rand(40, low=0, high=20), False).only(*SIGNED)],
    ),
    *(
        binary(
            function,
            ref,
            coarse,
            coarse,
            FLOAT_32_64 + COMPLEX,
            [Case(EDGES, EDGES), Case(EDGES, EDGES, equal_nan=True), Case(coarse(9), coarse(9), 0.5, 0.6)],
            errors=[Raises(ValueError, "one dtype", rand(2, dtype="float32"), rand(2, dtype="float64"))],
        )
        for function, ref in [(sampan.isclose, np.isclose), (sampan.allclose, np.allclose)]
    ),
    OpSpec(
        sampan.equal_all,
        np.array_equal,
        dtypes=("int64", "float32"),
        cases=[
            Case(values([1, 2]), values([1, 2])),
            Case(values([1, 2]), values([1, 3])),
            Case(values([1, 1]), values([1])),
            Case(values([1, 2, 3]), values([1, 2])),
            Case(values([[1, 2]]), values([[1, 2], [1, 2], [1, 2]])),
            Case(values([[1]]), values([1])),
            Case(rand(0), rand(0)),
        ],
    ),
    unary(sampan.is_empty, lambda x: x.size == 0, dtypes=("float32",)),
]
