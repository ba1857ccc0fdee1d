"""einsum and the other products of whole tensors."""

import itertools

import numpy as np

import sampan
from tests.ops.spec import FLOAT_32_64, Case, Raises, composed, nonzero, rand


def onto_diagonal(equation, x):
    return np.einsum("ij,ik->ijk", x, np.eye(len(x)))


def renorm(x, p, axis, max_norm):
    slices = np.moveaxis(x, axis, 0)
    for part in slices.reshape(len(slices), -1) if x.ndim == 1 else slices:
        part *= min(1, max_norm / np.linalg.norm(part.ravel(), p))
    return x


def combinations(x, r=2, with_replacement=False):
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    return np.array(list(choose(x, r)), x.dtype).reshape(-1, r)


def only_float32(*cases):
    return [case.only("float32") for case in cases]


PRODUCT_OPS = [
    composed(
        sampan.einsum,
        np.einsum,
        Case("bhqd,bhkd->bhqk", rand(2, 3, 4, 5), rand(2, 3, 2, 5)),
        Case("abc,dcb->da", rand(2, 3, 4), rand(5, 4, 3)),
        Case("iij,jk,k...,l->...li", rand(3, 3, 2), rand(2, 4), rand(4, 2), rand(5)),
        *only_float32(
            Case("i,i", rand(3), rand(3)),
            Case("ji", rand(2, 3)),
            Case("...ii->...", rand(2, 3, 3)),
            Case(" ...ij , ...jk ", rand(2, 1, 3, 4, known=(1,)), rand(5, 4, 2)),
            Case("ij,ij->i", rand(2, 3), rand(2, 1, known=True)),
            Case("ij,ij", rand(1, 3), rand(3, 1)),
            Case("i,j,->ji", rand(2), rand(3), rand()),
            Case("ij,jk", rand(2, 0), rand(0, 3)),
        ),
        dtypes=("int32", "bfloat16", *FLOAT_32_64, "complex128"),
        tolerance=4,
        errors=[
            Raises(AssertionError, "2 operands, but 1", "i,i", rand(2)),
            Raises(AssertionError, "'1' is neither", "i1", rand(2, 3)),
            Raises(AssertionError, "does not fit", "i", rand(2, 3)),
            Raises(AssertionError, "needs an ellipsis", "...j->j", rand(2, 3)),
            Raises(ValueError, "label 'k'", "ij->k", rand(2, 3)),
            Raises(ValueError, "sizes 3 and 2", "ij,jk", rand(2, 3), rand(2, 3)),
            Raises(ValueError, "one dtype", "i,i", rand(2), np.arange(2)),
        ],
    ),
    composed(
        sampan.einsum, onto_diagonal, Case("ij->iji", rand(3, 2)), Case("ij->iji", rand(0, 2)), name="einsum_diagonal"
    ),
    composed(
        sampan.tensordot,
        lambda x, y, axes=2: np.tensordot(x, y, [axes, axes] if np.ndim(axes) == 1 else axes),
        Case(rand(2, 3, 4), rand(3, 4, 5)),
        Case(rand(2, 3, 4), rand(4, 5, 2), [[0, -1], [2, 0]]),
        *only_float32(Case(rand(2), rand(3, 2), 0), Case(rand(2, 3), rand(2, 4), [0]), Case(rand(2, 0), rand(0), 1)),
        errors=[Raises(AssertionError, "3 axes", rand(2, 3), rand(2, 3), 3)],
    ),
    composed(sampan.kron, np.kron, Case(rand(2, 3), rand(2, 3, 2)), Case(rand(), rand(2)), Case(rand(0, 2), rand(3))),
    composed(
        sampan.trace,
        lambda x, *args: np.trace(x, *args, dtype=x.dtype),
        Case(rand(3, 4)),
        Case(rand(2, 3, 4), 1, 2, 0),
        Case(rand(0, 3)),
        dtypes=("int32", *FLOAT_32_64),
        errors=[Raises(IndexError, "2 dimensions", rand(3))],
    ),
    composed(
        sampan.baddbmm,
        lambda input, x, y, beta=1, alpha=1: beta * input + alpha * (x @ y),
        Case(rand(2, 3, 5), rand(2, 3, 4), rand(2, 4, 5), 0.5, 2),
        Case(rand(3, 1), rand(2, 3, 0), rand(2, 0, 5)),
        Case(rand(2), rand(1, 3, 2), rand(1, 2, 2), 0),
        inplace=sampan.baddbmm_,
        errors=[Raises(ValueError, "does not broadcast", rand(2, 3, 5), rand(1, 3, 4), rand(1, 4, 5))],
    ),
    composed(
        sampan.vander,
        lambda x, n=None, increasing=False: np.vander(x, n, increasing).astype(x.dtype),
        Case(rand(3)),
        Case(rand(2), 4, True),
        Case(rand(2), 0),
        dtypes=("int32", *FLOAT_32_64),
        errors=[Raises(ValueError, "1-D", rand(2, 3)), Raises(ValueError, "negative", rand(2), -1)],
    ),
    composed(
        sampan.renorm,
        renorm,
        Case(nonzero(2, 5, 2), 2, 1, 2.5),
        Case(nonzero(4), 1.5, -1, 1.0),
        Case(nonzero(4, 2), np.inf, 0, 1.5),
        Case(rand(0, 3), 1, 0, 1.0),
        inplace=sampan.renorm_,
        errors=[Raises(ValueError, "axis 2", rand(2, 3), 2, 2, 1.0)],
    ),
    composed(
        sampan.cartesian_prod,
        lambda x: x[0] if len(x) == 1 else np.array(list(itertools.product(*x))).reshape(-1, len(x)),
        Case([rand(2), rand(3), rand(2)]),
        Case([rand(3)]),
        Case([rand(0), rand(2)]),
    ),
    composed(
        sampan.combinations,
        combinations,
        Case(rand(4)),
        Case(rand(3), 3, True),
        Case(rand(2), 3),
        known_sizes=True,
        errors=[Raises(TypeError, "1-D", rand(2, 3))],
    ),
    composed(
        sampan.reduce_as,
        lambda x, target: x.sum((0, 2)).reshape(target.shape),
        Case(rand(2, 3, 4), rand(3, 1)),
        Case(rand(0, 3, 2), rand(1, 3, 1)),
        dtypes=("bool", "int32", *FLOAT_32_64),
    ),
]
