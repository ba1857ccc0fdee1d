"""The mel scale, decibels and the cosine transform."""

from __future__ import annotations

import math
from typing import TypeVar

import numpy as np

from sampan import _ops
from sampan._core import Tensor
from sampan.framework import dtype as dtypes
from sampan.framework.dtype import DTypeLike
from sampan.tensor._matrices import as_column
from sampan.tensor._norms import vector_norm
from sampan.tensor.conversion import to_tensor

_Values = TypeVar("_Values", float, Tensor)

# Slaney's scale is linear up to the knee, and logarithmic above.
_KNEE_HZ = 1000.0
_KNEE_MEL = 15.0
_LOG_STEP = math.log(6.4) / 27


def hz_to_mel(freq: _Values, htk: bool = False) -> _Values:
    """Frequencies on Slaney's mel scale, or on HTK's."""
    if not isinstance(freq, Tensor):
        if htk:
            return 2595 * math.log10(1 + freq / 700)
        return _KNEE_MEL + math.log(freq / _KNEE_HZ) / _LOG_STEP if freq > _KNEE_HZ else freq * _KNEE_MEL / _KNEE_HZ
    if htk:
        return 2595 * _ops.log10(1 + freq / 700)
    above = _KNEE_MEL + _ops.log(_ops.maximum(freq, _KNEE_HZ) / _KNEE_HZ) / _LOG_STEP
    return _ops.where(freq > _KNEE_HZ, above, freq * (_KNEE_MEL / _KNEE_HZ))


def mel_to_hz(mel: _Values, htk: bool = False) -> _Values:
    """The inverse of ``hz_to_mel``."""
    if htk:
        return 700 * (10 ** (mel / 2595) - 1)
    above, below = _KNEE_HZ * math.e ** (_LOG_STEP * (mel - _KNEE_MEL)), mel * (_KNEE_HZ / _KNEE_MEL)
    if isinstance(mel, Tensor):
        return _ops.where(mel > _KNEE_MEL, above, below)
    return above if mel > _KNEE_MEL else below


def mel_frequencies(
    n_mels: int = 64, f_min: float = 0.0, f_max: float = 11025.0, htk: bool = False, dtype: DTypeLike = "float32"
) -> Tensor:
    """``n_mels`` frequencies from ``f_min`` to ``f_max``, evenly spaced in mels."""
    mels = _ops.linspace(hz_to_mel(f_min, htk), hz_to_mel(f_max, htk), n_mels, dtypes.float64)
    return _ops.cast(mel_to_hz(mels, htk), dtype)


def fft_frequencies(sr: int, n_fft: int, dtype: DTypeLike = "float32") -> Tensor:
    """``n_fft // 2 + 1`` frequencies, evenly spaced from 0 to half the sample rate ``sr``."""
    return _ops.linspace(0.0, sr / 2, n_fft // 2 + 1, dtype)


def compute_fbank_matrix(
    sr: int,
    n_fft: int,
    n_mels: int = 64,
    f_min: float = 0.0,
    f_max: float | None = None,
    htk: bool = False,
    norm: str | float | None = "slaney",
    dtype: DTypeLike = "float32",
) -> Tensor:
    """Triangular mel filters, ``[n_mels, n_fft // 2 + 1]``.

    ``norm="slaney"`` gives each an area of 1, a number gives each that norm 1, and None leaves their peaks at 1.
    """
    if isinstance(norm, str) and norm != "slaney":
        raise ValueError(f"compute_fbank_matrix: norm must be 'slaney', a number or None, but is {norm!r}.")
    corners = as_column(mel_frequencies(n_mels + 2, f_min, sr / 2 if f_max is None else f_max, htk, dtypes.float64))
    left, peak, right = corners[:-2], corners[1:-1], corners[2:]
    bins = fft_frequencies(sr, n_fft, dtypes.float64)
    filters = _ops.relu(_ops.minimum((bins - left) / (peak - left), (right - bins) / (right - peak)))
    if isinstance(norm, str):
        filters = filters * 2 / (right - left)
    elif norm is not None:
        filters = filters / _ops.maximum(vector_norm(filters, norm, -1, True), 1e-12)
    return _ops.cast(filters, dtype)


def power_to_db(spect: Tensor, ref_value: float = 1.0, amin: float = 1e-10, top_db: float | None = 80.0) -> Tensor:
    """``10 * log10(spect / ref_value)``, with both at least ``amin``; at most ``top_db`` below the largest."""
    if amin <= 0 or ref_value <= 0 or (top_db is not None and top_db < 0):
        raise ValueError(
            f"power_to_db: amin and ref_value must be positive and top_db not negative, but got {amin}, {ref_value} "
            f"and {top_db}."
        )
    decibels = 10 * (_ops.log10(_ops.maximum(spect, amin)) - math.log10(max(ref_value, amin)))
    return decibels if top_db is None else _ops.maximum(decibels, _ops.max(decibels) - top_db)


def create_dct(n_mfcc: int, n_mels: int, norm: str | None = "ortho", dtype: DTypeLike = "float32") -> Tensor:
    """The ``[n_mels, n_mfcc]`` matrix of the type II cosine transform, orthonormal unless ``norm`` is None."""
    if norm not in ("ortho", None):
        raise AssertionError(f"create_dct: norm must be 'ortho' or None, but is {norm!r}.")
    orders = np.arange(n_mfcc)
    cosines = np.cos(math.pi / n_mels * (np.arange(n_mels)[:, None] + 0.5) * orders)
    return to_tensor(cosines * (2 if norm is None else np.sqrt(np.where(orders == 0, 1, 2) / n_mels)), dtype)
