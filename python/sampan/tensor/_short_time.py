"""Overlapping frames of a signal, and their Fourier transforms."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework import dtype as dtypes
from sampan.tensor._matrices import as_column, positions, transposed
from sampan.tensor._precision import as_complex_values
from sampan.tensor._size_checks import all_of, check_sizes, same_shape
from sampan.tensor._sizes import Size
from sampan.tensor.methods import tensor_method

_LEAST_WINDOW_ENERGY = 1e-11


def _check_framing(function: str, axis: int, **lengths: int) -> None:
    if axis not in (0, -1):
        raise ValueError(f"{function}: axis must be 0 or -1, but is {axis}.")
    for name, length in lengths.items():
        if not isinstance(length, int) or length <= 0:
            raise ValueError(f"{function}: {name} must be a positive integer, but is {length!r}.")


def frame(x: Tensor, frame_length: int, hop_length: int, axis: int = -1, name: str | None = None) -> Tensor:
    """Cut a signal into frames: ``[..., frame_length, frames]``, or ``[frames, frame_length, ...]`` for ``axis=0``."""
    _check_framing("frame", axis, frame_length=frame_length, hop_length=hop_length)
    windows = _ops.unfold(x, axis, frame_length, hop_length)
    return _ops.assign(_ops.transpose(windows, [0, x.ndim, *range(1, x.ndim)]) if axis == 0 else transposed(windows))


def _add_frames(x: Tensor, hop_length: int, axis: int) -> Tensor:
    """``x`` has the frames along ``axis``, and their samples along the next."""
    count, length = dims_of(x)[axis : axis + 2]
    places = as_column(positions(count) * hop_length) + positions(length)
    total = (count - 1) * hop_length + length
    return _ops.index_sum(x, [places], axis, [*dims_of(x)[:axis], total, *dims_of(x)[axis + 2 :]])


def overlap_add(x: Tensor, hop_length: int, axis: int = -1, name: str | None = None) -> Tensor:
    """Sum frames, laid out as ``frame`` gives them, into one signal in which they start ``hop_length`` apart."""
    _check_framing("overlap_add", axis, hop_length=hop_length)
    if x.ndim < 2:
        raise ValueError(f"overlap_add: x must be at least 2-D, but its shape is {list(x.shape)}.")
    return _add_frames(x, hop_length, 0) if axis == 0 else _add_frames(transposed(x), hop_length, x.ndim - 2)


def _hop_and_window(
    function: str, x: Tensor, n_fft: int, hop_length: int | None, win_length: int | None, window: Tensor | None
) -> tuple[int, Tensor]:
    """The window is centred in ``n_fft`` points."""
    hop_length = n_fft // 4 if hop_length is None else hop_length
    win_length = n_fft if win_length is None else win_length
    if hop_length <= 0 or not 0 < win_length <= n_fft:
        raise AssertionError(
            f"{function}: needs hop_length > 0 and 0 < win_length <= n_fft, "
            f"but they are {hop_length}, {win_length} and {n_fft}."
        )
    if window is None:
        window = _ops.real(_ops.full([win_length], 1, x.dtype))
    check_sizes(
        same_shape(dims_of(window), [win_length]),
        "{}: window must have the shape [{}], but has {}.",
        function,
        win_length,
        dims_of(window),
        error=AssertionError,
    )
    before = (n_fft - win_length) // 2
    return hop_length, _ops.pad(window, [before, n_fft - win_length - before], 0)


@tensor_method
def stft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """The Fourier transform of each windowed frame: ``[batch, time]`` becomes ``[batch, frequencies, frames]``.

    The batch axis is optional. ``center`` pads by half a frame at each end, by "reflect" or "constant". A real signal
    keeps only its ``n_fft // 2 + 1`` lowest frequencies unless ``onesided=False``.
    """
    if x.ndim not in (1, 2) or (center and pad_mode not in ("reflect", "constant")):
        raise AssertionError(
            f"stft: x must be 1-D or 2-D and pad_mode 'reflect' or 'constant', but got {list(x.shape)}, {pad_mode!r}."
        )
    hop_length, window = _hop_and_window("stft", x, n_fft, hop_length, win_length, window)
    margin = n_fft // 2 if center else 0
    length = dims_of(x)[-1]
    check_sizes(
        all_of(length + 2 * margin >= n_fft, pad_mode != "reflect" or length > margin),
        "stft: a signal of {} samples is too short for n_fft={}.",
        length,
        n_fft,
        error=AssertionError,
    )
    if center and pad_mode == "reflect":
        x = _ops.index_select(x, _ops.pad_indices(length, margin, margin, "reflect"), -1)
    elif center:
        x = _ops.pad(x, [0, 0] * (x.ndim - 1) + [margin, margin], 0)
    frames = _ops.unfold(x, -1, n_fft, hop_length) * window
    is_complex = dtypes.is_complex(frames.dtype)
    if is_complex and onesided:
        raise AssertionError("stft: onesided must be False when the signal or the window is complex.")
    scaling = "sqrt" if normalized else "none"
    if not is_complex and (onesided or onesided is None):
        return transposed(_ops.fft_r2c(frames, [-1], scaling))
    return transposed(_ops.fft_c2c(as_complex_values(frames), [-1], True, scaling))


@tensor_method
def istft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool = True,
    length: Size | None = None,
    return_complex: bool = False,
    name: str | None = None,
) -> Tensor:
    """The signal whose ``stft`` is closest to ``x``, cut to at most ``length``. Some window must cover each sample."""
    bins = n_fft // 2 + 1 if onesided else n_fft
    check_sizes(
        x.ndim in (2, 3) and dims_of(x)[-2] == bins,
        "istft: x must be [batch, {}, frames], with or without batch, but is {}.",
        bins,
        dims_of(x),
        error=AssertionError,
    )
    x = as_complex_values(x)
    hop_length, window = _hop_and_window("istft", x, n_fft, hop_length, win_length, window)
    if hop_length > (win_length or n_fft):
        raise AssertionError(f"istft: hop_length is {hop_length}, which leaves gaps between the windows.")
    if (return_complex and onesided) or (dtypes.is_complex(window.dtype) and not return_complex):
        raise AssertionError("istft: a complex window needs return_complex=True, and that needs onesided=False.")
    scaling = "sqrt" if normalized else "full"
    if return_complex:
        frames = _ops.fft_c2c(transposed(x), [-1], False, scaling)
    else:
        frames = _ops.fft_c2r(transposed(x)[..., : n_fft // 2 + 1], [-1], n_fft, scaling)
    signal = _add_frames(frames * _ops.conj(window), hop_length, x.ndim - 2)
    energy = _add_frames(_ops.expand(_ops.square(_ops.abs(window)), dims_of(frames)[-2:]), hop_length, 0)
    start = n_fft // 2 if center else 0
    kept = slice(start, dims_of(signal)[-1] - start if length is None else start + length)
    energy = energy[kept]
    rule = "istft: the squared windows must add up to more than zero at each sample"
    return signal[..., kept] / _ops.require(energy, energy > _LEAST_WINDOW_ENERGY, rule)
