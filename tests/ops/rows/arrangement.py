"""Stacking, cutting, filling, patterns, and other views of memory."""

import warnings

import numpy as np
import scipy.linalg
from numpy.lib import stride_tricks

import sampan
from tests.ops.spec import COMPLEX, DTYPE, FLOAT_32_64, Case, Raises, bools, composed, ints, rand

Tensor = sampan.Tensor
EVERY_RANK = Case(rand(), rand(2), rand(0, 3), rand(2, 1, 2))


def on_copy(method):
    return lambda x, *args, **kwargs: method(x.clone(), *args, **kwargs)


def unfold(x, axis, size, step):
    windows = stride_tricks.sliding_window_view(x, size, axis)
    return windows[(slice(None),) * (axis % x.ndim) + (slice(None, None, step),)]


def as_strided(x, shape, stride, offset=0):
    return stride_tricks.as_strided(x.ravel()[offset:], shape, [step * x.itemsize for step in stride])


def as_strided_by_elements(x, shape, stride, offset=0):
    return sampan.as_strided(x.clone(), shape, stride, offset * x.element_size())


def crop(x, shape, offsets):
    return x[tuple(slice(at, None if size == -1 else at + size) for at, size in zip(offsets, shape, strict=True))]


def diag_embed(x, offset=0, dim1=-2, dim2=-1):
    size = x.shape[-1] + abs(offset)
    matrices = np.array([np.diag(row, offset) for row in x.reshape(-1, x.shape[-1])])
    return np.moveaxis(matrices.reshape(*x.shape[:-1], size, size), [-2, -1], [dim1, dim2])


def index_fill(x, index, axis, value):
    np.moveaxis(x, axis, 0)[index] = value
    return x


def masked_scatter(x, mask, value):
    x, mask = (array.copy() for array in np.broadcast_arrays(x, mask))
    np.place(x, mask, value)
    return x


def scatter_reduce(x, dim, index, src, reduce="sum"):
    places = list(np.indices(index.shape))
    places[dim] = index
    {"sum": np.add, "prod": np.multiply}[reduce].at(x, tuple(places), src[tuple(map(slice, index.shape))])
    return x


def fill_diagonal(x, value, offset=0, wrap=False):
    np.fill_diagonal(x[:, offset:] if offset >= 0 else x[-offset:], value, wrap)
    return x


def fill_diagonal_tensor(x, y):
    x[np.diag_indices(len(y))] = y
    return x


