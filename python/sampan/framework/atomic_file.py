"""Writing a file so that a failure leaves the old one whole."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO


@contextlib.contextmanager
def drafting(draft: str, target: str) -> Iterator[BinaryIO]:
    """Open the new file `draft`, with the permissions of `target`. It is on the disk once the block has ended."""
    with open(draft, "xb") as file:
        with contextlib.suppress(FileNotFoundError):
            os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once the block has ended without error. Folders are made as needed."""
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe must not be replaced
        with open(path, "wb") as stream:
            yield stream
        return

    target = os.path.realpath(path)  # a link keeps pointing where it did
    folder = os.path.dirname(target)
    os.makedirs(folder, exist_ok=True)
    draft = os.path.join(folder, f".sampan-{os.urandom(8).hex()}.tmp")
    try:
        with drafting(draft, target) as file:
            yield file
        os.replace(draft, target)
    except BaseException:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)
        raise
