"""Short-time Fourier transforms."""

from sampan.tensor._short_time import frame as frame
from sampan.tensor._short_time import istft, stft
from sampan.tensor._short_time import overlap_add as overlap_add

__all__ = ["stft", "istft"]
