"""Tensors as the buffers of MPI and NCCL. A contiguous tensor is sent from, and received into, its own memory."""

from __future__ import annotations

import functools
import zlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.distributed import _mpi
from sampan.distributed._departures import Call
from sampan.distributed._tasks import Task
from sampan.distributed.groups import Group
from sampan.framework import dtype as dtypes
from sampan.framework.place import HOST, on_card

ANY_PEER = -1
_EVERY_RANK = -1
_Array = np.ndarray[Any, Any]


class ReduceOp:
    """How a reduction combines the ranks' elements."""

    SUM = 0
    MAX = 1
    MIN = 2
    PROD = 3
    AVG = 4


def mpi_operation(op: int, is_bool: bool = False) -> Any:
    mpi = _mpi.library()
    return ((mpi.LOR, mpi.LOR, mpi.LAND, mpi.LAND) if is_bool else (mpi.SUM, mpi.MAX, mpi.MIN, mpi.PROD, mpi.SUM))[op]


def is_same_memory(a: Tensor, b: Tensor) -> bool:
    return a.data_ptr() == b.data_ptr() and a.strides == b.strides


def _numbers(tensor: Tensor) -> _Array:
    return _core.bytes_of(tensor).view(dtypes.dtype_name(tensor.dtype))


class Batch:
    """Transfers that make one task. A card's tensor goes through NCCL if the group has it, and else through the host.

    Roots and peers are places in the group.
    """

    def __init__(self, name: str, group: Group) -> None:
        self._name, self._group, self._comm = name, group, group._comm
        self._requests: list[Any] = []
        self._inbox_bytes: dict[int, int] = {}  # by position in `_requests`
        self._statuses: list[Any] = []
        self._tests: list[Callable[[], bool]] = []
        self._on_cards: list[_core.Transfer] = []
        self._calls: list[Call] = []
        self._from_anyone: list[int] = []  # positions in `_requests`
        self._held: list[Tensor] = []
        self._written: list[tuple[Tensor, Tensor, int]] = []

    def _card_for(self, tensor: Tensor) -> int:
        nccl = self._group._nccl
        return HOST if nccl is None or _core.card_of(tensor) == HOST else nccl.card

    def _source(self, tensor: Tensor, card: int, dtype: dtypes.DType | None = None) -> Tensor:
        staged: Tensor = on_card(tensor.detach(), card).astype(dtype or tensor.dtype).contiguous()
        self._held.append(staged)
        return staged

    def _target(self, tensor: Tensor, card: int, dtype: dtypes.DType | None = None, divisor: int = 1) -> Tensor:
        staged = self._source(tensor, card, dtype)
        _core.note_write(tensor)
        self._written.append((tensor, staged, divisor))
        return staged

    def expect_alike(self, tensors: Iterable[Tensor]) -> None:
        """Called first, has the task fail if the ranks' tensors differ. MPI might hang, or combine only some elements.

        The comparison travels beside the data, which does not wait for it.
        """
        on_host = [x for x in tensors if self._card_for(x) == HOST]
        if self._comm is None or not on_host:
            return
        size, kinds = sum(x.size for x in on_host), ", ".join({dtypes.dtype_name(x.dtype): 0 for x in on_host})
        code = zlib.crc32(kinds.encode())
        bounds = np.array([size, -size, code, -code], np.int64)
        request = self._comm.Iallreduce(_mpi.library().IN_PLACE, bounds, mpi_operation(ReduceOp.MAX))

        def are_alike() -> bool:
            if not request.Test():
                return False
            if bounds.tolist() != [size, -size, code, -code]:
                raise ValueError(
                    f"{self._name}: the ranks' tensors must have one size and dtype. They have {-bounds[1]} to "
                    f"{bounds[0]} elements, and this rank's {size} of {kinds}."
                )
            return True

        self._tests.append(are_alike)

    def reduce(self, op: int, source: Tensor, target: Tensor | None, root: int | None) -> None:
        """Combine the sources into the root's target, or into every rank's."""
        self._calls.append(self._group._collective())
        card = HOST if op == ReduceOp.PROD and dtypes.is_complex(source.dtype) else self._card_for(source)
        # Each library has no arithmetic on some dtypes.
        wider = dict.fromkeys((dtypes.float16, dtypes.bfloat16), dtypes.float32) if card == HOST else {}
        dtype = dtypes.int32 if card != HOST and source.dtype == dtypes.int16 else wider.get(source.dtype)
        divisor = self._group.nranks if op == ReduceOp.AVG and card == HOST else 1
        received = None if target is None else self._target(target, card, dtype, divisor)
        is_in_place = target is not None and is_same_memory(source, target)
        sent = received if is_in_place else self._source(source, card, dtype)
        assert sent is not None
        if card != HOST:
            kind = _core.TransferKind[("sum", "max", "min", "product", "mean")[op]]
            self._on_cards.append(_core.Transfer(kind, sent, received, _EVERY_RANK if root is None else root))
            return
        buffers = (
            _mpi.library().IN_PLACE if is_in_place else _numbers(sent),
            None if received is None else _numbers(received),
        )
        combine = mpi_operation(op, source.dtype == dtypes.bool_)
        start = self._comm.Iallreduce if root is None else functools.partial(self._comm.Ireduce, root=root)
        self._requests.append(start(*buffers, combine))

    def average(self, flat: Tensor, root: int | None) -> None:
        """`reduce` in place, for a float32 or wider vector that may be large, and that only the root need keep.

        On the host this joins the group's queue, so no other call may use the group until it is over.
        """
        group, in_place = self._group, _mpi.library().IN_PLACE
        if self._card_for(flat) != HOST:
            return self.reduce(ReduceOp.AVG, flat, flat if root in (None, group.rank) else None, root)

        def start(piece: _Array) -> Any:
            piece *= 1 / group.nranks  # now, so that MPI finds it in the cache
            if root is None:
                return group._comm.Iallreduce(in_place, piece)
            return group._comm.Ireduce(*((in_place, piece) if root == group.rank else (piece, None)), root=root)

        self._calls.append(group._collective())
        whole = _numbers(self._target(flat, HOST))
        step = _mpi.MESSAGE_BYTES // whole.itemsize
        pieces = [whole[at : at + step] for at in range(0, whole.size, step)]
        self._tests.append(group._queue.add([(piece.nbytes, functools.partial(start, piece)) for piece in pieces]))

    def broadcast(self, tensor: Tensor, root: int) -> None:
        self._calls.append(self._group._collective())
        card = self._card_for(tensor)
        staged = self._source(tensor, card) if root == self._group.rank else self._target(tensor, card)
        if card == HOST:
            self._requests.append(self._comm.Ibcast(_core.bytes_of(staged), root))
        else:
            self._on_cards.append(_core.Transfer(_core.TransferKind.broadcast, staged, staged, root))

    def send(self, tensor: Tensor, peer: int, tag: int) -> None:
        self._calls.append(self._group._message(self._group.rank, peer, tag))
        staged = self._source(tensor, card := self._card_for(tensor))
        if card == HOST:
            self._requests.append(self._comm.Isend(_core.bytes_of(staged), peer, tag))
        else:
            self._on_cards.append(_core.Transfer(_core.TransferKind.send, staged, None, peer))

    def receive(self, tensor: Tensor, peer: int, tag: int) -> None:
        if peer == ANY_PEER:
            self._from_anyone.append(len(self._requests))
        else:
            self._calls.append(self._group._message(peer, self._group.rank, tag))
        staged = self._target(tensor, card := self._card_for(tensor))
        if card == HOST:
            inbox = _core.bytes_of(staged)
            self._inbox_bytes[len(self._requests)] = inbox.nbytes
            self._requests.append(self._comm.Irecv(inbox, _mpi.library().ANY_SOURCE if peer == ANY_PEER else peer, tag))
        elif peer == ANY_PEER:
            raise ValueError(f"{self._name}: NCCL cannot receive from whichever rank sends. Give src.")
        else:
            self._on_cards.append(_core.Transfer(_core.TransferKind.receive, None, staged, peer))

    def start(self) -> Task:
        tests, nccl = self._tests, self._group._nccl
        if test := _mpi.test_of(self._requests, self._statuses):
            tests.append(test)
        needs_calls = bool(tests)
        if nccl is not None and self._on_cards:
            tests.insert(0, functools.partial(nccl.is_done, nccl.start(self._on_cards)))
        if not tests:
            return Task()
        timeout = self._group._timeout
        return Task(self._name, lambda: all(test() for test in tests), self._finish, timeout, needs_calls, self._calls)

    def _finish(self) -> None:
        for at in self._from_anyone:  # only now can it be counted
            self._group._message(self._statuses[at].source, self._group.rank, self._statuses[at].tag)
        for at, expected in self._inbox_bytes.items():
            if (status := self._statuses[at]).count != expected:
                raise ValueError(
                    f"{self._name}: rank {self._group.ranks[status.source]} sent {status.count} bytes for a tensor of "
                    f"{expected}. The shapes and dtypes must be the same on both sides."
                )
        for tensor, staged, divisor in self._written:
            if divisor > 1:
                _ops.set_value_(staged, staged / divisor)
            if staged._is_shared_buffer_with(tensor):
                _core.note_write(tensor)
            else:
                _ops.set_value_(tensor, on_card(staged.astype(tensor.dtype), _core.card_of(tensor)))
