"""What kernels take from SciPy. The extension imports this module when one first needs it."""

from __future__ import annotations

import atexit
import os
import threading
import time
from typing import Any

import numpy as np

try:
    import scipy
except ImportError as error:
    raise ImportError(
        "Decompositions, Fourier transforms and special functions need SciPy: pip install scipy"
    ) from error

_Array = np.ndarray[Any, Any]


class _Transforms:
    """Python ends a daemon thread that asks for the GIL during shutdown, which inside SciPy's FFT aborts the process.

    So the exit waits for the transforms that are under way, and later ones are NumPy's, which can be ended.
    """

    def __init__(self) -> None:
        self.threads_inside: set[int] = set()
        self.is_exiting = False
        atexit.register(self._wait)
        os.register_at_fork(after_in_child=self.threads_inside.clear)

    def _wait(self) -> None:
        self.is_exiting = True
        while self.threads_inside:
            time.sleep(0.001)

    def run(self, name: str, arguments: tuple[Any, ...], threads: int) -> Any:
        self.threads_inside.add(threading.get_ident())
        try:
            if not self.is_exiting:
                return getattr(scipy.fft, name)(*arguments, workers=threads)
        finally:
            self.threads_inside.discard(threading.get_ident())
        return getattr(np.fft, name)(*arguments)


_transforms = _Transforms()


def find_routine(name: str) -> object:
    """The capsule with the address of a LAPACK or BLAS routine."""
    from scipy.linalg import cython_blas, cython_lapack

    return cython_lapack.__pyx_capi__.get(name) or cython_blas.__pyx_capi__[name]


def fourier_transform(x: _Array, axes: list[int], forward: bool, scaling: str, threads: int, out: _Array) -> None:
    if x.dtype.kind == "f":
        name = "rfftn"
    elif out.dtype.kind == "f":
        name = "irfftn"
    else:
        name = "fftn" if forward else "ifftn"
    # SciPy names the direction that is divided by n.
    norm = "ortho" if scaling == "sqrt" else "forward" if forward == (scaling == "full") else "backward"
    sizes = [(x if forward else out).shape[axis] for axis in axes]
    out[...] = _transforms.run(name, (x, sizes, axes, norm), threads)


def matrix_exp(x: _Array, out: _Array) -> None:
    finite = np.isfinite(x).all(axis=(-2, -1), keepdims=True)
    with np.errstate(all="ignore"):
        out[...] = np.where(finite, scipy.linalg.expm(np.where(finite, x, 0)), np.nan)


def special_function(name: str, arguments: list[_Array], out: _Array) -> None:
    from sampan.tensor._scipy_special import evaluate

    evaluate(name, arguments, out)
