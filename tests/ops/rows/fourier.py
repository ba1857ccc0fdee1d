import numpy as np
import scipy.fft

from sampan import fft, signal
from tests.ops.spec import COMPLEX, FLOAT_32_64, Case, OpSpec, Raises, rand, values

CASES = {
    "": [Case(rand(2, 5)), Case(rand(4, 2), 3, 0, "ortho"), Case(rand(3), 6, norm="forward"), Case(rand(0, 4))],
    "2": [Case(rand(2, 3, 4)), Case(rand(3, 2, 4), (5, 2), (2, 0), "ortho"), Case(rand(0, 2, 3))],
    "n": [Case(rand(2, 3, 4)), Case(rand(2, 3), (4,), norm="forward"), Case(rand(0, 3), axes=[1])],
}
ERRORS = {
    "": [Raises(ValueError, "positive", rand(4), 0), Raises(ValueError, "norm", rand(4), norm="none")],
    "2": [Raises(ValueError, "axis -2", rand(4)), Raises(ValueError, "two items", rand(2, 2), (1, 2, 3))],
    "n": [Raises(ValueError, "twice|more than once|repeat", rand(2, 2), axes=(0, 0))],
}


def transform_ref(name):
    def transform(x, *args, **kwargs):
        if x.size == 0:  # SciPy keeps the shape of an empty input
            return getattr(scipy.fft, name)(np.ones((1, *x.shape[1:]), x.dtype), *args, **kwargs)[:0]
        return getattr(scipy.fft, name)(x, *args, **kwargs)

    return transform


TRANSFORMS = [
    OpSpec(
        getattr(fft, kind + suffix),
        ref=transform_ref(kind + suffix),
        dtypes=FLOAT_32_64 if kind in ("rfft", "ihfft") else ("float32", *COMPLEX),
        cases=CASES[suffix],
        errors=ERRORS[suffix],
    )
    for kind in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
    for suffix in CASES
]

FREQUENCIES = [
    *(
        OpSpec(
            getattr(fft, name),
            ref=getattr(np.fft, name),
            dtypes=["float32"],
            cases=[Case(5), Case(4, 0.25), Case(1)],
            errors=[Raises(ValueError, "zero", 0)],
            no_empty="n cannot be 0",
        )
        for name in ("fftfreq", "rfftfreq")
    ),
    *(
        OpSpec(getattr(fft, name), ref=getattr(np.fft, name), cases=[Case(rand(3, 4)), Case(rand(0, 5), 1)])
        for name in ("fftshift", "ifftshift")
    ),
]


def frame_ref(x, length, hop, axis=-1):
    starts = range(0, x.shape[axis] - length + 1, hop)
    return np.stack([x.take(range(start, start + length), axis) for start in starts], axis)


def overlap_add_ref(x, hop, axis=-1):
    if axis == 0:
        return overlap_add_ref(x.T, hop).T
    *batch, length, count = x.shape
    out = np.zeros((*batch, (count - 1) * hop + length), x.dtype)
    for i in range(count):
        out[..., i * hop : i * hop + length] += x[..., i]
    return out


def centred(window, n_fft):
    window = np.ones(n_fft) if window is None else window
    before = (n_fft - len(window)) // 2
    return np.pad(window, (before, n_fft - len(window) - before))[:, None]


def stft_ref(x, n_fft, hop, _=None, window=None, center=True, pad_mode="reflect", normalized=False, onesided=True):
    x = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(center * (n_fft // 2),) * 2], pad_mode)
    whole = np.fft.fft(frame_ref(x, n_fft, hop) * centred(window, n_fft), axis=-2) / n_fft ** (normalized / 2)
    return whole[..., : n_fft // 2 + 1, :] if onesided and np.isrealobj(x) else whole


def istft_ref(x, n_fft, hop, _=None, window=None, center=True, normalized=False, onesided=True, length=None, *__):
    frames = (np.fft.irfft if onesided else np.fft.ifft)(x, n_fft, -2) * n_fft ** (normalized / 2)
    window = centred(window, n_fft)
    out = overlap_add_ref(frames * window, hop) / overlap_add_ref(window**2 * np.ones(x.shape[-1]), hop)
    start = center * (n_fft // 2)
    return out[..., start : start + length if length else out.shape[-1] - start]


SIGNALS = [
    OpSpec(
        signal.frame,
        ref=frame_ref,
        cases=[Case(rand(2, 8), 3, 2), Case(rand(8, 2, 3), 4, 3, 0), Case(rand(0, 4), 4, 1)],
        errors=[Raises(ValueError, "axis", rand(4, 4), 2, 1, 1), Raises(ValueError, "hop_length", rand(4), 2, 0)],
    ),
    OpSpec(
        signal.overlap_add,
        ref=overlap_add_ref,
        cases=[Case(rand(2, 3, 4), 2), Case(rand(4, 3, 2), 4, 0), Case(rand(0, 2, 3), 1)],
    ),
    OpSpec(
        signal.stft,
        ref=stft_ref,
        dtypes=FLOAT_32_64 + COMPLEX,
        cases=[
            Case(rand(2, 13), 6, 2),
            Case(rand(12), 7, 3, 4, rand(4), pad_mode="constant", normalized=True),
            Case(rand(0, 9), 4, 1, center=False, onesided=False),
        ],
        errors=[
            Raises(AssertionError, "too short", rand(3), 8),
            Raises(AssertionError, "window", rand(9), 4, 1, 4, rand(3)),
        ],
    ),
    OpSpec(
        signal.istft,
        ref=istft_ref,
        dtypes=COMPLEX,
        cases=[
            Case(rand(2, 4, 5), 6, 2),
            Case(rand(4, 5), 7, 2, 5, np.array([1, 2, 4, 2, 1], "float32"), normalized=True, length=7),
            Case(rand(4, 3), 4, 1, None, None, False, False, False, None, True),
            Case(rand(0, 3, 2), 4, 2),
        ],
        errors=[Raises(ValueError, "more than zero", rand(3, 4), 4, 2, 4, values([0, 1, 0, 0], dtype="float32"))],
    ),
]
