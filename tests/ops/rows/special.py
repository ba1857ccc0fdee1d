"""Special functions, and functions of how numbers are made up."""

from dataclasses import replace

import numpy as np
from scipy import special

import sampan
from tests.ops.spec import FLOATING, SIGNED, Case, Raises, composed, nonzero, positive, rand, values

EMPTY = Case(rand(0, 2))
AT_ZERO = Case(values([0.0, 1e-4, -0.02]))
HALVES = Case(values([-2.5, -0.5, -7.25]))
INTEGERS = Case(np.array([1, 2, 5])).only("float32")


def unary(function, ref, *more, make=positive, **options):
    twin = getattr(sampan.Tensor, f"{function.__name__}_", None)
    return composed(function, ref, Case(make(2, 3)), Case(make()), EMPTY, *more, inplace=twin, **options)


def incomplete_gamma(function, ref, twin):
    order = positive(2, 3, grad=False)
    return composed(
        function,
        ref,
        Case(order, positive(2, 3)),
        Case(values([1.0, 2.0], grad=False), positive(3, 1)),
        Case(positive(0, grad=False), positive(0)),
        inplace=twin,
        errors=[Raises(ValueError, "not negative, but got -1", values([-1.0]), positive(1))],
    )


def polygamma(x, n):
    """By SciPy at x + 10, and the recurrence back from there."""
    terms = sum((x + step) ** -(n + 1.0) for step in range(10))
    return special.polygamma(n, x + 10) - (-1) ** n * special.factorial(n) * terms


EDGES = values([0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 1e-45, 3.0], grad=False)

SPECIAL_OPS = [
    unary(sampan.lgamma, special.gammaln, HALVES, INTEGERS, dtypes=FLOATING),
    unary(sampan.gammaln, special.gammaln),
    unary(sampan.digamma, special.digamma, HALVES, INTEGERS, dtypes=FLOATING),
    unary(sampan.erfinv, special.erfinv, make=lambda *shape: rand(*shape, low=-0.9, high=0.9)),
    unary(sampan.i0, special.i0, AT_ZERO, make=rand),
    unary(sampan.i1, special.i1, Case(values([0.0, 0.5])), make=rand),
    unary(sampan.i0e, special.i0e, make=nonzero),
    unary(sampan.i1e, special.i1e, make=nonzero),
    unary(sampan.sinc, np.sinc, AT_ZERO, make=rand, dtypes=FLOATING),
    composed(
        sampan.polygamma,
        polygamma,
        *(Case(positive(2, 3), n) for n in (0, 1, 4)),
        *(Case(values([-2.25, -0.4, 3.0]), n) for n in (1, 2)),
        Case(positive(), 1),
        Case(rand(0), 1),
        inplace=sampan.polygamma_,
        errors=[Raises(ValueError, "n must be", rand(2), -1), Raises(TypeError, "integer", rand(2), 1.5)],
    ),
    composed(
        sampan.multigammaln,
        special.multigammaln,
        Case(rand(2, 3, low=1.5, high=4), 3),
        Case(positive(0), 1),
        inplace=sampan.multigammaln_,
        errors=[Raises(AssertionError, "at least 1", rand(2), 0)],
    ),
    incomplete_gamma(sampan.gammainc, special.gammainc, sampan.gammainc_),
    incomplete_gamma(sampan.gammaincc, special.gammaincc, sampan.gammaincc_),
    *(
        composed(
            function,
            ref,
            Case(rand(7, 3), rand(3)),
            Case(values([0, 0, -6]), values([0, -4, 0])),
            Case(rand(0), rand()),
            dtypes=SIGNED,
            inplace=twin,
        )
        for function, ref, twin in [(sampan.gcd, np.gcd, sampan.gcd_), (sampan.lcm, np.lcm, sampan.lcm_)]
    ),
    composed(
        sampan.ldexp,
        lambda x, y: x * 2.0**y,
        Case(rand(2, 3), np.array([-3, 0, 5])),
        Case(rand(3), rand(3)),
        Case(values([2.0**-120], grad=False), np.array([200])),
        Case(rand(0), rand()),
        inplace=sampan.ldexp_,
    ),
    composed(
        sampan.frexp,
        lambda x: (np.frexp(x)[0], np.frexp(x)[1].astype(x.dtype)),
        Case(nonzero(2, 3)),
        Case(EDGES),
        EMPTY,
        exact=True,
        errors=[Raises(TypeError, "floating", np.array([1]))],
    ),
    composed(
        sampan.nextafter,
        np.nextafter,
        Case(replace(EDGES, shape=(9, 1)), EDGES),
        Case(rand(0), rand()),
        dtypes=FLOATING,
        exact=True,
        grad_order=0,
    ),
    composed(
        sampan.polar, lambda r, angle: r * np.exp(1j * angle), Case(positive(2, 3), rand(3)), Case(rand(0), rand(0))
    ),
]
