"""Handing arguments to a pure function written in C, inside which no converter sees what becomes of them."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters import calls, iteration, unseen
from sampan.jit.dy2static.converters.placeholders import Placeholder, Run, has_runs
from sampan.jit.dy2static.converters.trace import current
from sampan.jit.guards import IMMUTABLE
from sampan.jit.origins import package_of


class _Use(enum.Enum):
    """What the function does with an argument."""

    STORED = enum.auto()
    CALLED = enum.auto()
    LISTED = enum.auto()  # gone over, with its items handed on
    FLATTENED = enum.auto()  # gone over, as is each of its items
    SEARCHED = enum.auto()  # gone over, with its items compared, hashed or added
    UNKNOWN = enum.auto()


# By the function's name, for its positional arguments. The last use holds for any further ones.
_USES: dict[str, tuple[_Use, ...]] = {
    name: uses
    for names, uses in {
        "repeat partial method staticmethod classmethod property": (_Use.STORED,),
        "cmp_to_key": (_Use.CALLED,),
        "chain product zip_longest cycle islice tee pairwise batched": (_Use.LISTED,),
        "permutations combinations combinations_with_replacement deque list tuple extend extendleft": (_Use.LISTED,),
        "compress": (_Use.LISTED, _Use.SEARCHED),
        "from_iterable": (_Use.FLATTENED,),
        "starmap": (_Use.CALLED, _Use.FLATTENED),
        "filter filterfalse dropwhile takewhile reduce": (_Use.CALLED, _Use.LISTED, _Use.STORED),
        "accumulate groupby": (_Use.LISTED, _Use.CALLED),
        "defaultdict": (_Use.STORED, _Use.SEARCHED),
        "fromkeys": (_Use.SEARCHED, _Use.STORED),
        "sorted set frozenset dict OrderedDict update fsum": (_Use.SEARCHED,),
    }.items()
    for name in names.split()
}
_KEYWORD_USES = {
    **dict.fromkeys(("key", "func"), _Use.CALLED),
    **dict.fromkeys(("fillvalue", "initial"), _Use.STORED),
    "iterable": _Use.LISTED,
}
_STORING_KEYWORDS = {"dict", "OrderedDict", "defaultdict", "SimpleNamespace", "update", "partial"}
_STANDARD_PACKAGES = {"builtins", "collections", "functools", "itertools", "types"}


def _name_in_table(function: Any) -> str:
    """A class of the user's goes by the built-in one that it derives from. NumPy's names mean other things."""
    if isinstance(function, type):
        function = next(base for base in function.__mro__ if package_of(base) in _STANDARD_PACKAGES)
    is_numpy = "numpy" in (package_of(function), package_of(getattr(function, "__self__", None)))
    return "" if is_numpy else getattr(function, "__name__", "")


def _prepared(value: Any, use: _Use) -> Any:
    if use is _Use.CALLED and callable(value):
        return calls.convert(value)
    if use is _Use.FLATTENED:
        outer = _prepared(value, _Use.LISTED)
        inner = (_prepared(item, _Use.LISTED) for item in outer)
        return list(inner) if isinstance(outer, (list, tuple)) else inner
    if use is _Use.STORED or isinstance(value, (*IMMUTABLE, Dense, type)):
        return value
    if isinstance(value, Placeholder):
        value.refuse()
    if has_runs(value):
        Run.refuse()
    is_gone_over = use in (_Use.LISTED, _Use.SEARCHED) or hasattr(type(value), "__next__")
    if is_gone_over and not isinstance(value, np.ndarray) and not hasattr(type(value), "keys"):
        value = iteration.iterable(value)
    if use is not _Use.LISTED or hasattr(type(value), "keys"):
        unseen.guard_reachable(current(), [value])
    return value


def run_as_is(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Call what is known to be pure, but may iterate over its arguments, call them or use their operators."""
    current().ran_unseen_code = True
    name = _name_in_table(function)
    uses = _USES.get(name, (_Use.UNKNOWN,))
    if _Use.CALLED in uses and not any(map(callable, (*arguments, *keywords.values()))):
        uses = (_Use.SEARCHED,)  # as by `filter(None, items)`, which tests the items themselves
    *first_uses, last_use = uses
    positional = map(_prepared, arguments, itertools.chain(first_uses, itertools.repeat(last_use)))
    if name in _STORING_KEYWORDS:
        return function(*positional, **keywords)
    named = {key: _prepared(value, _KEYWORD_USES.get(key, _Use.UNKNOWN)) for key, value in keywords.items()}
    return function(*positional, **named)
