"""What branches and loops share: running a block under a tensor's control, and carrying state out of it."""

from __future__ import annotations

import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sampan._core import Tensor
from sampan.jit.dy2static.converters import exceptions, forms
from sampan.jit.dy2static.converters.placeholders import Conflict
from sampan.jit.dy2static.converters.state import State
from sampan.jit.dy2static.converters.trace import MODES, Trace, Unreachable, fail, refuse

# What a block gives when the graph raises in it.
RAISES: Any = object()


def run_block(trace: Trace, block: Callable[[], Any]) -> Any:
    """Trace a block that only some runs enter. An exception that its code raises on purpose is left to those runs."""
    trace.depth += 1
    modes = [read() for read, _, _ in MODES]
    try:
        result = block()
        for (read, _, name), before in zip(MODES, modes, strict=True):
            if read() is not before:
                refuse(f"a branch or a loop on a tensor leaves {name} changed.", "Change it in a `with` block.")
        return result
    except Unreachable:
        return RAISES
    except Exception as error:
        if trace.failure is not None or not exceptions.is_deliberate(trace, error):
            fail(error)
        exceptions.raise_when_run(trace, error)
        return RAISES
    finally:
        trace.depth -= 1


def lay_out(state: State, carried: dict[int, forms.Form], values: Sequence[Any], names: Sequence[str]) -> forms.Row:
    row = forms.Row(state)
    for place, form in carried.items():
        form.lay_out(values[place], row, names[place])
    return row


def build(
    state: State,
    carried: dict[int, forms.Form],
    tensors: Iterator[Tensor],
    unchanged: Sequence[Any],
    names: Sequence[str],
) -> list[Any]:
    values = list(unchanged)
    for place, form in carried.items():
        values[place] = form.build(tensors, state, names[place])
        is_object = place < len(state.places) and not isinstance(state.places[place], types.CellType)
        if is_object and isinstance(form, forms.Clash):
            Conflict.refuse(values[place])
    return values
