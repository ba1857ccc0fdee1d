"""Products of vectors and matrices."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.aliases import aliases, write_out
from sampan.tensor._sizes import may_be, may_match
from sampan.tensor.methods import tensor_method

__all__ = ["addmm", "addmm_", "bmm", "dot", "inner", "matmul", "mm", "mv", "outer"]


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
    [5, 2, 4]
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
    if x.ndim != 3 or y.ndim != 3 or not may_be(x._dims[0], y._dims[0]):
        raise ValueError(
            f"bmm: x and y must be 3-D with the same batch size, "
            f"but their shapes are {list(x.shape)} and {list(y.shape)}."
        )
    return write_out(_ops.matmul(x, y, False, False), out)


@tensor_method
def mv(x: Tensor, vec: Tensor, name: str | None = None) -> Tensor:
    """Multiply the matrix ``x`` by the vector ``vec``."""
    if x.ndim != 2 or vec.ndim != 1:
        raise ValueError(f"mv: x must be 2-D and vec 1-D, but their shapes are {list(x.shape)} and {list(vec.shape)}.")
    return _ops.matmul(x, vec, False, False)


@tensor_method
@aliases(x="input", y=("other", "tensor"))
def dot(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The inner product of two vectors, or of each pair of rows of two matrices. Nothing is conjugated."""
    if x.ndim not in (1, 2) or not may_match(x, y):
        raise RuntimeError(
            f"dot: x and y must have one 1-D or 2-D shape, but have {list(x.shape)} and {list(y.shape)}."
        )
    if x.ndim == 1:
        return write_out(_ops.matmul(x, y, False, False), out)
    products = _ops.matmul(_ops.unsqueeze(x, [1]), _ops.unsqueeze(y, [2]), False, False)
    return write_out(_ops.reshape(products, x._dims[:1]), out)


@tensor_method
def inner(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Sum products over the last axes, giving ``x.shape[:-1] + y.shape[:-1]``. A single element just multiplies."""
    if any(all(isinstance(size, int) and size == 1 for size in operand._dims) for operand in (x, y)):
        return x * y
    *leading, depth = y._dims
    rows = _ops.reshape(y, [math.prod(leading), depth])
    return _ops.reshape(_ops.matmul(x, rows, False, True), [*x._dims[:-1], *leading])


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
    product = _ops.matmul(x, y, False, False)
    for given, wanted in zip(input._dims[::-1], product._dims[::-1], strict=False):
        if not may_be(given, 1) and not may_be(given, wanted):
            raise ValueError(
                f"addmm: input of shape {list(input.shape)} does not broadcast to the product's {list(product.shape)}."
            )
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
