"""New, consecutive numbers for the nodes of a sampled graph."""

from __future__ import annotations

from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.geometric.math import index_vector
from sampan.tensor._counting import unique
from sampan.tensor._size_checks import check_sizes, same_size


def reindex_heter_graph(
    x: Tensor,
    neighbors: Sequence[Tensor],
    count: Sequence[Tensor],
    value_buffer: Tensor | None = None,
    index_buffer: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """``reindex_graph`` for several kinds of edge, with one numbering. The edges come kind after kind."""
    x = index_vector("reindex_graph", "x", x)
    sources, targets = [], []
    for found, counts in zip(neighbors, count, strict=True):
        owners = _ops.repeat_indices(index_vector("reindex_graph", "count", counts), dims_of(x)[0])
        found = index_vector("reindex_graph", "neighbors", found)
        totals = dims_of(owners)[0], dims_of(found)[0]
        check_sizes(
            same_size(*totals),
            "(InvalidArgument) reindex_graph: count adds up to {}, but there are {} neighbors.",
            *totals,
        )
        sources.append(found)
        targets.append(owners)
    nodes, firsts, groups = unique(_ops.concat([x, *sources], 0), return_index=True, return_inverse=True)
    order = _ops.sort(firsts, 0)[1]
    renumbered = _ops.cast(_ops.gather(_ops.sort(order, 0)[1], groups, 0), x.dtype)
    return (
        renumbered[dims_of(x)[0] :],
        _ops.gather(renumbered, _ops.concat(targets, 0), 0),
        _ops.gather(nodes, order, 0),
    )


def reindex_graph(
    x: Tensor,
    neighbors: Tensor,
    count: Tensor,
    value_buffer: Tensor | None = None,
    index_buffer: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Number the nodes ``x``, and then their ``neighbors`` as they first occur; ``count`` says how many each node has.

    Returns the sources and targets of the edges in the new numbers, and the old number of each new one. The buffers
    are a GPU's working memory in Paddle, and are not needed.
    """
    return reindex_heter_graph(x, [neighbors], [count])
