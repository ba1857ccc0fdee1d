"""Sending batches and exceptions from a worker to its parent."""

from __future__ import annotations

import contextlib
import mmap
import os
import pickle
import traceback
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

# Less than this fits in a socket's buffer, so sending it does not make the worker wait.
_SHARED_MEMORY_FROM_BYTES = 64 * 1024
_ALIGNMENT = 64


class Packet:
    """A pickled value. Large arrays travel in a file in memory, which has no name and so cannot be left behind."""

    def __init__(self, value: object, use_shared_memory: bool) -> None:
        self._buffers: list[memoryview] = []
        shared = use_shared_memory and hasattr(os, "memfd_create")
        self._pickle = pickle.dumps(value, 5, buffer_callback=self._keep_inline if shared else None)

    def _keep_inline(self, buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _SHARED_MEMORY_FROM_BYTES:
            return True
        self._buffers.append(buffer.raw())
        return False

    def send(self, connection: Connection) -> None:
        from multiprocessing.reduction import send_handle

        if not self._buffers:
            connection.send((self._pickle, []))
            return
        with open(os.memfd_create("sampan-batch"), "wb") as file:
            spans = []
            for buffer in self._buffers:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                spans.append((file.tell(), file.tell() + buffer.nbytes))
                file.write(buffer)
            file.flush()
            connection.send((self._pickle, spans))
            send_handle(connection, file.fileno(), os.getppid())


def receive(connection: Connection) -> tuple[bytes, list[memoryview]]:
    """The pickle of one packet, and its buffers."""
    from multiprocessing.reduction import recv_handle

    data, spans = connection.recv()
    if not spans:
        return data, []
    with open(recv_handle(connection), "rb") as file:
        memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    return data, [memory[start:end] for start, end in spans]


class WorkerTraceback(Exception):
    """Where in a worker an exception was raised. It is shown as that exception's cause."""


class Failure:
    """An exception in a form that survives pickling."""

    def __init__(self, error: BaseException, worker_id: int) -> None:
        self._traceback = f"in DataLoader worker {worker_id}:\n{''.join(traceback.format_exception(error))}".rstrip()
        self._message = str(error)
        # Many exceptions do not unpickle, or come back with another text, because their constructor takes other
        # arguments than it passes on. Those are rebuilt from their parts.
        self._error: BaseException | None = None
        with contextlib.suppress(Exception):
            if str(pickle.loads(pickle.dumps(error))) == self._message:
                self._error = error
        # A class defined in a function does not pickle, so it is looked up by name below its nearest base that does.
        self._base = next(kind for kind in type(error).__mro__ if issubclass(kind, BaseException) and _pickles(kind))
        self._class_name = type(error).__module__, type(error).__qualname__
        self._attributes = {name: value for name, value in vars(error).items() if _pickles(value)}

    def _kind(self) -> type[BaseException]:
        kinds = [self._base]
        for kind in kinds:
            kinds += kind.__subclasses__()
        return next(
            (kind for kind in reversed(kinds) if (kind.__module__, kind.__qualname__) == self._class_name), self._base
        )

    def exception(self) -> BaseException:
        error, self._error = self._error, None  # else its traceback closes a cycle that keeps the workers alive
        if error is None:
            kind = self._kind()
            error = kind.__new__(kind)
            error.args = (self._message,)
            vars(error).update(self._attributes)
        error.__cause__ = WorkerTraceback(self._traceback)
        return error


def _pickles(value: object) -> bool:
    try:
        pickle.loads(pickle.dumps(value))
    except Exception:
        return False
    return True
