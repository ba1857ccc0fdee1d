"""Loops that gather an output from every step, eagerly or as one node of a graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.tensor._sizes import Size
from sampan.utils.layers_utils import flatten, map_structure, pack_sequence_as

# Takes the step's number and the state. Gives its outputs, the next state, and whether another step follows.
Step = Callable[[Size, Any], tuple[Any, Any, Tensor | bool]]


def run_steps(step: Step, state: Any) -> tuple[Any, Any]:
    """Take one step or more. Return the outputs, stacked on a new first axis, and the last state."""
    collected: list[Any] = []
    while True:
        outputs, state, more = step(len(collected), state)
        collected.append(outputs)
        if _is_graph_value(more):
            return _finish_in_graph(step, collected, state, more)
        if not more:
            return map_structure(lambda *steps: _ops.stack(steps, 0), *collected), state


def _is_graph_value(value: Tensor | bool) -> bool:
    """A function of its own, since in converted code a number that a graph computes does not pass for a Tensor."""
    return isinstance(value, Tensor) and value._is_traced


def _finish_in_graph(step: Step, collected: list[Any], state: Any, more: Tensor | bool) -> tuple[Any, Any]:
    """The steps taken so far have shown how the outputs and the state are nested."""
    lists = [_ops.list_new(output.dtype) for output in flatten(collected[0])]
    for number, outputs in enumerate(collected):
        lists = _appended(lists, number, outputs)
    count = len(lists)

    def with_values(values: list[Tensor]) -> Any:
        remaining = iter(values)
        return map_structure(lambda leaf: None if leaf is None else next(remaining), state)

    def one_pass(values: list[Tensor]) -> list[Any]:
        number = values[0]
        outputs, following, again = step(number, with_values(values[1 + count :]))
        return [again, number + 1, *_appended(values[1 : 1 + count], number, outputs), *_present(following)]

    results = _core.while_loop(more, [len(collected), *lists, *_present(state)], one_pass, [])
    stacked = [_ops.list_join(items, items, 0, True) for items in results[1 : 1 + count]]
    return pack_sequence_as(collected[0], stacked), with_values(results[1 + count :])


def _present(state: Any) -> list[Tensor]:
    return [leaf for leaf in flatten(state) if leaf is not None]


def _appended(lists: list[Tensor], number: Size, outputs: Any) -> list[Tensor]:
    return [_ops.list_write(items, number, output) for items, output in zip(lists, flatten(outputs), strict=True)]


def swap_first_axes(x: Tensor) -> Tensor:
    """From batch-major to time-major, or back."""
    return _ops.transpose(x, [1, 0, *range(2, x.ndim)])


def choose_rows(take_new: Tensor, new: Tensor, old: Tensor) -> Tensor:
    """``new`` where ``take_new``, which covers the leading axes, and otherwise ``old``."""
    return _ops.where(_ops.unsqueeze(take_new, list(range(take_new.ndim, new.ndim))), new, old)
