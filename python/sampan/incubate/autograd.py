"""Derivatives of functions, and in forward mode."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.autograd import autograd, enable_grad
from sampan.autograd.autograd import gradients_or_zeros

__all__ = ["Hessian", "Jacobian", "disable_prim", "enable_prim", "forward_grad", "grad", "jvp", "prim_enabled", "vjp"]

_Tensors: TypeAlias = Tensor | Sequence[Tensor]

_prim_is_enabled = False


def _listed(tensors: _Tensors) -> list[Tensor]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _nested_as(model: _Tensors, tensors: list[Tensor]) -> Any:
    return tensors[0] if isinstance(model, Tensor) else tuple(tensors)


def _variable(x: Tensor) -> Tensor:
    """A copy that has a gradient of its own, even if ``x`` is passed twice."""
    copy = _ops.assign(x)
    if copy.stop_gradient:
        copy.stop_gradient = False
    return copy


def _weights(given: _Tensors | None, tensors: list[Tensor]) -> list[Tensor]:
    weights = [_ops.full(dims_of(x), 1, x.dtype) for x in tensors] if given is None else _listed(given)
    if [weight.ndim for weight in weights] != [x.ndim for x in tensors]:
        raise RuntimeError(
            f"v must have the shapes {[list(x.shape) for x in tensors]}, but has {[list(v.shape) for v in weights]}."
        )
    return weights


def grad(outputs: _Tensors, inputs: _Tensors, grad_outputs: _Tensors | None = None) -> Any:
    """``grad_outputs``, or ones, times the Jacobian of ``outputs`` by ``inputs``."""
    ys = _listed(outputs)
    return _nested_as(inputs, gradients_or_zeros(ys, _listed(inputs), _weights(grad_outputs, ys)))


def forward_grad(outputs: _Tensors, inputs: _Tensors, grad_inputs: _Tensors | None = None) -> Any:
    """The Jacobian of ``outputs`` by ``inputs``, times ``grad_inputs`` or ones."""
    ys, xs = _listed(outputs), _listed(inputs)
    # A gradient is linear in its weights, so its own gradient by them is the product from the other side.
    with enable_grad():
        weights = [_variable(_ops.full(dims_of(y), 0, y.dtype)) for y in ys]
        backward = gradients_or_zeros(ys, xs, weights)
        return _nested_as(outputs, gradients_or_zeros(backward, weights, _weights(grad_inputs, xs)))


def _evaluate(func: Callable[..., Any], xs: _Tensors) -> tuple[Any, Any]:
    with enable_grad():
        variables = [_variable(x) for x in _listed(xs)]
        return func(*variables), _nested_as(xs, variables)


def vjp(func: Callable[..., Any], xs: _Tensors, v: _Tensors | None = None) -> tuple[Any, Any]:
    """``func(*xs)``, and ``v`` (by default ones) times its Jacobian."""
    ys, variables = _evaluate(func, xs)
    return ys, grad(ys, variables, v)


def jvp(func: Callable[..., Any], xs: _Tensors, v: _Tensors | None = None) -> tuple[Any, Any]:
    """``func(*xs)``, and its Jacobian times ``v`` (by default ones).

    >>> jvp(sampan.square, sampan.to_tensor([1.0, 3.0]))[1].tolist()
    [2.0, 6.0]
    """
    ys, variables = _evaluate(func, xs)
    return ys, forward_grad(ys, variables, v)


def _joined(tensors: _Tensors, axis: int) -> Tensor:
    return _ops.concat([_ops.flatten(_ops.unsqueeze(x, [axis]), axis, -1) for x in _listed(tensors)], axis)


def _on_one_vector(func: Callable[..., Any], xs: _Tensors, axis: int) -> tuple[Tensor, Tensor]:
    """The results and the arguments, each as one vector or a batch of them."""
    given = _listed(xs)
    with enable_grad():
        x = _variable(_joined(given, axis))
        parts = _ops.split(x, [dims_of(_joined(item, axis))[axis] for item in given], axis)
        arguments = [_ops.reshape(part, dims_of(item)) for part, item in zip(parts, given, strict=True)]
        return _joined(func(*arguments), axis), x


class Jacobian(autograd.Jacobian):
    """The derivatives of all elements of ``func(*xs)`` by all of ``xs``: ``[M, N]``, or ``[batch, M, N]``."""

    def __init__(self, func: Callable[..., Any], xs: _Tensors, is_batched: bool = False) -> None:
        super().__init__(*_on_one_vector(func, xs, int(is_batched)), is_batched)
        self.shape = tuple(self.shape)


class Hessian(autograd.Jacobian):
    """The second derivatives of the number ``func(*xs)`` by all of ``xs``: ``[N, N]``, or ``[batch, N, N]``."""

    def __init__(self, func: Callable[..., Any], xs: _Tensors, is_batched: bool = False) -> None:
        y, x = _on_one_vector(func, xs, int(is_batched))
        if y.shape[-1] != 1:
            raise RuntimeError(f"Hessian: func must give one number, or one a sample, but gives {y.shape[-1]}.")
        super().__init__(gradients_or_zeros([y], [x])[0], x, is_batched)
        self.shape = tuple(self.shape)


def enable_prim() -> None:
    """In Paddle, allow higher derivatives in a program. Here they always work, and only `prim_enabled` changes."""
    global _prim_is_enabled
    _prim_is_enabled = True


def disable_prim() -> None:
    """Undo `enable_prim`."""
    global _prim_is_enabled
    _prim_is_enabled = False


def prim_enabled() -> bool:
    """Whether `enable_prim` is in force."""
    return _prim_is_enabled
