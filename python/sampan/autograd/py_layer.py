"""Operators whose gradient the user writes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.autograd.grad_mode import no_grad


class PyLayerContext:
    """Carries tensors, and any attributes set on it, from a `PyLayer`'s forward to its backward."""

    def __init__(self) -> None:
        self._saved: tuple[Any, ...] = ()
        self._constant: tuple[Tensor, ...] = ()
        self._materialize_grads = True

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for backward, which raises if one was changed in place meanwhile."""
        self._saved = tensors

    def saved_tensor(self) -> tuple[Any, ...]:
        """What `save_for_backward` kept."""
        return self._saved

    def mark_non_differentiable(self, *args: Tensor) -> None:
        """Declare outputs that have no gradient."""
        self._constant = args

    def mark_not_inplace(self, *args: Tensor) -> None:
        """Declare inputs that come back as new tensors if forward returns them, which here they always do."""

    def set_materialize_grads(self, value: bool) -> None:
        """Choose whether backward gets zeros, the default, or None for an output that has no gradient."""
        self._materialize_grads = value


def _tensors_in(values: Any) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, (list, tuple)):
            yield from _tensors_in(value)


class _Slot:
    """Marks the place of a tensor that the tape holds."""


def _layout(value: Any) -> Any:
    """``value`` with a `_Slot` for each tensor, so that the tape node holds none of its own outputs."""
    if isinstance(value, (list, tuple)) and any(True for _ in _tensors_in(value)):
        return _Nested(isinstance(value, list), [_layout(item) for item in value])
    return _Slot if isinstance(value, Tensor) else value


class _Nested:
    def __init__(self, is_list: bool, items: list[Any]) -> None:
        self.is_list, self.items = is_list, items


def _fill(layout: Any, tensors: Iterator[Any]) -> Any:
    if isinstance(layout, _Nested):
        items = [_fill(item, tensors) for item in layout.items]
        return items if layout.is_list else tuple(items)
    return next(tensors) if layout is _Slot else layout


class _Backward:
    def __init__(self, layer: type[PyLayer], ctx: PyLayerContext, arguments: list[Any], results: list[Any]) -> None:
        self.layer, self.ctx = layer, ctx
        self.counts = [count for value in arguments if (count := len(list(_tensors_in([value]))))]
        self.input_shapes = [tensor.shape for tensor in _tensors_in(arguments)]
        self.output_types = [(tensor.shape, tensor.dtype) for tensor in _tensors_in(results)]
        self.grads_layout = [item for item in map(_layout, results) if item is _Slot or isinstance(item, _Nested)]
        self.saved_layout = _layout(ctx._saved)

    def __call__(self, grads: list[Tensor | None], saved: list[Tensor]) -> list[Tensor | None]:
        if self.ctx._materialize_grads:
            grads = [
                _ops.full(shape, 0, dtype) if grad is None else grad
                for grad, (shape, dtype) in zip(grads, self.output_types, strict=True)
            ]
        remaining = iter(grads)
        self.ctx._saved = _fill(self.saved_layout, iter(saved))
        try:
            returned = self.layer.backward(self.ctx, *[_fill(item, remaining) for item in self.grads_layout])
        finally:
            self.ctx._saved = ()
        return self._checked(list(returned) if isinstance(returned, (list, tuple)) else [returned])

    def _checked(self, returned: list[Any]) -> list[Tensor | None]:
        name = f"{self.layer.__name__}.backward"
        if len(returned) == len(self.counts):
            groups = [
                [None] * count if item is None else item for item, count in zip(returned, self.counts, strict=True)
            ]
            returned = [grad for group in groups for grad in (group if isinstance(group, (list, tuple)) else [group])]
        if len(returned) != len(self.input_shapes):
            raise ValueError(f"{name} returned {len(returned)} gradients for {len(self.input_shapes)} input tensors.")
        for position, (grad, shape) in enumerate(zip(returned, self.input_shapes, strict=True)):
            if grad is not None and not isinstance(grad, Tensor):
                raise ValueError(f"{name} must return Tensors or None, but result {position} is {type(grad).__name__}.")
            if grad is not None and grad.shape != shape:
                raise ValueError(f"{name} returned shape {grad.shape} for input {position}, which has shape {shape}.")
        return returned


class PyLayer:
    """Subclass this with static methods ``forward(ctx, *args)`` and ``backward(ctx, *grads)``, and call `apply`.

    ``backward`` takes a gradient for each tensor that ``forward`` returned, and returns one, or None, for each tensor
    that it took.
    """

    @staticmethod
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a PyLayer must define forward.")

    @staticmethod
    def backward(ctx: Any, *args: Any) -> Any:
        raise NotImplementedError("a PyLayer must define backward.")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run ``forward``, and record ``backward`` as its gradient."""
        ctx = PyLayerContext()
        with no_grad():
            result = cls.forward(ctx, *args, **kwargs)
        arguments = [*args, *kwargs.values()]
        inputs = list(_tensors_in(arguments))
        if not _core.grad_enabled() or all(tensor.stop_gradient for tensor in inputs):
            return result
        results = list(result) if isinstance(result, (list, tuple)) else [result]
        backward = _Backward(cls, ctx, arguments, results)
        saved, constant = list(_tensors_in(ctx._saved)), list(_tensors_in(ctx._constant))
        ctx._saved = ctx._constant = ()
        outputs = _core.record_custom(cls.__name__, inputs, list(_tensors_in(results)), saved, constant, backward)
        return _fill(_layout(result), iter(outputs))
