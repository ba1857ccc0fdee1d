"""Gathers, scatters, masks and sorting."""

import numpy as np

import sampan
import sampan.nn.functional as F
from tests.ops.spec import (
    FLOATING,
    NUMERIC,
    REAL,
    Case,
    OpSpec,
    Raises,
    bools,
    distinct,
    ints,
    moving,
    rand,
    values,
)

A = np.array
NO_INDEX = np.zeros(0, "int64")


def adding(function, ref, *cases, errors=(), dtypes=NUMERIC, **options):
    return OpSpec(function, ref=ref, cases=cases, errors=errors, dtypes=dtypes, **options)


def gather_ref(x, index, axis=0):
    return np.take(x, index[:, 0] if index.ndim == 2 else index, axis)


def points(index):
    return tuple(np.moveaxis(index, -1, 0))


def gather_nd_ref(x, index):
    return x[points(index)] if index.shape[-1] else np.broadcast_to(x, index.shape[:-1] + x.shape)


def scatter_nd_add_ref(x, index, updates):
    np.add.at(x, points(index), updates)
    return x


def scatter_ref(x, index, updates, overwrite=True):
    if not overwrite:
        x[index] = 0
    for row, update in zip(index.ravel(), updates if index.ndim else [updates], strict=False):
        x[row] = update if overwrite else x[row] + update
    return x


def index_add_ref(x, index, axis, value, alpha=1):
    np.add.at(np.moveaxis(x, axis, 0), index, alpha * np.moveaxis(value, axis, 0))
    return x


def index_put_ref(x, indices, value, accumulate=False):
    if accumulate:
        np.add.at(x, tuple(indices), value)
    else:
        x[tuple(indices)] = value
    return x


def take_along_axis_ref(x, indices, axis, broadcast=True):
    if not broadcast:
        x = x[tuple(slice(None if i == axis else size) for i, size in enumerate(indices.shape))]
    return np.take_along_axis(x, indices, axis)


def put_along_axis_ref(x, indices, given, axis, reduce="assign", include_self=True, broadcast=True):
    if broadcast:
        indices = np.broadcast_to(indices, [indices.shape[i] if i == axis else n for i, n in enumerate(x.shape)])
    if broadcast or np.ndim(given) == 0:
        given = np.broadcast_to(given, indices.shape)
    arrivals = {}
    for source in np.ndindex(indices.shape):
        place = (*source[:axis], indices[source] % x.shape[axis], *source[axis + 1 :])
        arrivals.setdefault(place, [x[place]] * include_self).append(given[source])
    for place, items in arrivals.items():
        mean = np.mean if x.dtype.kind in "fc" else lambda items: np.sum(items, dtype=x.dtype) // len(items)
        combine = {"assign": lambda items: items[-1], "add": np.sum, "mul": np.prod, "mean": mean}
        x[place] = np.asarray({**combine, "amin": np.min, "amax": np.max}[reduce](items)).astype(x.dtype)
    return x


def embedding_ref(ids, weight, padding_idx=None):
    if padding_idx is not None:
        weight[padding_idx] = 0
    return weight[ids]


def order(x, axis=-1, descending=False):
    if x.ndim == 0:
        return np.int64(0)
    ranks = np.unique(x.astype("float64") if x.dtype.kind not in "iu" else x, return_inverse=True)[1].reshape(x.shape)
    return np.argsort(-ranks if descending else ranks, axis, kind="stable")


def sort_ref(x, axis=-1, descending=False):
    return np.take_along_axis(x, order(x, axis, descending), axis) if x.ndim else x


def topk_ref(x, k, axis=-1, largest=True):
    both = sort_ref(x, axis, largest), order(x, axis, largest)
    return [np.take(item, range(k), axis) for item in both] if x.ndim else both


def assign_at(x, key, value):
    x = x.clone() if isinstance(x, sampan.Tensor) else x
    x[key] = value
    return x


