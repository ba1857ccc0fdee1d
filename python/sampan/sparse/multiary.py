"""Functions that are built from sparse products."""

from __future__ import annotations

from typing import Any

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.sparse._tensor import SparseTensor, checked, is_sparse
from sampan.sparse.binary import dense_product, matmul
from sampan.sparse.unary import transpose
from sampan.tensor._decompositions import randomized_svd


def addmm(
    input: SparseTensor | Tensor,
    x: SparseTensor,
    y: SparseTensor | Tensor,
    beta: float = 1.0,
    alpha: float = 1.0,
    name: str | None = None,
) -> SparseTensor | Tensor:
    """``beta * input + alpha * (x @ y)``. ``input`` and ``y`` are both sparse or both dense."""
    if is_sparse(input) != is_sparse(y):
        raise NotImplementedError("sparse.addmm: input and y must both be sparse, or both dense.")
    product: Any = matmul(x, y)
    result: SparseTensor | Tensor = input * beta + product * alpha
    return result


def pca_lowrank(
    x: SparseTensor, q: int | None = None, center: bool = True, niter: int = 2, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """``linalg.pca_lowrank`` of a sparse matrix, which is never made dense or centred itself."""
    if checked("pca_lowrank", x).ndim != 2 or x.dense_dim():
        raise ValueError(f"sparse.pca_lowrank: x must have two sparse axes, but its shape is {list(x.shape)}.")
    flipped = transpose(x.to_sparse_coo(2), [1, 0])._with_values(_ops.conj(x.values()))

    def centred(columns: Tensor) -> Tensor:
        return columns - _ops.mean(columns, [0], True) if center else columns

    return randomized_svd(
        "sparse.pca_lowrank",
        dims_of(x),
        x.dtype,
        lambda y: centred(dense_product(x, y)),
        lambda y: dense_product(flipped, centred(y)),
        q,
        niter,
    )
