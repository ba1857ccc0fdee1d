"""Products of vectors and matrices."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases, write_out
from sampan.tensor._matrices import check_matrix, transposed
from sampan.tensor._size_checks import (
    Truth,
    all_of,
    any_of,
    broadcasts_to,
    check_sizes,
    holds_one,
    rule_out,
    same_shape,
    same_size,
)
from sampan.tensor._sizes import Size, axis_position
from sampan.tensor.methods import tensor_method

__all__ = [
    "addmm",
    "addmm_",
    "bmm",
    "cross",
    "dot",
    "inner",
    "matmul",
    "matrix_transpose",
    "mm",
    "mv",
    "outer",
    "vecdot",
]

_FIRST_AXIS_OF_THREE = 9


@tensor_method
@aliases(x="input", y="other")
def matmul(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Multiply the matrices in the last two axes, broadcasting the others.

    A 1-D operand is a vector: it is never transposed, and adds no axis to the result. Transposing costs nothing.

    >>> matmul(sampan.ones([5, 2, 3]), sampan.ones([4, 3]), transpose_y=True).shape
    paddle.Size([5, 2, 4])
    """
    return write_out(_ops.matmul(x, y, transpose_x, transpose_y), out)


@tensor_method
def mm(input: Tensor, mat2: Tensor, name: str | None = None) -> Tensor:
    """The same as ``matmul(input, mat2)``."""
    return _ops.matmul(input, mat2, False, False)


