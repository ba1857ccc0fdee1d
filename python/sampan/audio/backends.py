"""WAV files of integer samples, through Python's ``wave``."""

from __future__ import annotations

import contextlib
import os
import wave
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, TypeAlias

import numpy as np

from sampan._core import Tensor
from sampan.framework import dtype as dtypes
from sampan.framework.atomic_file import replacing
from sampan.tensor.conversion import to_tensor

__all__ = ["get_current_backend", "list_available_backends", "set_backend"]

_BACKEND = "wave_backend"
_Source: TypeAlias = str | os.PathLike[str] | IO[bytes]


def list_available_backends() -> list[str]:
    """The names that ``set_backend`` takes."""
    return [_BACKEND]


def get_current_backend() -> str:
    """The name of what reads and writes files."""
    return _BACKEND


def set_backend(backend_name: str) -> None:
    """Choose what reads and writes files. There is one choice."""
    if backend_name != _BACKEND:
        raise NotImplementedError(f"set_backend: the only backend is {_BACKEND!r}, but got {backend_name!r}.")


@dataclass
class AudioInfo:
    """What the header of a file says."""

    sample_rate: int
    num_samples: int
    num_channels: int
    bits_per_sample: int
    encoding: str


@contextlib.contextmanager
def _reading(source: _Source) -> Iterator[wave.Wave_read]:
    try:
        with wave.open(os.fspath(source) if isinstance(source, os.PathLike) else source, "rb") as reader:
            yield reader
    except (wave.Error, EOFError, RuntimeError) as error:  # the last is for a chunk that is longer than the file
        raise NotImplementedError(f"{source} is not a WAV file of integer samples: {error!r}.") from error


def info(filepath: _Source) -> AudioInfo:
    """The rate, length and sample format of a WAV file."""
    with _reading(filepath) as reader:
        channels, width, rate, frames, *_ = reader.getparams()
    return AudioInfo(rate, frames, channels, 8 * width, "PCM_U" if width == 1 else "PCM_S")


def load(
    filepath: _Source, frame_offset: int = 0, num_frames: int = -1, normalize: bool = True, channels_first: bool = True
) -> tuple[Tensor, int]:
    """The float32 samples of a WAV file, ``[channels, time]``, and their rate. ``normalize`` scales them to [-1, 1)."""
    if frame_offset < 0 or num_frames < -1:
        raise ValueError(f"load: needs frame_offset >= 0 and num_frames >= -1, but got {frame_offset}, {num_frames}.")
    with _reading(filepath) as reader:
        channels, width, rate, frames, *_ = reader.getparams()
        if width > 4:
            raise wave.Error(f"it has samples of {8 * width} bits")
        reader.setpos(min(frame_offset, frames))
        data = reader.readframes(frames if num_frames == -1 else num_frames)
    whole = len(data) - len(data) % (channels * width)  # a recording may have been cut off within a frame
    words = np.zeros((whole // width, 4), np.uint8)
    words[:, 4 - width :] = np.frombuffer(data, np.uint8, whole).reshape(-1, width)
    if width == 1:
        words[:, 3] ^= 0x80  # these alone are unsigned
    samples = words.view("<i4").reshape(-1, channels) / 2.0 ** (31 if normalize else 32 - 8 * width)
    return to_tensor(samples.T if channels_first else samples, "float32"), rate


def save(
    filepath: str | os.PathLike[str],
    src: Tensor,
    sample_rate: int,
    channels_first: bool = True,
    encoding: str | None = None,
    bits_per_sample: int | None = 16,
) -> None:
    """Write ``[channels, time]`` as a WAV file of 16 bits. Floating samples are in [-1, 1]; integers are not scaled."""
    if src.ndim != 2:
        raise AssertionError(f"save: src must be 2-D, but its shape is {list(src.shape)}.")
    if encoding not in (None, "PCM_S", "PCM_16", "PCM16") or bits_per_sample not in (None, 16):
        raise ValueError(f"save: only 'PCM_S' of 16 bits is offered, but got {encoding!r} of {bits_per_sample}.")
    samples = (src.T if channels_first else src).astype("float64").numpy()
    if not 0 < samples.shape[1] < 2**15 or sample_rate <= 0:
        raise ValueError(f"save: cannot write {samples.shape[1]} channels at {sample_rate} Hz. Check channels_first.")
    samples = np.nan_to_num(samples * 2**15 if dtypes.is_floating(src.dtype) else samples)
    with replacing(filepath) as file, wave.open(file, "wb") as writer:
        writer.setparams((samples.shape[1], 2, sample_rate, len(samples), "NONE", "not compressed"))
        writer.writeframes(samples.clip(-(2**15), 2**15 - 1).astype("int16").tobytes())
