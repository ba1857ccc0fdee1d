"""Tensors made from sizes and numbers.

``dtype`` defaults to ``get_default_dtype()``, or in a ``_like`` function to that of ``x``. ``device`` defaults to the
current one, or likewise to that of ``x``. ``pin_memory`` applies to a result on the CPU.
"""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np

from sampan import _core, _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases
from sampan.framework.dtype import DType, DTypeLike, as_dtype, is_floating, is_integer
from sampan.framework.place import PlaceLike
from sampan.tensor._call_forms import spread_list
from sampan.tensor._new_tensors import deliver, device_like, dtype_or_default
from sampan.tensor._sizes import Size, Sizes
from sampan.tensor.methods import tensor_method

__all__ = [
    "arange",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "linspace",
    "logspace",
    "ones",
    "ones_like",
    "range",
    "zeros",
    "zeros_like",
]


def _filled(
    shape: Sizes,
    value: Tensor | complex,
    dtype: DTypeLike | None,
    device: PlaceLike | None,
    requires_grad: bool,
    out: Tensor | None,
    pin_memory: bool,
) -> Tensor:
    if device is None and out is None and not (requires_grad or pin_memory):  # the usual case, in two calls fewer
        return _ops.full(shape, value, _core.default_dtype() if dtype is None else dtype)
    return deliver(_ops.full, (shape, value, dtype_or_default(dtype)), device, requires_grad, out, pin_memory)


