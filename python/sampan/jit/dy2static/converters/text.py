"""``print``, warnings, and strings that show tensors."""

from __future__ import annotations

import collections
import sys
import types
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.effects import as_python_value, host_call, print_when_run
from sampan.jit import results
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters import attributes, iteration, unseen
from sampan.jit.dy2static.converters.placeholders import Message, Placeholder, Shown, has_runs, load
from sampan.jit.dy2static.converters.trace import active, current, refuse
from sampan.jit.guards import IMMUTABLE, VIEWS
from sampan.jit.origins import is_user_file
from sampan.jit.structure import take_apart

_Part = str | Tensor | Shown
_CONVERSIONS: dict[str, Callable[[Any], str]] = {"s": str, "r": repr, "a": ascii}
_BRACKETS: dict[type, str] = {list: "[]", tuple: "()"}
_COLLECTIONS: tuple[type[Iterable[Any]], ...] = (list, tuple, set, frozenset, collections.deque, *VIEWS)


def shows_tensors(value: Any) -> bool:
    """Whether it is a tensor, or a container or a record whose text would have that of one."""
    pending, seen = [value], {}
    while pending:
        if isinstance(value := pending.pop(), (Dense, Placeholder)):
            return True
        if (type(value) is slice or not isinstance(value, IMMUTABLE)) and id(value) not in seen:
            seen[id(value)] = value
            pending.extend(_shown_parts(value))
    return False


def _shown_parts(value: Any) -> Iterable[Any]:
    if isinstance(value, _COLLECTIONS):
        return value
    if isinstance(value, dict):
        return *value, *value.values()
    is_record = hasattr(type(value), "__dataclass_fields__") or isinstance(value, (types.SimpleNamespace, slice))
    return parts[1] if is_record and (parts := take_apart(value)) is not None else ()


def _shown(render: Callable[[Any], str], value: Any) -> Shown:
    template = results.Template(current(), value)
    return Shown(lambda *tensors: render(template.fill(tensors)), tuple(template.tensors))


def parts_of(value: Any, convert: Callable[[Any], str]) -> list[_Part]:
    """``convert(value)``, where that is `str`, `repr` or `ascii`."""
    value = load(value)
    if type(value) is Message and convert is str:
        return value.parts
    if isinstance(value, Dense):
        return [value]
    if not shows_tensors(value):
        if not isinstance(value, IMMUTABLE):
            method = attributes.special_method(value, "__str__") if convert is str else None
            if convert is not ascii and (method := method or attributes.special_method(value, "__repr__")):
                return parts_of(method(), str)
            unseen.guard_reachable(current(), [value])
        return [convert(value)]
    brackets = ("paddle.Size([", "])") if type(value).__name__ == "Size" else _BRACKETS.get(type(value))
    if brackets is None or has_runs(value):
        return [_shown(convert, value)]
    inner = [part for i, item in enumerate(value) for part in (", " * (i > 0), *parts_of(item, repr))]
    return [brackets[0], *inner, "," * (type(value) is tuple and len(value) == 1), brackets[1]]


def _joined(parts: list[_Part]) -> Any:
    return "".join(parts) if all(isinstance(part, str) for part in parts) else Message(parts)  # type: ignore[arg-type]


def converted(convert: Callable[[Any], str], value: Any) -> Any:
    return _joined(parts_of(value, convert))


def concatenate(*pieces: Any) -> Any:
    """A formatted string, from its pieces."""
    return _joined([part for piece in pieces for part in (piece.parts if type(piece) is Message else [piece])])


def join(separator: str, items: Any) -> Any:
    """``separator.join(items)``."""
    pieces = [load(item) for item in iteration.iterable(items)]
    for piece in pieces:
        if isinstance(piece, Placeholder) and type(piece) is not Message:
            piece.refuse()
    if Message not in map(type, pieces) or not all(isinstance(piece, (str, Message)) for piece in pieces):
        return separator.join(pieces)
    return concatenate(*[part for piece in pieces for part in (separator, piece)][1:])


