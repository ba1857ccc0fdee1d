"""Functions that run as graphs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from sampan import _core
from sampan._core import Tensor
from sampan.jit.nest import leaves, map_leaves
from sampan.nn import Layer
from sampan.static.input_spec import InputSpec


class StaticFunction:
    def __init__(self, function: Callable[..., Any], input_spec: Sequence[Any] | None) -> None:
        functools.update_wrapper(self, function)
        self.dygraph_function = function
        self._input_spec = input_spec
        self._graphs: dict[str, tuple[_core.CapturedCall, Any]] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if _core.is_tracing():
            return self.dygraph_function(*args, **kwargs)
        tensors = [leaf for leaf in leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        specs = [leaf for leaf in leaves(self._input_spec) if isinstance(leaf, InputSpec)]
        shapes = [list(spec.shape) for spec in specs] + [tensor.shape for tensor in tensors[len(specs) :]]
        owner = getattr(self.dygraph_function, "__self__", None)
        key = repr(
            (
                map_leaves(lambda x: (x.dtype, x.stop_gradient) if isinstance(x, Tensor) else x, (args, kwargs)),
                shapes,
                _core.grad_enabled(),
                [layer.training for layer in owner.sublayers(True)] if isinstance(owner, Layer) else None,
            )
        )
        if key not in self._graphs or not self._graphs[key][0].is_current():
            with _core.Tracer() as tracer:
                sizes = iter(shapes)
                args, kwargs = map_leaves(
                    lambda x: tracer.add_input_for(x, next(sizes)) if isinstance(x, Tensor) else x, (args, kwargs)
                )
                result = self.dygraph_function(*args, **kwargs)
                self._graphs[key] = tracer.finish([x for x in leaves(result) if isinstance(x, Tensor)]), result
        call, result = self._graphs[key]
        outputs = (output.item() if output._is_weak else output for output in call(tensors))
        return map_leaves(lambda x: next(outputs) if isinstance(x, Tensor) else x, result)


def to_static(function: Any, input_spec: Sequence[Any] | None = None, full_graph: bool = False) -> Any:
    """Make a function, or a layer's ``forward``, run as a graph."""
    if isinstance(function, Layer):
        function.forward = StaticFunction(function.forward, input_spec)  # type: ignore[method-assign]
        return function
    return StaticFunction(function, input_spec)
