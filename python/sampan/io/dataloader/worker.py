"""What runs in a loader's worker process."""

from __future__ import annotations

import os
import queue
import random
import signal
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import sampan
from sampan import _core
from sampan.io.dataloader.fetcher import Fetcher
from sampan.io.dataloader.transport import Failure, Packet

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

__all__ = ["get_worker_info"]

REWIND = "rewind"
STOP = "stop"
_PARENT_CHECK_SECONDS = 0.2


class WorkerInfo(NamedTuple):
    id: int
    num_workers: int
    dataset: Any
    seed: int


_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """In a loader's worker, return its ``id``, ``num_workers``, ``seed`` and copy of the ``dataset``; else None."""
    return _info


def _read_tasks(connection: Connection, tasks: queue.SimpleQueue[Any]) -> None:
    """Keep the pipe drained, so that the parent never blocks on it while this process waits to send a batch."""
    try:
        while True:
            tasks.put(connection.recv())
    except Exception:  # the parent has gone, or will report this worker's exit
        tasks.put(STOP)


def _exit_with_parent(parent_pid: int) -> None:
    # A closed pipe would not tell: any other process that the parent forked holds it open.
    while os.getppid() == parent_pid:
        time.sleep(_PARENT_CHECK_SECONDS)
    os._exit(1)


def run_worker(
    connection: Connection,
    parent_pid: int,
    info: WorkerInfo,
    fetcher: Fetcher,
    init: Callable[[int], object] | None,
    use_shared_memory: bool,
) -> None:
    """Answer each list of indices with a batch or a `Failure`, until told to stop."""
    global _info
    _info = info
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    tasks: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()
    threading.Thread(target=_read_tasks, args=(connection, tasks), daemon=True).start()

    _core.set_thread_count(1)  # the cores are shared among the workers and the training loop
    random.seed(info.seed)
    np.random.seed(np.random.SeedSequence(info.seed).generate_state(4))
    sampan.seed(info.seed)

    while (task := tasks.get()) != STOP:
        if task == REWIND:
            fetcher.rewind()
            continue
        try:
            if init is not None:
                init(info.id)
                init = None
            packet = Packet(fetcher.fetch(task), use_shared_memory)
        except Exception as error:
            packet = Packet(Failure(error, info.id), use_shared_memory=False)
        try:
            packet.send(connection)
        except ConnectionError:
            return
