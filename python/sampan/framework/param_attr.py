"""The settings with which a layer makes one of its parameters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

__all__ = ["ParamAttr"]


class ParamAttr:
    """A parameter's name and first values, and how optimizers treat it.

    ``learning_rate`` multiplies the optimizer's, ``regularizer`` replaces the optimizer's weight decay, and
    ``need_clip=False`` leaves the gradient out of clipping.
    """

    def __init__(
        self,
        name: str | None = None,
        initializer: Callable[..., object] | None = None,
        learning_rate: float = 1.0,
        regularizer: Any = None,
        trainable: bool = True,
        do_model_average: bool = True,
        need_clip: bool = True,
    ) -> None:
        if name == "":
            raise ValueError("ParamAttr: name must not be empty.")
        self.name = name
        self.initializer = initializer
        self.learning_rate = learning_rate
        self.regularizer = regularizer
        self.trainable = trainable
        self.do_model_average = do_model_average
        self.need_clip = need_clip

    @staticmethod
    def _to_attr(arg: Any) -> Any:
        """Expand a shorthand (a name, an initializer, a regularizer). False, meaning no parameter, stays False."""
        if arg is None or arg is True:
            return ParamAttr()
        if arg is False or isinstance(arg, ParamAttr):
            return arg
        if isinstance(arg, list | tuple):
            return [ParamAttr._to_attr(item) for item in arg]
        if isinstance(arg, str):
            return ParamAttr(name=arg)
        if hasattr(arg, "_coeff"):
            return ParamAttr(regularizer=arg)
        if callable(arg):
            return ParamAttr(initializer=arg)
        raise TypeError(f"Expected a ParamAttr, a name, an initializer, a bool or None, but got {arg!r}.")


ParamAttrLike: TypeAlias = ParamAttr | Callable[..., object] | str | bool | None
