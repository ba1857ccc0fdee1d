"""Branches and loops on tensors. With data they are Python's own; in a graph they are nodes that differentiate."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from sampan import _core, _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import bool_, dtype_name, is_integer
from sampan.framework.nest import map_leaves
from sampan.static.effects import Assert
from sampan.tensor.conversion import to_tensor
from sampan.utils import unique_name

__all__ = ["Assert", "case", "cond", "switch_case", "while_loop"]

_Branch = Callable[[], Any]


class MismatchError(ValueError, _core.TraceError):
    """Two branches, or a loop's values before and after a pass, differ in a way that one graph cannot hold."""


def _is_value(item: object) -> bool:
    return isinstance(item, (Tensor, numbers.Number, np.ndarray, np.bool_))


def _outline(item: Any) -> str:
    if isinstance(item, dict):
        return "{" + ", ".join(f"{key!r}: {_outline(value)}" for key, value in item.items()) + "}"
    if isinstance(item, (list, tuple)):
        return ("[{}]" if isinstance(item, list) else "({})").format(", ".join(map(_outline, item)))
    if not isinstance(item, Tensor):
        return repr(item)
    sizes = [size if isinstance(size, int) else -1 for size in item.shape]
    return f"{'array of ' if item._is_list else ''}{dtype_name(item.dtype)}{sizes}"


def _pair_up(first: Any, second: Any, path: str, pairs: list[tuple[str, Any, Any]]) -> bool:
    """Collect the values that lie at the same place in two structures. False if the structures differ."""
    if isinstance(first, dict) and isinstance(second, dict):
        keys: Any = first.keys() if first.keys() == second.keys() else None
    elif isinstance(first, (list, tuple)) and isinstance(second, (list, tuple)):
        keys = range(len(first)) if len(first) == len(second) else None
    elif _is_value(first) and _is_value(second):
        pairs.append((path, first, second))
        return True
    else:
        return first is second or (isinstance(first, str) and first == second)
    return keys is not None and all(_pair_up(first[key], second[key], f"{path}[{key!r}]", pairs) for key in keys)


def _refill(model: Any, values: Iterator[Any]) -> Any:
    return map_leaves(lambda leaf: next(values) if _is_value(leaf) else leaf, model)


def _as_result(value: Tensor) -> Any:
    """A number stays one, except in a hand-built program, where only variables can be fetched."""
    if not value._is_weak or value._is_list:
        return value
    if _core.is_building_program():
        return to_tensor(value)
    return value if value._is_traced else value.item()


def _check_condition(function: str, condition: Any) -> None:
    if not isinstance(condition, (Tensor, bool, np.bool_)):
        raise TypeError(f"{function}: a condition must be a Tensor or a bool, but got {type(condition).__name__}.")
    if isinstance(condition, Tensor) and any(isinstance(size, int) and size != 1 for size in dims_of(condition)):
        raise ValueError(f"{function}: a condition must have one element, but this one is {_outline(condition)}.")


def _check_callable(function: str, **arguments: object) -> None:
    for name, argument in arguments.items():
        if not callable(argument):
            raise TypeError(f"{function}: {name} must be callable, but got {type(argument).__name__}.")


def cond(
    pred: Tensor | bool,
    true_fn: _Branch | None = None,
    false_fn: _Branch | None = None,
    name: str | None = None,
    return_names: Sequence[str] | None = None,
) -> Any:
    """``true_fn() if pred else false_fn()``, where a missing function gives None.

    A graph traces both functions and runs only the one taken. Their results must then be alike in structure, and each
    tensor in dtype and rank.
    """
    functions = [(lambda: None) if function is None else function for function in (true_fn, false_fn)]
    _check_callable("cond", true_fn=functions[0], false_fn=functions[1])
    _check_condition("cond", pred)
    if not (isinstance(pred, Tensor) and _core.is_tracing()):
        return functions[0]() if pred else functions[1]()

    branches = _core.Branches(pred)
    results = []
    for side, function in enumerate(functions):
        branches.enter(side)
        try:
            results.append(function())
        finally:
            branches.leave()
    pairs: list[tuple[str, Any, Any]] = []
    reason = "a graph needs the same structure from both."
    if _pair_up(results[0], results[1], "result", pairs):
        paths, if_true, if_false = zip(*pairs, strict=True) if pairs else ((), (), ())
        try:
            return _refill(results[0], map(_as_result, branches.finish(if_true, if_false, paths)))
        except _core.TraceError as error:
            reason = str(error)
    raise MismatchError(
        f"cond: true_fn returns {_outline(results[0])}, and false_fn returns {_outline(results[1])}; {reason}"
    )


def _choose(pairs: Sequence[tuple[Any, _Branch]], default: _Branch) -> Any:
    """The first branch whose condition holds. Halving keeps the nesting shallow however many there are."""
    if not _core.is_tracing():
        return next((function for condition, function in pairs if condition), default)()
    if len(pairs) <= 1:
        return cond(*pairs[0], default) if pairs else default()
    front, back = pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :]
    flags = (_ops.reshape(to_tensor(condition, bool_), []) for condition, _ in front)
    in_front = functools.reduce(Tensor.__or__, flags)
    return cond(in_front, lambda: _choose(front[:-1], front[-1][1]), lambda: _choose(back, default))


