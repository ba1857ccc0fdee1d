"""Views, and copies that rearrange."""

import numpy as np

import sampan
import sampan.nn.functional as F
from tests.ops.spec import Case, Raises, moving, rand


def slice_key(x, axes, starts, ends, strides=None):
    key = [slice(None)] * x.ndim
    for axis, *bounds in zip(axes, starts, ends, strides or [1] * len(axes), strict=True):
        key[axis] = slice(*bounds)
    return tuple(key)


def sliced(x, *bounds):
    return x[slice_key(x, *bounds)]


def slice_scatter_ref(x, value, *bounds):
    x[slice_key(x, *bounds)] = value
    return x


def select_scatter_ref(x, value, axis, index):
    np.moveaxis(x, axis, 0)[index] = value
    return x


def diagonal_scatter_ref(x, value, *where):
    view = np.diagonal(x, *where)
    view.flags.writeable = True
    view[...] = value
    return x


def transpose_ref(x, *perm):
    return np.transpose(x, *perm) if len(perm) == 1 else np.swapaxes(x, *perm)


def squeeze_ref(x, axis=None):
    return np.squeeze(x, None if axis is None else tuple(a for a in np.atleast_1d(axis) if x.ndim and x.shape[a] == 1))


def unsqueeze_ref(x, axis):
    for item in np.atleast_1d(axis):
        x = np.expand_dims(x, int(item))
    return x


def flatten_ref(x, start=0, stop=-1):
    shape = x.shape or (1,)
    stop = stop % len(shape) + 1
    return x.reshape(*shape[:start], int(np.prod(shape[start:stop])), *shape[stop:])


def split_ref(x, sections, axis=0):
    if isinstance(sections, int):
        return np.split(x, sections, axis)
    sizes = [x.shape[axis] - sum(sections) - 1 if size == -1 else size for size in sections]
    return np.split(x, np.cumsum(sizes)[:-1], axis)


def slices_ref(x, axis=0, num=None):
    return list(np.moveaxis(x, axis, 0))


def padded(x, pairs, mode="constant", value=0):
    """NumPy's padding, after which negative counts crop."""
    options = {"constant_values": value} if mode == "constant" else {}
    x = np.pad(x, np.maximum(pairs, 0), {"replicate": "edge", "circular": "wrap"}.get(mode, mode), **options)
    return x[tuple(slice(max(-a, 0), size - max(-b, 0)) for (a, b), size in zip(pairs, x.shape, strict=True))]


def pad_row(name, pairs, shape, paddings, mode="constant", value=0, errors=(), **options):
    """`pairs` says, for each axis in order, what `paddings` has to mean."""
    return moving(
        lambda x: F.pad(x, paddings, mode, value, **options),
        lambda x: padded(x, pairs, mode, value),
        Case(rand(*shape)),
        Case(rand(0, *shape[1:])),
        errors=errors,
        name=f"pad_{name}",
    )


