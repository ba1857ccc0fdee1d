"""Convolutions in NumPy, a tap at a time. Arrays are channels first, and `padding` has a pair for each axis."""

import numpy as np


def _taps(kernel, sizes, stride, dilation):
    """For each tap: its index into the filters, and what `sizes` outputs read of the padded input."""
    for tap in np.ndindex(*kernel):
        window = [slice(t * d, t * d + n * s, s) for t, n, s, d in zip(tap, sizes, stride, dilation, strict=True)]
        yield (..., *tap), (..., *window)


def _grouped(array, axis, groups):
    return array.reshape(*array.shape[:axis], groups, array.shape[axis] // groups, *array.shape[axis + 1 :])


def conv(x, weight, stride, padding, dilation, groups):
    x = _grouped(np.pad(x, [(0, 0), (0, 0), *padding]), 1, groups)
    kernel = weight.shape[2:]
    sizes = [
        len(range(0, n - (k - 1) * d, s)) for n, k, s, d in zip(x.shape[3:], kernel, stride, dilation, strict=True)
    ]
    filters = _grouped(weight, 0, groups)
    out = sum(
        np.einsum("ngi...,goi->ngo...", x[window], filters[tap])
        for tap, window in _taps(kernel, sizes, stride, dilation)
    )
    return out.reshape(len(x), len(weight), *sizes)


def conv_transpose(y, weight, sizes, stride, padding, dilation, groups):
    padded = [size + sum(pair) for size, pair in zip(sizes, padding, strict=True)]
    out = np.zeros((len(y), groups, weight.shape[1], *padded), y.dtype)
    for tap, window in _taps(weight.shape[2:], y.shape[2:], stride, dilation):
        out[window] += np.einsum("ngo...,goi->ngi...", _grouped(y, 1, groups), _grouped(weight, 0, groups)[tap])
    inside = [slice(before, before + size) for size, (before, _) in zip(sizes, padding, strict=True)]
    return out[(..., *inside)].reshape(len(y), groups * weight.shape[1], *sizes)


def weight_grad(x, y, kernel, stride, padding, dilation, groups):
    x = _grouped(np.pad(x, [(0, 0), (0, 0), *padding]), 1, groups)
    out = np.zeros((groups, y.shape[1] // groups, x.shape[2], *kernel), y.dtype)
    axes = "hw"[: len(kernel)]
    for tap, window in _taps(kernel, y.shape[2:], stride, dilation):
        out[tap] = np.einsum(f"ngo{axes},ngi{axes}->goi", _grouped(y, 1, groups), x[window])
    return out.reshape(y.shape[1], x.shape[2], *kernel)
