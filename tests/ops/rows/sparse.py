"""Each row makes its sparse operands from dense ones and a fixed pattern, and compares dense results."""

import numpy as np
import scipy.sparse
import scipy.special

import sampan
from sampan import sparse
from sampan._core import dims_of
from sampan.sparse.nn import functional as F
from tests.ops.spec import FLOAT_32_64, Case, OpSpec, Raises, distinct, nonzero, rand


def pattern(*shape, seed=0):
    return np.random.default_rng(seed).random(shape) < 0.6


def coo(x, mask):
    return sparse.mask_as(
        x, sampan.expand_as(mask.reshape([*dims_of(mask), *[1] * (x.ndim - mask.ndim)]), x).to_sparse_coo(mask.ndim)
    )


def csr(x, mask):
    return coo(x, mask).to_sparse_csr()


def masked(x, mask):
    if isinstance(x, sampan.Tensor):
        return x * mask.astype(x.dtype)
    return x * mask.reshape(mask.shape + (1,) * (x.ndim - mask.ndim))


def of_one(name, function, ref, cases, layouts=(coo, csr), **options):
    return [
        OpSpec(
            lambda x, mask, *args, make=make, **kwargs: function(make(x, mask), *args, **kwargs).to_dense(),
            ref=lambda x, mask, *args, **kwargs: ref(masked(x, mask), *args, **kwargs),
            name=f"{name}_{make.__name__}",
            cases=cases,
            **{"dtypes": FLOAT_32_64, **options},
        )
        for make in layouts
    ]


def of_two(name, function, ref, shapes, second=None, **options):
    def call(x, x_mask, y, y_mask, make):
        result = function(make(x, x_mask), (second or make)(y, y_mask))
        return result.to_dense()

    return [
        OpSpec(
            lambda *args, make=make: call(*args, make),
            ref=lambda x, x_mask, y, y_mask: ref(np.where(x_mask, x, 0), np.where(y_mask, y, 0)),
            name=f"{name}_{make.__name__}",
            cases=[Case(nonzero(*a), pattern(*a), nonzero(*b), pattern(*b, seed=1)) for a, b in shapes],
            **{"dtypes": FLOAT_32_64, **options},
        )
        for make in (coo, csr)
    ]


def case(shape, *args, sparse_dim=None, **kwargs):
    return Case(nonzero(*shape), pattern(*shape[:sparse_dim]), *args, **kwargs)


def softmax_ref(x, axis=-1):
    return np.where(x != 0, scipy.special.softmax(np.where(x != 0, x, -1e30), axis), 0) if x.size else x


SMALL = [Case(rand(3, 4, low=0.1, high=0.9), pattern(3, 4)), case((0, 2))]
ELEMENTWISE = {
    **{name: getattr(np, name) for name in ("sin", "tan", "sinh", "tanh", "deg2rad", "rad2deg")},
    **{name: getattr(np, name) for name in ("sqrt", "square", "log1p", "expm1", "abs")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "tan", "sinh", "tanh")},
    "neg": np.negative,
}
ALIKE = [((3, 4), (3, 4)), ((2, 2, 3), (2, 2, 3)), ((0, 2), (0, 2))]
CHAINED = [((3, 4), (4, 2)), ((2, 2, 3), (2, 3, 4)), ((2, 0), (0, 3))]

