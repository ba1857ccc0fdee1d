"""Sending tensors between ranks.

``src`` and ``dst`` are ranks of the job, whatever the group. With ``sync_op=False`` a call returns at once, and its
tensors must be left alone until the task's ``wait``. A rank outside the group does nothing. No gradient is recorded.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import sampan
from sampan._core import Tensor
from sampan.distributed import _tasks, _transfers
from sampan.distributed._batch import ANY_PEER
from sampan.distributed._tasks import Task
from sampan.distributed._transfers import ReduceOp
from sampan.distributed.groups import Group, resolve

__all__ = [
    "P2POp",
    "ReduceOp",
    "all_gather",
    "all_reduce",
    "alltoall",
    "alltoall_single",
    "barrier",
    "batch_isend_irecv",
    "broadcast",
    "gather",
    "irecv",
    "isend",
    "recv",
    "reduce",
    "reduce_scatter",
    "scatter",
    "send",
    "wait",
]


def place_of(name: str, group: Group, rank: int) -> int:
    if rank not in group.ranks:
        raise ValueError(f"{name}: rank {rank} is not in the group, whose ranks are {group.ranks}.")
    return group.ranks.index(rank)


def _check_tensors(name: str, *tensors: object) -> None:
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name} takes tensors, but got a {type(tensor).__name__}.")


def _one_for_each(name: str, group: Group, tensors: Sequence[Tensor] | None, own: Tensor) -> Sequence[Tensor]:
    """``tensors``, once it is known to have one for each rank, and to fit ``own`` at this rank's place."""
    if tensors is None or len(tensors) != group.nranks:
        found = "None" if tensors is None else len(tensors)
        raise ValueError(f"{name} needs a tensor for each of {group.nranks} ranks, but got {found}.")
    _check_tensors(name, own, *tensors)
    mine = tensors[group.rank]
    if mine.dtype != own.dtype or mine.shape != own.shape:
        raise ValueError(
            f"{name}: this rank's tensor is {own.dtype} {list(own.shape)}, but its place in the list holds "
            f"{mine.dtype} {list(mine.shape)}."
        )
    return tensors


def _filled(name: str, results: list[Tensor], examples: Sequence[Tensor]) -> list[Tensor]:
    _check_tensors(name, *examples)
    if not isinstance(results, list):
        raise TypeError(f"{name} puts its results in a list, but got a {type(results).__name__}.")
    if all(item is None for item in results):
        results[:] = [sampan.empty_like(example) for example in examples]
    return results


def _exchange(
    name: str,
    group: Group,
    sent: _transfers.Addressed,
    received: _transfers.Addressed,
    sync_op: bool,
    tag: int = _transfers.COLLECTIVE_TAG,
) -> Task:
    def start(read: list[Tensor], written: list[Tensor]) -> Task:
        outgoing = [(peer, tensor) for (peer, _), tensor in zip(sent, read, strict=True)]
        incoming = [(peer, tensor) for (peer, _), tensor in zip(received, written, strict=True)]
        return _transfers.exchange(name, group, outgoing, incoming, tag)

    return _transfers.run(start, [tensor for _, tensor in sent], [tensor for _, tensor in received], sync_op)


def all_reduce(tensor: Tensor, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True) -> Task | None:
    """Replace ``tensor``, on every rank, by the combination of all ranks' tensors."""
    _check_tensors("all_reduce", tensor)
    if not (team := resolve(group)).is_member():
        return None
    return _transfers.run(
        lambda _, out: _transfers.reduce("all_reduce", team, op, [(out[0], out[0], None)]), [], [tensor], sync_op
    )


