"""Blocks that choose among Paddle's forms of programs. Sampan has one, so what is left of them is the mode."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from sampan.framework.mode import mode_guard

__all__ = ["DygraphOldIrGuard", "DygraphPirGuard", "IrGuard", "OldIrGuard"]


@contextlib.contextmanager
def IrGuard() -> Iterator[None]:
    """Put this thread in static mode for the length of a block."""
    with mode_guard(True):
        yield


@contextlib.contextmanager
def DygraphPirGuard() -> Iterator[None]:
    """A block that stays in the mode it is in."""
    yield


OldIrGuard = IrGuard
DygraphOldIrGuard = DygraphPirGuard
