"""The base class of initializers, and the choice of one for all layers."""

from __future__ import annotations

import contextlib

from sampan._core import Tensor
from sampan.framework.dtype import DType
from sampan.framework.mode import at_build_time

__all__ = ["Initializer", "set_global_initializer"]


class Initializer:
    """Fills a tensor in place when called on it. The write is hidden from autograd."""

    def __call__(self, param: Tensor, block: object = None) -> None:
        with contextlib.nullcontext() if param._is_traced else at_build_time():
            self.forward(param, block)

    def forward(self, param: Tensor, block: object = None) -> None:
        """Write this initializer's values into ``param``."""
        param.set_value(self._values(list(param.shape), param.dtype).astype(param.dtype))

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        """Compute the values with operators, so that a graph can hold them. They may be wider than `dtype`."""
        raise NotImplementedError(f"{type(self).__name__} must define forward().")


_global_weight: Initializer | None = None
_global_bias: Initializer | None = None


def set_global_initializer(weight_init: Initializer | None, bias_init: Initializer | None = None) -> None:
    """Override every layer's default initializers from now on; None restores them. A ``ParamAttr`` still wins."""
    global _global_weight, _global_bias
    for value in (weight_init, bias_init):
        if not isinstance(value, Initializer | None):
            raise TypeError(f"set_global_initializer takes Initializers or None, but got {value!r}.")
    _global_weight, _global_bias = weight_init, bias_init


def global_initializer(is_bias: bool) -> Initializer | None:
    return _global_bias if is_bias else _global_weight
