"""Sending Python objects between ranks. They travel as pickles, so the ranks of a job must trust each other."""

from __future__ import annotations

from typing import Any

from sampan import _core
from sampan.distributed._tasks import Task, wait_until
from sampan.distributed._transfers import USER_TAG
from sampan.distributed.collectives import barrier, peer_of, place_of
from sampan.distributed.groups import Group, resolve

__all__ = ["all_gather_object", "broadcast_object_list", "recv_object_list", "scatter_object_list", "send_object_list"]

_OBJECT_TAG, _GATHER_TAG = USER_TAG + 1, USER_TAG + 2


def _eager_group(group: Group | None) -> Group:
    if _core.is_tracing():
        raise _core.TraceError("a graph cannot send Python objects to other ranks. Send tensors.")
    return resolve(group)


def _assembled(group: Group) -> Any:
    """The group's communicator, once all ranks are here: mpi4py's calls for objects spin, and have no timeout."""
    barrier(group)
    return group._comm


def gathered(obj: Any, group: Group | None = None) -> list[Any]:
    """Every rank's ``obj``."""
    team = _eager_group(group)
    return [obj] if team._comm is None else list(_assembled(team).allgather(obj))


def gathered_on_first(obj: Any, group: Group) -> list[Any]:
    """Every rank's ``obj`` on the group's first rank, and none on the others."""
    if group.rank != 0:
        _send(obj, group, 0, _GATHER_TAG)
        return []
    return [obj, *(_received(group, peer, _GATHER_TAG) for peer in range(1, group.nranks))]


def _send(obj: Any, group: Group, peer: int, tag: int) -> None:
    request = group._comm.isend(obj, peer, tag)
    calls = [group._message(group.rank, peer, tag)]
    Task("sending objects", lambda: request.test()[0], timeout=group._timeout, calls=calls).wait()


def _received(group: Group, peer: int, tag: int) -> Any:
    calls = [group._message(peer, group.rank, tag)]
    wait_until("receiving objects", lambda: group._comm.iprobe(peer, tag), group._timeout, calls)
    return group._comm.recv(source=peer, tag=tag)


def all_gather_object(object_list: list[Any], obj: Any, group: Group | None = None) -> None:
    """Add every rank's ``obj`` to ``object_list``, or put them in the place of its Nones if it has nothing else."""
    if resolve(group).is_member():
        start = 0 if all(item is None for item in object_list) else len(object_list)
        object_list[start:] = gathered(obj, group)


def broadcast_object_list(object_list: list[Any], src: int, group: Group | None = None) -> None:
    """Make ``object_list`` equal to that of rank ``src``."""
    if (team := _eager_group(group)).is_member():
        root = place_of("broadcast_object_list", team, src)
        if team._comm is not None:
            received = _assembled(team).bcast(object_list, root)
            if root != team.rank:
                object_list[:] = received


def scatter_object_list(
    out_object_list: list[Any], in_object_list: list[Any] | None = None, src: int = 0, group: Group | None = None
) -> None:
    """Leave in ``out_object_list``, on the group's i-th rank, only ``in_object_list[i]`` of rank ``src``."""
    if not (team := _eager_group(group)).is_member():
        return
    root, given = place_of("scatter_object_list", team, src), in_object_list or []
    if root == team.rank and len(given) != team.nranks:
        raise ValueError(f"scatter_object_list needs an object for each of {team.nranks} ranks, but got {len(given)}.")
    out_object_list[:] = given if team._comm is None else [_assembled(team).scatter(given, root)]


def _peer(name: str, group: Group, rank: int | None, place: int | None) -> int:
    if rank is not None and place is not None:
        raise ValueError(f"{name}: name the peer by its rank or by its place in the group, not by both.")
    return peer_of(name, group, rank or 0 if place is None else group.get_global_rank(place))


def send_object_list(
    object_list: list[Any], dst: int | None = None, group: Group | None = None, dst_in_group: int | None = None
) -> None:
    """Send the objects to the `recv_object_list` of rank ``dst``, by default 0."""
    if (team := _eager_group(group)).is_member():
        peer = _peer("send_object_list", team, dst, dst_in_group)
        _send(list(object_list), team, peer, _OBJECT_TAG)


def recv_object_list(
    object_list: list[Any], src: int | None = None, group: Group | None = None, src_in_group: int | None = None
) -> None:
    """Fill ``object_list`` with what rank ``src``, by default 0, sends."""
    if (team := _eager_group(group)).is_member():
        peer = _peer("recv_object_list", team, src, src_in_group)
        object_list[:] = _received(team, peer, _OBJECT_TAG)
