"""Operators whose gradient the user writes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.autograd.grad_mode import no_grad
from sampan.framework.effects import as_python_value, host_call, refuse_higher_order, with_host_gradient


class PyLayerContext:
    """Carries tensors, and any attributes set on it, from a `PyLayer`'s forward to its backward."""

    def __init__(self) -> None:
        self._saved: tuple[Any, ...] = ()
        self._constant: tuple[Tensor, ...] = ()
        self._not_inplace: tuple[Tensor, ...] = ()
        self._materialize_grads = True
        self._casts_grads = True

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
        """Declare inputs that come back as new tensors if forward returns them, as any does that it has not written."""
        self._not_inplace = args

    def set_grad_in_dtype_consistent(self, flag: bool) -> None:
        """Choose whether backward's gradients are cast to the outputs' dtypes, as by default and in any graph."""
        self._casts_grads = bool(flag)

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
        return _Nested(type(value), [_layout(item) for item in value])
    return _Slot if isinstance(value, Tensor) else value


class _Nested:
    def __init__(self, kind: type[Any], items: list[Any]) -> None:
        self.make = getattr(kind, "_make", list if issubclass(kind, list) else tuple)  # a named tuple has `_make`
        self.items = items


def _fill(layout: Any, tensors: Iterator[Any]) -> Any:
    if isinstance(layout, _Nested):
        return layout.make([_fill(item, tensors) for item in layout.items])
    return next(tensors) if layout is _Slot else layout


class _Call:
    """A call of a `PyLayer` without its tensors, so that a graph can record it again with other ones."""

    def __init__(self, layer: type[PyLayer], ctx: PyLayerContext, arguments: list[Any], result: Any) -> None:
        self.layer, self.ctx = layer, ctx
        self.counts = [count for value in arguments if (count := len(list(_tensors_in([value]))))]
        self.result_layout = _layout(result)
        results = result if isinstance(result, (list, tuple)) else [result]
        self.grads_layout = [item for item in map(_layout, results) if item is _Slot or isinstance(item, _Nested)]

    def take_tensors(
        self, inputs: list[Tensor], outputs: list[Tensor], written: Collection[int]
    ) -> tuple[list[Tensor], list[Tensor]]:
        """Move the tensors out of the context. Gives the outputs, and then the inputs with all else that was kept.

        An output whose ``id`` is among ``written`` is an input too, but is kept as the output.
        """
        values, others = list(outputs), list(inputs)
        self.input_count = len(others)
        self.constant = [i for i, value in enumerate(values) if any(value is marked for marked in self.ctx._constant)]
        self.ctx._constant = ()
        # A graph value stands for other data in each run, so there an attribute is saved like any tensor.
        names = [name for name, value in vars(self.ctx).items() if any(t._is_traced for t in _tensors_in([value]))]
        self.kept_names = ["_saved", *(name for name in names if name != "_saved")]
        kept = [vars(self.ctx).pop(name) for name in self.kept_names]
        self.ctx._saved = ()
        self.kept_layout = [_layout(value) for value in kept]
        places = {id(tensor): i for i, tensor in enumerate(values + others)}
        for i, output in enumerate(outputs):
            if id(output) in written:
                places[id(output)], values[i] = i, _ops.detach(output)
        for tensor in _tensors_in(kept):
            if id(tensor) not in places:
                places[id(tensor)] = len(values) + len(others)
                others.append(tensor)
        self.kept_places = [places[id(tensor)] for tensor in _tensors_in(kept)]
        return values, others

    def record(self, values: list[Tensor], others: list[Tensor]) -> list[Tensor]:
        inputs, every = others[: self.input_count], values + others
        kept, constant = [every[i] for i in self.kept_places], [values[i] for i in self.constant]
        backward = _Backward(self, inputs, values)
        return _core.record_custom(self.layer.__name__, inputs, values, kept, constant, backward, self.ctx._casts_grads)


