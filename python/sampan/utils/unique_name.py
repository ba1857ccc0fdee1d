"""Automatic names, such as ``linear_0.w_0``. Checkpoints of optimizers are keyed on them."""

from __future__ import annotations

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterator

__all__ = ["generate", "guard", "switch"]


class UniqueNameGenerator:
    """Numbers each key from zero, after an optional prefix."""

    def __init__(self, prefix: str | None = None) -> None:
        self.prefix = prefix or ""
        self._counters: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)

    def __call__(self, key: str) -> str:
        return f"{self.prefix}{key}_{next(self._counters[key])}"


_generator = UniqueNameGenerator()
_parameter_names: set[str] = set()


def generate(key: str) -> str:
    """Return ``key_0`` at the first call with this key, ``key_1`` at the second, and so on."""
    return _generator(key)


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