def reduce(
    tensor: Tensor, dst: int, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> Task | None:
    """Replace ``tensor``, on rank ``dst`` only, by the combination of all ranks' tensors."""
    _check_tensors("reduce", tensor)
    if not (team := resolve(group)).is_member():
        return None
    root = place_of("reduce", team, dst)

    def start(_: list[Tensor], out: list[Tensor]) -> Task:
        return _transfers.reduce("reduce", team, op, [(out[0], out[0] if root == team.rank else None, root)])

    return _transfers.run(start, [], [tensor], sync_op)


def reduce_scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor],
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task | None:
    """Set ``tensor``, on the group's i-th rank, to the combination of all ranks' ``tensor_list[i]``."""
    if not (team := resolve(group)).is_member():
        return None

    def start(parts: list[Tensor], out: list[Tensor]) -> Task:
        targets = [(part, out[0] if root == team.rank else None, root) for root, part in enumerate(parts)]
        return _transfers.reduce("reduce_scatter", team, op, targets)

    return _transfers.run(start, _one_for_each("reduce_scatter", team, tensor_list, tensor), [tensor], sync_op)


def broadcast(tensor: Tensor, src: int, group: Group | None = None, sync_op: bool = True) -> Task | None:
    """Overwrite ``tensor`` with that of rank ``src``."""
    _check_tensors("broadcast", tensor)
    if not (team := resolve(group)).is_member():
        return None
    root = place_of("broadcast", team, src)
    return _transfers.run(
        lambda _, out: _transfers.broadcast("broadcast", team, [(out[0], root)]), [], [tensor], sync_op
    )


def all_gather(
    tensor_list: list[Tensor], tensor: Tensor, group: Group | None = None, sync_op: bool = True
) -> Task | None:
    """Put every rank's ``tensor`` in ``tensor_list``, which is empty or has a tensor to overwrite for each rank."""
    if not (team := resolve(group)).is_member():
        return None
    results = _one_for_each("all_gather", team, _filled("all_gather", tensor_list, [tensor] * team.nranks), tensor)
    return _exchange("all_gather", team, list(enumerate([tensor] * team.nranks)), list(enumerate(results)), sync_op)


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task | None:
    """`all_gather` for rank ``dst`` only. The other ranks need no list."""
    _check_tensors("gather", tensor)
    if not (team := resolve(group)).is_member():
        return None
    root, results = place_of("gather", team, dst), []
    if root == team.rank:
        given = None if gather_list is None else _filled("gather", gather_list, [tensor] * team.nranks)
        results = list(enumerate(_one_for_each("gather", team, given, tensor)))
    return _exchange("gather", team, [(root, tensor)], results, sync_op)


def scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor] | None = None,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task | None:
    """Set ``tensor``, on the group's i-th rank, to ``tensor_list[i]`` of rank ``src``."""
    _check_tensors("scatter", tensor)
    if not (team := resolve(group)).is_member():
        return None
    root = place_of("scatter", team, src)
    parts = _one_for_each("scatter", team, tensor_list, tensor) if root == team.rank else []
    return _exchange("scatter", team, list(enumerate(parts)), [(root, tensor)], sync_op)


def alltoall(
    out_tensor_list: list[Tensor], in_tensor_list: Sequence[Tensor], group: Group | None = None, sync_op: bool = True
) -> Task | None:
    """Send ``in_tensor_list[j]`` of the group's i-th rank to ``out_tensor_list[i]`` of its j-th."""
    if not (team := resolve(group)).is_member():
        return None
    if len(in_tensor_list) != team.nranks:
        raise ValueError(f"alltoall needs a tensor for each of {team.nranks} ranks, but got {len(in_tensor_list)}.")
    results = _filled("alltoall", out_tensor_list, in_tensor_list)
    _one_for_each("alltoall", team, results, in_tensor_list[team.rank])
    return _exchange("alltoall", team, list(enumerate(in_tensor_list)), list(enumerate(results)), sync_op)


