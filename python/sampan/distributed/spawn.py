"""Running a function as several ranks."""

from __future__ import annotations

import atexit
import multiprocessing.spawn
import os
import pickle
import queue
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from sampan import _core
from sampan.distributed._nccl import resolve_backend
from sampan.distributed.groups import get_rank

__all__ = ["spawn"]

_importing_main = threading.Event()


def _run_rank(folder: Path) -> None:
    try:
        with (folder / "call").open("rb") as file:
            _importing_main.set()
            multiprocessing.spawn.prepare(pickle.load(file))
            _importing_main.clear()
            function, arguments = pickle.load(file)
        (folder / f"result.{get_rank()}").write_bytes(pickle.dumps(function(*arguments)))
    except Exception:
        (folder / f"error.{get_rank()}").write_text(traceback.format_exc(), errors="replace")
        sys.exit(1)


class MultiprocessContext:
    """The ranks of a `spawn`. Once they are joined, each of ``return_queues`` holds what its rank returned."""

    def __init__(self, call: bytes, count: int, daemon: bool, settings: dict[str, Any]) -> None:
        self.return_queues: list[queue.SimpleQueue[Any]] = [queue.SimpleQueue() for _ in range(count)]
        self._error: Exception | None = None
        # Once Ctrl-C has interrupted a `Thread.join`, some versions of Python take the thread for ended.
        self._is_over, self._cancelled = threading.Event(), threading.Event()
        thread = threading.Thread(target=self._run, args=(call, settings), daemon=True)
        thread.start()
        if not daemon:
            atexit.register(thread.join)

    def _run(self, call: bytes, settings: dict[str, Any]) -> None:
        from sampan.distributed.launch._job import Job

        try:
            with tempfile.TemporaryDirectory(prefix="sampan-spawn-") as name:
                folder = Path(name)
                (folder / "call").write_bytes(call)
                command = [sys.executable, "-c", _RANK_PROGRAM, name, os.pathsep.join(sys.path)]
                for failure in Job(command, len(self.return_queues), cancelled=self._cancelled, **settings).run():
                    error = folder / f"error.{failure.rank}"
                    raise RuntimeError(failure.report + (error.read_text() if error.exists() else ""))
                for rank, results in enumerate(self.return_queues):
                    result = folder / f"result.{rank}"
                    results.put(pickle.loads(result.read_bytes()) if result.exists() else None)
        except Exception as error:
            self._error = error
        finally:
            self._is_over.set()

    def _end(self) -> None:
        self._cancelled.set()
        self._is_over.wait()

    def join(self, timeout: float | None = None) -> bool:
        """Whether all ranks have ended within ``timeout`` seconds. Raises ``RuntimeError`` with a rank's error."""
        is_over = self._is_over.wait(timeout)
        if self._error is not None:
            raise self._error
        return is_over


_RANK_PROGRAM = """
import os, pathlib, sys
sys.path[:] = sys.argv[2].split(os.pathsep)
from sampan.distributed.spawn import _run_rank
_run_rank(pathlib.Path(sys.argv[1]))
"""


def spawn(
    func: Callable[..., Any],
    args: Iterable[Any] = (),
    nprocs: int = -1,
    join: bool = True,
    daemon: bool = False,
    **options: Any,
) -> MultiprocessContext:
    """Call ``func(*args)`` in ``nprocs`` new processes on this host, by default one for each card or else each core.

    As with ``multiprocessing``, ``func`` is defined at the top of a module, and the main script guards its work with
    ``if __name__ == "__main__"``. Ranks that are ``daemon`` are ended when this process exits, and others waited for.
    The options are ``backend``, ``gpus`` (as in ``"0,1"``), ``log_dir`` and ``start_method``, though each rank is
    always a fresh interpreter. The ranks get a card each if ``gpus`` is given or the back end is ``"nccl"``.
    """
    if _importing_main.is_set():
        raise RuntimeError('A rank called spawn as it imported the script. Put it under `if __name__ == "__main__":`.')
    from sampan.distributed.launch._job import chosen_cards

    backend = resolve_backend("bkcl" if options.get("xpus") else options.get("backend"))
    known = {"backend", "gpus", "xpus", "log_dir", "start_method", "ips"}
    if unknown := sorted(options.keys() - known):
        raise ValueError(f"spawn has no option {unknown[0]!r}.")
    if options.get("ips") not in (None, "127.0.0.1", "localhost"):
        raise NotImplementedError("spawn starts ranks on this host. For several hosts, use sampan.distributed.launch.")
    if nprocs < 1 and nprocs != -1:
        raise ValueError(f"spawn: nprocs must be positive, or -1, but is {nprocs}.")
    preparation = multiprocessing.spawn.get_preparation_data("rank")
    del preparation["authkey"]
    call = pickle.dumps(preparation) + pickle.dumps((func, tuple(args)))
    cards = list(range(_core.card_count())) if backend == "nccl" else []
    if options.get("gpus"):
        cards = chosen_cards(str(options["gpus"]))
    count = (len(cards) or _core.thread_count()) if nprocs == -1 else nprocs
    if 0 < len(cards) < count:
        raise ValueError(f"spawn: {count} ranks cannot each have one of the cards {cards}.")
    log_dir = Path(options["log_dir"]) if options.get("log_dir") else None
    context = MultiprocessContext(call, count, daemon or join, {"log_dir": log_dir, "cards": cards, "backend": backend})
    if join:
        try:
            context.join()
        finally:
            context._end()  # after Ctrl-C in a notebook, nothing else could
    return context