VIEWS = [
    moving(
        sampan.transpose,
        transpose_ref,
        Case(rand(2, 3, 4), [2, 0, -2]),
        Case(rand(3, 3), [1, 0]),
        Case(rand(2, 3, 4), 0, -1),
        Case(rand(), []),
        Case(rand(0, 3), [1, 0]),
        errors=[
            Raises(ValueError, r"transpose.*\[0, 1\].*\[2, 3, 4\]", rand(2, 3, 4), [0, 1]),
            Raises(ValueError, r"transpose.*twice", rand(2, 3), [1, -1]),
            Raises(ValueError, r"transpose.*axis 2", rand(2, 3), [0, 2]),
        ],
    ),
    moving(sampan.swapaxes, np.swapaxes, Case(rand(2, 3, 4), 1, 2), Case(rand(0, 2), 0, 1)),
    moving(sampan.permute, lambda x, *dims: x.transpose(*dims), Case(rand(2, 3, 4), 1, 2, 0), Case(rand(0, 2), [1, 0])),
    moving(
        sampan.t,
        np.transpose,
        Case(rand(2, 3)),
        Case(rand(0)),
        errors=[Raises(ValueError, r"at most 2.*\[1, 2, 3\]", rand(1, 2, 3))],
    ),
    moving(lambda x: x.T, np.transpose, Case(rand(2, 3, 4)), Case(rand(0, 2)), name="T"),
    moving(
        lambda x: x.mT,
        lambda x: np.swapaxes(x, -1, -2),
        Case(rand(2, 3, 4)),
        Case(rand(0, 2)),
        errors=[Raises(ValueError, r"mT.*\[3\]", rand(3))],
        name="mT",
    ),
    moving(
        sampan.moveaxis,
        np.moveaxis,
        Case(rand(2, 3, 4), 0, -1),
        Case(rand(2, 0, 4), (0, 2), (1, 0)),
        errors=[
            Raises(ValueError, r"moveaxis.*repeated", rand(2, 3, 4), (0, 2), (1, 1)),
            Raises(AssertionError, r"moveaxis.*axis 3", rand(2, 3, 4), 0, 3),
        ],
    ),
    moving(
        sampan.squeeze,
        squeeze_ref,
        Case(rand(1, 3, 1, known=(0, 2))),
        Case(rand(1, 3, 1), -1),
        Case(rand(1, 0, 2, known=(2,)), [0, 2]),
        Case(rand(), 0),
        errors=[Raises(ValueError, r"squeeze.*axis 2", rand(1, 3), 2)],
    ),
    moving(
        sampan.unsqueeze,
        unsqueeze_ref,
        Case(rand(2, 3), 1),
        Case(rand(2, 3), [2, 0]),
        Case(rand(2, 3), [-1, -3, 0]),
        Case(rand(), 0),
        Case(rand(0), -1),
        errors=[Raises(ValueError, r"unsqueeze.*axis 3", rand(2, 3), 3)],
    ),
    moving(
        sampan.flatten,
        flatten_ref,
        Case(rand(2, 3, 4)),
        Case(rand(2, 3, 2, 2), 1, -2),
        Case(rand()),
        Case(rand(0, 3, 2), 1),
        errors=[Raises(ValueError, r"flatten.*start_axis 1.*stop_axis 0", rand(2, 3), 1, 0)],
    ),
    moving(
        sampan.slice,
        sliced,
        Case(rand(4, 5), [0, -1], [1, -3], [2**31 - 1, 4]),
        Case(rand(4, 5), [1], [-9], [-1]),
        Case(rand(4, 5), [0], [3], [1]),
        errors=[Raises(ValueError, r"slice.*equally long", rand(4, 5), [0, 1], [0], [1])],
    ),
    moving(
        sampan.strided_slice,
        sliced,
        Case(rand(4, 7), [1, 0], [1, 9], [6, -9], [2, -1]),
        Case(rand(7), [0], [-2], [0], [-3]),
        Case(rand(7), [0], [3], [-1], [-1]),
        Case(rand(7), [0], [2], [7], [2**63 - 1]),
        errors=[Raises(ValueError, r"strided_slice.*zero", rand(4), [0], [0], [4], [0])],
    ),
    moving(
        sampan.narrow,
        lambda x, dim, start, length: np.take(x, np.arange(start, start + length), dim),
        Case(rand(3, 5), 1, -4, 2),
        Case(rand(3, 5), 0, 1, 0),
        Case(rand(5), 0, np.array(-3), np.array(2)),
        errors=[
            Raises(AssertionError, r"narrow.*2 elements from 3", rand(4), 0, 3, 2),
            Raises(AssertionError, "narrow", rand(3), 0, np.array(-5), 1),
            Raises(AssertionError, "narrow", rand(3), 0, 1, np.array(-1)),
        ],
    ),
    moving(
        sampan.diagonal,
        np.diagonal,
        Case(rand(3, 4)),
        Case(rand(3, 2, 4), 2, 0, 2),
        Case(rand(2, 3, 4), -1, -1, 1),
        Case(rand(2, 3), 5),
        errors=[
            Raises(IndexError, r"diagonal.*\[3\]", rand(3)),
            Raises(ValueError, r"diagonal.*differ", rand(3, 3), 0, 1, -1),
        ],
    ),
    moving(
        sampan.unbind,
        slices_ref,
        Case(rand(2, 3, known=(1,)), 1),
        Case(rand(2, 0, known=(0,))),
        errors=[Raises(ValueError, r"unbind.*axis 2", rand(2, 3), 2)],
    ),
]