def case(
    pred_fn_pairs: Sequence[tuple[Tensor, _Branch]], default: _Branch | None = None, name: str | None = None
) -> Any:
    """Call the function of the first condition that holds, or else ``default``, or without one the last function."""
    is_list = isinstance(pred_fn_pairs, (list, tuple)) and len(pred_fn_pairs) > 0
    if not is_list or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pred_fn_pairs):
        raise TypeError(f"case: pred_fn_pairs must be a list of (condition, function), but is {pred_fn_pairs!r}.")
    for condition, function in pred_fn_pairs:
        _check_condition("case", condition)
        _check_callable("case", each_function=function)
    if default is None:
        pred_fn_pairs, default = pred_fn_pairs[:-1], pred_fn_pairs[-1][1]
    _check_callable("case", default=default)
    return _choose(pred_fn_pairs, default)


def switch_case(
    branch_index: Tensor,
    branch_fns: dict[int, _Branch] | Sequence[_Branch] | Sequence[tuple[int, _Branch]],
    default: _Branch | None = None,
    name: str | None = None,
) -> Any:
    """Call the function numbered ``branch_index``, or else ``default``, or without one that of the highest number."""
    if not isinstance(branch_index, Tensor) or not is_integer(branch_index.dtype):
        raise TypeError(f"switch_case: branch_index must be an integer tensor, but is {_outline(branch_index)}.")
    if not isinstance(branch_fns, (dict, list, tuple)) or not branch_fns:
        raise TypeError(f"switch_case: branch_fns must be a dict or a list of functions, but is {branch_fns!r}.")
    items: list[Any] = list(branch_fns.items() if isinstance(branch_fns, dict) else branch_fns)
    items = list(enumerate(items)) if callable(items[0]) else items
    if not all(isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], int) for item in items):
        raise TypeError(f"switch_case: each of branch_fns must be a function, or (int, function), but got {items!r}.")
    numbered = dict(items)
    if len(numbered) < len(items):
        raise ValueError(f"switch_case: the branches need different numbers, but have {[key for key, _ in items]}.")
    index = branch_index.astype("int64")
    return case([(index == key, numbered[key]) for key in sorted(numbered)], default)


def _next_values(given: Any, loop_vars: Sequence[Any]) -> Sequence[Any]:
    values = given if isinstance(given, (list, tuple)) else [given]
    if len(values) != len(loop_vars):
        raise ValueError(f"while_loop: loop_vars is {_outline(loop_vars)}, but the body returns {_outline(given)}.")
    return values


def while_loop(
    cond: Callable[..., Tensor],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    is_test: bool = False,
    name: str | None = None,
) -> Any:
    """``while cond(*loop_vars): loop_vars = body(*loop_vars)``, and then ``loop_vars``.

    In a graph the values may change their sizes from pass to pass, but not their structure, dtype or rank. ``is_test``
    is a hint in Paddle; here a loop keeps values only for a gradient that is fetched.
    """
    _check_callable("while_loop", cond=cond, body=body)
    if not isinstance(loop_vars, (list, tuple)):
        raise TypeError(f"while_loop: loop_vars must be a list or a tuple, but got {type(loop_vars).__name__}.")
    if not loop_vars:
        raise ValueError("while_loop: loop_vars must not be empty.")

    def holds(values: Sequence[Any]) -> Any:
        _check_condition("while_loop", condition := cond(*values))
        return condition

    if not _core.is_tracing():
        values: Sequence[Any] = loop_vars
        while holds(values):
            values = _next_values(body(*values), loop_vars)
        return list(values) if isinstance(loop_vars, list) else tuple(values)

    # The functions are traced more than once, and must name, and so get, the same parameters each time.
    condition_names, body_names = unique_name._Repeatable(), unique_name._Repeatable()

    def one_pass(arguments: list[Tensor]) -> list[Any]:
        with body_names.again():
            values = _next_values(body(*_refill(list(loop_vars), iter(arguments))), loop_vars)
        pairs: list[tuple[str, Any, Any]] = []
        if not _pair_up(loop_vars, values, "", pairs):
            raise MismatchError(
                f"while_loop: loop_vars is {_outline(loop_vars)}, but the body returns {_outline(values)}; a graph "
                "needs the same structure in every pass."
            )
        with condition_names.again():
            return [holds(values), *(value for _, _, value in pairs)]

    with condition_names.again():
        first = holds(loop_vars)
    slots: list[tuple[str, Any, Any]] = []
    _pair_up(loop_vars, loop_vars, "loop_vars", slots)
    results = _core.while_loop(first, [value for _, value, _ in slots], one_pass, [path for path, _, _ in slots])
    last = _refill(list(loop_vars), map(_as_result, results))
    return last if isinstance(loop_vars, list) else tuple(last)