UNARY = [
    *(row for name, ref in ELEMENTWISE.items() for row in of_one(name, getattr(sparse, name), ref, SMALL, [coo])),
    *of_one("isnan", sparse.isnan, np.isnan, SMALL, grad_order=0),
    *of_one("pow", lambda x: sparse.pow(x, 3), lambda x: x**3, SMALL),
    *of_one("relu", F.relu, lambda x: np.maximum(x, 0), [case((3, 4)), case((0, 2))]),
    *of_one("relu6", lambda x: F.relu6(x * 5), lambda x: np.clip(x * 5, 0, 6), [case((3, 4)), case((0, 2))], [coo]),
    *of_one("leaky_relu", F.leaky_relu, lambda x, a: np.maximum(x, a * x), [case((3, 4), 0.2), case((0, 2), 0)], [coo]),
    *of_one("softmax", F.softmax, softmax_ref, [case((3, 4)), case((2, 3, 4), 1), case((0, 2))]),
    *of_one(
        "softmax_hybrid", F.softmax, softmax_ref, [case((3, 4), a, sparse_dim=1) for a in (0, 1)] + SMALL[1:], [coo]
    ),
    *of_one("transpose", sparse.transpose, np.transpose, [case((2, 3, 4), [2, 0, 1]), case((0, 2), [1, 0])]),
    *of_one(
        "transpose_hybrid",
        sparse.transpose,
        np.transpose,
        [case((2, 3, 2), perm, sparse_dim=1) for perm in ([0, 2, 1], [1, 0, 2])] + [case((0, 2), [1, 0], sparse_dim=1)],
        [coo],
    ),
    *of_one("reshape", sparse.reshape, np.reshape, [case((3, 4), [2, -1, 3]), case((0, 2), [0, 5])]),
    *of_one(
        "reshape_hybrid",
        sparse.reshape,
        np.reshape,
        [case((4, 3), shape, sparse_dim=1) for shape in ([2, 2, 3], [2, 6])] + [case((0, 2), [0, 2], sparse_dim=1)],
        [coo],
    ),
    *of_one(
        "slice",
        lambda x: sparse.slice(x, [-1, 0], [1, -2], [3, 9]),
        lambda x: x[-2:, 1:3],
        [case((3, 4)), case((0, 2))],
        known_sizes=True,
    ),
    *of_one(
        "sum",
        sparse.sum,
        lambda x, axis=None, keepdim=False: np.atleast_1d(x.sum(axis, keepdims=keepdim)),
        [case((3, 4)), case((2, 3, 4), (0, 2), keepdim=True), case((3, 2, 4), (1, 2), sparse_dim=2), case((0, 2), 0)],
        [coo],
    ),
    *of_one(
        "sum", lambda x: sparse.sum(x, -1), lambda x: x.sum(-1, keepdims=True), [case((3, 4)), case((0, 2))], [csr]
    ),
]

BINARY = [
    *of_two("add", sparse.add, np.add, ALIKE),
    *of_two("subtract", sparse.subtract, np.subtract, ALIKE),
    *of_two("multiply", sparse.multiply, np.multiply, ALIKE),
    *of_two("multiply_dense", sparse.multiply, np.multiply, [*ALIKE, ((3, 4), (3, 1))], masked),
    *of_two("divide", sparse.divide, np.divide, ALIKE, grad_order=0),
    *of_two("matmul", sparse.matmul, np.matmul, CHAINED),
    *of_two("matmul_dense", sparse.matmul, np.matmul, CHAINED, masked),
    *of_two("mv", sparse.mv, np.matmul, [((3, 4), (4,)), ((0, 2), (2,))], masked),
    *of_two(
        "addmm",
        lambda x, y: sparse.addmm(y, x, y, 0.5, 2.0),
        lambda x, y: y / 2 + 2 * x @ y,
        [((3, 3), (3, 2)), ((0, 0), (0, 2))],
    ),
    OpSpec(
        lambda x, y, mask: sparse.masked_matmul(x, y, mask.to_sparse_csr()).to_dense(),
        ref=lambda x, y, mask: x @ y * mask,
        name="masked_matmul",
        dtypes=FLOAT_32_64,
        cases=[Case(rand(2, 3, 4), rand(2, 4, 2), pattern(2, 3, 2)), Case(rand(2, 0), rand(0, 2), pattern(2, 2))],
        errors=[Raises(ValueError, "does not fit", rand(2, 3), rand(3, 2), pattern(3, 2))],
    ),
    OpSpec(
        lambda index, x: sparse.sparse_coo_tensor(index, x, [2, 3], stop_gradient=False).coalesce().to_dense(),
        ref=lambda index, x: scipy.sparse.coo_array((x, tuple(index)), (2, 3)).toarray(),
        name="sparse_coo_tensor",
        dtypes=FLOAT_32_64,
        known_sizes=True,
        cases=[Case(np.array([[1, 0, 1], [2, 1, 2]], "int32"), rand(3)), Case(np.zeros((2, 0), "int64"), rand(0))],
        errors=[
            Raises(ValueError, "fit axis 1", np.array([[0], [3]]), rand(1)),
            Raises(TypeError, "int32 or int64", np.zeros((2, 1)), rand(1)),
        ],
    ),
    OpSpec(
        lambda *parts: sparse.sparse_csr_tensor(*parts, [3, 4], stop_gradient=False).to_dense(),
        ref=lambda *parts: scipy.sparse.csr_array(parts[::-1], (3, 4)).toarray(),
        name="sparse_csr_tensor",
        dtypes=FLOAT_32_64,
        cases=[
            Case(np.array([0, 2, 2, 3]), np.array([3, 1, 0]), rand(3)),
            Case(np.zeros(4, "int64"), np.arange(0), rand(0)),
        ],
        errors=[Raises(ValueError, "crows must rise", np.array([0, 2, 1, 2]), np.array([0, 1]), rand(2))],
    ),
]


