"""The collectives again, where one tensor may stand for a list of its runs of rows.

``use_calc_stream`` changes nothing: between GPUs, a transfer always has a stream of its own.
"""

from __future__ import annotations

from collections.abc import Sequence

from sampan._core import Tensor
from sampan.distributed import collectives
from sampan.distributed._tasks import Task
from sampan.distributed._transfers import ReduceOp
from sampan.distributed.groups import Group, resolve

__all__ = [
    "all_gather",
    "all_reduce",
    "alltoall",
    "alltoall_single",
    "broadcast",
    "gather",
    "recv",
    "reduce",
    "reduce_scatter",
    "scatter",
    "send",
]


def _parts(name: str, value: Tensor | list[Tensor], group: Group | None, like: Tensor | None = None) -> list[Tensor]:
    if not isinstance(value, Tensor):
        return value
    count = resolve(group).nranks
    parts = collectives.row_blocks(name, value, count)
    is_stacked = like is not None and value.shape == [count, *like.shape]
    return [part[0] for part in parts] if is_stacked else parts


def all_gather(
    tensor_or_tensor_list: Tensor | list[Tensor],
    tensor: Tensor,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    """Put every rank's ``tensor`` in the list, or in the rows of one tensor."""
    return collectives.all_gather(_parts("all_gather", tensor_or_tensor_list, group, tensor), tensor, group, sync_op)


def all_reduce(
    tensor: Tensor,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    """See `distributed.all_reduce`."""
    return collectives.all_reduce(tensor, op, group, sync_op)


def alltoall(
    out_tensor_or_tensor_list: Tensor | list[Tensor],
    in_tensor_or_tensor_list: Tensor | list[Tensor],
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    """Send the j-th part of the group's i-th rank to the i-th part of its j-th."""
    return collectives.alltoall(
        _parts("alltoall", out_tensor_or_tensor_list, group),
        _parts("alltoall", in_tensor_or_tensor_list, group),
        group,
        sync_op,
    )


def alltoall_single(
    out_tensor: Tensor,
    in_tensor: Tensor,
    out_split_sizes: Sequence[int] | None = None,
    in_split_sizes: Sequence[int] | None = None,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    """`distributed.alltoall_single`, with the sizes in the other order."""
    return collectives.alltoall_single(out_tensor, in_tensor, in_split_sizes, out_split_sizes, group, sync_op)


def broadcast(
    tensor: Tensor, src: int, group: Group | None = None, sync_op: bool = True, use_calc_stream: bool = False
) -> Task | None:
    """See `distributed.broadcast`."""
    return collectives.broadcast(tensor, src, group, sync_op)


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    """See `distributed.gather`."""
    return collectives.gather(tensor, gather_list, dst, group, sync_op)


def recv(
    tensor: Tensor, src: int = 0, group: Group | None = None, sync_op: bool = True, use_calc_stream: bool = False
) -> Task | None:
    """See `distributed.recv`."""
    return collectives.recv(tensor, src, group, sync_op)


def reduce(
    tensor: Tensor,
    dst: int = 0,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    """See `distributed.reduce`."""
    return collectives.reduce(tensor, dst, op, group, sync_op)


def reduce_scatter(
    tensor: Tensor,
    tensor_or_tensor_list: Tensor | list[Tensor],
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    """Set ``tensor``, on the group's i-th rank, to the combination of all ranks' i-th parts."""
    return collectives.reduce_scatter(
        tensor, _parts("reduce_scatter", tensor_or_tensor_list, group, tensor), op, group, sync_op
    )


def scatter(
    tensor: Tensor,
    tensor_or_tensor_list: Tensor | list[Tensor] | None = None,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task | None:
    """Set ``tensor``, on the group's i-th rank, to the i-th part of rank ``src``."""
    return collectives.scatter(
        tensor,
        None if tensor_or_tensor_list is None else _parts("scatter", tensor_or_tensor_list, group, tensor),
        src,
        group,
        sync_op,
    )


def send(
    tensor: Tensor, dst: int = 0, group: Group | None = None, sync_op: bool = True, use_calc_stream: bool = False
) -> Task | None:
    """See `distributed.send`."""
    return collectives.send(tensor, dst, group, sync_op)
