"""Replacing a checkpoint's files all at once.

Each is first written under a staged name. Renaming the weights, which are staged first and dropped last, commits the
set. So another staged file is the current one exactly when the staged weights are gone.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Callable, Iterator
from typing import BinaryIO

from sampan.framework.atomic_file import drafting

_WEIGHTS = ".pdparams"
_OTHERS = (".pdopt", ".pdscaler")


def _staged(path: str) -> str:
    return os.path.realpath(path) + ".staged"  # a link keeps pointing where it did


@contextlib.contextmanager
def _locked(prefix: str, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
    folder = os.open(os.path.dirname(prefix) or ".", os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # some file systems have no locks
            fcntl.flock(folder, mode)
        yield
    finally:
        with contextlib.suppress(OSError):
            fcntl.flock(folder, fcntl.LOCK_UN)  # closing would not release it while a forked child has the descriptor
        os.close(folder)


def _sync_folder_of(path: str) -> None:
    """Keeps the steps in order across a loss of power, where the file system can."""
    with contextlib.suppress(OSError):
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _put_in_place(path: str) -> None:
    os.replace(_staged(path), os.path.realpath(path))
    _sync_folder_of(_staged(path))


def _finish_or_drop(prefix: str) -> None:
    is_committed = not os.path.exists(_staged(prefix + _WEIGHTS))
    for path in (prefix + suffix for suffix in (*_OTHERS, _WEIGHTS)):
        if not os.path.exists(_staged(path)):
            continue
        if is_committed:
            _put_in_place(path)
        else:
            os.unlink(_staged(path))


@contextlib.contextmanager
def replacing_all(prefix: str) -> Iterator[Callable[[str], contextlib.AbstractContextManager[BinaryIO]]]:
    """Gives a function that opens the new file for a suffix, which must be asked for ``.pdparams`` first."""

    def create(suffix: str) -> contextlib.AbstractContextManager[BinaryIO]:
        path = prefix + suffix
        if os.path.exists(path) and not os.path.isfile(path):
            raise OSError(f"cannot write {path}: it is not a regular file.")
        return drafting(_staged(path), path)

    os.makedirs(os.path.dirname(prefix) or ".", exist_ok=True)
    with _locked(prefix):
        _finish_or_drop(prefix)
        try:
            yield create
            _put_in_place(prefix + _WEIGHTS)
        finally:
            _finish_or_drop(prefix)


def settle(path: str | os.PathLike[str]) -> None:
    """Clear up after a killed save, before `path` alone is replaced: a staged file would hide the new one."""
    prefix, suffix = os.path.splitext(path)
    if suffix in _OTHERS and os.path.exists(_staged(prefix + suffix)):
        with _locked(prefix):
            _finish_or_drop(prefix)


def current(path: str | os.PathLike[str]) -> str:
    """The file to read for `path`: its staged one, if a save was killed after it had committed."""
    prefix, suffix = os.path.splitext(path)
    if suffix in _OTHERS and os.path.exists(staged := _staged(prefix + suffix)):
        with _locked(prefix, fcntl.LOCK_SH):  # waits for a save that is under way
            if os.path.exists(staged) and not os.path.exists(_staged(prefix + _WEIGHTS)):
                return staged
    return prefix + suffix
