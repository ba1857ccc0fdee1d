"""Keeps apart the values that threads pass through one handle."""

from __future__ import annotations

import os
import threading
from dataclasses import dataclass

from sampan._core import Tensor

# One for all, so that a fork can wait for it.
_lock = threading.Lock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@dataclass
class _Entry:
    value: Tensor | None
    is_new: bool = True


class Mailbox:
    """A value for each thread.

    A thread that has none gets another's, so that the steps of a run may be taken on different threads in turn. Where
    that leaves in doubt whose value is meant, it gets an error.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._entries: dict[threading.Thread, _Entry] = {}
        self._latest: Tensor | None = None

    def put(self, value: Tensor | None, owner: threading.Thread) -> None:
        with _lock:
            self._entries = {thread: entry for thread, entry in self._entries.items() if thread.is_alive()}
            self._entries[owner] = _Entry(value)
            self._latest = value

    def peek(self) -> Tensor | None:
        own = self._entries.get(threading.current_thread())
        return self._latest if own is None else own.value

    def take(self) -> tuple[Tensor, threading.Thread]:
        """The value for the calling thread, and the thread that it was put for."""
        owner = threading.current_thread()
        with _lock:
            own = self._entries.get(owner)
            new = [owner] if own and own.is_new else [other for other, entry in self._entries.items() if entry.is_new]
            if len(new) > 1 or (own and new and new != [owner]):
                raise RuntimeError(
                    f"'{self._name}' is in use by another thread, and it is not clear whose data this thread means. "
                    "Give each thread a clone of the predictor, or set the inputs, run and read the outputs in one."
                )
            if own:
                own.is_new = False
                value = own.value
            elif new:
                (owner,) = new
                value = self._latest = self._entries.pop(owner).value
            else:
                value = self._latest
        if value is None:
            raise RuntimeError(
                f"'{self._name}' has no data: give each input its data with copy_from_cpu, then call run, then read "
                "the outputs."
            )
        return value, owner
