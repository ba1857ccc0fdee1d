"""A loader's worker processes, as their parent sees them."""

from __future__ import annotations

import contextlib
import math
import os
import pickle
import sys
import time
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from sampan.io.dataloader.fetcher import Fetcher
from sampan.io.dataloader.transport import receive
from sampan.io.dataloader.worker import STOP, WorkerInfo, run_worker

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

_LIFE_CHECK_SECONDS = 0.2
_GRACE_SECONDS = 1.0


def _shut_down(owner_pid: int, processes: list[BaseProcess], connections: list[Connection]) -> None:
    if os.getpid() != owner_pid:  # a forked child has a copy of the pool, but not its processes
        return
    for connection in connections:
        with contextlib.suppress(OSError):
            connection.send(STOP)
        connection.close()
    deadline = time.monotonic() + _GRACE_SECONDS
    for process in processes:
        process.join(max(0, deadline - time.monotonic()))
        process.kill()
        process.join()


class WorkerPool:
    """Processes that each answer their tasks in order. They end when the pool is closed or dropped."""

    def __init__(
        self, fetcher: Fetcher, count: int, init: Callable[[int], object] | None, use_shared_memory: bool
    ) -> None:
        import multiprocessing

        # Forking takes data sets that cannot be pickled, and scripts without a main guard, as Paddle does.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self._processes: list[BaseProcess] = []
        self._connections: list[Connection] = []
        self._owner_pid = os.getpid()
        self.close = weakref.finalize(self, _shut_down, self._owner_pid, self._processes, self._connections)

        seed = int(np.random.randint(2**62, dtype=np.int64))  # from the parent's stream: new each time, yet repeatable
        for worker in range(count):
            ours, theirs = context.Pipe()
            info = WorkerInfo(worker, count, fetcher.dataset, seed + worker)
            arguments = (theirs, os.getpid(), info, fetcher, init, use_shared_memory)
            process = context.Process(target=run_worker, args=arguments, daemon=True)
            process.start()
            theirs.close()
            self._processes.append(process)
            self._connections.append(ours)

    def kill(self) -> None:
        """End the workers without letting them finish their tasks."""
        if self.close.alive and os.getpid() == self._owner_pid:
            for process in self._processes:
                process.kill()
        self.close()

    def send(self, worker: int, task: object) -> None:
        with contextlib.suppress(ConnectionError):  # `receive` reports the death, after the batches made before it
            self._connections[worker].send(task)

    def receive(self, worker: int, timeout: float) -> Any:
        """The worker's next answer. A timeout of zero waits for as long as the worker lives."""
        connection, process = self._connections[worker], self._processes[worker]
        deadline = time.monotonic() + (timeout or math.inf)
        while not connection.poll(max(0, min(_LIFE_CHECK_SECONDS, deadline - time.monotonic()))):
            if not process.is_alive() and not connection.poll():
                raise self._death(worker)
            if time.monotonic() >= deadline:
                raise RuntimeError(f"DataLoader timed out after {timeout} seconds waiting for worker {worker}.")
        try:
            data, buffers = receive(connection)
        except (EOFError, OSError) as error:
            process.join(_GRACE_SECONDS)
            if process.is_alive():
                raise
            raise self._death(worker) from error
        return pickle.loads(data, buffers=buffers)

    def _death(self, worker: int) -> RuntimeError:
        process = self._processes[worker]
        code = process.exitcode or 0
        cause = f"killed by signal {-code}" if code < 0 else f"exit code {code}"
        return RuntimeError(f"DataLoader worker {worker} (pid {process.pid}) exited unexpectedly: {cause}.")
