"""What kernels take from SciPy. The extension imports this module when one first needs it."""

from __future__ import annotations

from typing import Any

import numpy as np

try:
    import scipy
except ImportError as error:
    raise ImportError(
        "Decompositions, Fourier transforms and special functions need SciPy: pip install scipy"
    ) from error

_Array = np.ndarray[Any, Any]


def find_routine(name: str) -> object:
    """The capsule with the address of a LAPACK or BLAS routine."""
    from scipy.linalg import cython_blas, cython_lapack

    return cython_lapack.__pyx_capi__.get(name) or cython_blas.__pyx_capi__[name]


def fourier_transform(x: _Array, axes: list[int], forward: bool, scaling: str, threads: int, out: _Array) -> None:
    if x.dtype.kind == "f":
        transform = scipy.fft.rfftn
    elif out.dtype.kind == "f":
        transform = scipy.fft.irfftn
    else:
        transform = scipy.fft.fftn if forward else scipy.fft.ifftn
    # SciPy names the direction that is divided by n.
    norm = "ortho" if scaling == "sqrt" else "forward" if forward == (scaling == "full") else "backward"
    sizes = [(x if forward else out).shape[axis] for axis in axes]
    out[...] = transform(x, sizes, axes, norm, workers=threads)


def matrix_exp(x: _Array, out: _Array) -> None:
    finite = np.isfinite(x).all(axis=(-2, -1), keepdims=True)
    with np.errstate(all="ignore"):
        out[...] = np.where(finite, scipy.linalg.expm(np.where(finite, x, 0)), np.nan)


def special_function(name: str, arguments: list[_Array], out: _Array) -> None:
    from sampan.tensor._scipy_special import evaluate

    evaluate(name, arguments, out)