@tensor_method
@aliases(x="input", y="mat2")
def bmm(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Multiply ``[batch, m, k]`` by ``[batch, k, n]``, without broadcasting."""
    left, right = dims_of(x), dims_of(y)
    check_sizes(
        len(left) == len(right) == 3 and same_size(left[0], right[0]),
        "(InvalidArgument) bmm: x and y must be 3-D with the same batch size, but their shapes are {} and {}.",
        left,
        right,
    )
    return write_out(_ops.matmul(x, y, False, False), out)


@tensor_method
def mv(x: Tensor, vec: Tensor, name: str | None = None) -> Tensor:
    """Multiply the matrix ``x`` by the vector ``vec``."""
    if x.ndim != 2 or vec.ndim != 1:
        raise ValueError(
            "(InvalidArgument) "
            f"mv: x must be 2-D and vec 1-D, but their shapes are {list(x.shape)} and {list(vec.shape)}."
        )
    return _ops.matmul(x, vec, False, False)


@tensor_method
@aliases(x="input", y=("other", "tensor"))
def dot(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The inner product of two vectors, or of each pair of rows of two matrices. Nothing is conjugated."""
    check_sizes(
        x.ndim in (1, 2) and same_shape(dims_of(x), dims_of(y)),
        "(PreconditionNotMet) dot: x and y must have one 1-D or 2-D shape, but have {} and {}.",
        dims_of(x),
        dims_of(y),
        error=RuntimeError,
    )
    if x.ndim == 1:
        return write_out(_ops.matmul(x, y, False, False), out)
    products = _ops.matmul(_ops.unsqueeze(x, [1]), _ops.unsqueeze(y, [2]), False, False)
    return write_out(_ops.reshape(products, dims_of(x)[:1]), out)


def _inner_equals_product(x: Sequence[Size], y: Sequence[Size]) -> Truth:
    """Whether ``y`` is a single element, and summing over the last axes gives the shape that broadcasting does."""
    return min(len(x), len(y)) == 2 and holds_one([*y, *(x[-1:] if len(y) == 2 else x)])


@tensor_method
def inner(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Sum products over the last axes, giving ``x.shape[:-1] + y.shape[:-1]``. A single element just multiplies."""
    just_multiplies = any_of(holds_one(dims_of(x)), holds_one(dims_of(y)))
    if just_multiplies is True:
        return x * y
    if isinstance(just_multiplies, Tensor):
        differs = just_multiplies ^ _inner_equals_product(dims_of(x), dims_of(y))
        rule_out(differs, "inner: of the shapes {} and {}, one has a single element.", dims_of(x), dims_of(y))
    *leading, depth = dims_of(y)
    rows = _ops.reshape(y, [math.prod(leading), depth])
    return _ops.reshape(_ops.matmul(x, rows, False, True), [*dims_of(x)[:-1], *leading])


@tensor_method
@aliases(x="input", y="vec2")
def outer(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The matrix of ``x[i] * y[j]``, with both flattened."""
    return write_out(_ops.reshape(x, [-1, 1]) * _ops.reshape(y, [1, -1]), out)


@tensor_method
def addmm(
    input: Tensor, x: Tensor, y: Tensor, beta: float = 1.0, alpha: float = 1.0, name: str | None = None
) -> Tensor:
    """Compute ``beta * input + alpha * (x @ y)``. With ``beta=0``, NaNs in ``input`` do not reach the result."""
    if x.ndim != 2 or y.ndim != 2 or input.ndim not in (1, 2):
        raise ValueError(
            "addmm: x and y must be 2-D and input 1-D or 2-D, "
            f"but their shapes are {list(x.shape)}, {list(y.shape)} and {list(input.shape)}."
        )
    return add_to_product("addmm", input, _ops.matmul(x, y, False, False), beta, alpha)


def add_to_product(function: str, input: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    given, wanted = dims_of(input), dims_of(product)
    message = "{}: input of shape {} does not broadcast to the product's {}."
    check_sizes(broadcasts_to(given, wanted), message, function, given, wanted)
    if alpha != 1:
        product = product * alpha
    if beta == 0:
        return product + _ops.where(False, input, 0)  # keeps input's gradient, which is zero
    return product + (input if beta == 1 else input * beta)


@tensor_method
def addmm_(
    input: Tensor, x: Tensor, y: Tensor, beta: float = 1.0, alpha: float = 1.0, name: str | None = None
) -> Tensor:
    """``addmm``, written to ``input``."""
    return _ops.assign_(input, addmm(input, x, y, beta, alpha))


@tensor_method
def matrix_transpose(x: Tensor, name: str | None = None) -> Tensor:
    """A view with the last two axes exchanged."""
    check_matrix("matrix_transpose", x)
    return transposed(x)


@tensor_method
def vecdot(x: Tensor, y: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """``sum(conj(x) * y)`` along ``axis``, after broadcasting."""
    return _ops.sum(_ops.conj(x) * y, [axis])


@tensor_method
def cross(x: Tensor, y: Tensor, axis: int | None = 9, name: str | None = None) -> Tensor:
    """The cross product of the vectors along ``axis``, which by default is the first of size 3."""
    if axis is None or axis == _FIRST_AXIS_OF_THREE:
        axis = next((i for i, size in enumerate(dims_of(x)) if size == 3), 0)
    axis = axis_position("cross", axis, x.ndim, IndexError)
    check_sizes(
        all_of(same_shape(dims_of(x), dims_of(y)), dims_of(x)[axis] == 3),
        "(InvalidArgument) cross: x and y must have one shape, with size 3 in axis {}, but have {} and {}.",
        axis,
        dims_of(x),
        dims_of(y),
    )
    (a, b, c), (d, e, f) = (_ops.split(operand, [1, 1, 1], axis) for operand in (x, y))
    return _ops.concat([b * f - c * e, c * d - a * f, a * e - b * d], axis)


@tensor_method
def multi_dot(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """The product of a chain of matrices, in the order that costs least. The first and the last may be vectors."""
    if len(x) < 2 or any(item.ndim != 2 for item in x[1:-1]) or not {x[0].ndim, x[-1].ndim} <= {1, 2}:
        raise ValueError(
            "(InvalidArgument) "
            f"multi_dot: needs two or more matrices, but got shapes {[list(item.shape) for item in x]}."
        )
    sizes = [dims_of(x[0])[0] if x[0].ndim == 2 else 1, *(dims_of(item)[0] for item in x[1:])]
    sizes.append(dims_of(x[-1])[1] if x[-1].ndim == 2 else 1)
    longest = max(size if isinstance(size, int) else 1 for size in sizes)
    sizes = [size if isinstance(size, int) else longest for size in sizes]
    best = {(i, i + 1): (0, i) for i in range(len(x))}  # for each part of the chain, its cost and where to cut it
    for i, j in sorted(itertools.combinations(range(len(x) + 1), 2), key=lambda part: part[1] - part[0])[len(x) :]:
        best[i, j] = min((best[i, k][0] + best[k, j][0] + sizes[i] * sizes[k] * sizes[j], k) for k in range(i + 1, j))

    def product(i: int, j: int) -> Tensor:
        return x[i] if j == i + 1 else _ops.matmul(product(i, best[i, j][1]), product(best[i, j][1], j))

    return product(0, len(x))
