"""Python values that are known only when the graph runs, and that no single tensor can stand for.

Converters know what to do with them. Any other use is refused, so that none passes for an ordinary object.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

from sampan import _core, _ops
from sampan._core import MISSING, Tensor, TraceError
from sampan.framework import dtype as dtypes
from sampan.framework.effects import raise_if
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters.trace import current, fail, refuse

_UNBOUND = (  # as the interpreter words it
    "cannot access local variable {!r} where it is not associated with a value"
    if sys.version_info >= (3, 11)
    else "local variable {!r} referenced before assignment"
)


class _Unset:
    def __repr__(self) -> str:
        return "UNSET"


# What no run reads: a result before any return, or a variable in a branch that raises.
UNSET = _Unset()


class Placeholder:
    __array_ufunc__ = None

    def refuse(self) -> NoReturn:
        raise NotImplementedError

    def _refuse_use(self, *_: Any, **__: Any) -> NoReturn:
        self.refuse()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        self.refuse()


_USES = "bool eq ne lt le gt ge hash len iter getitem call int float index str format add radd mul rmul"
for _name in _USES.split():
    setattr(Placeholder, f"__{_name}__", Placeholder._refuse_use)


class Conflict(Placeholder):
    """A variable whose values no graph can merge. That is no fault unless it is read."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def refuse(self) -> NoReturn:
        fail(TraceError(self.reason))


class Partial(Placeholder):
    """``value if present else otherwise``, where ``otherwise`` is None, a number, or `MISSING` for no value at all."""

    def __init__(self, value: Any, present: Tensor, otherwise: Any, name: str) -> None:
        self.value, self.present, self.otherwise, self.name = value, present, otherwise, name

    def refuse(self) -> NoReturn:
        other = "has no value" if self.otherwise is MISSING else f"is {self.otherwise!r}"
        refuse(
            f"{self.name} {other} in some runs only, which a graph cannot hand on.",
            "Give it a value of one kind on every path.",
        )

    def load(self) -> Any:
        current().may_fail_alone |= self.otherwise is not MISSING or bool(current().handlers)
        if self.otherwise is MISSING:
            raise_if(negate(self.present), UnboundLocalError, _UNBOUND.format(self.name.strip("`")))
        else:
            text = f"{self.name} is {self.otherwise!r} in this run, and the graph can only go on with its other value."
            raise_if(negate(self.present), RuntimeError, text, " Give it a value of one kind on every path.")
        return self.value


class OneOf(Placeholder):
    """``options[index]``, for what is no tensor: layers, functions, strings."""

    def __init__(self, index: Tensor, options: Sequence[Any]) -> None:
        self.index, self.options = index, options

    def refuse(self) -> NoReturn:
        refuse(
            "a tensor chooses among Python objects here, which a graph can only call, compare or read attributes of.",
            "Use the object inside the branch that chooses it.",
        )


class Run(Placeholder):
    """Stands in a list or a tuple for any number of its elements, which are held by lists in the graph.

    It never changes, so Python's own appending, joining and copying of the list around it stay right.
    """

    def __init__(self, columns: list[Tensor], element: Any) -> None:
        """``element`` is the form of each element, and ``columns`` has a list for each of that form's tensors."""
        self.columns, self.element = columns, element

    def sample(self) -> Any:
        """An element, but with whole columns in the place of its tensors."""
        return self.element.example(iter(self.columns))

    @staticmethod
    def refuse() -> NoReturn:
        refuse(
            "the length of this list depends on a tensor.",
            "Such a list can be appended to, popped, indexed, sliced, looped over, stacked and concatenated.",
        )


class Shown(NamedTuple):
    """A piece of text that Python makes from the values of tensors."""

    render: Callable[..., str]
    tensors: tuple[Tensor, ...]


class Message(Placeholder):
    """A string that shows tensors."""

    def __init__(self, parts: list[str | Tensor | Shown]) -> None:
        self.parts = parts

    def refuse(self) -> NoReturn:
        refuse(
            "this string holds the value of a tensor, which a graph can only print or raise.",
            "Return the tensor, and format it in the caller.",
        )


def load(value: Any) -> Any:
    """The value that a variable has when it is read."""
    if type(value) is Partial:
        return load(value.load())
    if type(value) is Conflict:
        value.refuse()
    return value


def is_weak(value: object) -> bool:
    """Whether this is a Python number that is known only when the graph runs."""
    return isinstance(value, Dense) and value._is_weak


def has_runs(value: object) -> bool:
    return isinstance(value, (list, tuple)) and Run in map(type, value)


def to_number(tensor: Tensor, dtype: dtypes.DType) -> Tensor:
    """A tensor of one element as a weak scalar of dtype bool, int64 or float64."""
    if tensor._is_weak and tensor.dtype is dtype:
        return tensor
    return _ops.item(tensor if tensor.dtype is dtype else _ops.cast(tensor, dtype))


def negate(flag: Tensor | bool) -> Any:
    if not isinstance(flag, Dense):
        return not flag
    opposite = flag == False  # noqa: E712
    current().negations[id(opposite)] = opposite, flag
    return opposite


def describe(value: Any) -> str:
    if isinstance(value, Dense):
        kind = dtypes.dtype_name(value.dtype)
        return f"a number ({kind})" if value._is_weak else f"{kind}{_core.known_sizes(value)}"
    if isinstance(value, (list, tuple)) and not has_runs(value):
        return f"a {type(value).__name__} of {len(value)}"
    if isinstance(value, dict):
        return f"a dict with the keys {list(value)}"
    if isinstance(value, (int, float, str, type(None))):
        return repr(value)
    return "no value" if value is MISSING else f"a {type(value).__name__}"
