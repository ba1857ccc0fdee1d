"""What code for Paddle asks in order to choose among its modes. Sampan answers as Paddle does with PIR on."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from sampan.framework.dtype import DType, DTypeLike, as_dtype
from sampan.framework.mode import in_dynamic_mode
from sampan.framework.place import Place, check_place

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def in_pir_mode() -> bool:
    """Whether this thread is in static mode."""
    return not in_dynamic_mode()


def in_dynamic_or_pir_mode() -> bool:
    """True: in both modes, operators are called as functions."""
    return True


def in_to_static_mode() -> bool:
    """False: a converted function takes the branches that it takes eagerly."""
    return False


def use_pir_api() -> bool:
    """True: Paddle's older form of programs is read, but never built."""
    return True


def dygraph_only(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Make a function raise ``AssertionError`` in static mode."""

    @functools.wraps(function)
    def checked(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        if not in_dynamic_mode():
            raise AssertionError(f"{function.__name__} is for dynamic mode; call paddle.disable_static() first.")
        return function(*args, **kwargs)

    return checked


def convert_np_dtype_to_dtype_(np_dtype: DTypeLike) -> DType:
    """The dtype that a name or a NumPy dtype stands for."""
    return as_dtype(np_dtype)


def _current_expected_place() -> Place:
    return check_place(None)


in_declarative_mode = in_to_static_mode
_current_expected_place_ = _current_expected_place
non_static_only = dygraph_only  # a converted function is in dynamic mode too
