"""The one place where a layer's or a user's parameter is named, allocated and given its first values."""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable, Iterable
from typing import Any

from sampan import _core
from sampan.framework.dtype import DTypeLike, as_dtype, get_default_dtype, is_floating
from sampan.framework.mode import in_dynamic_mode, outside_program
from sampan.framework.param_attr import ParamAttr, ParamAttrLike
from sampan.framework.parameter import Parameter
from sampan.utils import unique_name

__all__ = ["LazyGuard", "create_parameter"]


class _Laziness(threading.local):
    depth = 0


_laziness = _Laziness()


class LazyGuard:
    """A context in which new floating parameters hold NaN, until they are loaded or their ``initialize`` is called.

    It saves drawing values that a checkpoint is about to replace.
    """

    def __enter__(self) -> None:
        _laziness.depth += 1

    def __exit__(self, *exception: object) -> None:
        _laziness.depth -= 1


@outside_program
def make_parameter(
    owner: str,
    shape: Iterable[int],
    attr: ParamAttrLike,
    dtype: DTypeLike | None,
    is_bias: bool,
    default_initializer: Callable[..., object] | None,
) -> Parameter | None:
    """Make a parameter whose automatic name starts with `owner`, or nothing if `attr` is False."""
    # Imported here so that `import sampan` does not load `sampan.nn`.
    from sampan.nn.initializer import Constant, XavierUniform
    from sampan.nn.initializer.initializer import global_initializer

    settings = ParamAttr._to_attr(attr)
    if settings is False:
        return None
    if _core.is_tracing():
        raise _core.TraceError(
            "a graph cannot make a parameter. Make it, or its layer, outside the converted function."
        )
    sizes = [operator.index(size) for size in shape]
    if any(size < 0 for size in sizes):
        raise AssertionError(f"create_parameter: sizes must not be negative, but the shape is {sizes}.")
    dtype = as_dtype(get_default_dtype() if dtype is None else dtype)

    initializer = settings.initializer or global_initializer(is_bias) or default_initializer
    if initializer is None:
        if not (is_bias or is_floating(dtype)):
            raise TypeError(f"create_parameter: a parameter of {dtype} needs an initializer; the default draws floats.")
        initializer = Constant(0.0) if is_bias else XavierUniform()

    name = settings.name or unique_name.generate(f"{owner}.{'b' if is_bias else 'w'}")
    if in_dynamic_mode():
        unique_name._claim_parameter_name(name)
    parameter = Parameter(
        shape=sizes,
        dtype=dtype,
        name=name,
        trainable=settings.trainable,
        optimize_attr={"learning_rate": settings.learning_rate},
        regularizer=settings.regularizer,
        do_model_average=settings.do_model_average,
        need_clip=settings.need_clip,
    )
    if not in_dynamic_mode():
        from sampan.static.variables import declare_parameter

        return declare_parameter(parameter, initializer)
    if _laziness.depth and is_floating(dtype):
        parameter._defer(initializer)
    else:
        initializer(parameter, None)
    return parameter


def create_parameter(
    shape: Iterable[int],
    dtype: DTypeLike,
    name: str | None = None,
    attr: ParamAttrLike = None,
    is_bias: bool = False,
    default_initializer: Callable[..., object] | None = None,
) -> Any:
    """Make a trainable parameter, or return None if ``attr`` is False.

    Its values come from the first there is of: the initializer in ``attr``, the global initializer,
    ``default_initializer``, and zeros for a bias or ``XavierUniform`` for a weight.
    """
    owner = name or unique_name.generate("create_parameter")
    return make_parameter(owner, shape, name if attr is None else attr, dtype, is_bias, default_initializer)