def closed_range(*args, **kwargs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        return sampan.range(*args, **kwargs)


STACKING_OPS = [
    *(
        composed(getattr(sampan, name), getattr(np, name), EVERY_RANK)
        for name in ("atleast_1d", "atleast_2d", "atleast_3d")
    ),
    composed(sampan.hstack, np.hstack, Case([rand(), rand(2)]), Case([rand(2, 3), rand(2, 0)])),
    composed(sampan.vstack, np.vstack, Case([rand(3), rand(2, 3), rand(0, 3)])),
    composed(sampan.dstack, np.dstack, Case([rand(3), rand(1, 3), rand(1, 3, 0)])),
    composed(sampan.column_stack, np.column_stack, Case([rand(3), rand(3, 2), rand(3, 0)]), Case([rand(), rand()])),
    composed(
        sampan.block_diag,
        lambda blocks: scipy.linalg.block_diag(*blocks),
        Case([rand(), rand(2), rand(2, 3), rand(0, 1)]),
        errors=[Raises(ValueError, "at most 2", [rand(1, 2, 3)])],
    ),
    composed(
        sampan.tensor_split,
        np.array_split,
        Case(rand(7), 3),
        Case(rand(2, 2), 3, -1),
        Case(rand(6), [4, 1, -1, 9]),
        errors=[Raises(ValueError, "positive", rand(3), 0)],
    ),
    composed(sampan.hsplit, np.hsplit, Case(rand(4), 2), Case(rand(2, 3), [0, 2])),
    composed(sampan.vsplit, np.vsplit, Case(rand(3, 2), [0, 2]), errors=[Raises(ValueError, "at least 2", rand(4), 2)]),
    composed(sampan.dsplit, np.dsplit, Case(rand(1, 2, 3), [0, 2])),
    composed(Tensor.split_with_sizes, lambda x, sizes: np.split(x, np.cumsum(sizes)[:-1]), Case(rand(5), [2, 0, 3])),
    composed(Tensor.repeat, lambda x, *counts: np.tile(x, counts), Case(rand(3), 2, 2), Case(rand(0, 3), 2)),
    composed(
        sampan.rot90,
        np.rot90,
        *(Case(rand(2, 3, 4), k, [2, 0]) for k in range(-1, 3)),
        Case(rand(0, 2)),
        errors=[Raises(ValueError, "two different", rand(2, 3), 1, [0, -2])],
    ),
    composed(
        sampan.crop,
        crop,
        Case(rand(3, 5), [2, -1], [1, 2]),
        Case(rand(3, 5), np.array([-1, 2]), [1, 2]),
        Case(rand(3), [0], [3]),
        Case(rand(3, 5), np.array([-1, 2], "int32"), np.array([1, 2], "int64")),
        known_sizes=True,
        errors=[
            Raises(ValueError, "does not fit", rand(3), [2], [2]),
            Raises(ValueError, "does not fit", rand(3), [2], np.array([-3])),
        ],
    ),
]

MEMORY_OPS = [
    composed(
        lambda x, shape: x.contiguous().view(shape),
        np.reshape,
        Case(rand(2, 6), [3, -1]),
        Case(rand(0, 2), [2, 0]),
        name="view",
    ),
    composed(
        lambda x, dtype: x.contiguous().view(dtype),
        lambda x, dtype: x.view(dtype),
        *(Case(rand(3, 4), dtype) for dtype in ("int32", "uint8", "int64")),
        Case(rand(0, 4), "int64"),
        name="view_dtype",
        dtypes=("float32", "int16"),
        exact=True,
        grad_order=0,
        errors=[Raises(ValueError, "whole number", rand(3), "float64"), Raises(ValueError, "0-D", rand(), "int8")],
    ),
    composed(
        lambda x, other: x.contiguous().view_as(other),
        lambda x, other: x.reshape(other.shape),
        Case(rand(2, 3), rand(6)),
        Case(rand(0), rand(2, 0)),
        name="view_as",
    ),
    composed(sampan.ravel, np.ravel, Case(rand(2, 3)), Case(rand()), Case(rand(0, 2))),
    composed(
        sampan.unflatten,
        lambda x, axis, shape: x.reshape(len(x), 2, 3),
        Case(rand(2, 6), -1, [2, -1]),
        Case(rand(0, 6), 1, (-1, 3)),
    ),
    composed(
        sampan.unfold,
        unfold,
        Case(rand(2, 7, 3), 1, 3, 2),
        Case(rand(2, 7), -1, 2, 3),
        Case(rand(3, 0), 0, 3, 1),
        errors=[Raises(ValueError, "size must be", rand(3), 0, 4, 1), Raises(ValueError, "step", rand(3), 0, 2, 0)],
    ),
    composed(
        as_strided_by_elements,
        as_strided,
        Case(rand(3, 4), [3, 2], [2, 1], 1),
        Case(rand(5), [2, 3], [0, -2], 4),
        Case(rand(3), [0, 2], [9, 9]),
        name="as_strided",
        no_graph="it depends on where in memory its argument lies",
        errors=[Raises(ValueError, "element 0 to 4", rand(4), [3], [2]), Raises(ValueError, "-1", rand(4), [2], [-1])],
    ),
    *(
        composed(
            function,
            lambda x: x[..., 0] + 1j * x[..., 1],
            Case(rand(3, 4, 2)),
            Case(rand(2)),
            Case(rand(0, 2)),
            errors=[Raises(ValueError, "size 2", rand(3))],
        )
        for function in (sampan.as_complex, sampan.view_as_complex)
    ),
    *(
        composed(
            function,
            lambda x: np.stack([x.real, x.imag], -1),
            Case(rand(2, 3)),
            Case(rand()),
            Case(rand(0)),
            dtypes=COMPLEX,
        )
        for function in (sampan.as_real, sampan.view_as_real)
    ),
]

FILLING_OPS = [
    composed(
        sampan.take,
        lambda x, index, mode="raise": np.take(x, index, mode=mode),
        Case(rand(2, 3), ints(2, 2, low=-6, high=6)),
        *(Case(rand(2, 3), ints(7, low=-9, high=9, dtype="int32"), mode) for mode in ("wrap", "clip")),
        Case(rand(3), ints(0, high=1)),
        errors=[Raises(ValueError, "7", rand(3), np.array([7])), Raises(TypeError, "int32", rand(3), rand(1))],
    ),
    composed(
        sampan.index_fill,
        index_fill,
        Case(rand(2, 4, 3), np.array([3, 0, 3]), 1, 2.5),
        Case(rand(2, 3), np.array([1]), -1, rand()),
        Case(rand(3), ints(0, high=1), 0, 1),
        inplace=sampan.index_fill_,
        errors=[Raises(ValueError, r"got \[1\] and \[2\]", rand(3), np.array([0]), 0, rand(2))],
    ),
    composed(
        sampan.masked_scatter,
        masked_scatter,
        Case(rand(2, 4), bools(4), rand(3, 3)),
        Case(rand(0), bools(0), rand(1)),
        inplace=sampan.masked_scatter_,
        errors=[Raises(AssertionError, "picks 2 elements", rand(2), np.array([True]), rand(1))],
    ),
    composed(
        sampan.scatter_add,
        scatter_reduce,
        Case(rand(3, 4), 0, ints(4, 3, high=3), rand(5, 4)),
        Case(rand(3), 0, ints(0, high=1), rand(0)),
        inplace=sampan.scatter_add_,
    ),
    composed(
        sampan.scatter_reduce,
        scatter_reduce,
        Case(rand(2, 3), 1, ints(2, 4, high=3), rand(2, 4), "prod"),
        Case(rand(3), 0, ints(0, high=1), rand(0), "sum"),
        errors=[Raises(ValueError, "reduce must be", rand(3), 0, np.array([0]), rand(1), "add")],
    ),
    composed(
        sampan.multiplex,
        lambda inputs, index: np.choose(index, inputs),
        Case([rand(4, 2), rand(4, 2), rand(4, 2)], ints(4, 1, high=3, dtype="int32")),
        Case([rand(0, 2), rand(0, 2)], ints(0, 1, high=2)),
        errors=[Raises(ValueError, "column", [rand(2, 2), rand(2, 2)], np.arange(2))],
    ),
    composed(
        sampan.shard_index,
        lambda x, count, shards, shard: np.where((x >= 4 * shard) & (x < 4 * shard + 4), x - 4 * shard, -1),
        Case(rand(9, 1, low=0), 10, 3, 1),
        Case(rand(0, 1), 10, 3, 0),
        dtypes=("int32", "int64"),
        errors=[Raises(ValueError, "but got 30", np.array([[30]]), 20, 2, 0)],
    ),
    composed(
        on_copy(Tensor.fill_diagonal_),
        fill_diagonal,
        Case(rand(3, 4), 7, 2),
        Case(rand(4, 2), 7, -1),
        Case(rand(7, 2), 7, wrap=True),
        Case(rand(2, 2, 2), 7),
        Case(rand(0, 2), 7),
        name="fill_diagonal_",
        errors=[Raises(ValueError, "no diagonal", rand(2, 2, 3), 1)],
    ),
    composed(
        Tensor.fill_diagonal_tensor,
        fill_diagonal_tensor,
        Case(rand(3, 4), rand(3)),
        Case(rand(0, 2), rand(0)),
        inplace=Tensor.fill_diagonal_tensor_,
    ),
]

PATTERN_OPS = [
    composed(
        sampan.diag_embed,
        diag_embed,
        Case(rand(3)),
        Case(rand(2, 3), -1, 2, 0),
        Case(rand(0, 2), 1),
        errors=[Raises(IndexError, "axis -2", rand()), Raises(ValueError, "must differ", rand(2), 0, 0, -2)],
    ),
    composed(sampan.diagflat, np.diagflat, Case(rand(2, 2), -1), Case(rand()), Case(rand(0))),
    *(
        composed(
            function,
            lambda row, col, offset=0, dtype="int64", ref=ref: np.array(ref(row, offset, col), dtype),
            Case(3, 4, 1, "int32"),
            Case(3, None),
            Case(0, 2),
            dtypes=("int64",),
            errors=[Raises(TypeError, "not negative", -1, 2)],
        )
        for function, ref in [(sampan.tril_indices, np.tril_indices), (sampan.triu_indices, np.triu_indices)]
    ),
    composed(
        sampan.logspace,
        lambda start, stop, num, base, dtype: np.logspace(start, stop, int(num), base=base, dtype=dtype),
        Case(0, 3, 4, 10.0, DTYPE),
        Case(-1, 0.5, 3, 2.0, DTYPE),
        Case(0, 1, 0, 2.0, DTYPE),
        Case(0, 2, 3.0, 2.0, DTYPE),
        dtypes=("int32", *FLOAT_32_64),
        out_dtype=lambda dtype: dtype,
    ),
    composed(
        closed_range,
        lambda start, end, step, dtype: np.arange(start, end + step / 100, step),
        Case(1, 4, 1, DTYPE),
        Case(np.array(2.0), 0, -0.5, DTYPE),
        Case(3, 1, 1, DTYPE),
        name="range",
    ),
    composed(sampan.rank, lambda x: np.int32(x.ndim), Case(rand(0, 3)), Case(rand())),
    composed(
        lambda x: (x.new_zeros(2, 1), x.new_ones([2], dtype="int32"), x.new_full([0], 3), x.new_empty([0])),
        lambda x: (np.zeros((2, 1)), np.ones(2, "int32"), np.zeros(0), np.zeros(0)),
        Case(rand(3)),
        name="new_full",
    ),
]
