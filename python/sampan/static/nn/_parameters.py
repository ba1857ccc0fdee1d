"""What the static layers share: making their parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import sampan
from sampan._core import Tensor
from sampan.framework.param_attr import ParamAttr, ParamAttrLike
from sampan.framework.parameter_creation import make_parameter
from sampan.static.declarations import declaration_of
from sampan.utils import unique_name


class WeightNormParamAttr:
    """For a static layer's weight that is ``g * v / norm(v)``, with the norm over all axes but ``dim``.

    ``v`` is made as `ParamAttr` says, and ``g`` starts as its norm.
    """

    def __init__(
        self,
        dim: int | None = None,
        name: str | None = None,
        initializer: Any = None,
        learning_rate: float = 1.0,
        regularizer: Any = None,
        trainable: bool = True,
        do_model_average: bool = False,
        need_clip: bool = True,
    ) -> None:
        self.dim = dim
        self.name = name
        self.initializer = initializer
        self._settings = learning_rate, regularizer, trainable, do_model_average, need_clip

    def _norm(self, v: Tensor) -> Tensor:
        axes = [axis for axis in range(v.ndim) if self.dim is None or axis != self.dim % v.ndim]
        return (v * v).sum(axes, keepdim=True).sqrt() if axes else abs(v)

    def _weight(self, owner: str, shape: Sequence[int], dtype: Any, default: Any) -> Tensor:
        name = self.name or unique_name.generate(f"{owner}.w")
        direction = ParamAttr(f"{name}_v", self.initializer, *self._settings)
        v: Any = make_parameter(owner, shape, direction, dtype, False, default)
        sizes = [size if self.dim is not None and axis == self.dim % v.ndim else 1 for axis, size in enumerate(shape)]
        length = ParamAttr(f"{name}_g", sampan.nn.initializer.Constant(0.0), *self._settings)
        g: Any = make_parameter(owner, sizes, length, dtype, False, None)
        if (declaration := declaration_of(g)) is None:
            g.set_value(self._norm(v.detach()))
        else:
            declaration.fill = lambda tensor, scope: tensor.set_value(self._norm(scope._value_of(v).detach()))
        return g * v / self._norm(v)  # type: ignore[no-any-return]


class LayerParameters:
    """Makes the parameters of one call of a static layer."""

    def __init__(self, kind: str, name: str | None, x: Tensor | None = None, dtype: Any = None) -> None:
        self._kind = kind
        self._owner = name or unique_name.generate(kind)
        self._dtype = dtype if x is None else x.dtype
        self._x = x

    def _checked(self, shape: Sequence[int]) -> list[int]:
        if any(size < 0 for size in shape):
            sizes = "" if self._x is None else f", for an input of shape {list(self._x.shape)}"
            raise ValueError(f"{self._kind}: a parameter needs known sizes, but would have {list(shape)}{sizes}.")
        return list(shape)

    def weight(self, shape: Sequence[int], attr: ParamAttrLike | WeightNormParamAttr, default: Any = None) -> Any:
        if isinstance(attr, WeightNormParamAttr):
            return attr._weight(self._owner, self._checked(shape), self._dtype, default)
        return make_parameter(self._owner, self._checked(shape), attr, self._dtype, False, default)

    def bias(self, shape: Sequence[int], attr: ParamAttrLike) -> Any:
        return make_parameter(self._owner, self._checked(shape), attr, self._dtype, True, None)
