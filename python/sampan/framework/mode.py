"""Whether this thread computes at once (dynamic mode) or adds to a program (static mode)."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework.place import PlaceLike, set_device

if TYPE_CHECKING:
    from sampan.static.program import Program

__all__ = ["disable_static", "enable_static", "in_dynamic_mode"]

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class _ThreadState(threading.local):
    static: bool | None = None  # None until the thread sets its mode
    # Those of the innermost `program_guard`.
    main: Program | None = None
    startup: Program | None = None


this_thread = _ThreadState()
_main_thread_is_static = False


def set_mode(static: bool | None) -> None:
    """Set this thread's mode, and send its operators to its main program or to the kernels."""
    global _main_thread_is_static
    if _core.is_tracing() and not _core.is_building_program():
        raise _core.TraceError("a converted function cannot change the mode or the program being built.")
    if static:
        from sampan.static.program import default_main_program

        _core.activate(default_main_program()._tracer)
    else:
        _core.activate(None)
    this_thread.static = static
    if threading.current_thread() is threading.main_thread():
        _main_thread_is_static = bool(static)


def builds_programs() -> bool:
    """Whether this thread is in static mode or, having set no mode, may follow the main thread into it."""
    return _main_thread_is_static if this_thread.static is None else this_thread.static


@contextlib.contextmanager
def mode_guard(static: bool | None) -> Iterator[None]:
    """Set this thread's mode for the length of a block."""
    outer = this_thread.static
    set_mode(static)
    try:
        yield
    finally:
        set_mode(outer)


def at_build_time() -> contextlib.AbstractContextManager[None]:
    """A block that computes at once even in static mode: for what prepares data, and is no part of the program."""
    return _core.Untraced() if _core.is_building_program() else contextlib.nullcontext()


def outside_program(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Make a whole function run `at_build_time`."""

    @functools.wraps(function)
    def computing_at_once(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        if not _core.is_building_program():
            return function(*args, **kwargs)
        with _core.Untraced():
            return function(*args, **kwargs)

    return computing_at_once


def only_in_training(result: Tensor, evaluated: Callable[[], Tensor]) -> Tensor:
    """``result``, in whose place a program's clone for testing has ``evaluated()``."""
    if _core.is_building_program():
        from sampan.static.program import default_main_program

        program = default_main_program()
        stand_in = evaluated()
        result = _ops.assign(result)  # a value of its own, defined after the one that may replace it
        tracer = program._tracer
        program._training_values.append((_core.value_number(tracer, result), _core.value_number(tracer, stand_in)))
    return result


def enable_static() -> None:
    """Make this thread's operators add to the default main program, to be run later by an ``Executor``."""
    set_mode(True)


def disable_static(place: PlaceLike | None = None) -> None:
    """Make this thread's operators compute at once, as they do to begin with."""
    if place is not None:
        set_device(place)
    if this_thread.static or not _core.is_tracing():
        set_mode(False)


def in_dynamic_mode() -> bool:
    """Whether this thread is not in static mode. Conversion by ``to_static`` leaves the answer as it is."""
    return not this_thread.static