GATHERS = [
    *(
        moving(
            function,
            gather_ref,
            Case(rand(4, 3), A([3, -1, 0, 1])),
            Case(rand(2, 4, 3), A([[2], [2]], "int32"), 1),
            Case(rand(2, 3), A(1), -1),
            Case(rand(2, 3), NO_INDEX, 1),
            errors=[
                Raises(error, rf"{function.__name__}.*index 4.*axis 0 of size 4", rand(4), A([0, 4])),
                Raises(error, r"index -5", rand(4), A([-5])),
                Raises(IndexError, r"axis 2", rand(2, 3), A([0]), 2),
                Raises(ValueError, r"int32 or int64.*float32", rand(4), rand(1)),
                Raises(ValueError, r"1-D.*\[1, 2\]", rand(4), A([[0, 1]])),
            ],
        )
        for function, error in [(sampan.gather, IndexError), (sampan.index_select, ValueError)]
    ),
    moving(
        sampan.gather_nd,
        gather_nd_ref,
        Case(rand(3, 4, 2), ints(2, 3, 2, low=-3, high=3, known=(-1,))),
        Case(rand(3, 4), ints(2, high=3, known=True)),
        Case(rand(3), ints(2, 0, high=1, known=(-1,))),
        Case(rand(3, 2), ints(0, 1, high=1, known=(-1,))),
        errors=[
            Raises(ValueError, r"gather_nd.*index 3.*axis 1 of size 3", rand(4, 3), A([[0, 3]])),
            Raises(ValueError, r"gather_nd.*\[1, 2\].*\[4\]", rand(4), A([[0, 0]])),
        ],
    ),
    moving(
        sampan.take_along_axis,
        take_along_axis_ref,
        Case(rand(2, 3, 4), ints(2, 5, 4, low=-3, high=3), 1),
        Case(rand(2, 1, 4), ints(1, 3, 2, high=4, dtype="int32"), -1),
        Case(rand(3, 4), ints(2, 2, high=3), 0, False),
        Case(rand(2, 3), ints(2, 0, high=3), 1),
        errors=[
            Raises(IndexError, r"take_along_axis.*index 3.*size 3", rand(1, 3), A([[3]]), 1),
            Raises(ValueError, r"take_along_axis.*\[2, 3\].*\[1\]", rand(2, 3), A([0]), 1),
            Raises(RuntimeError, r"take_along_axis.*larger", rand(1, 3), A([[0], [0]]), 1, False),
        ],
    ),
    moving(
        sampan.index_sample,
        lambda x, index: np.take_along_axis(x, index, 1),
        Case(rand(2, 4), ints(2, 3, high=4)),
        Case(rand(0, 4), ints(0, 3, high=4)),
    ),
    moving(
        F.embedding,
        embedding_ref,
        Case(ints(2, 4, high=3), rand(3, 5)),
        Case(A([2, 0, 2], "int32"), rand(3, 2, known=(0,)), -1),
        Case(A(1), rand(3, 2), 0),
        Case(NO_INDEX, rand(3, 2)),
        errors=[
            Raises(ValueError, r"embedding.*\[0, 3\).*element 1 of x is 3", A([0, 3]), rand(3, 2)),
            Raises(ValueError, r"embedding.* is -1", A([-1]), rand(3, 2)),
            Raises(ValueError, r"embedding.*padding_idx 3", A([0]), rand(3, 2), 3),
            Raises(ValueError, r"embedding.*padding_idx -4", A([0]), rand(3, 2), -4),
            Raises(ValueError, r"embedding.*2-D", A([0]), rand(3)),
        ],
    ),
    moving(
        F.one_hot,
        lambda x, classes=None: np.eye(classes or x.max() + 1, dtype="float32")[x],
        Case(rand(2, 3, low=0, high=3), 5),
        Case(values([0, 2])),
        Case(rand(0), 2),
        dtypes=("int32", "int64"),
        errors=[Raises(ValueError, r"one_hot.*\[0, 3\).* is 3", A([3]), 3)],
    ),
]

