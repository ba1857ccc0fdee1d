"""Small steps on the matrices in the last two axes, which the functions of `linalg` share."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import DType, float32, float64, int64
from sampan.tensor._size_checks import check_sizes, same_size
from sampan.tensor._sizes import Size

EPSILON = {float32: 2.0**-23, float64: 2.0**-52}


def check_matrix(function: str, x: Tensor, error: type[Exception] = ValueError) -> None:
    if x.ndim < 2:
        raise error(f"{function}: expected a matrix or a batch of them, but the shape is {list(x.shape)}.")


def check_square(function: str, x: Tensor, error: type[Exception] = ValueError) -> None:
    check_matrix(function, x, error)
    sizes = dims_of(x)
    check_sizes(
        same_size(*sizes[-2:]),
        "(InvalidArgument) {}: the last two axes must be square, but the shape is {}.",
        function,
        sizes,
        error=error,
    )


def transposed(x: Tensor) -> Tensor:
    return _ops.transpose(x, [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2])


def adjoint(x: Tensor) -> Tensor:
    return transposed(_ops.conj(x))


def as_row(x: Tensor) -> Tensor:
    return _ops.unsqueeze(x, [x.ndim - 1])


def as_column(x: Tensor) -> Tensor:
    return _ops.unsqueeze(x, [x.ndim])


def positions(count: Size) -> Tensor:
    return _ops.arange(0, count, 1, int64)


def identity(rows: Size, columns: Size, dtype: DType) -> Tensor:
    return _ops.cast(_ops.equal(as_column(positions(rows)), positions(columns)), dtype)


def nothing(dtype: DType) -> Tensor:
    """What Paddle returns in the place of a result that was not asked for."""
    return _ops.full([0], 0, dtype)
