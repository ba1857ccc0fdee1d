"""The sparse tensor: dense tensors of coordinates and values, so that gradients and graphs need nothing new."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np

import sampan.sparse
from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework import dtype as dtypes
from sampan.framework.dtype import DType, DTypeLike
from sampan.sparse._coordinates import distinct
from sampan.tensor._sizes import Size
from sampan.tensor.printing import elements_text


@dataclass(eq=False, repr=False)
class SparseTensor:
    """A tensor that stores some entries, in COO or CSR layout. The others are zero, and repeated ones add up.

    In users' code it passes for a ``Tensor`` in ``isinstance``, as in Paddle, but dense operators refuse it.
    """

    _coordinates: list[Tensor]  # for CSR too, where they are in order of rows
    _values: Tensor
    _dims: list[Size]
    _csr: bool = False
    _coalesced: bool = False
    _index_dtype: DType = dtypes.int64
    _passes_for_tensor = True

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """What ``isinstance`` falls back on. In Sampan's own code, ``Tensor`` means a dense one."""
        asker = sys._getframe(1).f_globals.get("__name__", "")
        return SparseTensor if asker.startswith("sampan.") else Tensor

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseTensor, tuple(vars(self).values())

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return self.__reduce__()

    @property
    def shape(self) -> list[Any]:
        return list(self._dims)

    @property
    def ndim(self) -> int:
        return len(self._dims)

    @property
    def size(self) -> Size:
        return math.prod(self._dims)

    @property
    def dtype(self) -> DType:
        return self._values.dtype

    @property
    def place(self) -> Any:
        return self._values.place

    @property
    def stop_gradient(self) -> bool:
        return self._values.stop_gradient

    @stop_gradient.setter
    def stop_gradient(self, value: bool) -> None:
        self._values.stop_gradient = value

    @property
    def grad(self) -> SparseTensor | None:
        """The gradient of the stored entries."""
        return None if self._values.grad is None else self._with_values(self._values.grad)

    def backward(self, grad_tensor: SparseTensor | None = None, retain_graph: bool = False) -> None:
        """``Tensor.backward`` of the values. ``grad_tensor`` stores the same entries."""
        self._values.backward(None if grad_tensor is None else grad_tensor.values(), retain_graph)

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Zero or drop the gradient."""
        self._values.clear_gradient(set_to_zero)

    clear_gradient = clear_grad

    def detach(self) -> SparseTensor:
        """The same entries, without a gradient."""
        return self._with_values(self._values.detach())

    def clone(self) -> SparseTensor:
        """A copy, through which gradients pass."""
        return self._with_values(_ops.assign(self._values))

    def astype(self, dtype: DTypeLike) -> SparseTensor:
        """The values in another dtype."""
        return self._with_values(self._values.astype(dtype))

    def is_sparse(self) -> bool:
        """True."""
        return True

    def is_dense(self) -> bool:
        """False."""
        return False

    def is_sparse_coo(self) -> bool:
        """Whether the entries are given by ``indices``."""
        return not self._csr

    def is_sparse_csr(self) -> bool:
        """Whether the entries are given by ``crows`` and ``cols``."""
        return self._csr

    def is_coalesced(self) -> bool:
        """Whether the entries are known to be in order, with none repeated."""
        return self._coalesced

    def is_same_shape(self, y: Tensor | SparseTensor) -> bool:
        """Whether the two have one shape."""
        return self.shape == list(y.shape)

    def sparse_dim(self) -> int:
        """How many leading axes the indices cover."""
        return len(self._coordinates)

    def dense_dim(self) -> int:
        """How many axes each stored value has."""
        return self.ndim - self.sparse_dim()

    def nnz(self) -> Size:
        """The number of stored entries."""
        count: Size = dims_of(self._values)[0]
        return count

    def values(self) -> Tensor:
        """The stored values."""
        return self._values

    def indices(self) -> Tensor:
        """Of a COO tensor: the place of each entry, as a column."""
        self._expect_layout("indices", csr=False)
        return _ops.stack(self._coordinates, 0).astype(self._index_dtype)

    def cols(self) -> Tensor:
        """Of a CSR tensor: the column of each entry."""
        self._expect_layout("cols", csr=True)
        return _ops.cast(self._coordinates[-1], self._index_dtype)

    def crows(self) -> Tensor:
        """Of a CSR tensor: where each row starts among the entries, and where the last ends; matrix after matrix."""
        self._expect_layout("crows", csr=True)
        counts = _ops.index_sum(1, self._coordinates[:-1], 0, self._dims[:-1])
        starts = _ops.pad(_ops.cumsum(counts, -1), [0, 0] * (self.ndim - 2) + [1, 0], 0)
        return _ops.flatten(starts).astype(self._index_dtype)

    def to_dense(self) -> Tensor:
        """The tensor with its zeros filled in."""
        return _ops.index_sum(self._values, self._coordinates, 0, self._dims)

    def numpy(self) -> np.ndarray[Any, Any]:
        """The dense array."""
        return self.to_dense().numpy()

    def coalesce(self) -> SparseTensor:
        """The entries in row-major order, with repeated ones added up."""
        if self._coalesced:
            return self
        coordinates, groups = distinct(self._coordinates, self._sparse_dims)
        values = _ops.index_sum(self._values, [groups], 0, [dims_of(coordinates[0])[0], *dims_of(self._values)[1:]])
        return SparseTensor(coordinates, values, self._dims, self._csr, True, self._index_dtype)

    def to_sparse_coo(self, sparse_dim: int) -> SparseTensor:
        """The same entries in COO layout, which cannot change the number of sparse axes."""
        if sparse_dim != self.sparse_dim():
            raise ValueError(f"to_sparse_coo: the tensor has {self.sparse_dim()} sparse axes, not {sparse_dim}.")
        return SparseTensor(self._coordinates, self._values, self._dims, False, self._coalesced, self._index_dtype)

    def to_sparse_csr(self) -> SparseTensor:
        """The same matrix, or batch of them, in CSR layout."""
        if self.ndim not in (2, 3) or self.dense_dim():
            raise ValueError(
                f"CSR needs 2 or 3 axes, all sparse, but the shape is {list(self.shape)} with {self.sparse_dim()}."
            )
        x = self if self._csr else self.coalesce()
        return SparseTensor(x._coordinates, x._values, dims_of(x), True, x._coalesced, x._index_dtype)

    def __add__(self, other: Any) -> SparseTensor:
        return sampan.sparse.add(self, other)

    def __sub__(self, other: Any) -> SparseTensor:
        return sampan.sparse.subtract(self, other)

    def __mul__(self, other: Any) -> SparseTensor:
        return sampan.sparse.multiply(self, other)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> SparseTensor:
        return sampan.sparse.divide(self, other)

    def __neg__(self) -> SparseTensor:
        return self._with_values(-self._values)

    def __matmul__(self, other: Any) -> Tensor | SparseTensor:
        return sampan.sparse.matmul(self, other)

    def __repr__(self) -> str:
        parts = [
            f"Tensor(shape={self.shape}, dtype={self.dtype}, place={self.place}, stop_gradient={self.stop_gradient}"
        ]
        for name in ("crows", "cols", "values") if self._csr else ("indices", "values"):
            parts.append(f"{name}={elements_text(getattr(self, name)(), len(f'Tensor({name}='))}")
        return ", \n       ".join(parts) + ")"

    @property
    def _sparse_dims(self) -> list[Size]:
        return self._dims[: self.sparse_dim()]

    def _with_values(self, values: Tensor) -> SparseTensor:
        dims = [*self._sparse_dims, *dims_of(values)[1:]]
        return SparseTensor(self._coordinates, values, dims, self._csr, self._coalesced, self._index_dtype)

    def _with_entries(
        self, coordinates: Sequence[Tensor], values: Tensor, sparse_dims: Sequence[Size], coalesced: bool = False
    ) -> SparseTensor:
        """Other entries, in any order, in this layout."""
        dims = [*sparse_dims, *dims_of(values)[1:]]
        result = SparseTensor(list(coordinates), values, dims, False, coalesced, self._index_dtype)
        return result.to_sparse_csr() if self._csr else result

    def _expect_layout(self, name: str, csr: bool) -> None:
        if csr != self._csr:
            raise TypeError(f"{name} is for a {'CSR' if csr else 'COO'} tensor, but this one has the other layout.")


def is_sparse(x: object) -> TypeGuard[SparseTensor]:
    return type(x) is SparseTensor


def checked(function: str, x: object) -> SparseTensor:
    if not is_sparse(x):
        raise NotImplementedError(f"sparse.{function} needs a sparse tensor, but got a {type(x).__name__}.")
    return x


def from_dense(x: Tensor, sparse_dim: int) -> SparseTensor:
    if not 0 < sparse_dim <= x.ndim:
        raise ValueError(f"sparse_dim must be in [1, {x.ndim}] for the shape {list(x.shape)}, but is {sparse_dim}.")
    found = _ops.nonzero(x if sparse_dim == x.ndim else _ops.any(x != 0, list(range(sparse_dim, x.ndim))))
    coordinates = [_ops.select(found, 1, axis) for axis in range(sparse_dim)]
    return SparseTensor(coordinates, _ops.index_get(x, coordinates), dims_of(x), _coalesced=True)