def row_blocks(name: str, tensor: Tensor, count: int, sizes: Sequence[int] | None = None) -> list[Tensor]:
    """Views of ``count`` runs of rows, which are equally long unless ``sizes`` is given."""
    _check_tensors(name, tensor)
    rows = tensor.shape[0] if tensor.ndim else -1
    lengths = list(sizes) if sizes else [rows // count] * count
    if len(lengths) != count or sum(lengths) != rows or min(lengths) < 0:
        raise ValueError(f"{name}: shape {list(tensor.shape)} does not make {count} parts of {sizes or 'equal'} rows.")
    return [tensor.detach()[sum(lengths[:i]) : sum(lengths[: i + 1])] for i in range(count)]


def alltoall_single(
    out_tensor: Tensor,
    in_tensor: Tensor,
    in_split_sizes: Sequence[int] | None = None,
    out_split_sizes: Sequence[int] | None = None,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task | None:
    """`alltoall` on runs of rows, of the given lengths or else equal ones."""
    count = resolve(group).nranks
    results = row_blocks("alltoall_single", out_tensor, count, out_split_sizes)
    return alltoall(results, row_blocks("alltoall_single", in_tensor, count, in_split_sizes), group, sync_op)


def peer_of(name: str, group: Group, rank: int) -> int:
    if (place := place_of(name, group, rank)) == group.rank:
        raise ValueError(f"{name}: rank {rank} is this rank itself.")
    return place


def _sender(name: str, group: Group, rank: int | None) -> int:
    return ANY_PEER if rank is None and group.nranks > 1 else peer_of(name, group, rank or 0)


def send(tensor: Tensor, dst: int = 0, group: Group | None = None, sync_op: bool = True) -> Task | None:
    """Send ``tensor`` to the `recv` of rank ``dst``."""
    _check_tensors("send", tensor)
    if not (team := resolve(group)).is_member():
        return None
    return _exchange("send", team, [(peer_of("send", team, dst), tensor)], [], sync_op, _transfers.USER_TAG)


def recv(tensor: Tensor, src: int | None = 0, group: Group | None = None, sync_op: bool = True) -> Task | None:
    """Overwrite ``tensor`` with what rank ``src`` sends, or any rank if that is None."""
    _check_tensors("recv", tensor)
    if not (team := resolve(group)).is_member():
        return None
    return _exchange("recv", team, [], [(_sender("recv", team, src), tensor)], sync_op, _transfers.USER_TAG)


def isend(tensor: Tensor, dst: int, group: Group | None = None) -> Task | None:
    """`send` that returns at once."""
    return send(tensor, dst, group, sync_op=False)


def irecv(tensor: Tensor, src: int | None = None, group: Group | None = None) -> Task | None:
    """`recv` that returns at once."""
    return recv(tensor, src, group, sync_op=False)


class P2POp:
    """A call of `isend` or `irecv`, for `batch_isend_irecv` to make."""

    def __init__(self, op: Callable[..., Task | None], tensor: Tensor, peer: int, group: Group | None = None) -> None:
        if op not in (isend, irecv):
            raise RuntimeError(f"P2POp: op must be isend or irecv, but is {op!r}.")
        self.op, self.tensor, self.peer, self.group = op, tensor, peer, group


def batch_isend_irecv(p2p_op_list: Sequence[P2POp]) -> list[Task]:
    """Begin all these transfers together, so that none waits for another, and return a task for each."""
    name, teams = "batch_isend_irecv", [resolve(call.group) for call in p2p_op_list]
    _check_tensors(name, *(call.tensor for call in p2p_op_list))
    tasks: dict[Group, Task] = {}
    for team in filter(Group.is_member, dict.fromkeys(teams)):
        calls = [call for call, its in zip(p2p_op_list, teams, strict=True) if its is team]
        sent = [(peer_of(name, team, call.peer), call.tensor) for call in calls if call.op is isend]
        received = [(_sender(name, team, call.peer), call.tensor) for call in calls if call.op is irecv]
        tasks[team] = _exchange(name, team, sent, received, False, _transfers.USER_TAG)
    return [tasks[team] for team in teams if team in tasks]


def barrier(group: Group | None = None) -> None:
    """Return once every rank of the group has called this."""
    if (team := resolve(group))._comm is not None:
        _transfers.run(lambda *_: team._barrier(), [], [], True)


def wait(tensor: Tensor, group: Group | None = None, use_calc_stream: bool = True) -> None:
    """Wait for every communication that this rank has begun, and so for that of ``tensor``."""
    _tasks.wait_for_all()
