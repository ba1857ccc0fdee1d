"""Telling tensors from objects that only pass for them, as a sparse tensor does by its ``__class__``."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sampan._core import Tensor


class _ByRealType(type):
    def __instancecheck__(cls, value: object) -> bool:
        return issubclass(type(value), Tensor)


if TYPE_CHECKING:
    Dense = Tensor
else:

    class Dense(metaclass=_ByRealType):
        """For ``isinstance``. To conversion a sparse tensor is an object that holds dense ones."""