WRITE_BACKS = [
    moving(
        sampan.slice_scatter,
        slice_scatter_ref,
        Case(rand(3, 6), rand(3, 2), [1], [4], [0], [-2]),
        Case(rand(3, 4), rand(1, 1), [0], [1], [3], [1]),
        Case(rand(3, 4), rand(0, 4), [0], [2], [1], [1]),
        errors=[Raises(ValueError, r"slice_scatter.*\[3\].*\[2\]", rand(4), rand(3), [0], [0], [2], [1])],
    ),
    moving(
        sampan.select_scatter,
        select_scatter_ref,
        Case(rand(2, 3, 4), rand(2, 4), 1, -1),
        Case(rand(2, 0), rand(0), 0, 1),
        errors=[Raises(IndexError, r"select_scatter.*index 2.*size 2", rand(2, 3), rand(3), 0, 2)],
    ),
    moving(
        sampan.diagonal_scatter,
        diagonal_scatter_ref,
        Case(rand(3, 2, 4), rand(2, 2), 2, 0, 2),
        Case(rand(2, 3), rand(0), 3),
    ),
]

COPIES = [
    moving(
        sampan.concat,
        np.concatenate,
        Case([rand(2, 3), rand(1, 3), rand(0, 3)]),
        Case((rand(2, 1, 2), rand(2, 3, 2)), -2),
        Case([rand(3)]),
        errors=[
            Raises(ValueError, r"concat.*\[2, 3\].*\[2, 4\]", [rand(2, 3), rand(2, 4)]),
            Raises(ValueError, r"concat.*float32.*int64", [rand(2), rand(2, dtype="int64")]),
            Raises(ValueError, r"concat.*0-D", [rand(), rand()]),
            Raises(ValueError, r"concat.*at least one", []),
        ],
    ),
    moving(
        sampan.stack,
        np.stack,
        Case([rand(2, 3), rand(2, 3)], -1),
        Case([rand(), rand(), rand()]),
        Case([rand(0, 2), rand(0, 2)], 1),
        errors=[Raises(ValueError, r"stack.*\[2\].*\[3\]", [rand(2), rand(3)])],
    ),
    moving(
        sampan.split,
        split_ref,
        Case(rand(2, 6), 3, -1),
        Case(rand(5, 2), [1, -1, 0, 2]),
        errors=[
            Raises(ValueError, r"split.*\[5\].*2 equal", rand(5), 2),
            Raises(ValueError, r"split.*\[1, 2\].*size 5", rand(5), [1, 2]),
            Raises(ValueError, r"split.*negative", rand(5), [6, -1]),
            Raises(ValueError, r"split.*only one", rand(5), [-1, -1]),
        ],
    ),
    moving(
        lambda x: sampan.split(x, 3)[1],
        lambda x: x[len(x) // 3 :][: len(x) // 3],
        Case(rand(6)),
        Case(rand(0)),
        name="one_part_of_split",
    ),
    moving(sampan.chunk, np.split, Case(rand(2, 4), 2, 1), Case(rand(0), 2)),
    moving(
        sampan.unstack,
        slices_ref,
        Case(rand(2, 3), -1, 3),
        Case(rand(2, 0, known=(0,))),
        errors=[Raises(ValueError, r"unstack.*num is 3", rand(2), 0, 3)],
    ),
    moving(
        sampan.tile,
        np.tile,
        Case(rand(2, 3), [2]),
        Case(rand(3), [2, 1, 2]),
        Case(rand(), [3]),
        Case(rand(2, 3), [0, 1]),
        errors=[Raises(ValueError, r"tile.*\[-1\]", rand(2), [-1])],
    ),
    moving(
        sampan.repeat_interleave,
        lambda x, repeats, axis=None, output_size=None: np.repeat(x, repeats, axis),
        Case(rand(2, 3), 2),
        Case(rand(2, 3), 3, 0),
        Case(rand(2, 3), np.array([2, 0, 1], "int32"), -1),
        Case(rand(2), np.array([1, 2]), output_size=3),
        Case(rand(0, 2), 2, 1),
        errors=[
            Raises(ValueError, r"repeat.*element 1 is -1", rand(2), np.array([1, -1])),
            Raises(ValueError, r"repeat.*each of 3", rand(3), np.array([1, 1])),
            Raises(ValueError, r"repeat_interleave.*positive", rand(3), 0),
            Raises(ValueError, r"repeat_interleave.*positive", rand(3), np.array(-1)),
        ],
    ),
    moving(
        sampan.flip,
        np.flip,
        Case(rand(2, 3, 5), axis=1),
        Case(rand(2, 3), axis=(0, -1)),
        Case(rand(), axis=()),
        Case(rand(0, 3), axis=0),
        errors=[
            Raises(ValueError, r"flip.*axis 2", rand(2, 3), axis=2),
            Raises(ValueError, r"flip.*twice", rand(2, 3), axis=(0, -2)),
        ],
    ),
    moving(
        sampan.roll,
        lambda x, shifts, axis=None: np.roll(x, shifts, None if axis == [] else axis),
        Case(rand(2, 3), 2),
        Case(rand(2, 3), 1, []),
        Case(rand(3, 5), (-7, 1), (1, 0)),
        Case(rand(5), (1, 3), (0, -1)),
        Case(rand(0, 2), 1, 0),
        errors=[Raises(ValueError, r"roll.*shift for each", rand(2, 3), (1, 1), 0)],
    ),
    moving(
        sampan.expand_as,
        lambda x, y: np.broadcast_to(x, y.shape),
        Case(rand(3, 1), rand(2, 3, 2, grad=False)),
        Case(rand(1), rand(0, grad=False)),
    ),
    moving(sampan.broadcast_to, np.broadcast_to, Case(rand(1, 3), [2, 2, 3]), Case(rand(1), [0])),
    moving(
        sampan.broadcast_tensors,
        lambda items: np.broadcast_arrays(*items),
        Case([rand(2, 1), rand(3), rand(2, 3)]),
        Case([rand(0, 1), rand()]),
        errors=[Raises(ValueError, r"broadcast_tensors.*\[2\].*\[3\]", [rand(2), rand(3)])],
    ),
    *(
        moving(
            function,
            ref,
            Case(rand(2, 3, 4)),
            Case(rand(4, 3), -1),
            Case(rand(3, 4), 2),
            Case(rand(2, 2), 9),
            Case(rand(0, 3)),
            errors=[Raises(ValueError, r"tri[lu].*\[3\]", rand(3))],
            inplace=twin,
        )
        for function, ref, twin in [(sampan.tril, np.tril, sampan.tril_), (sampan.triu, np.triu, sampan.triu_)]
    ),
]

NONE = (0, 0)
PADDING = [
    pad_row("every_axis", [(1, 0), (2, 1)], (2, 3), [1, 0, 2, 1], value=1),
    pad_row("from_the_right", [(2, 1), (1, 0)], (2, 3), [1, 0, 2, 1], pad_from_left_axis=False),
    pad_row("last_axis", [NONE, NONE, NONE, (1, 2)], (1, 2, 2, 3), [1, 2], data_format="NHWC"),
    pad_row("channels_last", [NONE, (2, 0), (0, 1), NONE], (1, 2, 3, 2), [0, 1, 2, 0], data_format="NHWC"),
    pad_row(
        "cropping",
        [NONE, NONE, (-1, 2)],
        (1, 2, 3),
        [-1, 2],
        errors=[Raises(ValueError, r"pad.*two paddings", rand())],
    ),
    pad_row("cropping_it_all", [NONE, (-4, 3)], (2, 3), [-4, 3], value=1),
    pad_row(
        "reflect",
        [NONE, NONE, (1, 0), (2, 3)],
        (1, 2, 2, 4),
        [2, 3, 1, 0],
        "reflect",
        errors=[
            Raises(ValueError, r"pad.*less than the size 3.*2 and 3", rand(1, 1, 2, 3)),
            Raises(ValueError, r"pad.*needs 2 paddings", rand(1, 2, 4)),
            Raises(AssertionError, r"pad.*3, 4 or 5", rand(2, 4)),
        ],
    ),
    pad_row(
        "replicate",
        [NONE, (4, -1), NONE],
        (1, 3, 2),
        [4, -1],
        "replicate",
        data_format="NLC",
        errors=[Raises(ValueError, r"pad.*nothing to pad with", rand(1, 0, 2))],
    ),
    pad_row("circular", [NONE, NONE, (0, 1), (1, 0), (5, 4)], (1, 1, 2, 2, 3), [5, 4, 1, 0, 0, 1], "circular"),
    moving(
        F.zeropad2d,
        lambda x, padding: padded(x, [NONE, NONE, padding[2:], padding[:2]]),
        Case(rand(1, 2, 2, 3), [1, 0, 2, 1]),
        Case(rand(1, 1, 0, 2), [1, 1, 1, 1]),
    ),
]
