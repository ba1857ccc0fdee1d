"""Arithmetic and products of sparse tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias, cast

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.sparse._coordinates import distinct, flat_keys, from_flat_keys
from sampan.sparse._tensor import SparseTensor, checked, is_sparse
from sampan.sparse.unary import map_values
from sampan.tensor._matrices import as_column, positions, transposed
from sampan.tensor._size_checks import broadcasts_to, check_sizes, same_shape

_Operand: TypeAlias = "SparseTensor | Tensor | float"


def is_same_shape(x: SparseTensor | Tensor, y: SparseTensor | Tensor) -> bool:
    """Whether two tensors, sparse or dense, have one shape."""
    return list(x.shape) == list(y.shape)


def _check_alike(function: str, x: SparseTensor, y: SparseTensor) -> None:
    check_sizes(
        x.sparse_dim() == y.sparse_dim() and same_shape(dims_of(x), dims_of(y)),
        "sparse.{}: the operands must have one shape and as many sparse axes, but have {} with {}, and {} with {}.",
        function,
        dims_of(x),
        x.sparse_dim(),
        dims_of(y),
        y.sparse_dim(),
    )


def _on_union(
    function: str, x: SparseTensor, y: SparseTensor, operator: Callable[[Tensor, Tensor], Tensor]
) -> SparseTensor:
    _check_alike(function, x, y)
    if x._coordinates is y._coordinates and x.is_coalesced():
        return x._with_values(operator(x.values(), y.values()))
    both = [_ops.concat(pair, 0) for pair in zip(x._coordinates, y._coordinates, strict=True)]
    coordinates, groups = distinct(both, x._sparse_dims)
    shape = [dims_of(coordinates[0])[0], *dims_of(x.values())[1:]]
    x_groups, y_groups = _ops.split(groups, [x.nnz(), y.nnz()], 0)
    values = operator(
        _ops.index_sum(x.values(), [x_groups], 0, shape), _ops.index_sum(y.values(), [y_groups], 0, shape)
    )
    return x._with_entries(coordinates, values, x._sparse_dims, coalesced=True)


def add(x: SparseTensor, y: SparseTensor | Tensor, name: str | None = None) -> SparseTensor:
    """``x + y``, which stores the entries of either. A dense ``y`` is a bias, added to each stored value alone."""
    if is_sparse(y):
        return _on_union("add", checked("add", x), y, _ops.add)
    if not isinstance(y, Tensor) or not 0 < y.ndim <= checked("add", x).dense_dim():
        raise NotImplementedError("sparse.add: y must be sparse, or a bias for the dense axes of x. Use x.to_dense().")
    return map_values("add", x, lambda values: values + y)


def subtract(x: SparseTensor, y: SparseTensor, name: str | None = None) -> SparseTensor:
    """``x - y``, which stores the entries of either."""
    return _on_union("subtract", checked("subtract", x), checked("subtract", y), _ops.subtract)


def _at_entries(x: SparseTensor, y: Any) -> Any:
    """A number, or the elements of a dense tensor where ``x`` stores its own."""
    if not isinstance(y, Tensor) or y.ndim <= x.dense_dim():
        return y
    y = _ops.unsqueeze(y, list(range(x.ndim - y.ndim)))
    check_sizes(
        broadcasts_to(dims_of(y), dims_of(x)),
        "a dense tensor of shape {} does not broadcast to the sparse {}.",
        dims_of(y),
        dims_of(x),
    )
    return _ops.index_get(y, [places % size for places, size in zip(x._coordinates, dims_of(y), strict=False)])


def multiply(x: SparseTensor, y: _Operand, name: str | None = None) -> SparseTensor:
    """``x * y``, for a sparse or dense tensor or a number."""
    if is_sparse(y):
        return _on_union("multiply", checked("multiply", x), y, _ops.multiply)
    return checked("multiply", x)._with_values(x.values() * _at_entries(x, y))


def divide(x: SparseTensor, y: _Operand, name: str | None = None) -> SparseTensor:
    """``x / y``. For a sparse ``y`` every element is stored, since 0 / 0 is NaN."""
    if not is_sparse(y):
        return checked("divide", x)._with_values(x.values() / _at_entries(x, y))
    _check_alike("divide", checked("divide", x), y)
    values = _ops.flatten(x.to_dense() / y.to_dense(), 0, x.sparse_dim() - 1)
    coordinates = from_flat_keys(positions(dims_of(values)[0]), x._sparse_dims)
    return x._with_entries(coordinates, values, x._sparse_dims, coalesced=True)


def _check_tensors(function: str, *operands: object) -> None:
    for operand in operands:
        if not isinstance(operand, Tensor | SparseTensor):
            raise TypeError(f"sparse.{function} takes tensors, but got a {type(operand).__name__}.")


def mask_as(x: Tensor, mask: SparseTensor, name: str | None = None) -> SparseTensor:
    """The elements of the dense ``x`` where ``mask`` stores an entry."""
    _check_tensors("mask_as", x)
    mask = checked("mask_as", mask).coalesce()
    check_sizes(
        same_shape(dims_of(x), dims_of(mask)),
        "sparse.mask_as: x and mask must have one shape, but have {} and {}.",
        dims_of(x),
        dims_of(mask),
    )
    return mask._with_values(_ops.index_get(x, mask._coordinates))


def _check_product(function: str, x: SparseTensor | Tensor, y: SparseTensor | Tensor) -> None:
    _check_tensors(function, x, y)
    hybrid = any(is_sparse(operand) and operand.dense_dim() for operand in (x, y))
    check_sizes(
        not hybrid and x.ndim >= 2 and same_shape([*dims_of(x)[:-2], dims_of(x)[-1]], dims_of(y)[:-1]),
        "sparse.{}: needs [*, M, K] and [*, K, N], with no dense axes in a sparse operand, but got {} and {}.",
        function,
        dims_of(x),
        dims_of(y),
    )


def _sparse_product(x: SparseTensor, y: SparseTensor) -> SparseTensor:
    """Pairs each entry of ``x`` with those in the row of ``y`` that its column names."""
    y = y.coalesce()
    *batch, rows, columns = x._coordinates
    y_rows, wanted = flat_keys(y._coordinates[:-1], dims_of(y)[:-1]), flat_keys([*batch, columns], dims_of(y)[:-1])
    ends = _ops.searchsorted(y_rows, wanted, True)
    counts = ends - _ops.searchsorted(y_rows, wanted, False)
    left = _ops.repeat_indices(counts, dims_of(counts)[0])
    right = positions(dims_of(left)[0]) + _ops.gather(ends - _ops.cumsum(counts, 0), left, 0)
    coordinates = [
        *(_ops.gather(places, left, 0) for places in (*batch, rows)),
        _ops.gather(y._coordinates[-1], right, 0),
    ]
    values = _ops.gather(x.values(), left, 0) * _ops.gather(y.values(), right, 0)
    return x._with_entries(coordinates, values, [*dims_of(x)[:-1], dims_of(y)[-1]]).coalesce()


def dense_product(x: SparseTensor, y: Tensor) -> Tensor:
    *batch, rows, columns = x._coordinates
    terms = as_column(x.values()) * _ops.index_get(y, [*batch, columns])
    return _ops.index_sum(terms, [*batch, rows], 0, [*dims_of(x)[:-1], dims_of(y)[-1]])


def matmul(x: SparseTensor, y: SparseTensor | Tensor, name: str | None = None) -> SparseTensor | Tensor:
    """The product of ``[*, M, K]`` and ``[*, K, N]``, which is sparse if ``y`` is."""
    _check_product("matmul", checked("matmul", x), y)
    return _sparse_product(x, y) if is_sparse(y) else dense_product(x, cast(Tensor, y))


def mv(x: SparseTensor, vec: Tensor, name: str | None = None) -> Tensor:
    """The product of a sparse matrix and a dense vector."""
    _check_tensors("mv", vec)
    _check_product("mv", checked("mv", x), as_column(vec))
    return _ops.squeeze(dense_product(x, as_column(vec)), [-1])


def masked_matmul(x: Tensor, y: Tensor, mask: SparseTensor, name: str | None = None) -> SparseTensor:
    """The elements of the dense product ``x @ y`` where ``mask`` stores an entry. No others are computed."""
    _check_product("masked_matmul", x, y)
    mask = checked("masked_matmul", mask).coalesce()
    check_sizes(
        not mask.dense_dim() and same_shape(dims_of(mask), [*dims_of(x)[:-1], dims_of(y)[-1]]),
        "sparse.masked_matmul: a mask {} does not fit {} @ {}.",
        dims_of(mask),
        dims_of(x),
        dims_of(y),
    )
    *batch, rows, columns = mask._coordinates
    terms = _ops.index_get(x, [*batch, rows]) * _ops.index_get(transposed(y), [*batch, columns])
    return mask._with_values(_ops.sum(terms, [-1]))
