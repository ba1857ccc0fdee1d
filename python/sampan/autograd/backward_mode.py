"""Computing gradients."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.autograd.graph_hooks import GraphHookHandle, register_in_graph
from sampan.tensor._from_sizes import zeros_like
from sampan.tensor.methods import tensor_members


def _tensor_list(value: object, name: str, may_hold_none: bool = False) -> list[Any]:
    items = list(value) if isinstance(value, (list, tuple)) else [value]
    for item in items:
        if not isinstance(item, Tensor) and not (may_hold_none and item is None):
            raise TypeError(f"{name} must be a Tensor or a list of Tensors, but holds {type(item).__name__}.")
    return items


def _seeds(given: object, name: str, count: int) -> list[Tensor | None]:
    return ([] if given is None else _tensor_list(given, name, may_hold_none=True)) or [None] * count


def _refuse_dump(path: str | None) -> None:
    if path is not None:
        raise NotImplementedError(f"dump_backward_graph_path is not offered, but is {path!r}.")


def backward(
    tensors: Tensor | Sequence[Tensor],
    grad_tensors: Tensor | Sequence[Tensor | None] | None = None,
    retain_graph: bool = False,
    *,
    dump_backward_graph_path: str | None = None,
) -> None:
    """Add the gradients of ``tensors``, weighted by ``grad_tensors`` or by ones, to the ``grad`` of each leaf."""
    _refuse_dump(dump_backward_graph_path)
    outputs = _tensor_list(tensors, "tensors")
    _core.backward(outputs, _seeds(grad_tensors, "grad_tensors", len(outputs)), bool(retain_graph))


def grad(
    outputs: Tensor | Sequence[Tensor],
    inputs: Tensor | Sequence[Tensor],
    grad_outputs: Tensor | Sequence[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Tensor | Sequence[Tensor] | set[Tensor] | None = None,
    *,
    dump_backward_graph_path: str | None = None,
) -> list[Any]:
    """The gradient of the sum of ``outputs`` with respect to each of ``inputs``. No ``grad`` attribute changes.

    With ``create_graph`` the results can be differentiated in turn. An input that the outputs do not depend on gets
    None if ``allow_unused``, and else raises. No gradient flows through ``no_grad_vars``.
    """
    _refuse_dump(dump_backward_graph_path)
    if not only_inputs:
        raise AssertionError("only_inputs=False is not supported.")
    outputs = _tensor_list(outputs, "outputs")
    blocked = list(no_grad_vars) if isinstance(no_grad_vars, set) else no_grad_vars
    results = _core.grad(
        outputs,
        _seeds(grad_outputs, "grad_outputs", len(outputs)),
        _tensor_list(inputs, "inputs"),
        bool(create_graph if retain_graph is None else retain_graph),
        bool(create_graph),
        [] if blocked is None else _tensor_list(blocked, "no_grad_vars"),
    )
    for position, result in enumerate(results):
        if result is None and not allow_unused:
            raise ValueError(
                f"input {position} does not appear in the backward graph: the outputs do not depend on it, or it has "
                "stop_gradient=True. Pass allow_unused=True to get None for it."
            )
    return results


@tensor_members
class _Gradients(Tensor):
    @property
    def _stored_grad(self) -> Tensor | None:
        return _core.leaf_grad(self) if self.is_leaf else vars(self).get("_retained_grad")

    @property
    def grad(self) -> Tensor | None:
        """What `backward` has added up for this tensor, or None."""
        if (stored := self._stored_grad) is None:
            return None
        shown = _ops.detach(stored)
        shown.stop_gradient = False  # as in Paddle
        return shown

    @grad.setter
    def grad(self, value: Tensor | None) -> None:
        if value is not None and not isinstance(value, Tensor):
            raise TypeError(f"grad must be a Tensor or None, but got {type(value).__name__}.")
        _core.set_grad(self, value)

    def backward(
        self,
        grad_tensor: Tensor | None = None,
        retain_graph: bool = False,
        *,
        dump_backward_graph_path: str | None = None,
    ) -> None:
        """Add the gradient of this tensor, weighted by ``grad_tensor`` or by ones, to the ``grad`` of each leaf."""
        _refuse_dump(dump_backward_graph_path)
        if isinstance(grad_tensor, Tensor) and not self._is_traced and grad_tensor.shape != self.shape:
            raise AssertionError(
                f"grad_tensor has shape {list(grad_tensor.shape)}, but the tensor has shape {list(self.shape)}."
            )
        _core.backward([self], _seeds(grad_tensor, "grad_tensor", 1), bool(retain_graph))

    def clear_grad(self) -> None:
        """Set the gradient, if there is one, to zeros."""
        self.clear_gradient()

    def _clear_retained_grad(self, set_to_zero: bool) -> None:
        """``clear_gradient`` for a tensor that is not a leaf."""
        if (kept := self._stored_grad) is not None:
            vars(self)["_retained_grad"] = zeros_like(kept) if set_to_zero else None

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> _core.HookHandle | GraphHookHandle:
        """Call ``hook`` with each gradient of this tensor; what it returns, unless None, replaces the gradient."""
        if not callable(hook):
            raise TypeError(f"hook must be callable, but got {type(hook).__name__}.")
        return register_in_graph(self, hook) if _core.is_tracing() else _core.register_hook(self, hook)

    def retain_grads(self) -> None:
        """Make ``grad`` collect this tensor's gradient although it is not a leaf."""
        if self.is_leaf or "_retained_grad" in vars(self):
            return
        if _core.is_tracing():
            raise _core.TraceError("a graph cannot keep the gradient of a tensor that is not a leaf. Use a hook.")
        owner = weakref.ref(self)

        def retain(grad: Tensor) -> None:
            if (tensor := owner()) is not None:
                vars(tensor)["_retained_grad"] = (
                    _ops.assign(grad) if tensor._stored_grad is None else tensor._stored_grad + grad
                )

        self.register_hook(retain)
        vars(self)["_retained_grad"] = None
