"""What a dense tensor answers to the methods of sparse ones, and its way to become one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sampan._core import Tensor
from sampan.tensor.methods import tensor_members

if TYPE_CHECKING:
    from sampan.sparse._tensor import SparseTensor


def _only_sparse(name: str) -> NotImplementedError:
    return NotImplementedError(f"{name} is for sparse tensors, but this one is dense. Use to_sparse_coo first.")


@tensor_members
class _Layouts(Tensor):
    def to_sparse_coo(self, sparse_dim: int) -> SparseTensor:
        """The entries of the first ``sparse_dim`` axes that are not all zero, with their indices."""
        from sampan.sparse._tensor import from_dense

        return from_dense(self, sparse_dim)

    def to_sparse_csr(self) -> SparseTensor:
        """The elements of a matrix, or a batch of them, that are not zero, row by row."""
        return self.to_sparse_coo(self.ndim).to_sparse_csr()

    def to_dense(self) -> Tensor:
        """This tensor."""
        return self

    def is_sparse(self) -> bool:
        """Whether only some entries are stored."""
        return False

    def is_sparse_coo(self) -> bool:
        """Whether it is sparse, with an index for each entry."""
        return False

    def is_sparse_csr(self) -> bool:
        """Whether it is sparse, with its entries stored by rows."""
        return False

    def sparse_dim(self) -> int:
        """How many leading axes are sparse."""
        return 0

    def dense_dim(self) -> int:
        """How many trailing axes are dense."""
        return self.ndim

    def values(self) -> Tensor:
        """Of a sparse tensor, the stored values. A dense one raises."""
        raise _only_sparse("values")

    def indices(self) -> Tensor:
        """Of a sparse tensor, the place of each entry. A dense one raises."""
        raise _only_sparse("indices")

    def crows(self) -> Tensor:
        """Of a sparse tensor, where each row starts. A dense one raises."""
        raise _only_sparse("crows")

    def cols(self) -> Tensor:
        """Of a sparse tensor, the column of each entry. A dense one raises."""
        raise _only_sparse("cols")

    def nnz(self) -> Tensor:
        """Of a sparse tensor, the number of entries. A dense one raises."""
        raise _only_sparse("nnz")

    def coalesce(self, name: str | None = None) -> Tensor:
        """Of a sparse tensor, the entries in order. A dense one raises."""
        raise _only_sparse("coalesce")

    def is_coalesced(self) -> bool:
        """Of a sparse tensor, whether its entries are in order. A dense one raises."""
        raise TypeError("is_coalesced is for sparse tensors, but this one is dense.")