PLACES = A([[1, 1, -1], [0, 2, 0]])
SCATTERS = [
    adding(
        sampan.scatter,
        scatter_ref,
        Case(rand(4, 2), A([3, 1, -1]), rand(3, 2)),
        Case(rand(4, 2), A([[1], [1], [0]], "int32"), rand(4, 2), False),
        Case(rand(3, 2), A(1), rand(2)),
        Case(rand(3), NO_INDEX, rand(0)),
        inplace=sampan.scatter_,
        errors=[
            Raises(IndexError, r"scatter.*index 3.*size 3", rand(3), A([3]), rand(1)),
            Raises(ValueError, r"scatter.*\[2\].*\[1\]", rand(3), A([0, 1]), rand(1)),
        ],
    ),
    adding(
        sampan.scatter_nd_add,
        scatter_nd_add_ref,
        Case(rand(2, 2, 3), ints(5, 2, low=-2, high=2, known=(-1,)), rand(5, 3)),
        Case(rand(2), ints(0, 1, high=2, known=(-1,)), rand(0)),
        errors=[Raises(IndexError, r"scatter_nd_add.*index 2", rand(2), A([[2]]), rand(1))],
    ),
    adding(
        sampan.scatter_nd,
        lambda index, updates, shape: scatter_nd_add_ref(np.zeros(shape, updates.dtype), index, updates),
        Case(ints(4, 1, high=3, known=(-1,)), rand(4, 2), [3, 2]),
        Case(ints(0, 1, high=3, known=(-1,)), rand(0), [3]),
    ),
    adding(
        sampan.index_add,
        index_add_ref,
        Case(rand(2, 3, 5), A([2, 0, -1, 2]), 1, rand(2, 4, 5)),
        Case(rand(3), A([1]), 0, rand(1), 2),
        Case(rand(3), NO_INDEX, 0, rand(0)),
        inplace=sampan.index_add_,
        errors=[
            Raises(ValueError, r"index_add.*index 3", rand(3), A([3]), 0, rand(1)),
            Raises(RuntimeError, r"index_add.*\[2\].*\[1\]", rand(3), A([0, 1]), 0, rand(1)),
        ],
    ),
    adding(
        sampan.index_put,
        index_put_ref,
        Case(rand(3, 4, 2), [A([[0], [2], [0]]), A([1, -1])], rand(3, 2, 2)),
        Case(rand(3, 2), [A([1, 1, 0])], rand(2), True),
        Case(rand(2, 2, 3), [A([[True, False], [True, True]])], rand(3, 1)),
        Case(rand(3), [NO_INDEX], rand()),
        inplace=sampan.index_put_,
        errors=[
            Raises(IndexError, r"index_put.*index 3", rand(3), [A([3])], rand(1)),
            Raises(ValueError, r"index_put.*\[3\].*\[2\]", rand(3), [A([0, 1])], rand(3)),
        ],
    ),
    adding(
        sampan.put_along_axis,
        put_along_axis_ref,
        Case(rand(2, 4), PLACES, rand(2, 3), 1),
        Case(rand(3, 2), A([[2]]), 7, 0),
        Case(rand(3, 4), PLACES, rand(3, 4), 1, broadcast=False),
        Case(rand(2, 4), PLACES, rand(3), 1, "add"),
        Case(rand(2, 4), PLACES, rand(2, 3), 1, "add", False),
        Case(rand(2, 4), PLACES, rand(2, 3), 1, "mean"),
        Case(rand(2, 4), PLACES, rand(2, 3), 1, "mean", False),
        Case(rand(2, 4), PLACES, rand(2, 3), 1, "mul").only(*REAL),
        Case(rand(2, 4), PLACES, rand(2, 3), 1, "mul", False).only(*REAL),
        Case(distinct(2, 4), PLACES, rand(2, 3), 1, "amax").only(*REAL),
        Case(rand(2, 4), PLACES, distinct(2, 3), 1, "amin", False).only(*REAL),
        Case(rand(2, 4), PLACES[:, :0], rand(2, 0), 1),
        inplace=sampan.Tensor.put_along_axis_,
        errors=[
            Raises(IndexError, r"put_along_axis.*index 3", rand(3), A([3]), 1, 0),
            Raises(ValueError, r"put_along_axis.*'sum'", rand(3), A([0]), 1, 0, "sum"),
        ],
    ),
    adding(
        lambda x, given: sampan.put_along_axis(x, sampan.to_tensor([0, 0, 1, 1]), given, 0, "multiply"),
        lambda x, given: x * given.reshape(2, 2).prod(1),
        Case(rand(2), values([0.0, 3.0, 0.0, 0.0])),
        dtypes=FLOATING,
        grad_order=1,
        no_empty="put_along_axis has the empty case",
        name="put_along_axis_multiplying_by_zero",
    ),
]

MASKS = [
    moving(
        sampan.masked_select,
        lambda x, mask: np.extract(*np.broadcast_arrays(mask, x)),
        Case(rand(3, 4), bools(3, 4)),
        Case(rand(3), A([[True], [False], [True]])),
        Case(rand(2), A([False, False])),
        errors=[Raises(ValueError, r"masked_select.*bool", rand(2), rand(2))],
    ),
    moving(
        sampan.masked_fill,
        lambda x, mask, value: np.where(mask, np.asarray(value).astype(x.dtype), x),
        Case(rand(3, 4), bools(4), 2.5),
        Case(rand(3, 4), bools(3, 4), rand()),
        Case(rand(0, 2), bools(2), 1),
        inplace=sampan.masked_fill_,
    ),
    moving(
        sampan.nonzero,
        lambda x, as_tuple=False: np.nonzero(x) if as_tuple else np.argwhere(x),
        Case(values([[[0, 1, 0], [2, 0, 3]], [[0, 0, 0], [4, 5, 0]]], grad=False)),
        Case(values([[0, 1], [1, 1]], grad=False), True),
        Case(values([0, 0], grad=False)),
        Case(rand(0, 2, grad=False)),
        errors=[Raises(ValueError, r"nonzero.*0-D", rand())],
    ),
]

