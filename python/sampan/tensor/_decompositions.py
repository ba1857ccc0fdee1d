"""Factors, determinants and spectra of the matrices in the last two axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import write_out
from sampan.framework.dtype import DType
from sampan.tensor._matrices import (
    EPSILON,
    adjoint,
    as_column,
    check_matrix,
    check_square,
    identity,
    nothing,
    positions,
    transposed,
)
from sampan.tensor._size_checks import all_of, check_sizes, same_shape, same_size
from sampan.tensor._sizes import Size
from sampan.tensor.methods import tensor_method

__all__ = [
    "cholesky",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "householder_product",
    "lu",
    "lu_unpack",
    "matrix_rank",
    "ormqr",
    "pca_lowrank",
    "qr",
    "slogdet",
    "svd",
    "svd_lowrank",
    "svdvals",
]

_DEFAULT_LOW_RANK = 6
_Product = Callable[[Tensor], Tensor]


@tensor_method
def cholesky(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The triangular ``L`` with ``L @ L.H == x``, or with ``upper`` its adjoint. Only that triangle is read."""
    check_square("cholesky", x, AssertionError)
    return _ops.assign(adjoint(_ops.cholesky(adjoint(x)))) if upper else _ops.cholesky(x)


@tensor_method
def qr(x: Tensor, mode: str = "reduced", name: str | None = None) -> Tensor | tuple[Tensor, Tensor]:
    """``(Q, R)`` with orthonormal columns in ``Q`` and ``R`` upper triangular.

    With ``mode="complete"``, ``Q`` is square. With ``"r"``, the result is ``R`` alone.
    """
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"qr: mode must be 'reduced', 'complete' or 'r', but is {mode!r}.")
    q, r = _ops.qr(x, mode == "complete")
    return r if mode == "r" else (q, r)


def svd(
    x: Tensor, full_matrices: bool = False, name: str | None = None, *, out: tuple[Tensor, Tensor, Tensor] | None = None
) -> tuple[Tensor, ...]:
    """``(U, S, VH)`` with ``U @ diag(S) @ VH == x`` and ``S`` descending.

    The vectors have no gradient where singular values repeat; ``svdvals`` always has one.
    """
    factors = _ops.svd(x, full_matrices)
    return factors if out is None else tuple(write_out(*pair) for pair in zip(factors, out, strict=True))


def svdvals(x: Tensor, name: str | None = None) -> Tensor:
    """The singular values, in descending order."""
    return _ops.svdvals(x)


def _as_lower(function: str, x: Tensor, triangle: str) -> Tensor:
    if triangle not in ("L", "U"):
        raise ValueError(f"{function}: UPLO must be 'L' or 'U', but is {triangle!r}.")
    check_square(function, x)
    return x if triangle == "L" else adjoint(x)


def eigh(x: Tensor, UPLO: str = "L", name: str | None = None) -> tuple[Tensor, Tensor]:
    """The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns. One triangle is read."""
    return _ops.eigh(_as_lower("eigh", x, UPLO))


@tensor_method
def eigvalsh(x: Tensor, UPLO: str = "L", name: str | None = None) -> Tensor:
    """The ascending eigenvalues of a Hermitian matrix, from the triangle that ``UPLO`` names."""
    return _ops.eigvalsh(_as_lower("eigvalsh", x, UPLO))


