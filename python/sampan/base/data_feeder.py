"""The checks that operators written for Paddle's static mode make of their arguments. Dynamic mode skips them."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from sampan._core import Tensor
from sampan.framework.dtype import DTypeLike, dtype_name
from sampan.framework.mode import in_dynamic_mode

__all__ = ["check_dtype", "check_type", "check_variable_and_dtype", "convert_dtype"]


def convert_dtype(dtype: DTypeLike) -> str:
    """The name that NumPy gives a dtype. That of bfloat16 is ``"uint16"``."""
    return dtype_name(dtype).replace("bfloat16", "uint16")


def check_type(input: Any, input_name: str, expected_type: Any, op_name: str, extra_message: str = "") -> None:
    """Raise ``TypeError`` unless ``input`` is an instance of ``expected_type``."""
    if not (in_dynamic_mode() or isinstance(input, expected_type)):
        raise TypeError(f"{op_name}: {input_name} must be a {expected_type}, but is a {type(input)}. {extra_message}")


def check_dtype(
    input_dtype: DTypeLike, input_name: str, expected_dtype: Collection[str], op_name: str, extra_message: str = ""
) -> None:
    """Raise ``TypeError`` unless the dtype's name is in ``expected_dtype``."""
    if not (in_dynamic_mode() or (name := convert_dtype(input_dtype)) in expected_dtype):
        raise TypeError(f"{op_name}: {input_name} must be one of {expected_dtype}, but is {name}. {extra_message}")


def check_variable_and_dtype(
    input: Any, input_name: str, expected_dtype: Collection[str], op_name: str, extra_message: str = ""
) -> None:
    """Raise ``TypeError`` unless ``input`` is a tensor whose dtype's name is in ``expected_dtype``."""
    check_type(input, input_name, Tensor, op_name, extra_message)
    check_dtype(input.dtype, input_name, expected_dtype, op_name, extra_message)
