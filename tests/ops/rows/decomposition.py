"""Factors that are only fixed up to a phase are tested through products that do not depend on it."""

import numpy as np
import scipy.linalg
import scipy.special

from sampan import linalg
from tests.ops.spec import COMPLEX, FLOAT_32_64, Case, OpSpec, Raises, rand, values

LAPACK = FLOAT_32_64 + COMPLEX


def h(x):
    """The adjoint of a tensor or an array."""
    return x.conj().swapaxes(-1, -2)


def regular(*shape, **options):
    """Far from singular, with rows in an order that needs pivoting."""
    return rand(*shape, **options).map(lambda a: (a / 2 + 3 * np.eye(*shape[-2:]))[..., ::-1, :])


def dominant(*shape):
    return rand(*shape).map(lambda a: a / 2 + 3 * np.eye(shape[-1]))


def spread(*shape, **options):
    """With singular values and eigenvalues that are well apart."""
    return rand(*shape, **options).map(lambda a: a / 8 + np.eye(*shape[-2:]) * np.arange(1, shape[-1] + 1))


def row(function, ref, cases, **options):
    return OpSpec(function, ref, cases=cases, **{"dtypes": LAPACK, "tolerance": 10, **options})


def on_hermitian(function):
    return lambda x, *args, **kwargs: function((x + h(x)) / 2, *args, **kwargs)


def each(function, x):
    """Applies a function of one matrix, with a result of its shape, to a batch."""
    out = np.empty_like(x)
    for index in np.ndindex(x.shape[:-2]):
        out[index] = function(x[index]) if x.size else 0
    return out


def qr_factors(qr):
    def factors(x, mode="reduced"):
        if mode == "r":
            return qr(x, mode)
        q, r = qr(x, mode)
        k = x.shape[-1]
        return q[..., :k], q[..., k:] @ h(q[..., k:]), r

    return factors


def svd_products(svd):
    def products(x, full_matrices=False):
        u, s, vh = svd(x, full_matrices)
        k = s.shape[-1]
        left, right = u[..., :k], vh[..., :k, :]
        return s, left @ right, abs(left), abs(right), u[..., k:] @ h(u[..., k:]), h(vh) @ vh

    return products


def eigh_products(eigh):
    def products(x, UPLO="L"):
        w, v = eigh((x + h(x)) / 2, UPLO)
        return w, v[..., :1] @ h(v[..., :1]), abs(v)

    return products


def eig_products(eig):
    def products(x):
        w, v = eig(x)
        return (w * w * w).sum(-1), (v * w[..., None, :]) @ h(v)

    return products


def numpy_eig(x):
    return [part.astype("complex128") for part in np.linalg.eig(x)]


def lu_ref(x, get_infos=False):
    packed, pivots = np.empty_like(x), np.empty((*x.shape[:-2], min(x.shape[-2:])), "int32")
    for index in np.ndindex(x.shape[:-2]):
        packed[index], pivots[index] = scipy.linalg.lu_factor(x[index])
    return (packed, pivots + 1, np.zeros(x.shape[:-2], "int32"))[: 2 + get_infos]


def triangular_solve_ref(x, y, upper=True, transpose=False, unitriangular=False):
    x = np.triu(x, unitriangular) if upper else np.tril(x, -unitriangular)
    x = x + unitriangular * np.eye(x.shape[-1])
    return np.linalg.solve(x.swapaxes(-1, -2) if transpose else x, y)


def solve_ref(x, y, left=True):
    if y.shape == x.shape[:-1]:
        return np.linalg.solve(x, y[..., None])[..., 0]
    return np.linalg.solve(x, y) if left else y @ np.linalg.inv(x)


def from_factor(x, upper=False):
    return h(np.triu(x)) @ np.triu(x) if upper else np.tril(x) @ h(np.tril(x))


def lu_solve_ref(b, x, trans="N"):
    return np.linalg.solve({"N": x, "T": x.swapaxes(-1, -2), "C": h(x)}[trans], b)