def windows(x, kernel, stride, padding, dilation, fill=0):
    """[batch, *places, channels, *kernel]"""
    axes = tuple(range(1, x.ndim - 1))
    x = np.pad(x, [(0, 0), *[(padding, padding)] * len(axes), (0, 0)], constant_values=fill)
    view = np.lib.stride_tricks.sliding_window_view(x, [dilation * (size - 1) + 1 for size in kernel], axes)
    return view[
        (slice(None), *[slice(None, None, stride)] * len(axes), ..., *[slice(None, None, dilation)] * len(axes))
    ]


def conv_ref(x, weight, bias, stride=1, padding=0, dilation=1):
    dims = x.ndim - 2
    view = windows(x, weight.shape[:dims], stride, padding, dilation)
    out = np.tensordot(view, np.moveaxis(weight, -2, 0), dims + 1) + bias
    return out * view.any(tuple(range(-dims - 1, 0)))[..., None]


def subm_conv_ref(x, weight, bias, dilation=1):
    return conv_ref(x, weight, bias, 1, dilation, dilation) * x.any(-1, keepdims=True)


def max_pool_ref(x, size, stride, padding):
    out = windows(np.where(x == 0, -np.inf, x), [size] * 3, stride, padding, 1, -np.inf).max((-3, -2, -1))
    return np.where(out == -np.inf, 0, out)


def attention_ref(query, key, value, mask, padding, pairs):
    allowed = mask.reshape(*query.shape[:-1], key.shape[-2]) & (padding[:, None, None] != 0) & (pairs != 0)
    scores = np.where(allowed, query @ key.swapaxes(-1, -2) / np.sqrt(query.shape[-1]), -np.inf)
    weights = np.exp(scores)
    return weights / weights.sum(-1, keepdims=True) @ value


def image(shape, kernel, **settings):
    weight = rand(*kernel, shape[-1], 3, known=True)
    return Case(nonzero(*shape), pattern(*shape[:-1]) & pattern(*shape[:-1], seed=1), weight, rand(3), **settings)


FIRST_KEY = np.arange(3) == 0
NETWORKS = [
    *of_one(
        "conv2d",
        F.conv2d,
        conv_ref,
        [image((2, 5, 4, 2), (3, 2), stride=2, padding=1), image((0, 3, 3, 1), (2, 2))],
        [coo],
    ),
    *of_one(
        "conv3d",
        F.conv3d,
        conv_ref,
        [image((1, 3, 4, 5, 2), (1, 2, 2), dilation=2), image((0, 1, 1, 1, 1), (1, 1, 1))],
        [coo],
    ),
    *of_one(
        "subm_conv2d",
        F.subm_conv2d,
        subm_conv_ref,
        [image((2, 5, 4, 2), (3, 3), dilation=2), image((0, 3, 3, 1), (3, 3))],
        [coo],
    ),
    *of_one("subm_conv3d", F.subm_conv3d, subm_conv_ref, [image((n, 2, 3, 3, 1), (3, 3, 3)) for n in (1, 0)], [coo]),
    *of_one(
        "max_pool3d",
        F.max_pool3d,
        max_pool_ref,
        [Case(distinct(n, 3, 2, 4, 2), pattern(n, 3, 2, 4), 2, 2, 1) for n in (1, 0)],
        [coo],
    ),
    OpSpec(
        lambda q, k, v, mask, *masks: F.attention(q, k, v, mask.to_sparse_csr(), *masks),
        ref=attention_ref,
        name="attention",
        dtypes=FLOAT_32_64,
        cases=[
            Case(*[rand(n, 2, 3, 4)] * 3, pattern(2 * n, 3, 3) | FIRST_KEY, pattern(n, 3) | FIRST_KEY, np.tri(3))
            for n in (2, 0)
        ],
    ),
]
