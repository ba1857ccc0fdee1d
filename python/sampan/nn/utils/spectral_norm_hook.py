"""A weight that is divided by its largest singular value."""

from __future__ import annotations

from typing import TypeVar

import sampan
from sampan import _core, _ops, nn
from sampan._core import Tensor
from sampan.framework.mode import at_build_time
from sampan.framework.place import CardScope
from sampan.nn.layer.layers import Layer
from sampan.nn.layer.spectral_norm import as_matrix, power_iteration, singular_value, unit
from sampan.nn.utils._derived import derive, original_weight
from sampan.tensor._sizes import axis_position

_L = TypeVar("_L", bound=Layer)


class SpectralNorm:
    """Computes a layer's weight when called, and with `improve` as a hook keeps the singular vectors up to date."""

    def __init__(self, name: str, n_power_iterations: int, dim: int, eps: float) -> None:
        self.name = name
        self.n_power_iterations = n_power_iterations
        self.dim = dim
        self.eps = eps

    def _parts(self, layer: Layer) -> list[Tensor]:
        return [getattr(layer, f"{self.name}_{part}") for part in ("orig", "u", "v")]

    def improve(self, layer: Layer, inputs: object) -> None:
        if layer.training:
            weight, u, v = self._parts(layer)
            new_u, new_v = power_iteration(as_matrix(weight, self.dim), u, v, self.n_power_iterations, self.eps)
            _ops.set_value_(u, new_u.astype(u.dtype))
            _ops.set_value_(v, new_v.astype(v.dtype))

    def __call__(self, layer: Layer) -> Tensor:
        weight, u, v = self._parts(layer)
        # The gradient keeps these copies, since the next call writes to the buffers.
        u, v = _ops.cast(u, weight.dtype), _ops.cast(v, weight.dtype)
        return weight / singular_value(as_matrix(weight, self.dim), u, v)


def spectral_norm(
    layer: _L, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> _L:
    """Replace the parameter ``name`` by ``name_orig`` divided by its spectral norm. Returns the layer.

    The matrix's rows are the axis ``dim``, by default that of the outputs. In training, each call improves the singular
    vectors in the buffers ``name_u`` and ``name_v`` by ``n_power_iterations`` steps.
    """
    if n_power_iterations <= 0:
        raise ValueError(f"spectral_norm: n_power_iterations must be positive, but is {n_power_iterations}.")
    weight = original_weight("spectral_norm", layer, name)
    if dim is None:
        dim = int(isinstance(layer, nn.Linear | nn.Conv1DTranspose | nn.Conv2DTranspose | nn.Conv3DTranspose))
    dim = axis_position("spectral_norm", dim, weight.ndim)
    layer._parameters[f"{name}_orig"] = layer._parameters.pop(name)
    with at_build_time(), CardScope(_core.card_of(weight)):
        for part, size in zip("uv", as_matrix(weight, dim).shape, strict=True):
            layer.register_buffer(f"{name}_{part}", unit(sampan.randn([size], weight.dtype), eps))
    rule = SpectralNorm(name, n_power_iterations, dim, eps)
    derive(layer, name, rule)
    layer.register_forward_pre_hook(rule.improve)
    return layer
