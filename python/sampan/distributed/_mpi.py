"""Starting and ending MPI, and waiting for it."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from sampan import _core

INSTALL_HINT = 'Install it with `pip install "sampan[distributed]"`, or install mpi4py beside the cluster\'s own MPI.'

_TESTS_PER_ROUND = 100
_SHORT_PAUSE, _LONG_PAUSE = 2e-5, 1e-3
_PATIENT_AFTER = 1.0  # seconds of waiting, after which the peer is probably busy with something else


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


# Holds each unfinished task, and so the memory that MPI is using, even if its caller lets go of it.
_unfinished: dict[Task, None] = {}
_testing = threading.Lock()
_has_work = threading.Event()
_prepared = threading.Event()


class Task:
    """A communication that has begun. Its tensors may be used again once `wait` has returned."""

    def __init__(
        self, name: str = "", requests: Sequence[Any] = (), finish: Callable[[], object] = int, timeout: float = 0
    ) -> None:
        self._name, self._requests, self._finish, self._timeout = name, list(requests), finish, timeout
        self._error: Exception | None = None
        self.statuses: list[Any] = []
        if self._requests:
            _unfinished[self] = None
            _has_work.set()

    def _advance(self) -> bool:
        if not self._requests:
            return True
        with _testing:
            try:
                if self._requests and library().Request.Testall(self._requests, self.statuses):
                    self._requests = []
            except library().Exception as error:
                self._requests, self._error = [], error
            return not self._requests

    def is_completed(self) -> bool:
        """Whether the communication is over, and its results are in place."""
        if not self._advance():
            return False
        if self in _unfinished:
            del _unfinished[self]
            finish, self._finish = self._finish, int
            if self._error is not None:
                raise RuntimeError(
                    f"{self._name} failed. Either the ranks' tensors differ in size, or a rank has died: {self._error}"
                )
            finish()
        return True

    def wait(self) -> bool:
        """Return once the results are in place, or raise ``TimeoutError`` after the group's timeout."""
        # MPI's own wait would spin on a core that another rank may need, and be deaf to Ctrl-C.
        start = time.monotonic()
        while not any(self.is_completed() for _ in range(_TESTS_PER_ROUND)):
            waited = time.monotonic() - start
            if waited > self._timeout:
                raise TimeoutError(
                    f"{self._name} has waited {self._timeout:g} s for other ranks. Every rank of a group must make the "
                    "same calls in the same order, and so must train on the same number of batches."
                )
            time.sleep(_SHORT_PAUSE if waited < _PATIENT_AFTER else _LONG_PAUSE)
        return True

    synchronize = wait


def advance_oldest() -> None:
    """Let MPI work, and put away the tasks that are over, up to the first that is not."""
    all(task.is_completed() for task in list(_unfinished))


def wait_for_all() -> None:
    for task in list(_unfinished):
        task.wait()


def _advance_in_background() -> None:
    """MPI moves data only while it is called. Across a network, a thread keeps calling it as the rank computes."""

    def run() -> None:
        while _has_work.wait():
            _has_work.clear()
            while moving := [task for task in list(_unfinished) if task._requests]:
                any(moving[0]._advance() for _ in range(_TESTS_PER_ROUND // 4))
                time.sleep(_LONG_PAUSE / 2)

    if library().Query_thread() == library().THREAD_MULTIPLE:
        threading.Thread(target=run, name="sampan-communication", daemon=True).start()


def _share_cores(ranks_on_host: Any) -> None:
    """Divide this process's threads among the ranks that may run on the same cores, unless the user chose a count."""
    mine = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else {0}
    sharers = sum(bool(mine & theirs) for theirs in ranks_on_host.allgather(mine))
    if not {"SAMPAN_NUM_THREADS", "OMP_NUM_THREADS"} & os.environ.keys():
        _core.set_thread_count(max(1, _core.thread_count() // sharers))


def prepare_process(ranks_on_host: Any) -> None:
    if _prepared.is_set():
        return
    _prepared.set()
    _share_cores(ranks_on_host)
    if ranks_on_host.size < library().COMM_WORLD.size:
        _advance_in_background()
