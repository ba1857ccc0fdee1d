import itertools
import math

import numpy as np
from scipy import ndimage

import sampan.nn.functional as F
from tests.ops.spec import ALL, FLOATING, Case, OpSpec, Raises, rand, values


def keys_kernel(distance, a):
    d = np.abs(distance)
    return np.where(d < 1, (a + 2) * d**3 - (a + 3) * d**2 + 1, np.where(d < 2, a * (d**3 - 5 * d**2 + 8 * d - 4), 0))


def resizing_matrix(n, m, ratio, mode, align_corners, align_mode, antialias):
    results, sources = np.arange(m), np.arange(n)
    if mode == "nearest":
        return np.eye(n)[(results.astype("float32") * np.float32(ratio)).astype(int)]
    if mode == "area":
        inside = (sources >= results[:, None] * n // m) & (sources < -(-(results[:, None] + 1) * n // m))
        return inside / inside.sum(1, keepdims=True)
    if antialias:
        distance = (sources + 0.5 - ratio * (results[:, None] + 0.5)) / max(ratio, 1)
        weights = keys_kernel(distance, -0.5) if mode == "bicubic" else np.maximum(1 - abs(distance), 0)
        return weights / weights.sum(1, keepdims=True)
    places = results * ratio if align_corners or (align_mode and mode != "bicubic") else (results + 0.5) * ratio - 0.5
    if mode != "bicubic":
        return np.stack([np.interp(places, sources, column) for column in np.eye(n)], 1)
    extended = np.arange(-3, n + 3)
    return keys_kernel(places[:, None] - extended, -0.75) @ np.eye(n)[extended.clip(0, n - 1)]


def interpolate_ref(
    x,
    size=None,
    scale_factor=None,
    mode="nearest",
    align_corners=False,
    align_mode=0,
    data_format="NCHW",
    recompute_scale_factor=None,
    antialias=False,
):
    axes = range(1, x.ndim - 1) if data_format.endswith("C") else range(2, x.ndim)
    old = np.array([x.shape[axis] for axis in axes])
    new = np.broadcast_to(size if scale_factor is None else old * scale_factor, old.shape).astype(int)
    ratios = old / new if scale_factor is None or recompute_scale_factor else np.ones(len(old)) / scale_factor
    if align_corners:
        ratios = (old - 1) / np.maximum(new - 1, 1)
    if len(axes) == 2 and not antialias:
        ratios[new == 1] = 0
    for axis, n, m, ratio in zip(axes, old, new, ratios, strict=True) if (old != new).any() else ():
        matrix = resizing_matrix(n, m, ratio, mode, align_corners, align_mode, antialias)
        x = (
            x.take(matrix.argmax(1), axis)
            if mode == "nearest"
            else np.moveaxis(np.tensordot(matrix, x, (1, axis)), 0, axis)
        )
    return x


def grid_sample_ref(x, grid, mode="bilinear", padding_mode="zeros", align_corners=True):
    sizes = np.array(x.shape[2:])
    points = (grid[..., ::-1] + 1) / 2 * (sizes - 1) if align_corners else (grid[..., ::-1] + 1) / 2 * sizes - 0.5
    beyond = {"zeros": "grid-constant", "border": "nearest", "reflection": "mirror" if align_corners else "reflect"}
    out = np.zeros(x.shape[:2] + grid.shape[1:-1])
    for n, c in np.ndindex(x.shape[:2]) if out.size else ():
        out[n, c] = ndimage.map_coordinates(
            x[n, c], np.moveaxis(points[n], -1, 0), order=int(mode == "bilinear"), mode=beyond[padding_mode]
        )
    return out


def affine_grid_ref(theta, out_shape, align_corners=True):
    lines = [np.linspace(-1, 1, n) * (n > 1 if align_corners else (n - 1) / n) for n in out_shape[2:]]
    points = np.stack([*np.meshgrid(*lines, indexing="ij")[::-1], np.ones(out_shape[2:])], -1)
    return np.einsum("nij,...j->n...i", theta, points)


def channels_first(reference):
    def wrapped(x, *args, data_format="NCHW"):
        if data_format == "NCHW":
            return reference(x, *args)
        return np.moveaxis(reference(np.moveaxis(x, 3, 1), *args), 1, 3)

    return wrapped


@channels_first
def pixel_shuffle_ref(x, r):
    n, c, h, w = x.shape
    out = np.empty((n, c // r**2, h * r, w * r), x.dtype)
    for i, j in np.ndindex(r, r):
        out[:, :, i::r, j::r] = x[:, i * r + j :: r * r]
    return out


@channels_first
def pixel_unshuffle_ref(x, r):
    return np.stack([x[:, c, i::r, j::r] for c, i, j in np.ndindex(x.shape[1], r, r)], 1)


@channels_first
def channel_shuffle_ref(x, groups):
    channels = np.arange(x.shape[1])
    return x[:, channels % groups * (len(channels) // groups) + channels // groups]


@channels_first
def temporal_shift_ref(x, seg_num, ratio=0.25):
    first, second = int(x.shape[1] * ratio), int(x.shape[1] * 2 * ratio)
    out = x.copy()
    for frame in range(len(x)):
        out[frame, :first] = x[frame - 1, :first] if frame % seg_num else 0
        out[frame, first:second] = x[frame + 1, first:second] if (frame + 1) % seg_num else 0
    return out


def block_positions(size, kernel_sizes, strides=1, paddings=0, dilations=1):
    """[taps, blocks] of positions in a flat image, with -1 for the padding."""
    kernel, step, gap = (np.broadcast_to(item, 2) for item in (kernel_sizes, strides, dilations))
    top, left, bottom, right = np.resize(paddings, 4)
    pixels = np.pad(np.arange(math.prod(size)).reshape(size), [(top, bottom), (left, right)], constant_values=-1)
    windows = np.lib.stride_tricks.sliding_window_view(pixels, tuple((kernel - 1) * gap + 1))
    return windows[:: step[0], :: step[1], :: gap[0], :: gap[1]].reshape(-1, kernel.prod()).T


def unfold_ref(x, *args):
    n, c, h, w = x.shape
    places = block_positions((h, w), *args)
    return np.pad(x.reshape(n, c, h * w), [(0, 0), (0, 0), (0, 1)])[..., places].reshape(
        n, c * len(places), places.shape[1]
    )


def fold_ref(x, size, *args):
    places = block_positions(size, *args)
    n, c = len(x), x.shape[1] // len(places)
    out = np.zeros((n, c, math.prod(size) + 1))
    np.add.at(out, (..., places), x.reshape(n, c, *places.shape))
    return out[..., :-1].reshape(n, c, *size)


IMAGE = rand(1, 2, 4, 5)
# Exact in every dtype, and away from the pixels and the midpoints between them.
PLACES = np.random.default_rng(0).choice(
    [-2.34375, -1.09375, -0.59375, -0.09375, 0.28125, 0.84375, 1.15625, 3.40625], 24
)
GRID = values(PLACES.reshape(2, 2, 3, 2))

SAMPLING_OPS = [
    OpSpec(
        F.interpolate,
        interpolate_ref,
        tolerance=8,
        cases=[
            Case(IMAGE, scale_factor=2),
            Case(rand(1, 1, 3, 26), [2, 22]),
            Case(rand(2, 3, 2, 3), scale_factor=[1.5, 2.7], data_format="NHWC"),
            Case(rand(1, 1, 2, 19), [5, 41], mode="bilinear"),
            Case(rand(1, 1, 7, 70), [2, 9], mode="bilinear", align_mode=1),
            Case(IMAGE, [7, 3], mode="bilinear", align_corners=True),
            Case(IMAGE, [1, 1], mode="bilinear"),
            Case(IMAGE, scale_factor=1.1, mode="bilinear"),
            Case(IMAGE, scale_factor=1.5, mode="bilinear", recompute_scale_factor=True),
            Case(rand(1, 2, 3, 18), scale_factor=1.5, mode="bilinear", data_format="NHWC"),
            Case(rand(1, 1, 3, 9), [6, 17], mode="bicubic", align_corners=True),
            Case(IMAGE, [3, 9], mode="bicubic"),
            Case(rand(1, 1, 9, 11), [4, 3], mode="bilinear", antialias=True),
            Case(rand(1, 1, 9, 4), [4, 7], mode="bicubic", antialias=True),
            Case(rand(2, 2, 5), [1], mode="linear", data_format="NCW"),
            Case(rand(1, 2, 2, 3, 2), [3, 2, 5], mode="trilinear", data_format="NCDHW"),
            Case(rand(1, 3, 2, 2, 2), scale_factor=[0.7, 2, 1], data_format="NDHWC"),
            Case(IMAGE, [3, 2], mode="area"),
            Case(rand(0, 2, 4, 5), [3, 3], mode="bilinear"),
        ],
        errors=[
            Raises(ValueError, r"one of size and scale_factor", IMAGE),
            Raises(ValueError, r"2 items.*\[3\]", IMAGE, [3]),
            Raises(AssertionError, r"positive.*\[0, 3\]", IMAGE, [0, 3]),
            Raises(ValueError, r"positive.*\[0, 0\]", IMAGE, scale_factor=0.1),
            Raises(ValueError, r"positive.*-2", IMAGE, scale_factor=-2),
            Raises(ValueError, r"positive", rand(1, 2, 0, 5), [3, 3]),
            Raises(ValueError, r"'linear' is for 1", IMAGE, [3, 3], mode="linear"),
            Raises(ValueError, r"align_corners", IMAGE, [3, 3], align_corners=True),
            Raises(ValueError, r"antialias", IMAGE, [3, 3], antialias=True),
            Raises(ValueError, r"data_format.*'NCL'", IMAGE, [3, 3], data_format="NCL"),
            Raises(RuntimeError, r"floating.*int32", rand(1, 1, 2, 2, dtype="int32"), [3, 3], mode="bilinear"),
        ],
    ),
    OpSpec(
        F.upsample,
        interpolate_ref,
        dtypes=("bool", "uint8", "int64", "float32"),
        exact=True,
        cases=[
            Case(IMAGE, [6, 3]),
            Case(rand(1, 2, 3, 2), scale_factor=2, data_format="NHWC"),
            Case(rand(0, 1, 2, 2), 3),
        ],
    ),
    OpSpec(
        F.grid_sample,
        grid_sample_ref,
        tolerance=8,
        cases=[
            *(
                Case(rand(2, 2, 4, 5), GRID, "bilinear", padding, corners)
                for padding, corners in itertools.product(("zeros", "border", "reflection"), (True, False))
            ),
            Case(rand(2, 19, 4, 5), GRID, "nearest"),
            Case(rand(2, 1, 1, 3), GRID, "bilinear", "reflection"),
            Case(rand(2, 2, 3, 2, 4), values(PLACES.reshape(2, 2, 1, 2, 3) / 2), align_corners=False),
            Case(IMAGE, rand(1, 0, 3, 2)),
        ],
        errors=[
            Raises(ValueError, r"grid_sample.*\[1, 2, 4, 5\] and \[2, 2, 3, 2\]", IMAGE, GRID),
            Raises(ValueError, r"'bicubic'", IMAGE, rand(1, 1, 1, 2), "bicubic"),
            Raises(ValueError, r"'wrap'", IMAGE, rand(1, 1, 1, 2), "bilinear", "wrap"),
        ],
    ),
    OpSpec(
        F.affine_grid,
        affine_grid_ref,
        tolerance=4,
        cases=[
            Case(rand(2, 2, 3), [2, 1, 3, 4]),
            Case(rand(1, 2, 3), [1, 1, 1, 2]),
            Case(rand(1, 3, 4), [1, 1, 2, 3, 2], False),
            Case(rand(0, 2, 3), [0, 1, 3, 4]),
        ],
        errors=[Raises(ValueError, r"theta.*\[1, 3, 4\]", rand(1, 3, 4), [1, 1, 2, 2])],
    ),
    OpSpec(
        F.pixel_shuffle,
        pixel_shuffle_ref,
        dtypes=ALL,
        cases=[Case(rand(2, 8, 3, 2), 2), Case(rand(1, 2, 1, 18), 3, data_format="NHWC"), Case(rand(0, 4, 2, 3), 2)],
        errors=[Raises(ValueError, r"channels.*multiple of 4", IMAGE, 2), Raises(TypeError, r"2\.0", IMAGE, 2.0)],
    ),
    OpSpec(
        F.pixel_unshuffle,
        pixel_unshuffle_ref,
        cases=[Case(rand(2, 2, 4, 6), 2), Case(rand(1, 3, 6, 2), 3, data_format="NHWC"), Case(rand(0, 1, 2, 2), 2)],
        errors=[Raises(ValueError, r"width.*multiple of 2", IMAGE, 2)],
    ),
    OpSpec(
        F.channel_shuffle,
        channel_shuffle_ref,
        cases=[Case(rand(2, 6, 1, 2), 2), Case(rand(1, 2, 1, 6), 3, data_format="NHWC"), Case(rand(0, 4, 2, 2), 2)],
        errors=[Raises(ValueError, r"multiple of 3", IMAGE, 3), Raises(ValueError, r"positive", IMAGE, 0)],
    ),
    OpSpec(
        F.temporal_shift,
        temporal_shift_ref,
        cases=[
            Case(rand(6, 7, 1, 2), 3),
            Case(rand(2, 1, 2, 5), 1, 0.4, data_format="NHWC"),
            Case(rand(0, 4, 1, 1), 2),
        ],
        errors=[Raises(ValueError, r"2 frames", IMAGE, 2), Raises(ValueError, r"shift_ratio", IMAGE, 1, 0.5)],
    ),
    OpSpec(
        F.unfold,
        unfold_ref,
        dtypes=(*FLOATING, "int32"),
        cases=[Case(IMAGE, 2), Case(IMAGE, [2, 3], [2, 1], [1, 0, 0, 2], [1, 2]), Case(rand(0, 2, 3, 3), 3, 1, [1, 2])],
        errors=[Raises(ValueError, r"do not fit", IMAGE, 5), Raises(ValueError, r"strides.*0", IMAGE, 2, 0)],
    ),
    OpSpec(
        F.fold,
        fold_ref,
        cases=[
            Case(rand(2, 8, 12), [4, 5], 2),
            Case(rand(1, 6, 6), [4, 5], [2, 3], [2, 1], [1, 0, 0, 2], [1, 2]),
            Case(rand(0, 4, 4), [3, 3], 2),
        ],
        errors=[Raises(ValueError, r"fold.*\[1, 4, 3\]", rand(1, 4, 3), [3, 3], 2)],
    ),
]
