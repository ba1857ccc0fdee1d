"""Gradient hooks that are registered while a graph is built. They stay Python code, and see each run's tensors."""

from __future__ import annotations

import contextlib
import types
from collections.abc import Callable
from typing import Any

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework.effects import as_python_value, host_call, refuse_higher_order, with_host_gradient

_Hook = Callable[[Tensor], Tensor | None]


class GraphHookHandle:
    def remove(self) -> bool:
        raise _core.TraceError("a hook that a graph registers cannot be removed.")


def _is_graph_value(value: object) -> bool:
    return isinstance(value, Tensor) and value._is_traced


class _OpenHook:
    """A hook with the graph values in its closure and defaults taken out, to be filled in for each run."""

    def __init__(self, hook: Any) -> None:
        self._hook = hook
        self._cells: dict[int, tuple[Tensor, int]] = {}
        self._defaults: dict[int, Tensor] = {}
        if isinstance(hook, types.FunctionType):
            for i, cell in enumerate(hook.__closure__ or ()):
                with contextlib.suppress(ValueError):  # the cell is empty
                    if _is_graph_value(cell.cell_contents):
                        self._cells[i] = cell.cell_contents, _core.count_writes(cell.cell_contents)
            self._defaults = {i: value for i, value in enumerate(hook.__defaults__ or ()) if _is_graph_value(value)}
        self.tensors = [*(tensor for tensor, _ in self._cells.values()), *self._defaults.values()]

    def closed_over(self, tensors: list[Tensor]) -> _Hook:
        hook: Any = self._hook
        if not tensors:
            return hook  # type: ignore[no-any-return]
        values = map(as_python_value, tensors)
        cells, defaults = list(hook.__closure__ or ()), list(hook.__defaults__ or ())
        for i, (tensor, writes) in self._cells.items():
            if cells[i].cell_contents is not tensor or _core.count_writes(tensor) != writes:
                name = hook.__code__.co_freevars[i]
                raise _core.TraceError(f"a hook reads {name!r}, which changes after the hook is registered.")
            cells[i] = types.CellType(next(values))
        for i in self._defaults:
            defaults[i] = next(values)
        closed = types.FunctionType(hook.__code__, hook.__globals__, hook.__name__, tuple(defaults), tuple(cells))
        closed.__kwdefaults__ = hook.__kwdefaults__
        return closed


def register_in_graph(tensor: Tensor, hook: _Hook) -> GraphHookHandle:
    if tensor.stop_gradient:
        raise RuntimeError("cannot register a hook on a tensor with stop_gradient=True.")
    open_hook = _OpenHook(hook)

    def run(grad: Tensor, *tensors: Tensor) -> list[Tensor]:
        result = open_hook.closed_over(list(tensors))(grad)
        return [grad if result is None else _ops.cast(result, grad.dtype)]

    def record(_: list[Tensor], others: list[Tensor]) -> list[Tensor]:
        target, *tensors = others

        def append_to_graph(grad: Tensor) -> Tensor:
            refuse_higher_order("a gradient hook")
            return host_call(run, [grad, *tensors], [grad])[0]

        if not target.stop_gradient:
            _core.register_hook(target, append_to_graph if _core.is_tracing() else open_hook.closed_over(tensors))
        return []

    with_host_gradient([], [tensor, *open_hook.tensors], record)
    return GraphHookHandle()
