import math
from functools import partial

import numpy as np

import sampan.nn.functional as F
from tests.ops.spec import Case, OpSpec, Raises, distinct, rand


def per_axis(value, axes):
    return list(value) if isinstance(value, (list, tuple)) else [value] * axes


def sliding_spans(sizes, kernel_size, stride=None, padding=0, ceil_mode=False, channels_last=False):
    """For each axis, each window's positions within the padded input."""
    axes = len(sizes)
    kernel = per_axis(kernel_size, axes)
    strides = kernel if stride is None else per_axis(stride, axes)
    if padding == "SAME":
        totals = [max((math.ceil(n / s) - 1) * s + k - n, 0) for n, k, s in zip(sizes, kernel, strides, strict=True)]
        pads = [(total // 2, total - total // 2) for total in totals]
    elif np.ndim(padding) == 2:
        pads = padding[1:-1] if channels_last else padding[2:]
    else:
        pads = np.broadcast_to(np.reshape(per_axis(0 if padding == "VALID" else padding, axes), (axes, -1)), (axes, 2))
    spans = []
    for n, k, s, (before, after) in zip(sizes, kernel, strides, pads, strict=True):
        count = max((math.ceil if ceil_mode else math.floor)((n + before + after - k) / s), 0) + 1
        spans.append([range(i * s - before, min(i * s - before + k, n + after)) for i in range(count)])
    return spans


def adaptive_spans(sizes, output_size, channels_last=False):
    counts = [n if m is None else m for n, m in zip(sizes, per_axis(output_size, len(sizes)), strict=True)]
    return [[range(i * n // m, -(-(i + 1) * n // m)) for i in range(m)] for n, m in zip(sizes, counts, strict=True)]


def pool_ref(
    kind, find_spans, x, *args, data_format="NC", return_mask=False, exclusive=True, divisor_override=None, **kwargs
):
    last = data_format.endswith("C") and data_format != "NC"
    x = np.moveaxis(x, -1, 1) if last else x
    sizes = x.shape[2:]
    spans = find_spans(sizes, *args, channels_last=last, **kwargs)
    flat = x.reshape(*x.shape[:2], math.prod(sizes))
    out = np.full((*x.shape[:2], *map(len, spans)), np.finfo(x.dtype).min if kind == "max" else 0, x.dtype)
    mask = np.full(out.shape, -1, np.int32)
    for position in np.ndindex(out.shape[2:]):
        window = [axis[i] for axis, i in zip(spans, position, strict=True)]
        inside = [[i for i in span if 0 <= i < n] for span, n in zip(window, sizes, strict=True)]
        if not all(inside):
            continue
        pixels = np.ravel_multi_index(np.ix_(*inside), sizes).ravel()
        here = (..., *position)
        if kind == "max":
            out[here], mask[here] = flat[..., pixels].max(-1), pixels[flat[..., pixels].argmax(-1)]
        else:
            out[here] = flat[..., pixels].sum(-1) / (len(pixels) if exclusive else math.prod(map(len, window)))
    if divisor_override is not None:
        out *= math.prod(per_axis(args[0], len(sizes))) / divisor_override
    out, mask = (np.moveaxis(array, 1, -1) if last else array for array in (out, mask))
    return (out, mask) if return_mask else out


max_ref = partial(pool_ref, "max", sliding_spans)
avg_ref = partial(pool_ref, "avg", sliding_spans)
adaptive_max_ref = partial(pool_ref, "max", adaptive_spans)
adaptive_avg_ref = partial(pool_ref, "avg", adaptive_spans)

CASES_1D = [Case(distinct(2, 2, 7), 3, 2, 1), Case(distinct(1, 2, 7), 2, ceil_mode=True), Case(distinct(0, 2, 4), 2)]
CASES_2D = [
    Case(distinct(1, 2, 4, 6), 2),
    Case(distinct(1, 2, 5, 3), 2, 2, "VALID"),
    Case(distinct(1, 1, 5, 6), 3, 2, 1),
    Case(distinct(1, 3, 3, 4), (2, 3), (1, 2), [1, 0, 0, 2]),
    Case(distinct(1, 1, 5, 4), [4, 3], 2, "SAME"),
    Case(distinct(1, 1, 5, 4), 3, 2, [1, 0], ceil_mode=True),
    Case(distinct(1, 3, 4, 3), 2, 1, [[0, 0], [1, 0], [0, 1], [0, 0]], data_format="NHWC"),
    Case(distinct(2, 2, 1, 3), 2),
    Case(distinct(2, 0, 4, 4), 2),
]
CASES_3D = [
    Case(distinct(1, 2, 3, 2, 4), 2, 1),
    Case(distinct(1, 3, 2, 3, 2), [2, 1, 3], 2, [1, 0, 1], data_format="NDHWC"),
    Case(distinct(0, 1, 2, 2, 2), 2),
]
ERRORS_2D = [
    Raises(ValueError, r"pool.*stride.*\[1, 0\]", rand(1, 1, 4, 4), 2, [1, 0]),
    Raises(ValueError, r"kernel_size.*\[0, 0\]", rand(1, 1, 4, 4), 0, 1),
    Raises(ValueError, r"kernel_size \[5, 5\] does not fit", rand(1, 1, 4, 4, known=True), 5, 1),
    Raises(ValueError, r"stride.*too large", rand(1, 1, 4, 4), 2, 2**61),
    Raises(ValueError, r"padding.*-1", rand(1, 1, 4, 4), 2, 2, -1),
    Raises(ValueError, r"padding.*\[1, 1, 1\]", rand(1, 1, 4, 4), 2, 2, [1, 1, 1]),
    Raises(ValueError, r"padding.*'FULL'", rand(1, 1, 4, 4), 2, 2, "FULL"),
    Raises(ValueError, r"cannot be padded", rand(1, 1, 4, 4), 2, 2, [[0, 0], [1, 0], [0, 0], [0, 0]]),
    Raises(ValueError, r"ceil_mode", rand(1, 1, 4, 4), 2, 2, "VALID", ceil_mode=True),
    Raises(ValueError, r"4-D.*\[1, 4, 4\]", rand(1, 4, 4), 2),
    Raises(ValueError, r"data_format.*'NCL'", rand(1, 1, 4, 4), 2, data_format="NCL"),
]
ADAPTIVE_1D = [Case(distinct(2, 2, 7), 3), Case(distinct(1, 2, 3), [5]), Case(distinct(0, 2, 3), 2)]
ADAPTIVE_2D = [Case(distinct(2, 2, 3, 3), 1), Case(distinct(1, 2, 3, 5), (None, 2)), Case(distinct(1, 1, 2, 2), 0)]
ADAPTIVE_3D = [Case(distinct(1, 2, 3, 2, 3), [2, 1, 2]), Case(distinct(0, 1, 2, 2, 2), 1)]
ADAPTIVE_ERRORS = [
    Raises(ValueError, r"output_size.*-1", rand(1, 1, 4, 4), -1),
    Raises(ValueError, r"nothing to pool", rand(1, 1, 0, 4), 2),
]

POOL_OPS = [
    OpSpec(F.max_pool1d, max_ref, cases=[*CASES_1D, Case(distinct(2, 2, 5), 2, return_mask=True)]),
    OpSpec(
        F.max_pool2d,
        max_ref,
        cases=[*CASES_2D, Case(distinct(1, 2, 4, 5), 3, 2, 1, return_mask=True)],
        errors=ERRORS_2D,
    ),
    OpSpec(F.max_pool3d, max_ref, cases=[*CASES_3D, Case(distinct(1, 1, 4, 2, 3), 2, return_mask=True)]),
    OpSpec(F.avg_pool1d, avg_ref, cases=[*CASES_1D, Case(rand(1, 2, 5), 4, 3, 1, exclusive=False, ceil_mode=True)]),
    OpSpec(
        F.avg_pool2d,
        avg_ref,
        cases=[
            *CASES_2D,
            Case(rand(1, 2, 3, 4), 3, 1, [0, 2, 1, 0], exclusive=False),
            Case(rand(1, 2, 4, 4), 2, padding=1, divisor_override=3),
        ],
        errors=[*ERRORS_2D, Raises(ValueError, r"divisor_override", rand(1, 1, 2, 2), 2, divisor_override=0)],
    ),
    OpSpec(F.avg_pool3d, avg_ref, cases=CASES_3D),
    OpSpec(F.adaptive_max_pool1d, adaptive_max_ref, cases=ADAPTIVE_1D),
    OpSpec(
        F.adaptive_max_pool2d,
        adaptive_max_ref,
        cases=[*ADAPTIVE_2D, Case(distinct(1, 2, 5, 3), 2, return_mask=True)],
        errors=ADAPTIVE_ERRORS,
    ),
    OpSpec(F.adaptive_max_pool3d, adaptive_max_ref, cases=ADAPTIVE_3D),
    OpSpec(F.adaptive_avg_pool1d, adaptive_avg_ref, cases=ADAPTIVE_1D),
    OpSpec(
        F.adaptive_avg_pool2d,
        adaptive_avg_ref,
        cases=[*ADAPTIVE_2D, Case(rand(1, 5, 3, 2), 2, data_format="NHWC")],
        errors=ADAPTIVE_ERRORS,
    ),
    OpSpec(F.adaptive_avg_pool3d, adaptive_avg_ref, cases=ADAPTIVE_3D),
]
