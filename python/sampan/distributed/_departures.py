"""Noticing that a rank has ended without making its half of a call.

MPI keeps quiet about it: that rank waits in ``MPI_Finalize``, and the others in their call. So each rank counts the
calls that it begins, and leaves the counts in the launcher's folder, which the ranks of one host share.
"""

from __future__ import annotations

import ast
import os
import time
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

_FOLDER = os.environ.get("SAMPAN_JOB_FOLDER")
_SETTLED_AFTER = 1.0  # seconds, in which a rank that has failed is reported as the cause, and its messages arrive
_begun: dict[Hashable, int] = {}


class Call(NamedTuple):
    """The ``number``-th of its ``kind``, which each of ``ranks`` must make too."""

    ranks: Sequence[int]
    kind: Hashable
    number: int


def begin(ranks: Sequence[int], kind: Hashable) -> Call:
    number = _begun[kind] = _begun.get(kind, 0) + 1
    return Call(ranks, kind, number)


class _Record:
    """Written as Python is torn down, not by `atexit`, since the user's own exit functions may still communicate."""

    def __init__(self, path: str) -> None:
        # By then the modules may be empty.
        self._facts = path, _begun, os.getpid(), os.getpid, open, os.replace, OSError

    def __del__(self) -> None:
        path, begun, rank_pid, own_pid, open_file, replace, failure = self._facts
        if own_pid() != rank_pid:
            return
        try:
            with open_file(f"{path}.draft", "wb") as file:
                file.write(f"{begun!r}".encode())
            replace(f"{path}.draft", path)
        except failure:  # the launcher has gone, and its folder with it
            return


_records: list[_Record] = []


def announce(rank: int) -> None:
    """Starting MPI waits for every rank and cannot be interrupted, so the launcher watches for one that stays away."""
    if _FOLDER is not None:
        Path(_FOLDER, f"joining.{rank}").touch()


def record_at_exit(rank: int) -> None:
    if _FOLDER is not None:
        path = Path(_FOLDER, f"calls.{rank}")
        path.unlink(missing_ok=True)  # that of an earlier program, if the rank is a script that runs several
        _records.append(_Record(str(path)))


def absent_from(calls: Iterable[Call]) -> int | None:
    """A rank that has ended without making one of these, if any is known."""
    if _FOLDER is None:
        return None
    counts = {
        int(path.suffix[1:]): ast.literal_eval(path.read_text())
        for path in Path(_FOLDER).glob("calls.*[0-9]")
        if time.time() - path.stat().st_mtime > _SETTLED_AFTER
    }
    for ranks, kind, number in calls:
        for rank in counts.keys() & ranks:
            if counts[rank].get(kind, 0) < number:
                return rank
    return None
