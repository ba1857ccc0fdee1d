"""A weight as a length times a direction."""

from __future__ import annotations

from typing import TypeVar

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.mode import at_build_time
from sampan.nn.layer.layers import Layer
from sampan.nn.utils._derived import derive, original_weight
from sampan.tensor._precision import narrowed, widened

_L = TypeVar("_L", bound=Layer)


def _norms(weight: Tensor, dim: int) -> Tensor:
    """Over all axes but ``dim``, or for -1 over all. The axes are kept."""
    others = [axis for axis in range(weight.ndim) if axis != dim]
    squares = _ops.square(widened(weight))
    return _ops.sqrt((_ops.sum(squares, others, True) if others else squares) + 1e-12)


def _add_parameter(layer: Layer, name: str, value: Tensor, like: Tensor) -> None:
    parameter = layer.create_parameter(
        value.shape, dtype=like.dtype, default_initializer=lambda *_: None, device=like.place
    )
    parameter.set_value(value.astype(like.dtype))
    for setting in ("stop_gradient", "optimize_attr", "regularizer", "need_clip"):
        setattr(parameter, setting, getattr(like, setting))
    layer.add_parameter(name, parameter)


class WeightNorm:
    """Computes a layer's weight from its ``name_g`` and ``name_v`` when called."""

    def __init__(self, name: str, dim: int) -> None:
        self.name = name
        self.dim = dim

    def __call__(self, layer: Layer) -> Tensor:
        direction = getattr(layer, f"{self.name}_v")
        norms = _norms(direction, self.dim)
        return narrowed(direction * (_ops.reshape(getattr(layer, f"{self.name}_g"), dims_of(norms)) / norms), direction)


def weight_norm(layer: _L, name: str = "weight", dim: int | None = 0) -> _L:
    """Replace the parameter ``name`` by ``g * v / norm(v)``, with the parameters ``name_g`` and ``name_v``.

    There is a norm for each index on the axis ``dim``; with None or -1 there is one in all. Returns the layer.
    """
    weight = original_weight("weight_norm", layer, name)
    dim = -1 if dim is None else dim
    if not -weight.ndim <= dim < weight.ndim:
        raise AssertionError(f"weight_norm: dim {dim} is out of range for the shape {list(weight.shape)}.")
    rule = WeightNorm(name, dim if dim == -1 else dim % weight.ndim)
    del layer._parameters[name]
    with at_build_time():
        _add_parameter(layer, f"{name}_v", weight.detach(), weight)
        lengths = _ops.reshape(_norms(weight.detach(), rule.dim), [] if dim == -1 else [weight.shape[dim]])
        _add_parameter(layer, f"{name}_g", lengths, weight)
    derive(layer, name, rule)
    return layer


def remove_weight_norm(layer: _L, name: str = "weight") -> _L:
    """Undo `weight_norm`, leaving a parameter ``name`` with the weight's present value. Returns the layer."""
    if not isinstance(layer._derived_weights.get(name), WeightNorm):
        raise ValueError(f"weight_norm of {name!r} not found in {layer}.")
    weight, direction = getattr(layer, name).detach(), getattr(layer, f"{name}_v")
    layer._derived_weights = {key: rule for key, rule in layer._derived_weights.items() if key != name}
    del layer._parameters[f"{name}_g"], layer._parameters[f"{name}_v"]
    _add_parameter(layer, name, weight, direction)
    return layer
