"""Communications that have begun, and waiting for them."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence

from sampan.distributed._departures import Call, absent_from

_TESTS_PER_ROUND = 100
_SHORT_PAUSE, _LONG_PAUSE = 2e-5, 1e-3
_SLEEPS_AFTER = 5e-3  # seconds; the shortest sleep is as long as a message takes, and holds up the peer
_PATIENT_AFTER = 1.0  # seconds of waiting, after which the peer is probably busy with something else
_SECONDS_AT_EXIT = 3.0
_ADVICE = (
    "Every rank of a group must make the same calls in the same order, and so must train on the same number of batches."
)

# Holds each unfinished task, and so the memory that it is using, even if its caller lets go of it.
_unfinished: dict[Task, None] = {}
_abandoned: list[object] = []  # what failed tasks held, which MPI may still be using
_testing = threading.Lock()
_has_work = threading.Event()


def nothing() -> None:
    pass


class Task:
    """A communication that has begun. Its tensors may be used again once `wait` has returned."""

    def __init__(
        self,
        name: str = "",
        test: Callable[[], bool] | None = None,
        finish: Callable[[], object] = nothing,
        timeout: float = 0,
        needs_calls: bool = True,
        calls: Sequence[Call] = (),
    ) -> None:
        """``test`` moves the data on and says whether all has arrived. Only the user's threads call ``finish``.

        Between cards the data moves by itself, and ``needs_calls`` is false. ``calls`` are what other ranks must make.
        """
        self._name, self._test, self._finish, self._timeout = name, test, finish, timeout
        self._needs_calls, self._calls = needs_calls, calls
        self._error: Exception | None = None
        if test is not None:
            _unfinished[self] = None
        if test is not None and needs_calls:
            _has_work.set()

    def _advance(self) -> bool:
        with _testing:
            try:
                if self._test is not None and self._test():
                    self._test = None
            except (RuntimeError, ValueError) as error:  # mpi4py's errors are of the first kind
                _abandoned.append((self._test, self._finish))
                self._test, self._error = None, error
            return self._test is None

    def is_completed(self) -> bool:
        """Whether the communication is over, and its results are in place."""
        if not self._advance():
            return False
        if self in _unfinished:
            del _unfinished[self]
            finish, self._finish = self._finish, nothing
            if self._error is None:
                finish()
        if isinstance(self._error, ValueError):
            raise self._error
        if self._error is not None:
            raise RuntimeError(
                f"{self._name} failed. Either the ranks' tensors differ in size, or a rank has died: {self._error}"
            )
        return True

    def _completes_within(self, seconds: float) -> bool:
        # MPI's own wait would spin on a core that another rank may need, and be deaf to Ctrl-C.
        start, next_look = time.monotonic(), _PATIENT_AFTER
        while not any(self.is_completed() for _ in range(_TESTS_PER_ROUND)):
            if (waited := time.monotonic() - start) > seconds:
                return False
            if waited > next_look:
                next_look = waited + _PATIENT_AFTER
                self._check_peers()
            if waited < _SLEEPS_AFTER:
                os.sched_yield()
            else:
                time.sleep(_SHORT_PAUSE if waited < _PATIENT_AFTER else _LONG_PAUSE)
        return True

    def _check_peers(self) -> None:
        if (rank := absent_from(self._calls)) is not None:
            raise TimeoutError(f"{self._name} would wait for ever, since rank {rank} has ended without it. {_ADVICE}")

    def wait(self) -> bool:
        """Return once the results are in place, or raise ``TimeoutError`` after the group's timeout."""
        if not self._completes_within(self._timeout):
            raise TimeoutError(f"{self._name} has waited {self._timeout:g} s for other ranks. {_ADVICE}")
        return True

    synchronize = wait


def wait_until(name: str, test: Callable[[], bool], timeout: float, calls: Sequence[Call] = ()) -> None:
    """For what holds no memory, and so can be given up."""
    task = Task(name, test, timeout=timeout, calls=calls)
    try:
        task.wait()
    finally:
        _unfinished.pop(task, None)


def advance_oldest() -> None:
    """Move the data on, and put away the tasks that are over, up to the first that is not."""
    all(task.is_completed() for task in list(_unfinished))


def wait_for_all() -> None:
    for task in list(_unfinished):
        task.wait()


def finish_before_exit() -> None:
    """The peers of a task that nobody waited for need this rank's part. A failing rank must not stay for long."""
    deadline = time.monotonic() + _SECONDS_AT_EXIT
    for task in list(_unfinished):
        with contextlib.suppress(TimeoutError):
            if task._completes_within(deadline - time.monotonic()):
                continue
        print(f"This rank ends with its {task._name} unfinished. Call wait() on each task.", file=sys.stderr)
        return


def advance_in_background() -> None:
    """MPI moves data only while it is called. Across a network, a thread keeps calling it as the rank computes."""

    def run() -> None:
        while _has_work.wait():
            _has_work.clear()
            while moving := [task for task in list(_unfinished) if task._test is not None and task._needs_calls]:
                # The oldest may be a `recv` that waits for long, and the newest drives its whole queue.
                for task in {moving[0], moving[-1]}:
                    any(task._advance() for _ in range(_TESTS_PER_ROUND // 8))
                time.sleep(_LONG_PAUSE / 2)

    threading.Thread(target=run, name="sampan-communication", daemon=True).start()
