"""The functions of `geometric` under their first names."""

from __future__ import annotations

from typing import Any

from sampan import geometric
from sampan._core import Tensor
from sampan.geometric import segment_max, segment_mean, segment_min, segment_sum

__all__ = [
    "graph_reindex",
    "graph_sample_neighbors",
    "graph_send_recv",
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_sum",
]


def graph_send_recv(
    x: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    pool_type: str = "sum",
    out_size: int | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """`geometric.send_u_recv`."""
    return geometric.send_u_recv(x, src_index, dst_index, pool_type, out_size)


def graph_reindex(
    x: Tensor,
    neighbors: Tensor,
    count: Tensor,
    value_buffer: Tensor | None = None,
    index_buffer: Tensor | None = None,
    flag_buffer_hashtable: bool = False,
    name: str | None = None,
) -> Any:
    """`geometric.reindex_graph`, for one kind of edge or several end to end. The buffers are not needed."""
    if count.shape[0] <= x.shape[0]:
        return geometric.reindex_graph(x, neighbors, count)
    counts = count.reshape([-1, x.shape[0]]).unbind(0)
    return geometric.reindex_heter_graph(x, neighbors.split([part.sum() for part in counts]), counts)


def graph_sample_neighbors(
    row: Tensor,
    colptr: Tensor,
    input_nodes: Tensor,
    eids: Tensor | None = None,
    perm_buffer: Tensor | None = None,
    sample_size: int = -1,
    return_eids: bool = False,
    flag_perm_buffer: bool = False,
    name: str | None = None,
) -> Any:
    """`geometric.sample_neighbors`. The buffer is working memory for Paddle's GPU kernel."""
    return geometric.sample_neighbors(row, colptr, input_nodes, sample_size, eids, return_eids)
