"""Starting and ending MPI, and keeping track of its requests."""

from __future__ import annotations

import atexit
import collections
import contextlib
import ctypes
import functools
import os
import re
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

from sampan import _core
from sampan.distributed import _departures, _tasks

INSTALL_HINT = 'Install it with `pip install "sampan[distributed]"`, or install mpi4py beside the cluster\'s own MPI.'

MESSAGE_BYTES = 1 << 20
_MOST_MOVING_BYTES = 4 * MESSAGE_BYTES

_prepared = threading.Event()


@functools.cache
def library() -> Any:
    """The module ``mpi4py.MPI``, started.

    Ending MPI waits for every rank, so a rank that has failed must not try: the others would never hear of it.
    """
    try:
        import mpi4py.run

        ends_here = hasattr(_core, "call_at_success") and "mpi4py.MPI" not in sys.modules
        if ends_here:
            mpi4py.rc.finalize = False
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise ImportError(f"Training on several processes needs MPI. {INSTALL_HINT}") from error
    if ends_here:
        _core.call_at_success(ctypes.cast(ctypes.CDLL(MPI.__file__).MPI_Finalize, ctypes.c_void_p).value or 0)
    else:
        show = sys.excepthook

        def abort_at_exit(kind: type[BaseException], error: BaseException, traceback: Any) -> None:
            mpi4py.run.set_abort_status(error)
            show(kind, error, traceback)

        sys.excepthook = abort_at_exit
    return MPI


def test_of(requests: Sequence[Any], statuses: list[Any] | None = None) -> Callable[[], bool] | None:
    """What a `Task` asks about these requests."""
    return functools.partial(library().Request.Testall, list(requests), statuses) if requests else None


class Queue:
    """Requests that are made in order, each only once few bytes are under way.

    A reduction takes scratch memory as large as its message when it begins. With little of that at a time, it is
    reused and stays in the cache, which is nearly three times as fast as touching fresh pages.
    """

    def __init__(self) -> None:
        self._waiting: collections.deque[tuple[int, Callable[[], Any]]] = collections.deque()
        self._moving: collections.deque[tuple[int, Any]] = collections.deque()
        self._added = self._done = self._moving_bytes = 0

    def add(self, starts: Sequence[tuple[int, Callable[[], Any]]]) -> Callable[[], bool]:
        """Takes the bytes and the maker of each request, and gives a test for a `Task`."""
        self._waiting += starts
        self._added += len(starts)
        return functools.partial(self._has_done, self._added)

    def _has_done(self, count: int) -> bool:
        while True:
            while self._waiting and self._moving_bytes < _MOST_MOVING_BYTES:
                size, start = self._waiting.popleft()
                self._moving.append((size, start()))
                self._moving_bytes += size
            if not self._moving or not self._moving[0][1].Test():
                return self._done >= count
            self._moving_bytes -= self._moving.popleft()[0]
            self._done += 1


def _share_cores(ranks_on_host: Any) -> None:
    """Divide this process's threads among the ranks that may run on the same cores, unless the user chose a count."""
    mine = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else {0}
    sharers = sum(bool(mine & theirs) for theirs in ranks_on_host.allgather(mine))
    if not {"SAMPAN_NUM_THREADS", "OMP_NUM_THREADS"} & os.environ.keys():
        _core.set_thread_count(max(1, _core.thread_count() // sharers))


def _unlink_shared_memory(ranks_on_host: Any) -> None:
    """MPICH 5 removes its files only when a job ends well. They would fill /dev/shm, or break a job of the same name.

    Once all the host's ranks have mapped them, the names are not needed.
    """
    ranks_on_host.Barrier()
    with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as maps:
        for path in set(re.findall(rb" (/dev/shm/mpich_shm_\w+)$", maps.read(), re.MULTILINE)):
            with contextlib.suppress(OSError):  # another rank was first
                os.unlink(path)


def _finish_tasks(rank_pid: int) -> None:
    has_raised = hasattr(sys, "last_value")
    if os.getpid() == rank_pid and not has_raised and not library().Is_finalized():
        _tasks.finish_before_exit()


def prepare_process(ranks_on_host: Any) -> None:
    if _prepared.is_set():
        return
    _prepared.set()
    atexit.register(_finish_tasks, os.getpid())
    _departures.record_at_exit(library().COMM_WORLD.rank)
    _share_cores(ranks_on_host)
    _unlink_shared_memory(ranks_on_host)
    if ranks_on_host.size < library().COMM_WORLD.size and library().Query_thread() == library().THREAD_MULTIPLE:
        _tasks.advance_in_background()
