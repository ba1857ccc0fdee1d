"""Printing, checking and calling Python from inside a program."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sampan import _core, _ops
from sampan._core import Tensor, dims_of
from sampan.autograd import no_grad
from sampan.framework.dtype import bool_, dtype_name
from sampan.framework.effects import host_call, print_when_run, raise_if
from sampan.static.input_spec import InputSpec
from sampan.tensor._lod import offsets_of, with_offsets
from sampan.tensor.conversion import to_tensor
from sampan.utils.layers_utils import listed


def _head(tensor: Tensor, count: int) -> Tensor:
    flat = _ops.reshape(tensor.detach(), [-1])
    return flat if count < 0 else flat[:count]


def with_gradient(name: str, inputs: list[Tensor], outputs: list[Tensor], backward: Callable[..., Any]) -> list[Tensor]:
    """``outputs``, whose gradients reach ``inputs`` through the operators that ``backward(*output_grads)`` calls."""
    if not _core.grad_enabled() or all(tensor.stop_gradient for tensor in inputs):
        return outputs

    def rule(grads: list[Tensor | None], saved: list[Tensor]) -> list[Tensor | None]:
        given = [
            _ops.full(dims_of(output), 0, output.dtype) if grad is None else grad
            for grad, output in zip(grads, outputs, strict=True)
        ]
        if len(found := listed(backward(*given))) != len(inputs):
            raise ValueError(f"{name}: there are {len(inputs)} inputs, but {len(found)} gradients were returned.")
        return found

    return _core.record_custom(name, inputs, outputs, [], [], rule)


def Print(
    input: Tensor,
    first_n: int = -1,
    message: str | None = None,
    summarize: int = 20,
    print_tensor_name: bool = True,
    print_tensor_type: bool = True,
    print_tensor_shape: bool = True,
    print_tensor_layout: bool = True,
    print_tensor_lod: bool = True,
    print_phase: str = "both",
) -> Tensor:
    """A copy of ``input``, whose first ``summarize`` elements each run prints, or only the first ``first_n`` runs.

    ``print_phase`` chooses the value ("forward"), its gradient ("backward") or "both".
    """
    phase, offsets = print_phase.lower(), offsets_of(input)
    if phase not in ("forward", "backward", "both"):
        raise ValueError(f"Print: print_phase must be 'forward', 'backward' or 'both', but is {print_phase!r}.")

    def show(tensor: Tensor, name: str) -> Tensor:
        sizes = [part for size in dims_of(tensor) for part in (", ", size)][1:]
        fields: list[tuple[object, str, list[object]]] = [
            (message, "message", [message]),
            (print_tensor_lod, "lod", ["{}" if offsets is None else offsets]),
            (print_tensor_shape, "shape", ["[", *sizes, "]"]),
            (print_tensor_layout, "layout", ["NCHW"]),
            (print_tensor_type, "dtype", [dtype_name(tensor.dtype)]),
            (True, "data", [_head(tensor, summarize)]),
        ]
        parts: list[Any] = [f"Variable: {name}\n"] if print_tensor_name else []
        parts += [part for shown, label, text in fields if shown for part in (f"  - {label}: ", *text, "\n")]
        (print_when_run if first_n <= 0 else _first_times(first_n))(*parts)
        return tensor

    if phase != "backward":
        show(input, input.name)
    out = _ops.assign(input)
    if phase != "forward":
        (out,) = with_gradient("Print", [input], [out], lambda grad: show(grad, f"{input.name}@GRAD"))
    return with_offsets(out, offsets)


def _first_times(count: int) -> Callable[..., None]:
    def add_printing(*parts: Any) -> None:
        runs = itertools.count()
        texts = [None if isinstance(part, Tensor) else part for part in parts]

        def print_now(*tensors: Tensor) -> list[Tensor]:
            if next(runs) < count:
                values = iter(tensors)
                print_when_run(*(next(values) if text is None else text for text in texts))
            return []

        host_call(print_now, [part for part in parts if isinstance(part, Tensor)], [])

    return add_printing


def Assert(cond: Tensor, data: Sequence[Tensor] | None = None, summarize: int = 20, name: str | None = None) -> None:
    """Raise ``ValueError``, with the first ``summarize`` elements of each of ``data``, where ``cond`` is false."""
    if not isinstance(cond, Tensor) or cond.dtype is not bool_:
        raise TypeError(f"Assert: cond must be a bool tensor, but is {cond!r}.")
    shown = [part for tensor in listed(data) for part in (f"\n{tensor.name}: ", _head(tensor, summarize))]
    raise_if(~cond, ValueError, f"the condition '{name or cond.name}' of an Assert is false.", *shown)


def _on_arrays(function: Callable[..., Any], arguments: Sequence[Tensor], like: Sequence[Any]) -> list[Any]:
    returned = function(*(argument.numpy() for argument in arguments))
    results = listed(returned) if like else []
    if len(results) != len(like):
        raise ValueError(f"py_func: {function!r} must return {len(like)} arrays, but returned {len(results)}.")
    pairs = zip(results, like, strict=True)
    return [None if result is None else to_tensor(np.asarray(result), model.dtype) for result, model in pairs]


def py_func(
    func: Callable[..., Any],
    x: Tensor | Sequence[Tensor] | None,
    out: Tensor | Sequence[Tensor] | None,
    backward_func: Callable[..., Any] | None = None,
    skip_vars_in_backward_input: Tensor | Sequence[Tensor] | None = None,
) -> Any:
    """In each run, call ``func`` on the arrays of ``x``. The variables ``out`` become its results, and are returned.

    ``backward_func`` is given ``x``, ``out`` and the gradients of ``out``, less ``skip_vars_in_backward_input``, and
    returns a gradient or None for each of ``x``.
    """
    inputs, outputs, skipped = listed(x), listed(out), set(listed(skip_vars_in_backward_input))
    if not all(isinstance(item, Tensor) for item in (*inputs, *outputs)):
        raise TypeError("py_func: x and out must each be a variable, a list of variables or None.")
    if not skipped <= {*inputs, *outputs}:
        raise ValueError("py_func: skip_vars_in_backward_input must be among x and out.")
    specs = [InputSpec([size if isinstance(size, int) else -1 for size in item.shape], item.dtype) for item in outputs]
    passed = [item not in skipped for item in (*inputs, *outputs)] + [True] * len(outputs)
    count = len(inputs)

    def backward(*tensors: Tensor) -> list[Any]:
        assert backward_func is not None
        return _on_arrays(backward_func, list(itertools.compress(tensors, passed)), tensors[:count])

    results = host_call(lambda *tensors: _on_arrays(func, tensors, specs), inputs, specs, backward_func and backward)
    for output, result in zip(outputs, results, strict=True):
        output._become(result)
    return out


def static_pylayer(
    forward_fn: Callable[..., Any],
    inputs: Sequence[Any],
    backward_fn: Callable[..., Any] | None = None,
    name: str | None = None,
) -> Any:
    """``forward_fn(*inputs)``, with ``backward_fn(*output_grads)`` as its gradient, or with none."""
    if _core.is_tracing() and not _core.is_building_program():
        raise _core.TraceError("static_pylayer is for static mode; under to_static, use a PyLayer.")
    with no_grad():
        result = forward_fn(*inputs)
        outputs = [_ops.assign(output) for output in listed(result)]
    if backward_fn is not None:
        outputs = with_gradient("static_pylayer", [x for x in inputs if isinstance(x, Tensor)], outputs, backward_fn)
    return type(result)(outputs) if isinstance(result, (list, tuple)) else outputs[0] if outputs else None