@aliases(shape="size")
@spread_list(0)
def zeros(
    shape: Sizes,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of ``shape`` filled with 0."""
    return _filled(shape, 0, dtype, device, requires_grad, out, pin_memory)


@aliases(x="input")
def zeros_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor with the shape of ``x``, filled with 0."""
    return deliver(
        _ops.full, (dims_of(x), 0, x.dtype if dtype is None else dtype), device, requires_grad, None, pin_memory, like=x
    )


@aliases(shape="size")
@spread_list(0)
def ones(
    shape: Sizes,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of ``shape`` filled with 1."""
    return _filled(shape, 1, dtype, device, requires_grad, out, pin_memory)


@aliases(x="input")
def ones_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor with the shape of ``x``, filled with 1."""
    return deliver(
        _ops.full, (dims_of(x), 1, x.dtype if dtype is None else dtype), device, requires_grad, None, pin_memory, like=x
    )


@aliases(shape="size")
@spread_list(0)
def empty(
    shape: Sizes,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of ``shape`` whose elements are not to be relied on."""
    return _filled(shape, 0, dtype, device, requires_grad, out, pin_memory)


@aliases(x="input")
def empty_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor with the shape of ``x``, whose elements are not to be relied on."""
    return deliver(
        _ops.full, (dims_of(x), 0, x.dtype if dtype is None else dtype), device, requires_grad, None, pin_memory, like=x
    )


@aliases(shape="size")
def full(
    shape: Sizes,
    fill_value: complex | str | Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of ``shape`` filled with ``fill_value``. By default a bool gives bool, and a complex complex128."""
    if dtype is None and isinstance(fill_value, bool | np.bool_):
        dtype = DType.BOOL
    elif dtype is None and isinstance(fill_value, complex | np.complexfloating):
        dtype = DType.COMPLEX128
    elif dtype is None and isinstance(fill_value, Tensor) and fill_value._is_weak:
        dtype = fill_value.dtype if fill_value.dtype in (DType.BOOL, DType.COMPLEX128) else None
    value = float(fill_value) if isinstance(fill_value, str) else fill_value
    return _filled(shape, value, dtype, device, requires_grad, out, pin_memory)


@aliases(x="input")
def full_like(
    x: Tensor,
    fill_value: complex | str | Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor with the shape of ``x``, filled with ``fill_value``."""
    return full(
        dims_of(x),
        fill_value,
        x.dtype if dtype is None else dtype,
        device=device_like(x, device),
        requires_grad=requires_grad,
        pin_memory=pin_memory,
    )


@tensor_method
def fill_(x: Tensor, value: complex | Tensor) -> Tensor:
    """Set every element to ``value``."""
    return _ops.assign_(x, value)


@tensor_method
def zero_(x: Tensor) -> Tensor:
    """Set every element to 0."""
    return _ops.assign_(x, 0)


def _is_fractional(value: object) -> bool:
    return is_floating(value.dtype) if isinstance(value, Tensor) else isinstance(value, float | np.floating)


def _truncated(value: Any) -> Any:
    if isinstance(value, Tensor):
        return _ops.cast(value, DType.INT64) if is_floating(value.dtype) else value
    if not math.isfinite(value):
        raise ValueError(f"A bound, a step or a count must be finite, but one is {value}.")
    return int(value)


def _step_count(start: Any, end: Any, step: Any, dtype: DType) -> Size:
    """With plain numbers the count is worked out here, so that a graph knows it."""
    if any(isinstance(bound, Tensor) for bound in (start, end, step)):
        return _ops.arange_length(start, end, step, dtype)
    real = np.float64 if dtype == DType.FLOAT64 else np.float32
    with np.errstate(all="ignore"):
        steps = (real(end) - real(start)) / real(step)
    if not math.isfinite(steps):
        raise ValueError(f"(InvalidArgument) arange: no finite number of steps of {step} leads from {start} to {end}.")
    return max(math.ceil(steps), 0)


def arange(
    start: float | Tensor = 0,
    end: float | Tensor | None = None,
    step: float | Tensor = 1,
    dtype: DTypeLike | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    name: str | None = None,
) -> Tensor:
    """``start, start + step, ...`` up to but without ``end``; with one argument, from 0 to it.

    By default the result is int64 unless an argument is floating. For an integer dtype the arguments are truncated.
    """
    if end is None:
        start, end = 0, start
    fractional = any(map(_is_fractional, (start, end, step)))
    result_dtype = DType.INT64 if dtype is None and not fractional else as_dtype(dtype_or_default(dtype))
    if fractional and not is_integer(result_dtype):
        count = _step_count(start, end, step, result_dtype)
        return deliver(_ops.progression, (count, start, step, result_dtype), device, requires_grad, out, pin_memory)
    return deliver(
        _ops.arange,
        (_truncated(start), _truncated(end), _truncated(step), result_dtype),
        device,
        requires_grad,
        out,
        pin_memory,
    )


@aliases(stop="end", num="steps")
def linspace(
    start: float | Tensor,
    stop: float | Tensor,
    num: Size,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """``num`` evenly spaced values from ``start`` to ``stop``, both included."""
    return deliver(_ops.linspace, (start, stop, _truncated(num), dtype_or_default(dtype)), device, requires_grad, out)


@aliases(num_rows="n", num_columns="m")
def eye(
    num_rows: Size,
    num_columns: Size | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A matrix with 1 on its diagonal and 0 elsewhere, square by default."""
    sizes = [num_rows, num_rows if num_columns is None else num_columns]
    if any(isinstance(size, int) and size < 0 for size in sizes):
        raise TypeError(f"eye: num_rows and num_columns must be integers that are not negative, but are {sizes}.")
    return deliver(
        lambda: _ops.diagonal_scatter(_ops.full(sizes, 0, dtype_or_default(dtype)), 1, 0, 0, 1),
        (),
        device,
        requires_grad,
        out,
        pin_memory,
    )


@aliases(stop="end", num="steps")
def logspace(
    start: float | Tensor,
    stop: float | Tensor,
    num: Size,
    base: float | Tensor = 10.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """``base ** linspace(start, stop, num)``."""
    powers = _ops.pow(_ops.full([], base, DType.FLOAT64), _ops.linspace(start, stop, _truncated(num), DType.FLOAT64))
    return powers.astype(dtype_or_default(dtype))


def range(
    start: float | Tensor = 0,
    end: float | Tensor | None = None,
    step: float | Tensor = 1,
    dtype: DTypeLike | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    """``arange`` up to and with ``end``, and floating by default. Paddle has deprecated it."""
    warnings.warn("range includes its end, unlike Python's, and is deprecated; use arange.", FutureWarning, 2)
    if end is None:
        start, end = 0, start
    if not isinstance(step, Tensor) and step == 0:
        raise ValueError(f"range: step cannot be zero; start is {start} and end is {end}.")
    steps = (end - start) / step
    count = _ops.floor(steps).astype(DType.INT64) + 1 if isinstance(steps, Tensor) else math.floor(steps) + 1
    count = _ops.maximum(count, 0) if isinstance(count, Tensor) else max(count, 0)
    wanted = as_dtype(dtype_or_default(dtype))
    series = _ops.progression(count, start, step, DType.FLOAT64 if is_integer(wanted) else wanted)
    return deliver(series.astype, (wanted,), device, requires_grad, out)
