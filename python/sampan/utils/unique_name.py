"""Automatic names, such as ``linear_0.w_0``. Checkpoints of optimizers are keyed on them."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator

__all__ = ["generate", "guard", "switch"]


class UniqueNameGenerator:
    """Numbers each key from zero, after an optional prefix."""

    def __init__(self, prefix: str | None = None) -> None:
        self.prefix = prefix or ""
        self._counters: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)

    def __call__(self, key: str) -> str:
        return f"{self.prefix}{key}_{next(self._counters[key])}"


class _Repeatable:
    """Gives code that is run several times, as a loop's body is while it is traced, the same names each time."""

    def __init__(self) -> None:
        self._outer = _thread.repeating
        self._names: defaultdict[str, list[str]] = defaultdict(list)
        self._used: Counter[str] = Counter()

    @contextlib.contextmanager
    def again(self) -> Iterator[None]:
        self._used.clear()
        _thread.repeating = self
        try:
            yield
        finally:
            _thread.repeating = self._outer

    def generate(self, key: str) -> str:
        names = self._names[key]
        if self._used[key] == len(names):
            names.append(_generator(key) if self._outer is None else self._outer.generate(key))
        self._used[key] += 1
        return names[self._used[key] - 1]


class _ThreadState(threading.local):
    repeating: _Repeatable | None = None


_thread = _ThreadState()
_generator = UniqueNameGenerator()
_parameter_names: set[str] = set()


def generate(key: str) -> str:
    """Return ``key_0`` at the first call with this key, ``key_1`` at the second, and so on."""
    return _generator(key) if _thread.repeating is None else _thread.repeating.generate(key)


def switch(
    new_generator: UniqueNameGenerator | None = None, new_para_name_checker: set[str] | None = None
) -> tuple[UniqueNameGenerator, set[str]]:
    """Start a fresh namespace, or go back to the one that an earlier call returned. Return the one that was left."""
    global _generator, _parameter_names
    previous = _generator, _parameter_names
    _generator = UniqueNameGenerator() if new_generator is None else new_generator
    _parameter_names = set() if new_para_name_checker is None else new_para_name_checker
    return previous


@contextlib.contextmanager
def guard(new_generator: UniqueNameGenerator | str | bytes | None = None) -> Iterator[None]:
    """Run a block in a namespace of its own. A string is a prefix for the names made there.

    >>> with guard("A"):
    ...     generate("fc"), generate("fc")
    ('Afc_0', 'Afc_1')
    """
    if isinstance(new_generator, bytes):
        new_generator = new_generator.decode()
    if isinstance(new_generator, str):
        new_generator = UniqueNameGenerator(new_generator)
    previous = switch(new_generator)
    try:
        yield
    finally:
        switch(*previous)


def _claim_parameter_name(name: str) -> None:
    if name in _parameter_names:
        raise ValueError(
            f"The parameter name {name!r} has been used already. Choose another, leave the name out, "
            "or build each model under unique_name.guard()."
        )
    _parameter_names.add(name)
