"""The tensors that optimizers update."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.dtype import DTypeLike, as_dtype
from sampan.framework.mode import in_dynamic_mode, outside_program
from sampan.utils import unique_name

__all__ = ["EagerParamBase", "Parameter"]


class Parameter(Tensor):
    """A named, persistable leaf tensor, which a layer registers when it is assigned to an attribute.

    ``Parameter(data, requires_grad=True)`` shares the storage of ``data``. ``Parameter(shape, dtype)`` holds zeros.
    Both take as keywords ``name``, ``trainable`` and the settings that optimizers read.
    """

    def __init__(
        self,
        data: Tensor | Sequence[int] | None = None,
        requires_grad: bool | DTypeLike = True,
        *,
        shape: Sequence[int] | None = None,
        dtype: DTypeLike | None = None,
        name: str | None = None,
        trainable: bool = True,
        optimize_attr: dict[str, Any] | None = None,
        regularizer: Any = None,
        do_model_average: bool | None = None,
        need_clip: bool = True,
        is_distributed: bool = False,
    ) -> None:
        if not isinstance(requires_grad, bool):
            dtype, requires_grad = requires_grad, True
        if not isinstance(data, Tensor):
            sizes = shape if data is None else data
            if sizes is not None and dtype is None:
                raise TypeError(f"Parameter takes a Tensor, or a shape and a dtype, but got {type(sizes).__name__}.")
            data = _ops.full([0] if sizes is None else list(sizes), 0, as_dtype(dtype or "float32"))
        super().__init__(data)
        self.name = name or unique_name.generate("_eager_param_base")
        self.persistable = True
        self.stop_gradient = not (trainable and requires_grad)
        self.optimize_attr = {"learning_rate": 1.0} if optimize_attr is None else optimize_attr
        self.regularizer = regularizer
        self.do_model_average = do_model_average
        self.need_clip = need_clip
        self.is_distributed = is_distributed

    @classmethod
    def from_tensor(cls, tensor: Tensor, **kwargs: Any) -> Parameter:
        """Make a parameter that shares the storage of ``tensor``."""
        return cls(tensor, **kwargs)

    @property
    def trainable(self) -> bool:
        """The opposite of ``stop_gradient``."""
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        if not isinstance(trainable, bool):
            raise ValueError(f"trainable must be a bool, but is {trainable!r}.")
        self.stop_gradient = not trainable

    def _defer(self, initializer: Callable[..., object]) -> None:
        _ops.set_value_(self, _ops.full(self.shape, math.nan, self.dtype))
        self._init_func = initializer

    def _is_initialized(self) -> bool:
        return "_init_func" not in vars(self) or not _ops.all(_ops.isnan(self))

    def initialize(self) -> None:
        """Give a parameter that was made under `LazyGuard` its first values. Any other has them already."""
        if (initializer := vars(self).pop("_init_func", None)) is not None:
            initializer(self, None)

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"

    __str__ = __repr__

    @outside_program
    def __deepcopy__(self, memo: dict[int, Any]) -> Parameter:
        twin = memo[id(self)] = type(self).__new__(type(self))
        Tensor.__init__(twin, _ops.assign(self.detach()))
        twin.stop_gradient = self.stop_gradient
        vars(twin).update(copy.deepcopy(vars(self), memo))
        # Optimizers keep their state by name, so a copy that trains beside the original needs its own.
        twin.name = self.name + unique_name.generate("_deepcopy")
        if not in_dynamic_mode():
            from sampan.static.variables import declare

            declare(twin)
        return twin


EagerParamBase = Parameter