def lstsq_ref(x, y, driver="gelsy"):
    solution = np.linalg.pinv(x) @ y
    tall = driver != "gelsy" and x.shape[-2] > x.shape[-1]
    return (
        solution,
        (abs(x @ solution - y) ** 2).sum(-2) if tall else np.zeros(0),
        np.zeros(0, "int64") if driver == "gels" else np.full(x.shape[:-2], min(x.shape[-2:]), "int32"),
        np.linalg.svd(x, compute_uv=False) if driver in ("gelsd", "gelss") else np.zeros(0),
    )


def reflections(x, tau):
    q = np.eye(x.shape[-2])
    for i in range(tau.shape[-1]):
        v = (np.tril(x, -1) + np.eye(*x.shape[-2:]))[..., i : i + 1]
        q = q @ (np.eye(x.shape[-2]) - tau[..., i, None, None] * v @ h(v))
    return q


def ormqr_ref(x, tau, y, left=True, transpose=False):
    q = h(reflections(x, tau)) if transpose else reflections(x, tau)
    return q @ y if left else y @ q


def rebuilt(low_rank):
    def product(x, **options):
        u, s, v = low_rank(x, **options)
        return (u * s[..., None, :]) @ h(v)

    return product


def check_rebuilt(centre):
    def check(result, x, **_):
        np.testing.assert_allclose(result, x - x.mean(-2, keepdims=True) if centre else x, atol=1e-4)

    return check


SQUARES = [Case(regular(3, 3)), Case(regular(2, 4, 4)), Case(rand(0, 2, 2)), Case(rand(2, 0, 0))]
OBLONGS = [Case(spread(3, 3)), Case(spread(2, 4, 2)), Case(spread(2, 4)), Case(rand(0, 3, 2))]
NOT_SQUARE = Raises(ValueError, r"square.*\[2, 3\]", rand(2, 3))
NOT_FINITE = Raises(ValueError, "infinity or a NaN", values([[1, np.inf], [0, 1]]))

