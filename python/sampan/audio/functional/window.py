"""Window functions."""

from __future__ import annotations

from typing import Any, TypeAlias

from sampan._core import Tensor
from sampan.framework.dtype import DTypeLike
from sampan.framework.place import PlaceLike
from sampan.tensor._new_tensors import deliver, dtype_or_default
from sampan.tensor.conversion import to_tensor

Window: TypeAlias = str | tuple[Any, ...]


def get_window(window: Window, win_length: int, fftbins: bool = True, dtype: DTypeLike = "float64") -> Tensor:
    """One of SciPy's windows, by its name or a tuple of that and its parameters. ``fftbins`` makes it periodic."""
    import scipy.signal

    if not isinstance(window, str | tuple):
        raise ValueError(f"get_window: window must be a name, or a tuple that starts with one, but is {window!r}.")
    if window == "exponential":
        raise ValueError("get_window: the exponential window needs its parameters, as ('exponential', center, tau).")
    return to_tensor(scipy.signal.get_window(window, win_length, fftbins) if win_length else [], dtype)


def _new(
    window: Window,
    length: int,
    periodic: bool,
    dtype: DTypeLike | None,
    layout: str | None,
    device: PlaceLike | None,
    requires_grad: bool,
    pin_memory: bool,
) -> Tensor:
    if layout not in (None, "strided"):
        raise ValueError(f"a window is dense, so layout must be None or 'strided', but is {layout!r}.")
    return deliver(
        get_window, (window, length, periodic, dtype_or_default(dtype)), device, requires_grad, None, pin_memory
    )


def bartlett_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: DTypeLike | None = "float32",
    layout: str | None = None,
    device: PlaceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """A triangle that falls to zero at the ends. ``periodic`` leaves the last end out."""
    return _new("bartlett", window_length, periodic, dtype, layout, device, requires_grad, pin_memory)


def blackman_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: DTypeLike | None = "float32",
    layout: str | None = None,
    device: PlaceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """``0.42 - 0.5 * cos(t) + 0.08 * cos(2 * t)`` over one turn of ``t``. ``periodic`` leaves the last end out."""
    return _new("blackman", window_length, periodic, dtype, layout, device, requires_grad, pin_memory)


def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    *,
    dtype: DTypeLike | None = "float32",
    layout: str | None = None,
    device: PlaceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """``alpha - beta * cos(t)`` over one turn of ``t``. ``periodic`` leaves the last end out."""
    return _new(
        ("general_cosine", [alpha, beta]), window_length, periodic, dtype, layout, device, requires_grad, pin_memory
    )


def hann_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: DTypeLike | None = "float32",
    layout: str | None = None,
    device: PlaceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """``0.5 - 0.5 * cos(t)`` over one turn of ``t``. ``periodic`` leaves the last end out."""
    return _new("hann", window_length, periodic, dtype, layout, device, requires_grad, pin_memory)


def kaiser_window(
    window_length: int,
    periodic: bool = True,
    beta: float = 12.0,
    *,
    dtype: DTypeLike | None = "float32",
    layout: str | None = None,
    device: PlaceLike | None = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """``i0(beta * sqrt(1 - t * t)) / i0(beta)`` for ``t`` from -1 to 1. ``periodic`` leaves the last end out."""
    return _new(("kaiser", beta), window_length, periodic, dtype, layout, device, requires_grad, pin_memory)
