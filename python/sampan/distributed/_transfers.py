"""The few transfers that all collectives are made of. Roots and peers are places in the group."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.distributed import _mpi, _tasks
from sampan.distributed._batch import Batch, is_same_memory, mpi_operation
from sampan.distributed._batch import ReduceOp as ReduceOp
from sampan.distributed._tasks import Task
from sampan.distributed.groups import Group
from sampan.framework import dtype as dtypes
from sampan.framework.effects import host_call

# Messages with one tag arrive in order, and a user's `send` keeps no order with collectives.
COLLECTIVE_TAG, USER_TAG = 1, 2

Addressed = Sequence[tuple[int, Tensor]]
_NAMES = ("SUM", "MAX", "MIN", "PROD", "AVG")


def _check_operation(name: str, op: int, tensor: Tensor) -> None:
    if op not in range(len(_NAMES)):
        raise ValueError(f"{name}: op must be one of ReduceOp's, but is {op!r}.")
    is_complex = dtypes.is_complex(tensor.dtype)
    is_unordered = is_complex and op in (ReduceOp.MAX, ReduceOp.MIN)
    if is_unordered or (op == ReduceOp.AVG and not is_complex and not dtypes.is_floating(tensor.dtype)):
        raise TypeError(f"{name}: ReduceOp.{_NAMES[op]} is not defined for {tensor.dtype}.")


def _apart_from(targets: Iterable[Tensor], source: Tensor) -> Tensor:
    """``source``, or a copy if it might be overwritten while it is sent, as in ``scatter(parts[0], parts)``."""

    def overlaps(a: Tensor, b: Tensor) -> bool:
        if not a._is_shared_buffer_with(b) or not (a.is_contiguous() and b.is_contiguous()):
            return a._is_shared_buffer_with(b)
        return bool(-a.size * a.element_size() < a.data_ptr() - b.data_ptr() < b.size * b.element_size())

    return _ops.assign(source.detach()) if any(overlaps(source, target) for target in targets) else source


def reduce(name: str, group: Group, op: int, parts: Sequence[tuple[Tensor, Tensor | None, int | None]]) -> Task:
    """For each (source, target, root), combine the sources into the root's target, or into every rank's."""
    for source, _, _ in parts:
        _check_operation(name, op, source)
    batch, targets = Batch(name, group), [target for _, target, _ in parts if target is not None]
    # Every copy is made before the first transfer begins.
    sources = [x if y is not None and is_same_memory(x, y) else _apart_from(targets, x) for x, y, _ in parts]
    batch.expect_alike(sources)
    for source, (_, target, root) in zip(sources, parts, strict=True):
        if group._comm is not None:
            batch.reduce(op, source, target, root)
        elif target is not None and target is not source:
            _ops.set_value_(target, source.detach())
    return batch.start()


def average(group: Group, flat: Tensor, root: int | None) -> Task:
    """See `Batch.average`."""
    batch = Batch("averaging gradients", group)
    batch.average(flat, root)
    return batch.start()


def combine_numbers(name: str, group: Group, op: int, numbers: Sequence[float]) -> list[float]:
    """An all-reduce of a few of the host's numbers."""
    array = np.array(numbers, np.float64)
    if group._comm is not None:
        request = group._comm.Iallreduce(_mpi.library().IN_PLACE, array, mpi_operation(op))
        group._task(name, [request], array.tolist).wait()
    return list(array.tolist())


def broadcast(name: str, group: Group, parts: Sequence[tuple[Tensor, int]]) -> Task:
    """For each (tensor, root), overwrite the other ranks' tensors with the root's."""
    batch = Batch(name, group)
    batch.expect_alike(tensor for tensor, _ in parts)
    for tensor, root in parts if group._comm is not None else ():
        batch.broadcast(tensor, root)
    return batch.start()


def exchange(name: str, group: Group, sent: Addressed, received: Addressed, tag: int = COLLECTIVE_TAG) -> Task:
    """Send and receive tensors, each given with its peer."""
    batch, me = Batch(name, group), group.rank
    own_source, own_target = dict(sent).get(me), dict(received).get(me)
    if own_source is not None and own_target is not None and is_same_memory(own_source, own_target):
        sent, received = ([pair for pair in side if pair[0] != me] for side in (sent, received))
    targets = [tensor for _, tensor in received]
    apart = {x: _apart_from(targets, x) for x in dict.fromkeys(tensor for _, tensor in sent)}
    for peer, tensor in received:
        if peer != me:
            batch.receive(tensor, peer, tag)
        elif own_source is not None:
            _ops.set_value_(tensor, apart[own_source].detach())
    # Each rank starts with its neighbour, so that they do not all begin with the same one.
    for peer, tensor in sorted(sent, key=lambda pair: (pair[0] - me) % group.nranks):
        if peer != me:
            batch.send(apart[tensor], peer, tag)
    return batch.start()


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