FACTORS = [
    row(
        on_hermitian(linalg.cholesky),
        on_hermitian(lambda x, upper=False: h(np.linalg.cholesky(x)) if upper else np.linalg.cholesky(x)),
        [Case(dominant(3, 3)), Case(dominant(2, 4, 4), upper=True), Case(rand(0, 2, 2))],
        name="cholesky",
        errors=[Raises(ValueError, "not positive definite", values([[1, 2], [2, 1]]))],
    ),
    row(
        qr_factors(linalg.qr),
        qr_factors(np.linalg.qr),
        [*OBLONGS, Case(spread(4, 2), "complete"), Case(spread(4, 2), "r"), Case(rand(3, 0), "complete")],
        name="qr",
        known_sizes=True,
        errors=[Raises(ValueError, "mode", rand(2, 2), "raw")],
    ),
    row(lambda x: linalg.qr(x), np.linalg.qr, OBLONGS, name="qr_of_any_size"),
    row(
        svd_products(linalg.svd),
        svd_products(np.linalg.svd),
        [*OBLONGS, Case(spread(4, 2), True), Case(spread(2, 3), True), Case(rand(0, 2), True)],
        name="svd",
        known_sizes=True,
        errors=[NOT_FINITE, Raises(ValueError, r"matrix.*\[3\]", rand(3))],
    ),
    row(linalg.svdvals, lambda x: np.linalg.svd(x, compute_uv=False), OBLONGS),
    row(
        eigh_products(linalg.eigh),
        eigh_products(np.linalg.eigh),
        [Case(spread(3, 3)), Case(spread(2, 4, 4), "U"), Case(rand(0, 2, 2))],
        name="eigh",
        errors=[Raises(ValueError, "UPLO", rand(2, 2), "X")],
    ),
    row(
        on_hermitian(linalg.eigvalsh),
        on_hermitian(np.linalg.eigvalsh),
        [Case(spread(2, 3, 3)), Case(spread(2, 2), "U"), Case(rand(0, 0))],
        name="eigvalsh",
    ),
    row(
        eig_products(linalg.eig),
        eig_products(numpy_eig),
        [Case(spread(2, 3, 3)), Case(values([[0.5, -2, 0.1], [1, 0.3, 0.2], [0.4, 0, 3]])), Case(rand(0, 2, 2))],
        name="eig",
        errors=[NOT_SQUARE, NOT_FINITE],
    ),
    row(
        lambda x: linalg.eigvals(x).prod(-1),
        lambda x: np.linalg.det(x) + 0j,
        [Case(spread(2, 3, 3)), Case(rand(0, 2, 2))],
        name="eigvals",
    ),
    row(
        linalg.lu,
        lu_ref,
        [*SQUARES[:3], Case(regular(4, 2)), Case(regular(2, 2, 4), get_infos=True)],
        errors=[Raises(ValueError, "pivot=False", rand(2, 2), pivot=False)],
    ),
    row(
        lambda x: linalg.lu_unpack(*linalg.lu(x)),
        lambda x: [part.astype(x.dtype) for part in scipy.linalg.lu(x)],
        [Case(regular(2, 3, 3)), Case(regular(4, 2)), Case(regular(2, 4)), Case(rand(0, 0))],
        name="lu_unpack",
    ),
    row(
        linalg.householder_product,
        lambda x, tau: reflections(x, tau)[..., : x.shape[-1]],
        [Case(rand(2, 4, 3), rand(2, 3)), Case(rand(3, 3), values([0.0, 1.5])), Case(rand(0, 2, 2), rand(0, 1))],
        errors=[
            Raises(AssertionError, "wide", rand(2, 3), rand(2)),
            Raises(AssertionError, "tau", rand(3, 2), rand(3)),
        ],
    ),
    row(
        linalg.ormqr,
        ormqr_ref,
        [
            Case(rand(3, 2), rand(2), rand(3, 4)),
            Case(rand(2, 3, 3), rand(2, 3), rand(2, 3, 2), transpose=True),
            Case(rand(3, 2), rand(2), rand(4, 3), left=False),
            Case(rand(3, 2), rand(2), rand(0, 3), False, True),
        ],
        errors=[Raises(AssertionError, "do not fit", rand(3, 2), rand(2), rand(2, 2))],
    ),
    OpSpec(
        rebuilt(linalg.svd_lowrank),
        check=check_rebuilt(False),
        cases=[Case(spread(5, 3), q=3), Case(spread(2, 2, 4), q=2, niter=0), Case(rand(0, 3, 2), q=2)],
        dtypes=FLOAT_32_64,
        tolerance=10,
        grad_order=1,
        name="svd_lowrank",
        errors=[Raises(ValueError, "shorter side", rand(3, 2), q=3)],
    ),
    OpSpec(
        rebuilt(linalg.pca_lowrank),
        check=check_rebuilt(True),
        cases=[Case(spread(5, 3, known=True)), Case(rand(0, 3, 2), q=2)],
        dtypes=FLOAT_32_64,
        tolerance=10,
        grad_order=1,
        name="pca_lowrank",
    ),
]

