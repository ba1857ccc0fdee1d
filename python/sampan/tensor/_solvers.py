"""Linear systems, inverses and powers of the matrices in the last two axes."""

from __future__ import annotations

import operator

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework import dtype as dtypes
from sampan.framework.aliases import aliases, write_out
from sampan.tensor._decompositions import largest, per_matrix, rounding_ratio
from sampan.tensor._matrices import (
    adjoint,
    as_column,
    as_row,
    check_matrix,
    check_square,
    identity,
    nothing,
    transposed,
)
from sampan.tensor._size_checks import check_sizes, note_guess, same_shape
from sampan.tensor._sizes import is_exactly, may_be, may_match
from sampan.tensor.methods import tensor_method

__all__ = [
    "cholesky_inverse",
    "cholesky_solve",
    "inverse",
    "lstsq",
    "lu_solve",
    "matrix_exp",
    "matrix_power",
    "pinv",
    "solve",
    "triangular_solve",
]

_DRIVERS = ("gels", "gelsy", "gelsd", "gelss")


def _identity_like(x: Tensor) -> Tensor:
    return identity(dims_of(x)[-1], dims_of(x)[-1], x.dtype)


@tensor_method
def inverse(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse. A singular matrix is a ``ValueError``."""
    check_square("inverse", x)
    return _ops.solve(x, _identity_like(x))


@tensor_method
@aliases(x="A", y="B")
def solve(x: Tensor, y: Tensor, left: bool = True, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The solution of ``x @ result == y``, or unless ``left`` of ``result @ x == y``.

    ``y`` holds vectors if it is 1-D or has the shape ``x.shape[:-1]``, and otherwise matrices.
    """
    check_square("solve", x)
    if y.ndim == 1 or may_match(y, dims_of(x)[:-1]):
        if not left:
            raise ValueError(f"solve: with left=False, y must hold matrices, but its shape is {list(y.shape)}.")
        for axis in range(y.ndim - 1):
            if not is_exactly(dims_of(x)[axis], dims_of(y)[axis]):  # the graph refuses sizes that make y a matrix
                note_guess([dims_of(x)[axis], dims_of(y)[axis]])
                (y,) = _ops.split(y, [dims_of(x)[axis]], axis)
        return write_out(_ops.squeeze(_ops.solve(x, as_column(y)), [-1]), out)
    if left:
        return write_out(_ops.solve(x, y), out)
    check_matrix("solve", y)
    return write_out(_ops.assign(transposed(_ops.solve(transposed(x), transposed(y)))), out)


def triangular_solve(
    x: Tensor,
    y: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
    name: str | None = None,
) -> Tensor:
    """Solve ``x @ result == y``, or with ``x`` transposed, reading one triangle, and perhaps not its diagonal."""
    check_square("triangular_solve", x)
    return _ops.triangular_solve(transposed(x) if transpose else x, y, upper != transpose, unitriangular)


@tensor_method
def cholesky_solve(x: Tensor, y: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """Solve ``A @ result == x``, where ``y`` is ``cholesky(A, upper)``."""
    check_square("cholesky_solve", y)
    lower = adjoint(y) if upper else y
    return _ops.triangular_solve(adjoint(lower), _ops.triangular_solve(lower, x, False), True)


@tensor_method
def cholesky_inverse(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The inverse of ``A``, where ``x`` is ``cholesky(A, upper)``."""
    check_square("cholesky_inverse", x)
    return cholesky_solve(_identity_like(x), x, upper)


def lu_solve(b: Tensor, lu: Tensor, pivots: Tensor, trans: str = "N", name: str | None = None) -> Tensor:
    """Solve ``A @ result == b`` from the results of ``lu(A)``. ``trans`` "T" transposes ``A``; "C" conjugates too."""
    if trans not in ("N", "T", "C"):
        raise ValueError(f"lu_solve: trans must be 'N', 'T' or 'C', but is {trans!r}.")
    check_square("lu_solve", lu)
    check_matrix("lu_solve", b)
    rows = dims_of(lu)[-1]
    check_sizes(
        pivots.ndim > 0 and same_shape([dims_of(pivots)[-1], dims_of(b)[-2]], [rows, rows]),
        "lu_solve: b {} and pivots {} do not fit lu of shape {}.",
        dims_of(b),
        dims_of(pivots),
        dims_of(lu),
    )
    order = as_column(_ops.pivot_order(pivots, rows))
    if trans == "N":
        b, order = _ops.broadcast_tensors([b, order])
        return _ops.triangular_solve(lu, _ops.triangular_solve(lu, _ops.take_along_axis(b, order, -2), False, True))
    lu = transposed(lu) if trans == "T" else adjoint(lu)
    swapped = _ops.triangular_solve(lu, _ops.triangular_solve(lu, b, False), True, True)
    swapped, order = _ops.broadcast_tensors([swapped, order])
    return _ops.put_along_axis(swapped, order, swapped, -2)


def _inverted(values: Tensor, ratio: float | Tensor) -> Tensor:
    """The reciprocals, and zero for each value that is at most ``ratio`` times the largest."""
    magnitudes = _ops.abs(_ops.detach(values))
    kept = magnitudes > largest(magnitudes) * ratio
    return _ops.where(kept, 1 / _ops.where(kept, values, 1), 0)


@tensor_method
def pinv(x: Tensor, rcond: float | Tensor = 1e-15, hermitian: bool = False, name: str | None = None) -> Tensor:
    """The Moore-Penrose inverse. Singular values up to ``rcond`` times the largest count as zero."""
    if hermitian:
        values, u = _ops.eigh(x)
        vh = adjoint(u)
    else:
        u, values, vh = _ops.svd(x)
    return (adjoint(vh) * as_row(_inverted(values, per_matrix(rcond, values)))) @ adjoint(u)


@tensor_method
def lstsq(
    x: Tensor, y: Tensor, rcond: float | None = None, driver: str | None = None, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The shortest least-squares solution of ``x @ solution == y``, its residuals, and the rank and spectrum of x.

    The residuals are sums of squares, and empty unless ``x`` is tall. ``driver`` says what else is empty: the rank and
    singular values for "gels", which takes ``x`` to have full rank; the residuals and singular values for "gelsy",
    the default; nothing for "gelsd" and "gelss".
    """
    driver = driver or "gelsy"
    if driver not in _DRIVERS:
        raise ValueError(f"lstsq: driver must be one of {_DRIVERS}, but is {driver!r}.")
    check_matrix("lstsq", x)
    check_matrix("lstsq", y)
    if not may_be(dims_of(x)[-2], dims_of(y)[-2]):
        raise ValueError(f"lstsq: x and y must have as many rows, but are {list(x.shape)} and {list(y.shape)}.")
    u, values, vh = _ops.svd(x)
    inverted = _inverted(values, 0.0 if driver == "gels" else rounding_ratio(x, values) if rcond is None else rcond)
    solution = adjoint(vh) @ (as_column(inverted) * (adjoint(u) @ y))
    residuals = nothing(values.dtype)
    if driver != "gelsy" and dims_of(x)[-2] > dims_of(x)[-1]:
        residuals = _ops.sum(_ops.square(_ops.abs(x @ solution - y)), [-2])
    rank = nothing(dtypes.int64) if driver == "gels" else _ops.cast(_ops.sum(inverted != 0, [-1]), dtypes.int32)
    return solution, residuals, rank, values if driver in ("gelsd", "gelss") else nothing(values.dtype)


@tensor_method
def matrix_power(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """The product of ``n`` copies of a matrix, or of its inverse if ``n`` is negative."""
    check_square("matrix_power", x)
    n = operator.index(n)
    if n == 0:
        return _ops.where(True, _identity_like(x), x)  # keeps x's gradient, which is zero
    base = inverse(x) if n < 0 else x
    result = _ops.assign(base)
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return result


def matrix_exp(x: Tensor, name: str | None = None) -> Tensor:
    """The sum of ``matrix_power(x, k) / k!`` over all ``k``."""
    if not dtypes.is_floating(x.dtype) and not dtypes.is_complex(x.dtype):
        raise ValueError(f"matrix_exp: x must be floating or complex, but is {x.dtype}.")
    return _ops.exp(x) if x.ndim == 0 else _ops.matrix_exp(x)
