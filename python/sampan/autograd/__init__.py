"""Automatic differentiation."""

from sampan.autograd.backward_mode import backward, grad
from sampan.autograd.grad_mode import enable_grad, is_grad_enabled, no_grad, set_grad_enabled
from sampan.autograd.py_layer import PyLayer, PyLayerContext

__all__ = [
    "PyLayer",
    "PyLayerContext",
    "backward",
    "enable_grad",
    "grad",
    "is_grad_enabled",
    "no_grad",
    "set_grad_enabled",
]
