"""SciPy's special functions, as the kernels of operators such as ``erfinv`` call them."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
import scipy.special

_Array: TypeAlias = "np.ndarray[Any, Any]"


def _polygamma(n: _Array, x: _Array) -> _Array:
    """Left of zero SciPy takes a step for each unit, so there the series is put together from positive arguments."""
    power = float(n) + 1
    x = x.astype(np.float64)
    series = np.array(scipy.special.zeta(power, np.abs(x)))
    part = x[x < 0] % 1
    mirrored = scipy.special.zeta(power, 1 - part) - scipy.special.zeta(power, 1 - x[x < 0])
    series[x < 0] = scipy.special.zeta(power, part) + (-1) ** power * mirrored
    return np.asarray((-1) ** power * scipy.special.gamma(power) * series)


def evaluate(name: str, arguments: list[_Array], out: _Array) -> None:
    with np.errstate(all="ignore"):
        if name == "polygamma":
            out[...] = _polygamma(*arguments)
        else:
            getattr(scipy.special, name)(*arguments, out=out)