AWKWARD = values([1, np.nan, -0.0, -np.inf, 0.0, 1, -np.nan, np.inf], grad=False)
ORDERS = [
    Case(distinct(3, 5)),
    Case(distinct(2, 4, 3), 1, True),
    Case(rand(2, 300, grad=False), -1, True),
    Case(AWKWARD).only(*FLOATING),
    Case(AWKWARD, 0, True).only(*FLOATING),
    Case(rand()),
    Case(rand(2, 0)),
]
SORTING = [
    moving(sampan.sort, sort_ref, *ORDERS, dtypes=REAL, errors=[Raises(ValueError, r"sort.*axis 1", rand(2), 1)]),
    moving(sampan.argsort, order, *ORDERS, dtypes=REAL, grad_order=0),
    moving(
        sampan.topk,
        topk_ref,
        Case(distinct(3, 5), 2),
        Case(distinct(4, 3), 3, 0, False),
        Case(rand(2, 100, grad=False), 5),
        Case(AWKWARD, 4).only(*FLOATING),
        Case(rand(), 1),
        Case(rand(0, 3), 2),
        dtypes=REAL,
        errors=[
            Raises(ValueError, r"topk.*1 to 3.*is 4", rand(3), 4),
            Raises(ValueError, r"topk.*is 0", rand(3), 0),
        ],
    ),
]

ALL_OF = slice(None)
MASK = A([[True, False, True], [False, True, True]])
KEYS = [
    moving(
        lambda x, key: x[key],
        lambda x, key: x[key],
        Case(rand(3, 2), -1),
        Case(rand(3, 4, 5), (slice(1, None), None, ..., slice(None, None, -2))),
        Case(rand(3, 4), (A(2), slice(-3, 9))),
        Case(rand(3, 2, 4), (A([[0], [2]]), ALL_OF, A([1, 1, -1]))),
        Case(rand(2, 2, 3), (ALL_OF, MASK)),
        Case(rand(3), [2, 2, 0]),
        Case(rand(2), True),
        Case(rand(3), slice(2, 1)),
        name="getitem",
        errors=[
            Raises(IndexError, r"index 3.*axis 1 of size 3", rand(2, 3), (0, 3)),
            Raises(IndexError, r"index -4.*size 3", rand(3), [-4]),
            Raises(IndexError, r"too many indices.*\[3\]", rand(3), (0, 0)),
            Raises(IndexError, r"mask of shape \[2, 3\].*\[3, 2\]", rand(3, 2), MASK),
            Raises(ValueError, r"one ellipsis", rand(3), (..., ...)),
            Raises(ValueError, r"float", rand(3), 1.0),
            Raises(ValueError, r"slice.*float", rand(3), slice(1.5)),
            Raises(ValueError, r"step cannot be zero", rand(3), slice(None, None, 0)),
        ],
    ),
    moving(
        assign_at,
        assign_at,
        Case(rand(3, 2), 1, rand(2)),
        Case(rand(3, 5), (ALL_OF, slice(None, None, -2)), rand(1, 3, 1)),
        Case(rand(3, 4), (A(2), slice(1, None)), 1),
        Case(rand(3, 2, 4), (A([0, 2, 0]), ALL_OF, A([1, 1, 1])), rand(3, 2)),
        Case(rand(2, 3, 2), MASK, rand()),
        Case(rand(2, 3), MASK, rand(4)),
        Case(rand(3), slice(2, 1), rand(0)),
        name="setitem",
        errors=[
            Raises(ValueError, r"\[2\].*\[3\]", rand(2, 3), 0, rand(2)),
            Raises(IndexError, r"index 3", rand(3), [3], 1),
            Raises(IndexError, r"axis 0 of the shape \[0\]", rand(0), [0], 1),
            Raises(IndexError, r"mask of shape \[2, 3\].*\[3, 2\]", rand(3, 2), MASK, 1),
            Raises(ValueError, r"assigned.*str", rand(3), 0, "1"),
        ],
    ),
]
