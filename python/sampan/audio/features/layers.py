"""Layers that turn waveforms, ``[batch, time]`` or ``[time]``, into ``[batch, features, frames]``."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor
from sampan.audio.functional import compute_fbank_matrix, create_dct, get_window, power_to_db
from sampan.audio.functional.window import Window
from sampan.framework.dtype import DTypeLike
from sampan.nn import Layer
from sampan.signal import stft


class Spectrogram(Layer):
    """The magnitude of ``signal.stft``, raised to ``power``."""

    def __init__(
        self,
        n_fft: int = 512,
        hop_length: int | None = 512,
        win_length: int | None = None,
        window: Window = "hann",
        power: float = 1.0,
        center: bool = True,
        pad_mode: str = "reflect",
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__()
        if power <= 0:
            raise AssertionError(f"Spectrogram: power must be positive, but is {power}.")
        self.power = power
        self._framing = (n_fft, hop_length, win_length)
        self._center = center
        self._pad_mode = pad_mode
        self.register_buffer("fft_window", get_window(window, win_length or n_fft, dtype=dtype))

    def forward(self, x: Tensor) -> Tensor:
        magnitude = _ops.abs(stft(x, *self._framing, self.fft_window, self._center, self._pad_mode))
        if self.power < 1:  # a root is infinitely steep at 0, which would make the gradient of silence NaN
            magnitude = _ops.where(magnitude == 0, 0, magnitude)
        return magnitude**self.power


class MelSpectrogram(Layer):
    """A ``Spectrogram`` through the filters of ``compute_fbank_matrix``."""

    def __init__(
        self,
        sr: int = 22050,
        n_fft: int = 2048,
        hop_length: int | None = 512,
        win_length: int | None = None,
        window: Window = "hann",
        power: float = 2.0,
        center: bool = True,
        pad_mode: str = "reflect",
        n_mels: int = 64,
        f_min: float = 50.0,
        f_max: float | None = None,
        htk: bool = False,
        norm: str | float | None = "slaney",
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__()
        self._spectrogram = Spectrogram(n_fft, hop_length, win_length, window, power, center, pad_mode, dtype)
        self.n_mels, self.f_min, self.f_max, self.htk, self.norm = n_mels, f_min, f_max, htk, norm
        f_max = sr // 2 if f_max is None else f_max
        self.register_buffer("fbank_matrix", compute_fbank_matrix(sr, n_fft, n_mels, f_min, f_max, htk, norm, dtype))

    def forward(self, x: Tensor) -> Tensor:
        return _ops.matmul(self.fbank_matrix, self._spectrogram(x))


class LogMelSpectrogram(Layer):
    """A ``MelSpectrogram`` in decibels, by ``power_to_db``."""

    def __init__(
        self,
        sr: int = 22050,
        n_fft: int = 512,
        hop_length: int | None = None,
        win_length: int | None = None,
        window: Window = "hann",
        power: float = 2.0,
        center: bool = True,
        pad_mode: str = "reflect",
        n_mels: int = 64,
        f_min: float = 50.0,
        f_max: float | None = None,
        htk: bool = False,
        norm: str | float | None = "slaney",
        ref_value: float = 1.0,
        amin: float = 1e-10,
        top_db: float | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__()
        self._melspectrogram = MelSpectrogram(
            sr, n_fft, hop_length, win_length, window, power, center, pad_mode, n_mels, f_min, f_max, htk, norm, dtype
        )
        self.ref_value, self.amin, self.top_db = ref_value, amin, top_db

    def forward(self, x: Tensor) -> Tensor:
        return power_to_db(self._melspectrogram(x), self.ref_value, self.amin, self.top_db)


class MFCC(Layer):
    """The first ``n_mfcc`` coefficients of the cosine transform of each frame of a ``LogMelSpectrogram``."""

    def __init__(
        self,
        sr: int = 22050,
        n_mfcc: int = 40,
        n_fft: int = 512,
        hop_length: int | None = None,
        win_length: int | None = None,
        window: Window = "hann",
        power: float = 2.0,
        center: bool = True,
        pad_mode: str = "reflect",
        n_mels: int = 64,
        f_min: float = 50.0,
        f_max: float | None = None,
        htk: bool = False,
        norm: str | float | None = "slaney",
        ref_value: float = 1.0,
        amin: float = 1e-10,
        top_db: float | None = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__()
        if n_mfcc > n_mels:
            raise AssertionError(f"MFCC: n_mfcc cannot exceed n_mels, but they are {n_mfcc} and {n_mels}.")
        framing = (n_fft, hop_length, win_length, window, power, center, pad_mode)
        self._log_melspectrogram = LogMelSpectrogram(
            sr, *framing, n_mels, f_min, f_max, htk, norm, ref_value, amin, top_db, dtype
        )
        self.register_buffer("dct_matrix", create_dct(n_mfcc, n_mels, dtype=dtype))

    def forward(self, x: Tensor) -> Tensor:
        return _ops.matmul(self.dct_matrix, self._log_melspectrogram(x), True, False)