@tensor_method
def eig(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The complex eigenvalues of a square matrix, and its eigenvectors as columns of length 1."""
    return _ops.eig(x)


@tensor_method
def eigvals(x: Tensor, name: str | None = None) -> Tensor:
    """The complex eigenvalues of a square matrix."""
    check_square("eigvals", x)
    return _ops.eig(transposed(x))[0]  # which gives them in Paddle's order


def det(x: Tensor, name: str | None = None) -> Tensor:
    """The determinant."""
    return _ops.det(x)


@tensor_method
def slogdet(x: Tensor, name: str | None = None) -> Tensor:
    """The sign of the determinant and the logarithm of its magnitude, stacked along a new first axis."""
    phase, log_magnitude = _ops.slogdet(x)
    return _ops.stack([phase, _ops.cast(log_magnitude, x.dtype)], 0)


@tensor_method
def lu(x: Tensor, pivot: bool = True, get_infos: bool = False, name: str | None = None) -> tuple[Tensor, ...]:
    """Both triangular factors in one matrix, and the row that each step swapped with, counted from 1.

    ``get_infos`` adds the place of the first zero pivot, or 0. ``lu_unpack`` gives ``P @ L @ U == x``.
    """
    if not pivot:
        raise ValueError("(InvalidArgument) lu: pivot=False is not offered on a CPU.")
    return _ops.lu(x)[: 3 if get_infos else 2]


@tensor_method
def lu_unpack(
    x: Tensor, y: Tensor, unpack_ludata: bool = True, unpack_pivots: bool = True, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """``(P, L, U)`` from the two results of ``lu``. What is not asked for is empty."""
    check_matrix("lu_unpack", x)
    rows, columns = dims_of(x)[-2:]
    permutation = lower = upper = nothing(x.dtype)
    if unpack_pivots:
        order = _ops.pivot_order(y, rows)
        permutation = _ops.cast(as_column(positions(rows)) == _ops.unsqueeze(order, [order.ndim - 1]), x.dtype)
    if unpack_ludata:
        left = x[..., :rows]
        lower = _ops.tril(left, -1) + identity(rows, dims_of(left)[-1], x.dtype)
        upper = _ops.triu(x[..., :columns, :], 0)
    return permutation, lower, upper


def _reflect(function: str, x: Tensor, tau: Tensor, y: Tensor, conjugate_transpose: bool) -> Tensor:
    """``Q @ y`` or ``Q.H @ y``. The product of the reflections is ``I - V @ T @ V.H`` for a triangular ``T``."""
    count = dims_of(tau)[-1]
    check_sizes(
        x.dtype == tau.dtype
        and all_of(same_shape(dims_of(x)[:-2], dims_of(tau)[:-1]), *(count <= n for n in dims_of(x)[-2:])),
        "{}: tau must have the dtype and batch of x and at most one value for each column, but they are {}{} and {}{}.",
        function,
        x.dtype,
        dims_of(x),
        tau.dtype,
        dims_of(tau),
        error=AssertionError,
    )
    vectors = _ops.tril(x[..., :count], -1)
    vectors = vectors + identity(dims_of(vectors)[-2], dims_of(vectors)[-1], x.dtype)
    scaled = as_column(tau) * adjoint(vectors)
    weights = _ops.triangular_solve(scaled @ vectors, scaled, True, True)
    return y - (adjoint(weights) @ (adjoint(vectors) @ y) if conjugate_transpose else vectors @ (weights @ y))


@tensor_method
def householder_product(x: Tensor, tau: Tensor, name: str | None = None) -> Tensor:
    """The first columns of the product of ``I - tau[i] * v[i] @ v[i].H``, as many as ``x`` has.

    ``v[i]`` is column ``i`` of ``x`` below the diagonal, with 1 on it and zeros above.
    """
    check_matrix("householder_product", x, AssertionError)
    rows, columns = dims_of(x)[-2:]
    check_sizes(
        tau.ndim > 0 and rows >= columns,
        "householder_product: x cannot be wide nor tau 0-D, but they are {} and {}.",
        dims_of(x),
        dims_of(tau),
        error=AssertionError,
    )
    return _reflect("householder_product", x, tau, identity(rows, columns, x.dtype), False)


@tensor_method
def ormqr(
    x: Tensor, tau: Tensor, y: Tensor, left: bool = True, transpose: bool = False, name: str | None = None
) -> Tensor:
    """``Q @ y``, or ``y @ Q`` unless ``left``, for the square ``Q`` of ``householder_product``; or with its adjoint."""
    check_matrix("ormqr", x, AssertionError)
    check_matrix("ormqr", y, AssertionError)
    check_sizes(
        tau.ndim > 0 and same_size(dims_of(x)[-2], dims_of(y)[-2 if left else -1]),
        "ormqr: reflections of shape {} and {} do not fit y of shape {}.",
        dims_of(x),
        dims_of(tau),
        dims_of(y),
        error=AssertionError,
    )
    if left:
        return _reflect("ormqr", x, tau, y, transpose)
    return _ops.assign(adjoint(_reflect("ormqr", x, tau, adjoint(y), not transpose)))


def singular_magnitudes(x: Tensor, hermitian: bool) -> Tensor:
    return _ops.abs(_ops.eigvalsh(x)) if hermitian else _ops.svdvals(x)


def largest(values: Tensor) -> Tensor:
    """Of magnitudes along the last axis, which is kept."""
    return _ops.max(_ops.pad(values, [0, 0] * (values.ndim - 1) + [0, 1], 0), [-1], True)


def rounding_ratio(x: Tensor, values: Tensor) -> float | Tensor:
    """The fraction of the largest singular value below which the others may be rounding alone."""
    rows, columns = dims_of(x)[-2:]
    ratio: float | Tensor = (rows + columns + abs(rows - columns)) / 2 * EPSILON[values.dtype]
    return ratio


def per_matrix(value: float | Tensor, like: Tensor) -> float | Tensor:
    """A number, or one for each matrix, to compare with its singular values ``like``."""
    return as_column(_ops.cast(value, like.dtype)) if isinstance(value, Tensor) else value


def matrix_rank(
    x: Tensor,
    tol: float | Tensor | None = None,
    hermitian: bool = False,
    atol: float | Tensor | None = None,
    rtol: float | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """How many singular values exceed ``tol``, or else ``max(atol, rtol * largest)``.

    Without a positive ``atol``, ``rtol`` defaults to the dtype's epsilon times the longer side.
    """
    if tol is not None and (atol is not None or rtol is not None):
        raise ValueError("matrix_rank: give tol, or atol and rtol, but not both.")
    values = singular_magnitudes(_ops.detach(x), hermitian)
    if tol is not None:
        return _ops.sum(values > per_matrix(tol, values), [-1])
    floor = per_matrix(0.0 if atol is None else atol, values)
    ratio = _ops.where(floor > 0, 0.0, rounding_ratio(x, values)) if rtol is None else per_matrix(rtol, values)
    return _ops.sum(values > _ops.maximum(largest(values) * ratio, floor), [-1])


def randomized_svd(
    function: str,
    shape: Sequence[Size],
    dtype: DType,
    times: _Product,
    adjoint_times: _Product,
    q: Size | None,
    niter: int,
) -> tuple[Tensor, Tensor, Tensor]:
    """Of a matrix that is known by its products: algorithms 4.4 and 5.1 of Halko, Martinsson and Tropp (2011)."""
    q = min(_DEFAULT_LOW_RANK, *shape[-2:]) if q is None else q
    check_sizes(
        all_of(q >= 0, niter >= 0, *(q <= size for size in shape[-2:])),
        "{}: q must be from 0 to the shorter side and niter at least 0, but they are {} and {} for the shape {}.",
        function,
        q,
        niter,
        shape,
    )
    basis = _ops.qr(times(_ops.gaussian(_ops.random_key(), [shape[-1], q], 0.0, 1.0, dtype)))[0]
    for _ in range(niter):
        basis = _ops.qr(times(_ops.qr(adjoint_times(basis))[0]))[0]
    v, s, uh = _ops.svd(adjoint_times(basis))
    return basis @ adjoint(uh), s, v


def _low_rank(function: str, x: Tensor, q: int | None, niter: int) -> tuple[Tensor, Tensor, Tensor]:
    return randomized_svd(function, dims_of(x), x.dtype, x.__matmul__, adjoint(x).__matmul__, q, niter)


@tensor_method
def svd_lowrank(
    x: Tensor, q: int | None = None, niter: int = 2, M: Tensor | None = None, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """``(U, S, V)`` for about the ``q`` largest singular values of ``x - M``, by ``niter`` random projections."""
    check_matrix("svd_lowrank", x)
    return _low_rank("svd_lowrank", x if M is None else x - M, q, niter)


@tensor_method
def pca_lowrank(
    x: Tensor, q: int | None = None, center: bool = True, niter: int = 2, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """``svd_lowrank`` after taking each column's mean away. The columns of ``V`` are the principal directions."""
    check_matrix("pca_lowrank", x)
    return _low_rank("pca_lowrank", x - _ops.mean(x, [-2], True) if center else x, q, niter)
