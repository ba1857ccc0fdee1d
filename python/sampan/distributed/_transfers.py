"""Tensors as MPI's buffers, and the three transfers that all collectives are made of.

Peers are places in the group. A contiguous tensor is sent from, and received into, its own memory.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.distributed import _mpi
from sampan.distributed._mpi import Task
from sampan.distributed.groups import Group
from sampan.framework import dtype as dtypes
from sampan.framework.effects import host_call

# Messages with one tag arrive in order, and a user's `send` keeps no order with collectives.
COLLECTIVE_TAG, USER_TAG = 1, 2


class ReduceOp(enum.IntEnum):
    """How a reduction combines the ranks' elements."""

    SUM = 0
    MAX = 1
    MIN = 2
    PROD = 3
    AVG = 4


def _operation(name: str, op: int, tensor: Tensor) -> ReduceOp:
    if op not in list(ReduceOp):
        raise ValueError(f"{name}: op must be one of ReduceOp's, but is {op!r}.")
    op, is_complex = ReduceOp(op), dtypes.is_complex(tensor.dtype)
    is_unordered = is_complex and op in (ReduceOp.MAX, ReduceOp.MIN)
    if is_unordered or (op is ReduceOp.AVG and not is_complex and not dtypes.is_floating(tensor.dtype)):
        raise TypeError(f"{name}: ReduceOp.{op.name} is not defined for {tensor.dtype}.")
    return op


class _Buffers:
    """The memory of one transfer, and what remains to be done when that is over."""

    def __init__(self, to_reduce: bool = False) -> None:
        self._to_reduce = to_reduce
        self._arrays: list[np.ndarray[Any, Any]] = []
        self.written: list[tuple[Tensor, Tensor]] = []

    def _stage(self, tensor: Tensor) -> tuple[Tensor, np.ndarray[Any, Any]]:
        staged = tensor.detach()
        if self._to_reduce and staged.dtype in (dtypes.float16, dtypes.bfloat16):  # MPI has no arithmetic on them
            staged = staged.astype(dtypes.float32)
        if not staged.is_contiguous():
            staged = staged.contiguous()
        array = _core.bytes_of(staged)
        self._arrays.append(array)
        return staged, array.view(dtypes.dtype_name(staged.dtype)) if self._to_reduce else array

    def source(self, tensor: Tensor) -> np.ndarray[Any, Any]:
        return self._stage(tensor)[1]

    def target(self, tensor: Tensor) -> np.ndarray[Any, Any]:
        staged, array = self._stage(tensor)
        _core.note_write(tensor)
        self.written.append((tensor, staged))
        return array

    def finish(self, divisor: int = 1) -> None:
        for tensor, staged in self.written:
            if divisor > 1:
                _ops.set_value_(staged, staged / divisor)
            if staged._is_shared_buffer_with(tensor):
                _core.note_write(tensor)
            else:
                _ops.set_value_(tensor, staged.astype(tensor.dtype))


def reduce(name: str, group: Group, op: int, parts: Sequence[tuple[Tensor, Tensor | None, int | None]]) -> Task:
    """For each (source, target, root), combine the sources into the root's target, or into every rank's."""
    buffers, requests = _Buffers(to_reduce=True), []
    for source, target, root in parts:
        op = _operation(name, op, source)
        if group._comm is None:
            if target is not None and target is not source:
                _ops.set_value_(target, source.detach())
            continue
        mpi = _mpi.library()
        if source.dtype == dtypes.bool_:
            combine = mpi.LOR if op in (ReduceOp.SUM, ReduceOp.MAX) else mpi.LAND
        else:
            combine = (mpi.SUM, mpi.MAX, mpi.MIN, mpi.PROD, mpi.SUM)[op]
        received = None if target is None else buffers.target(target)
        is_in_place = target is source or (target is not None and _is_same_memory(source, target))
        sent = mpi.IN_PLACE if is_in_place else buffers.source(source)
        if root is None:
            requests.append(group._comm.Iallreduce(sent, received, combine))
        else:
            requests.append(group._comm.Ireduce(sent, received, combine, root))
    return Task(name, requests, lambda: buffers.finish(group.nranks if op == ReduceOp.AVG else 1), group._timeout)


def _is_same_memory(a: Tensor, b: Tensor) -> bool:
    return a.data_ptr() == b.data_ptr() and a.strides == b.strides


def broadcast(name: str, group: Group, parts: Sequence[tuple[Tensor, int]]) -> Task:
    """For each (tensor, root), overwrite the other ranks' tensors with the root's."""
    buffers = _Buffers()
    requests = [
        group._comm.Ibcast(buffers.source(tensor) if root == group.rank else buffers.target(tensor), root)
        for tensor, root in (parts if group._comm is not None else ())
    ]
    return Task(name, requests, buffers.finish, group._timeout)


def exchange(
    name: str, group: Group, sent: Mapping[int, Tensor], received: Mapping[int, Tensor], tag: int = COLLECTIVE_TAG
) -> Task:
    """Send a tensor to each of some peers, and receive one from each of some."""
    buffers, me = _Buffers(), group.rank
    # What is sent must not be overwritten meanwhile, as in `alltoall(parts, parts)`.
    targets = {tensor.data_ptr() for peer, tensor in received.items() if peer != me}
    sent = {peer: _ops.assign(x.detach()) if x.data_ptr() in targets else x for peer, x in sent.items()}
    if me in sent:
        _ops.set_value_(received[me], sent[me].detach())
    inboxes = {peer: buffers.target(tensor) for peer, tensor in received.items() if peer != me}
    requests = [group._comm.Irecv(inbox, peer, tag) for peer, inbox in inboxes.items()]
    # Each rank starts with its neighbour, so that they do not all begin with the same one.
    peers = sorted(sent.keys() - {me}, key=lambda peer: (peer - me) % group.nranks)
    requests += [group._comm.Isend(buffers.source(sent[peer]), peer, tag) for peer in peers]

    def finish() -> None:
        for inbox, status in zip(inboxes.values(), task.statuses, strict=False):
            if status.count != inbox.nbytes:
                raise ValueError(
                    f"{name}: rank {group.ranks[status.source]} sent {status.count} bytes for a tensor of "
                    f"{inbox.nbytes}. The shapes and dtypes must be the same on both sides."
                )
        buffers.finish()

    task = Task(name, requests, finish, group._timeout)
    return task


def run(
    start: Callable[[list[Tensor], list[Tensor]], Task], read: Sequence[Tensor], written: Sequence[Tensor], sync: bool
) -> Task:
    """Call ``start(read, written)`` now or, in a graph, each time that runs. A graph always waits."""
    if not _core.is_tracing():
        _mpi.advance_oldest()
        task = start(list(read), list(written))
        if sync:
            task.wait()
        return task

    count = len(read)

    def communicate(*tensors: Tensor) -> list[Tensor]:
        start(list(tensors[:count]), list(tensors[count:])).wait()
        return list(tensors[count:])

    results = host_call(communicate, [tensor.detach() for tensor in (*read, *written)], written)
    for tensor, result in zip(written, results, strict=True):
        _ops.set_value_(tensor, result)
    return Task()
