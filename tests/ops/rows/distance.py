import numpy as np

import sampan
from sampan import linalg
from tests.ops.spec import COMPLEX, FLOAT_32_64, INEXACT, Case, OpSpec, Raises, nonzero, positive, rand, values

PRECISE = FLOAT_32_64 + COMPLEX


def vector_norm_ref(x, p=2, axis=None, keepdim=False):
    axis, x = tuple(axis) if isinstance(axis, list) else axis, abs(x)
    if np.isinf(p):
        return x.max(axis, keepdims=keepdim, initial=0) if p > 0 else x.min(axis, keepdims=keepdim)
    return (x != 0).sum(axis, float, keepdims=keepdim) if p == 0 else (x**p).sum(axis, keepdims=keepdim) ** (1 / p)


def norm_ref(x, p=None, axis=None, keepdim=False):
    if isinstance(axis, tuple) or p == "nuc":
        return np.linalg.norm(x, p, axis, keepdim)
    return vector_norm_ref(x, 2 if p in (None, "fro") else p, axis, keepdim)


def cdist_ref(x, y, p=2, compute_mode=None):
    return vector_norm_ref(x[..., None, :] - y[..., None, :, :], p, -1)


NORMS = [
    OpSpec(
        linalg.vector_norm,
        ref=vector_norm_ref,
        dtypes=INEXACT,
        tolerance=2,
        cases=[
            *(Case(nonzero(2, 3), p, 1) for p in (2, 0, 1, 3, 0.5, -1.5, np.inf, -np.inf)),
            Case(nonzero(2, 3, 2), 3, [0, -1], True),
            Case(nonzero()),
            Case(rand(0, 2), axis=0),
            Case(rand(0, 2, known=True), np.inf, 0),
        ],
        errors=[Raises(ValueError, "number", rand(2), "fro"), Raises(ValueError, "axis 1", rand(2), axis=1)],
    ),
    OpSpec(
        linalg.matrix_norm,
        ref=lambda x, p="fro", axis=(-2, -1), keepdim=False: np.linalg.norm(x, p, axis, keepdim),
        dtypes=PRECISE,
        tolerance=4,
        cases=[
            *(Case(nonzero(2, 3), p) for p in ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)),
            Case(nonzero(2, 3, 4), 1, (2, 0), True),
            Case(rand(0, 2, 3), 2),
        ],
        errors=[Raises(ValueError, "p must be", rand(2, 2), 3), Raises(ValueError, "different", rand(2, 2), 1, [0, 0])],
    ),
    OpSpec(
        sampan.norm,
        ref=norm_ref,
        dtypes=PRECISE,
        tolerance=4,
        cases=[
            Case(rand(2, 3, 4)),
            Case(nonzero(2, 3), 1),
            Case(rand(2, 3), "fro", 1, True),
            Case(rand(2, 3), "nuc"),
            Case(rand(2, 3, 2), axis=(0, 1)),
            Case(rand(2, 3, 2), 2, (1, 2)),
            Case(rand(0)),
        ],
    ),
    OpSpec(
        sampan.dist,
        ref=lambda x, y, p=2: vector_norm_ref(x - y, p),
        cases=[Case(rand(2, 3), rand(3)), Case(rand(3), rand(3), np.inf), Case(rand(0), rand(0))],
    ),
    OpSpec(
        sampan.cdist,
        ref=cdist_ref,
        dtypes=FLOAT_32_64,
        tolerance=10,
        cases=[
            Case(rand(2, 3, 4), rand(5, 4)),
            Case(rand(26, 4), rand(2, 2, 4)),
            Case(rand(3, 4), rand(2, 4), 1),
            Case(rand(3, 4), rand(2, 4), compute_mode="use_mm_for_euclid_dist"),
            Case(rand(2, 0), rand(3, 0)),
        ],
        errors=[
            Raises(AssertionError, "one length", rand(2, 3), rand(2, 4)),
            Raises(ValueError, "compute_mode", rand(2, 3), rand(2, 3), 2, "fast"),
        ],
    ),
]

PRODUCTS = [
    OpSpec(
        sampan.cross,
        ref=lambda x, y, axis=1: np.cross(x, y, axis=axis),
        dtypes=("int64", *PRECISE),
        cases=[Case(rand(2, 3, 3, known=True), rand(2, 3, 3)), Case(rand(0, 3), rand(0, 3), -1)],
        errors=[Raises(ValueError, "size 3", rand(2, 2), rand(2, 2)), Raises(IndexError, "axis", rand(3), rand(3), 1)],
    ),
    OpSpec(
        sampan.vecdot,
        ref=lambda x, y, axis=-1: (x.conj() * y).sum(axis),
        dtypes=PRECISE,
        cases=[Case(rand(2, 3), rand(3)), Case(rand(0, 2), rand(0, 2), 0)],
    ),
    OpSpec(
        sampan.matrix_transpose,
        ref=lambda x: x.swapaxes(-1, -2),
        cases=[Case(rand(2, 3, 4)), Case(rand(0, 2))],
        errors=[Raises(ValueError, "matrix", rand(3))],
    ),
    OpSpec(
        linalg.multi_dot,
        ref=np.linalg.multi_dot,
        dtypes=PRECISE,
        tolerance=10,
        cases=[
            Case([rand(4, 2), rand(2, 5), rand(5, 1), rand(1, 3)]),
            Case([rand(2), rand(2, 3), rand(3)]),
            Case([rand(2, 0), rand(0)]),
        ],
        errors=[Raises(ValueError, "two or more", [rand(2, 2)])],
    ),
    OpSpec(
        linalg.cov,
        ref=lambda x, rowvar=True, ddof=True, **weights: np.cov(x, rowvar=rowvar, ddof=int(ddof), **weights),
        dtypes=PRECISE,
        tolerance=4,
        cases=[
            Case(rand(3, 4)),
            Case(rand(4)),
            Case(rand(4, 2), False, False),
            Case(rand(2, 3), fweights=np.array([1, 3, 2]), aweights=positive(3)).only(*FLOAT_32_64),
            Case(rand(0, 3)).only(*FLOAT_32_64),
        ],
        errors=[
            Raises(ValueError, "negative", rand(2, 2), aweights=values([1, -1])),
            Raises(ValueError, "whole", rand(2, 2), fweights=values([1, 1.5])),
        ],
    ),
    OpSpec(
        linalg.corrcoef,
        ref=np.corrcoef,
        dtypes=PRECISE,
        tolerance=4,
        cases=[Case(rand(3, 5)), Case(rand(0, 3)).only("float32")],
    ),
]
