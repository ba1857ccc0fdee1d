"""Random neighbours in a graph whose node ``i`` has ``row[colptr[i] : colptr[i + 1]]``."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework import dtype as dtypes
from sampan.geometric.math import index_vector
from sampan.tensor._matrices import positions


def _sample(
    function: str,
    row: Tensor,
    colptr: Tensor,
    weights: Tensor | None,
    nodes: Tensor,
    limit: int,
    eids: Tensor | None,
    return_eids: bool,
) -> tuple[Tensor, ...]:
    if return_eids and eids is None:
        raise ValueError(f"{function}: return_eids needs eids.")
    nodes = index_vector(function, "input_nodes", nodes)
    nodes = _ops.require(nodes, nodes >= 0, f"{function}: a node cannot be negative")
    colptr = _ops.cast(index_vector(function, "colptr", colptr), dtypes.int64)
    starts = _ops.gather(colptr, nodes, 0)
    counts = _ops.gather(colptr, nodes + 1, 0) - starts
    owners = _ops.repeat_indices(counts, dims_of(counts)[0])
    ranks = positions(dims_of(owners)[0]) - _ops.gather(_ops.cumsum(counts, 0) - counts, owners, 0)
    edges = _ops.gather(starts, owners, 0) + ranks
    if limit >= 0:
        # Each edge waits an exponential time at the rate of its weight, and the first to arrive are taken.
        waits = -_ops.log1p(-_ops.uniform(_ops.random_key(), dims_of(edges), 0.0, 1.0, dtypes.float64))
        if weights is not None:
            waits = waits / _ops.gather(_ops.flatten(weights.detach()), edges, 0)
        order = _ops.sort(waits, 0)[1]
        order = _ops.gather(order, _ops.sort(_ops.gather(owners, order, 0), 0)[1], 0)
        edges = _ops.gather(edges, _ops.sort(order[ranks < limit], 0)[0], 0)
        counts = _ops.minimum(counts, limit)
    result = _ops.gather(index_vector(function, "row", row), edges, 0), _ops.cast(counts, dtypes.int32)
    return (
        (*result, _ops.gather(index_vector(function, "eids", eids), edges, 0))
        if return_eids and eids is not None
        else result
    )


def sample_neighbors(
    row: Tensor,
    colptr: Tensor,
    input_nodes: Tensor,
    sample_size: int = -1,
    eids: Tensor | None = None,
    return_eids: bool = False,
    perm_buffer: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """At most ``sample_size`` neighbours of each node, or all; how many each got; and on request those edges' ``eids``.

    ``perm_buffer`` is a GPU's working memory in Paddle, and is not needed.
    """
    return _sample("sample_neighbors", row, colptr, None, input_nodes, sample_size, eids, return_eids)


def weighted_sample_neighbors(
    row: Tensor,
    colptr: Tensor,
    edge_weight: Tensor,
    input_nodes: Tensor,
    sample_size: int = -1,
    eids: Tensor | None = None,
    return_eids: bool = False,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """``sample_neighbors``, with each next edge drawn in proportion to its weight among those that are left."""
    return _sample("weighted_sample_neighbors", row, colptr, edge_weight, input_nodes, sample_size, eids, return_eids)
