"""The part of static mode's mixed precision that models carry in their ``forward``. ``amp.auto_cast`` does the rest."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

__all__ = ["fp16_guard"]


@contextlib.contextmanager
def fp16_guard() -> Iterator[None]:
    """Mark a block for Paddle's ``static.amp.decorate``. That is not offered, so the block runs as it is."""
    yield
