"""Making the variables that a program starts from: feeds, parameters and other persistable state."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework import mode
from sampan.framework.dtype import DType, DTypeLike, as_dtype, get_default_dtype
from sampan.framework.parameter import Parameter
from sampan.static.declarations import Declaration, Fill, describe
from sampan.static.input_spec import checked_shape
from sampan.static.program import Program, default_main_program, default_startup_program, program_being_built
from sampan.tensor._lod import with_offsets
from sampan.utils import unique_name

# Added to a feed's name for the input that holds the offsets of its sequences.
OFFSETS_SUFFIX = "@LOD"


class _ValueType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor) and (instance._is_traced or not mode.in_dynamic_mode())


class Value(metaclass=_ValueType):
    """For annotations and ``isinstance``: a `Tensor` that stands for a value in a graph, or any in static mode."""


class _VariableType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_VariableType):
    """For annotations and ``isinstance``: as in Paddle, every `Tensor` is one."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise TypeError("a Variable is made by static.data, create_parameter, create_global_var or an operator.")


def _add_feed(program: Program, name: str, shape: Sequence[int], dtype: DType) -> Tensor:
    feed = program._tracer.add_input(shape, dtype, True)
    return program._add_feed(feed, {"name": name, "_line": _core.user_line(), "is_data": True})


def data(name: str, shape: Sequence[int | None], dtype: DTypeLike | None = None, lod_level: int = 0) -> Tensor:
    """A variable whose value is given to each run, in ``feed[name]``. A size of None or -1 may differ between runs.

    With ``lod_level=1`` its rows form sequences, and it is fed a `DenseTensor` that has their offsets.
    """
    program = program_being_built("static.data")
    if not isinstance(name, str):
        raise TypeError(f"static.data: name must be a string, but is {name!r}.")
    if lod_level not in (0, 1):
        raise ValueError(f"static.data: lod_level must be 0 or 1, but is {lod_level}.")
    feed = _add_feed(program, name, checked_shape(shape), as_dtype(get_default_dtype() if dtype is None else dtype))
    if lod_level:
        with_offsets(feed, _add_feed(program, name + OFFSETS_SUFFIX, [-1], as_dtype("int64")))
    return feed


def unwritten_variable(name: str | None, shape: Sequence[int | None], dtype: DTypeLike) -> Tensor:
    sizes = checked_shape(shape)
    nothing = _ops.item(_ops.full([], 0, as_dtype("int64"))) if -1 in sizes else 0
    variable = _ops.full([nothing if size < 0 else size for size in sizes], 0, as_dtype(dtype))
    if name is not None:
        variable.name = name
    return variable


def declare(tensor: Tensor, fill: Fill | None = None) -> Tensor:
    """Make a named tensor with data a persistable variable. Without ``fill``, it starts from the values that it has."""
    tensor.persistable = True
    declaration = Declaration(tensor, fill)
    default_main_program()._declared[tensor.name] = default_startup_program()._initialized[tensor.name] = declaration
    return tensor


def shared_variable(name: str, shape: Sequence[int], dtype: DType) -> Tensor | None:
    """The persistable variable that already has this name, which is how static layers share their weights."""
    main = default_main_program()
    declaration = main._declared.get(name) or default_startup_program()._initialized.get(name)
    if declaration is None:
        return None
    if list(declaration.tensor.shape) == list(shape) and declaration.tensor.dtype is dtype:
        main._declared[name] = default_startup_program()._initialized[name] = declaration
        return declaration.tensor
    if name in main._declared:
        raise ValueError(f"{describe(declaration.tensor)} cannot also be {dtype} of shape {list(shape)}.")
    return None


def declare_parameter(parameter: Parameter, initializer: Callable[..., object]) -> Parameter:
    """Give ``parameter`` to the default programs, or return the one of its name that they have."""
    if (shared := shared_variable(parameter.name, parameter.shape, parameter.dtype)) is not None:
        return cast("Parameter", shared)
    initializer(parameter, None)
    declare(parameter, lambda tensor, _: initializer(tensor, None))
    return parameter


def create_global_var(
    shape: Sequence[Any],
    value: float,
    dtype: DTypeLike,
    persistable: bool = False,
    force_cpu: bool = False,
    name: str | None = None,
) -> Tensor:
    """A variable that the startup program fills with ``value``, and that keeps what runs write to it.

    It is saved with the program's state only if it is ``persistable``.
    """
    sizes, wanted = checked_shape(shape), as_dtype(dtype)
    name = name or unique_name.generate("global_var")
    if not mode.in_dynamic_mode() and (shared := shared_variable(name, sizes, wanted)) is not None:
        return shared
    with mode.at_build_time():
        variable = _ops.full(sizes, value, wanted)
    variable.name = name
    if not mode.in_dynamic_mode():
        declare(variable, lambda tensor, _: _ops.assign_(tensor.detach(), value))
    variable.persistable = persistable
    return variable


def value_now(variable: Tensor) -> Tensor | None:
    """The value of a variable of the program being built, or None if it depends on a feed or a branch or a loop."""
    program = default_main_program()
    if _core.is_in_region():
        return None
    run = _core.ProgramRun(program._tracer, [variable], True)
    inputs = program._inputs()
    results = run([inputs[position] for position in run.inputs], False)
    return None if results is None else results[0]


def as_buffer(variable: Tensor) -> Tensor:
    """A persistable variable that starts from this one's value, if that is known now."""
    if not _core.is_building_program() or (value := value_now(variable)) is None:
        return variable
    value.name = unique_name.generate("buffer")
    return declare(value)
