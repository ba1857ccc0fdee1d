"""Automatic differentiation."""

from sampan.autograd._saved_tensors import saved_tensors_hooks
from sampan.autograd.autograd import hessian, jacobian
from sampan.autograd.backward_mode import backward, grad
from sampan.autograd.grad_mode import enable_grad, is_grad_enabled, no_grad, set_grad_enabled
from sampan.autograd.py_layer import PyLayer, PyLayerContext

Function = PyLayer

__all__ = [
    "Function",
    "PyLayer",
    "PyLayerContext",
    "backward",
    "enable_grad",
    "grad",
    "hessian",
    "is_grad_enabled",
    "jacobian",
    "no_grad",
    "saved_tensors_hooks",
    "set_grad_enabled",
]
