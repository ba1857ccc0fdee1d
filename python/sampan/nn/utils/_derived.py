"""Weights that a layer computes from other parameters whenever they are read.

Nothing is stored on the layer in a call, so they are never stale, and a graph can hold them.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable

from sampan._core import Tensor
from sampan.nn.layer.layers import Layer


def original_weight(function: str, layer: Layer, name: str) -> Tensor:
    """The parameter that a derived weight is to take the place of."""
    if name in layer._derived_weights:
        raise RuntimeError(f"Cannot register two {function} hooks on the same parameter {name}.")
    if (weight := layer._parameters.get(name)) is None:
        raise KeyError(f"{function}: {type(layer).__name__} has no parameter {name!r}.")
    if any(weight is other for child in layer.children() for other in child.parameters()):
        warnings.warn(
            f"{function}: a sublayer of this {type(layer).__name__} also holds {name!r}, and goes on using it as it "
            f"is. Apply {function} to the layer that computes with it, such as a recurrent layer's cell.",
            stacklevel=3,
        )
    return weight


def derive(layer: Layer, name: str, compute: Callable[[Layer], Tensor]) -> None:
    layer._derived_weights = {**layer._derived_weights, name: compute}