SYSTEMS = [
    row(linalg.inv, np.linalg.inv, SQUARES, errors=[NOT_SQUARE, Raises(ValueError, "invertible", values([[0.0]]))]),
    row(
        linalg.det, np.linalg.det, SQUARES, errors=[NOT_SQUARE, Raises(RuntimeError, "int64", np.eye(2, dtype="int64"))]
    ),
    row(
        linalg.det,
        np.linalg.det,
        [Case(values([[1, 2], [2, 4]])), Case(values([[0, 0, 0], [1, 2, 3], [2, 1, 5]])), Case(rand(0, 0))],
        name="det_of_singular",
        grad_order=1,
    ),
    row(linalg.slogdet, lambda x: np.stack(np.linalg.slogdet(x)), SQUARES),
    row(
        linalg.solve,
        solve_ref,
        [
            Case(regular(3, 3), rand(3, 2)),
            Case(regular(2, 3, 3), rand(3)),
            Case(regular(2, 3, 3), rand(2, 3)),
            Case(regular(2, 3, 3, known=True), rand(3, 2, known=True)),
            Case(regular(2, 1, 3, 3), rand(1, 4, 3, 2)),
            Case(regular(3, 3), rand(2, 2, 3), left=False),
            Case(regular(3, 3), rand(3, 0)),
        ],
        errors=[Raises(ValueError, "needs 2 rows", regular(2, 2), rand(3))],
    ),
    row(
        linalg.triangular_solve,
        triangular_solve_ref,
        [
            Case(dominant(3, 3), rand(2, 3, 2)),
            Case(dominant(2, 3, 3), rand(3, 2), upper=False, transpose=True),
            Case(dominant(3, 3), rand(3, 1), False, False, True),
            Case(rand(0, 0), rand(0, 2)),
        ],
    ),
    row(
        linalg.cholesky_solve,
        lambda x, y, upper=False: np.linalg.solve(from_factor(y, upper), x),
        [Case(rand(2, 3, 2), dominant(3, 3)), Case(rand(3, 1), dominant(3, 3), True), Case(rand(3, 0), dominant(3, 3))],
    ),
    row(
        linalg.cholesky_inverse,
        lambda x, upper=False: np.linalg.inv(from_factor(x, upper)),
        [Case(dominant(3, 3)), Case(dominant(2, 3, 3), True), Case(rand(0, 0))],
    ),
    row(
        lambda b, x, trans="N": linalg.lu_solve(b, *linalg.lu(x), trans),
        lu_solve_ref,
        [
            Case(rand(2, 3, 2), regular(3, 3).map(lambda a: a[[1, 0, 2]])),
            Case(rand(3, 2), regular(2, 3, 3).map(lambda a: a[:, [1, 0, 2]]), "T"),
            Case(rand(3, 1), regular(3, 3), "C"),
            Case(rand(3, 0), regular(3, 3)),
        ],
        name="lu_solve",
    ),
    row(linalg.pinv, np.linalg.pinv, [*OBLONGS, Case(spread(3, 3), 0.5), Case(rand(2, 0))]),
    row(
        on_hermitian(lambda x: linalg.pinv(x, hermitian=True)),
        on_hermitian(np.linalg.inv),
        [Case(spread(2, 3, 3).map(np.negative)), Case(rand(0, 0))],
        name="pinv_hermitian",
    ),
    row(
        linalg.lstsq,
        lstsq_ref,
        [
            Case(spread(2, 4, 2), rand(2, 4, 3)),
            Case(spread(4, 2, known=True), rand(4, 1), driver="gels"),
            Case(spread(4, 3, known=True), rand(4, 2), driver="gelsd"),
            Case(spread(2, 3, known=True), rand(2, 0), driver="gelss"),
        ],
        errors=[Raises(ValueError, "driver", rand(2, 2), rand(2, 2), driver="x")],
    ),
    row(
        linalg.matrix_rank,
        lambda x, tol=None, hermitian=False, atol=None, rtol=0: np.linalg.matrix_rank(
            x, tol if atol is None else max(atol, rtol * np.linalg.norm(x, 2)), hermitian
        ),
        [
            Case(spread(2, 4, 3)),
            Case(values([[1, 2, 3], [2, 4, 6]])),
            Case(spread(2, 3, 3), np.array([0.5, 2.5])),
            Case(values([[1, 0], [0, -2]]), 1.5, True),
            Case(spread(3, 3), atol=1.5),
            Case(spread(3, 3), atol=0.1, rtol=0.8),
            Case(rand(0, 2, 2)),
        ],
        grad_order=0,
        errors=[Raises(ValueError, "not both", rand(2, 2), 0.1, atol=0.1)],
    ),
    row(
        linalg.matrix_power,
        np.linalg.matrix_power,
        [*(Case(regular(2, 3, 3).map(lambda a: a / 3), n) for n in (0, 1, 6, -3)), Case(rand(0, 0), 2)],
    ),
    row(
        linalg.matrix_exp,
        lambda x: each(lambda a: sum(np.linalg.matrix_power(a, k) / scipy.special.factorial(k) for k in range(60)), x),
        [Case(rand(2, 3, 3, low=-1, high=1)), Case(rand(1, 1)), Case(rand(0, 2, 2))],
        errors=[NOT_SQUARE],
    ),
    row(
        linalg.cond,
        np.linalg.cond,
        [Case(spread(2, 4, 3)), *(Case(spread(3, 3), p) for p in (-2, "fro", "nuc", 1, -np.inf))],
        dtypes=FLOAT_32_64,
        no_empty="NumPy has no answer",
        errors=[Raises(ValueError, "square", rand(2, 3), 1)],
    ),
]