def field(value: Any, conversion: str = "", spec: str = "") -> Any:
    """One replacement field of a formatted string."""

    def render(value: Any) -> str:
        return format(_CONVERSIONS[conversion](value) if conversion else value, spec)

    if active.trace is None or (isinstance(value, IMMUTABLE) and not shows_tensors(value)):
        return render(value)
    if isinstance(value, Dense) and value.ndim == 0 and not (conversion or spec):
        return Message([_ops.item(value)])
    if not conversion and (method := attributes.special_method(value, "__format__")) is not None:
        return method(spec)
    if not spec:
        return converted(_CONVERSIONS[conversion or "s"], value)
    return formatted(render, value)


def formatted(render: Callable[[Any], str], value: Any) -> Any:
    """``render(value)``, now or when the graph runs."""
    if shows_tensors(value):
        return Message([_shown(render, value)])
    unseen.guard_reachable(current(), [value])
    return render(value)


def use_when_run(parts: Sequence[_Part], use: Callable[[str], object]) -> None:
    """Have each run call ``use`` with the text."""
    shown = [Shown(_as_str(part), (part,)) if isinstance(part, Dense) else part for part in parts]
    pieces = [part if isinstance(part, str) else (part.render, len(part.tensors)) for part in shown]

    def run(*tensors: Tensor) -> list[Tensor]:
        rest = iter(tensors)
        use("".join(p if isinstance(p, str) else p[0](*(next(rest) for _ in range(p[1]))) for p in pieces))
        return []

    tensors = [tensor for part in shown if isinstance(part, Shown) for tensor in part.tensors]
    if any(tensor._is_list for tensor in tensors):
        refuse("a graph cannot show a list whose length depends on a tensor.", "Stack it first.")
    host_call(run, tensors, [])


def _as_str(example: Tensor) -> Callable[[Tensor], str]:
    flag = f"stop_gradient={example.stop_gradient}"
    return lambda tensor: str(as_python_value(tensor)).replace("stop_gradient=True", flag, 1)


def print_values(
    *values: Any, sep: str | None = " ", end: str | None = "\n", file: Any = None, flush: bool = False
) -> None:
    trace = current()
    separator, ending = " " if sep is None else sep, "\n" if end is None else end
    parts = [part for i, value in enumerate(values) for part in (separator * (i > 0), *parts_of(value, str))]
    trace.prints = True
    if (file is None or file is sys.stdout) and not any(isinstance(part, Shown) for part in parts):
        print_when_run(*parts, ending)
    elif trace.is_for_saving:
        refuse("a saved model has no Python to format values or write to files with.", "Print the tensors plainly.")
    elif file is None or trace.guards.is_outside(file):
        use_when_run(parts, lambda line: print(line, end=ending, file=file, flush=flush))
    else:
        refuse("a graph cannot print to a file that the function itself makes.", "Print in the caller.")


def warn(message: Any, category: Any = None, stacklevel: int = 1, source: Any = None, **options: Any) -> None:
    """A warning that a tensor decides on, or that shows one, is issued by the runs. Any other is issued once, now."""
    trace = current()
    frame = sys._getframe(2)  # above `calls._call_loaded`
    is_for_runs = shows_tensors(message) or (trace.depth > 0 and is_user_file(frame.f_code.co_filename))
    if not is_for_runs:
        warnings.warn(message, category, stacklevel + 2, source, **options)
    elif not trace.is_for_saving:  # which has no Python to warn with
        kind = type(message) if isinstance(message, Warning) else category or UserWarning
        place = frame.f_code.co_filename, frame.f_lineno, frame.f_globals.get("__name__", "")
        registry = frame.f_globals.setdefault("__warningregistry__", {})
        trace.prints = True
        use_when_run(parts_of(message, str), lambda text: warnings.warn_explicit(text, kind, *place, registry))
