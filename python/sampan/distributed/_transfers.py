"""Tensors as MPI's buffers, and the three transfers that all collectives are made of.

Peers are places in the group. A contiguous tensor is sent from, and received into, its own memory.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.distributed import _mpi, _tasks
from sampan.distributed._tasks import Task
from sampan.distributed.groups import Group
from sampan.framework import dtype as dtypes
from sampan.framework.effects import host_call

# Messages with one tag arrive in order, and a user's `send` keeps no order with collectives.
COLLECTIVE_TAG, USER_TAG = 1, 2


class ReduceOp:
    """How a reduction combines the ranks' elements."""

    SUM = 0
    MAX = 1
    MIN = 2
    PROD = 3
    AVG = 4


_NAMES = ("SUM", "MAX", "MIN", "PROD", "AVG")


def _check_operation(name: str, op: int, tensor: Tensor) -> None:
    if op not in range(len(_NAMES)):
        raise ValueError(f"{name}: op must be one of ReduceOp's, but is {op!r}.")
    is_complex = dtypes.is_complex(tensor.dtype)
    is_unordered = is_complex and op in (ReduceOp.MAX, ReduceOp.MIN)
    if is_unordered or (op == ReduceOp.AVG and not is_complex and not dtypes.is_floating(tensor.dtype)):
        raise TypeError(f"{name}: ReduceOp.{_NAMES[op]} is not defined for {tensor.dtype}.")


def _mpi_operation(op: int) -> Any:
    mpi = _mpi.library()
    return (mpi.SUM, mpi.MAX, mpi.MIN, mpi.PROD, mpi.SUM)[op]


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
    targets = [target for _, target, _ in parts if target is not None]
    # Every copy is made before the first transfer begins.
    sources = [x if y is not None and _is_same_memory(x, y) else _apart_from(targets, x) for x, y, _ in parts]
    for source, (_, target, root) in zip(sources, parts, strict=True):
        _check_operation(name, op, source)
        if group._comm is None:
            if target is not None and target is not source:
                _ops.set_value_(target, source.detach())
            continue
        mpi = _mpi.library()
        if source.dtype == dtypes.bool_:
            combine = mpi.LOR if op in (ReduceOp.SUM, ReduceOp.MAX) else mpi.LAND
        else:
            combine = _mpi_operation(op)
        received = None if target is None else buffers.target(target)
        is_in_place = target is not None and _is_same_memory(source, target)
        sent = mpi.IN_PLACE if is_in_place else buffers.source(source)
        if root is None:
            requests.append(group._comm.Iallreduce(sent, received, combine))
        else:
            requests.append(group._comm.Ireduce(sent, received, combine, root))
    return group._task(name, requests, lambda: buffers.finish(group.nranks if op == ReduceOp.AVG else 1))


def average(group: Group, flat: Tensor, root: int | None) -> Task:
    """Replace a contiguous vector by its mean over the ranks, on all or on ``root``. The others' is left undefined.

    This joins the group's queue, so no other call may use the group until it is over.
    """
    buffers, mpi, comm = _Buffers(to_reduce=True), _mpi.library(), group._comm
    whole = buffers.target(flat)

    def start(piece: np.ndarray[Any, Any]) -> Any:
        piece *= 1 / group.nranks  # now, so that MPI finds it in the cache
        if root is None:
            return comm.Iallreduce(mpi.IN_PLACE, piece)
        return comm.Ireduce(*((mpi.IN_PLACE, piece) if root == group.rank else (piece, None)), root=root)

    step = _mpi.MESSAGE_BYTES // whole.itemsize
    pieces = [whole[at : at + step] for at in range(0, whole.size, step)]
    test = group._queue.add([(piece.nbytes, functools.partial(start, piece)) for piece in pieces])
    return Task("averaging gradients", test, buffers.finish, group._timeout)


def combine_numbers(name: str, group: Group, op: int, numbers: Sequence[float]) -> list[float]:
    """An all-reduce of a few of the host's numbers."""
    array = np.array(numbers, np.float64)
    if group._comm is not None:
        request = group._comm.Iallreduce(_mpi.library().IN_PLACE, array, _mpi_operation(op))
        group._task(name, [request], array.tolist).wait()
    return list(array.tolist())


def _is_same_memory(a: Tensor, b: Tensor) -> bool:
    return a.data_ptr() == b.data_ptr() and a.strides == b.strides


def _apart_from(targets: Iterable[Tensor], source: Tensor) -> Tensor:
    """``source``, or a copy if it might be overwritten while it is sent, as in ``scatter(parts[0], parts)``."""

    def overlaps(a: Tensor, b: Tensor) -> bool:
        if not a._is_shared_buffer_with(b) or not (a.is_contiguous() and b.is_contiguous()):
            return a._is_shared_buffer_with(b)
        return bool(-a.size * a.element_size() < a.data_ptr() - b.data_ptr() < b.size * b.element_size())

    return _ops.assign(source.detach()) if any(overlaps(source, target) for target in targets) else source


def broadcast(name: str, group: Group, parts: Sequence[tuple[Tensor, int]]) -> Task:
    """For each (tensor, root), overwrite the other ranks' tensors with the root's."""
    buffers = _Buffers()
    requests = [
        group._comm.Ibcast(buffers.source(tensor) if root == group.rank else buffers.target(tensor), root)
        for tensor, root in (parts if group._comm is not None else ())
    ]
    return group._task(name, requests, buffers.finish)


def exchange(
    name: str, group: Group, sent: Mapping[int, Tensor], received: Mapping[int, Tensor], tag: int = COLLECTIVE_TAG
) -> Task:
    """Send a tensor to each of some peers, and receive one from each of some."""
    buffers, me = _Buffers(), group.rank
    if me in sent and _is_same_memory(sent[me], received[me]):
        sent, received = ({peer: x for peer, x in side.items() if peer != me} for side in (sent, received))
    apart = {x: _apart_from(received.values(), x) for x in dict.fromkeys(sent.values())}
    sent = {peer: apart[x] for peer, x in sent.items()}
    if me in sent:
        _ops.set_value_(received[me], sent[me].detach())
    inboxes = {peer: buffers.target(tensor) for peer, tensor in received.items() if peer != me}
    requests = [group._comm.Irecv(inbox, peer, tag) for peer, inbox in inboxes.items()]
    # Each rank starts with its neighbour, so that they do not all begin with the same one.
    peers = sorted(sent.keys() - {me}, key=lambda peer: (peer - me) % group.nranks)
    requests += [group._comm.Isend(buffers.source(sent[peer]), peer, tag) for peer in peers]

    statuses: list[Any] = []

    def finish() -> None:
        for inbox, status in zip(inboxes.values(), statuses, strict=False):
            if status.count != inbox.nbytes:
                raise ValueError(
                    f"{name}: rank {group.ranks[status.source]} sent {status.count} bytes for a tensor of "
                    f"{inbox.nbytes}. The shapes and dtypes must be the same on both sides."
                )
        buffers.finish()

    return Task(name, _mpi.test_of(requests, statuses), finish, group._timeout)


def run(
    start: Callable[[list[Tensor], list[Tensor]], Task], read: Sequence[Tensor], written: Sequence[Tensor], sync: bool
) -> Task:
    """Call ``start(read, written)`` now or, in a graph, each time that runs. A graph always waits."""
    if not _core.is_tracing():
        _tasks.advance_oldest()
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