class _Backward:
    def __init__(self, call: _Call, inputs: list[Tensor], outputs: list[Tensor]) -> None:
        self.call = call
        self.input_types = [(tensor.shape, tensor.dtype) for tensor in inputs]
        self.output_types = [(tensor.shape, tensor.dtype) for tensor in outputs]
        # Only they can tell a graph the sizes that it does not know yet.
        self.traced = (inputs, outputs) if _core.is_tracing() else None

    def __call__(self, grads: list[Tensor | None], kept: list[Tensor]) -> Sequence[Tensor | None]:
        if self.traced is not None:
            return self._append_to_graph(grads, kept, *self.traced)
        call = self.call
        if call.ctx._materialize_grads:
            grads = [
                _ops.full(shape, 0, dtype) if grad is None else grad
                for grad, (shape, dtype) in zip(grads, self.output_types, strict=True)
            ]
        remaining, restored = iter(grads), map(as_python_value, kept)
        for name, layout in zip(call.kept_names, call.kept_layout, strict=True):
            setattr(call.ctx, name, _fill(layout, restored))
        try:
            returned = call.layer.backward(call.ctx, *[_fill(item, remaining) for item in call.grads_layout])
        finally:
            vars(call.ctx).update(dict.fromkeys(call.kept_names, ()))
        return self._checked(list(returned) if isinstance(returned, (list, tuple)) else [returned])

    def _append_to_graph(
        self, grads: list[Tensor | None], kept: list[Tensor], inputs: list[Tensor], outputs: list[Tensor]
    ) -> list[Tensor]:
        refuse_higher_order(f"{self.call.layer.__name__}.backward")
        call, present = self.call, [grad is not None for grad in grads]
        counts = len(inputs), len(outputs), sum(present), len(kept)

        def backward(*tensors: Tensor) -> list[Tensor]:
            remaining = iter(tensors)
            inputs, outputs, given, kept = ([next(remaining) for _ in range(count)] for count in counts)
            results = _Backward(call, inputs, outputs)(
                [given.pop(0) if is_there else None for is_there in present], kept
            )
            return [
                _ops.full(x.shape, 0, x.dtype) if grad is None else _ops.cast(grad, x.dtype)
                for grad, x in zip(results, inputs, strict=True)
            ]

        return host_call(backward, [*inputs, *outputs, *(grad for grad in grads if grad is not None), *kept], inputs)

    def _checked(self, returned: list[Any]) -> list[Tensor | None]:
        name = f"{self.call.layer.__name__}.backward"
        counts, shapes = self.call.counts, [shape for shape, _ in self.input_types]
        if len(returned) == len(counts):
            groups = [[None] * count if item is None else item for item, count in zip(returned, counts, strict=True)]
            returned = [grad for group in groups for grad in (group if isinstance(group, (list, tuple)) else [group])]
        if len(returned) != len(shapes):
            raise ValueError(f"{name} returned {len(returned)} gradients for {len(shapes)} input tensors.")
        for position, (grad, shape) in enumerate(zip(returned, shapes, strict=True)):
            if grad is not None and not isinstance(grad, Tensor):
                raise ValueError(f"{name} must return Tensors or None, but result {position} is {type(grad).__name__}.")
            if grad is not None and grad.shape != shape:
                raise ValueError(f"{name} returned shape {[*grad.shape]} for input {position}, of shape {[*shape]}.")
        return returned


class PyLayer:
    """Subclass this with static methods ``forward(ctx, *args)`` and ``backward(ctx, *grads)``, and call `apply`.

    ``backward`` takes a gradient for each tensor that ``forward`` returned, and returns one, or None, for each tensor
    that it took. An input that ``forward`` changes in place and returns gets ``backward`` as its gradient from then on,
    unless it is a leaf or a view of one.
    """

    @staticmethod
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a PyLayer must define forward.")

    @staticmethod
    def backward(ctx: Any, *args: Any) -> Any:
        raise NotImplementedError("a PyLayer must define backward.")

    @classmethod
    def apply(cls, /, *args: Any, **kwargs: Any) -> Any:
        """Run ``forward``, and record ``backward`` as its gradient."""
        ctx, arguments = PyLayerContext(), [*args, *kwargs.values()]
        inputs = list(_tensors_in(arguments))
        counts = [(x, _core.count_writes(x)) for x in inputs if _core.grad_enabled() and not x.stop_gradient]
        with no_grad():
            result = cls.forward(ctx, *args, **kwargs)
        marked, ctx._not_inplace = set(map(id, ctx._not_inplace + ctx._constant)), ()
        if not _core.grad_enabled() or all(tensor.stop_gradient for tensor in inputs):
            return result
        if isinstance(result, Mapping) and any(True for _ in _tensors_in(result.values())):
            raise ValueError(
                f"{cls.__name__}.forward must return a Tensor, or a list or tuple of them, but returned a "
                f"{type(result).__name__}, whose tensors would get no gradient."
            )
        if not (outputs := list(_tensors_in([result]))):
            return result
        if not ctx._casts_grads and _core.is_tracing():
            raise _core.TraceError(
                f"{cls.__name__}.forward calls set_grad_in_dtype_consistent(False), but in a graph each gradient has "
                "the dtype of its tensor."
            )
        written = {id(x) for x, count in counts if _core.count_writes(x) != count} - marked
        call = _Call(cls, ctx, arguments, result)
        recorded = with_host_gradient(*call.take_tensors(inputs, outputs, written), call.record)
        results = (
            _core.take_history(old, new) if id(old) in written else new
            for old, new in zip(outputs, recorded, strict=True)
        )
        return _fill(call.result_layout, results)
