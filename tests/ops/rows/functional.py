"""The rest of `nn.functional`: distances, the rarer pools and dropouts, and functions on sequences."""

import itertools
import math

import numpy as np
from scipy import spatial, special

import sampan.nn.functional as F
from tests.ops.rows.pool import sliding_spans
from tests.ops.spec import FLOAT_32_64, Case, OpSpec, Raises, distinct, ints, nonzero, positive, rand


def cosine_similarity_ref(a, b, axis=1, eps=1e-8):
    a, b = np.broadcast_arrays(a, b)
    return (a * b).sum(axis) / np.maximum(np.linalg.norm(a, axis=axis) * np.linalg.norm(b, axis=axis), eps)


def over_windows(x, spans, function):
    out = np.zeros(x.shape[:2] + tuple(map(len, spans)))
    for place in np.ndindex(out.shape[2:]):
        window = [slice(max(axis[i].start, 0), axis[i].stop) for axis, i in zip(spans, place, strict=True)]
        out[(..., *place)] = function(x[(..., *window)], tuple(range(2, x.ndim)))
    return out


def lp_pool_ref(x, p, *args):
    norm = {math.inf: np.max, -math.inf: np.min}.get(p, lambda window, axes: (window**p).sum(axes) ** (1 / p))
    return over_windows(x, sliding_spans(x.shape[2:], *args), norm)


def unpool_ref(x, indices, kernel_size, stride=None, padding=0, output_size=None):
    sizes = output_size or (np.array(x.shape[2:]) - 1) * (stride or kernel_size) + kernel_size - 2 * padding
    out = np.zeros((*x.shape[:2], *sizes[2 - x.ndim :]))
    for place in np.ndindex(x.shape):
        out[place[:2]].flat[indices[place]] = x[place]
    return out


# Where Paddle's windows start, by (input, output, kernel_size, random_u).
FRACTIONAL_STARTS = {
    (7, 5, None, 0.3): [0, 1, 3, 4, 6],
    (17, 5, None, 0.3): [0, 3, 7, 10, 14],
    (7, 5, None, 0.9): [0, 1, 3, 4, 5],
    (10, 5, None, 0.9): [0, 2, 4, 6, 8],
    (7, 5, 2, 0.6): [0, 2, 3, 4, 5],
}


def fractional_ref(x, size, kernel, u, return_mask=False):
    spans = []
    for n in x.shape[2:]:
        starts = FRACTIONAL_STARTS[n, size, kernel, u]
        spans.append([range(a, a + kernel if kernel else b) for a, b in itertools.pairwise([*starts, n])])
    out = over_windows(x, spans, np.max)
    if not return_mask:
        return out
    return out, (out[..., None] == x.reshape(*x.shape[:2], 1, 1, -1)).argmax(-1).astype("int32")


def gather_tree_ref(ids, parents):
    out = ids.copy()
    for batch, last in np.ndindex(ids.shape[1:]):
        beam = last
        for step in reversed(range(len(ids))):
            out[step, batch, last], beam = ids[step, batch, beam], parents[step, batch, beam]
    return out


def check_alpha_dropout(whole_channels):
    def check(result, x, p, training=True):
        result, x = result.astype(float), x.astype(float)
        floor = -1.0507009873554805 * 1.6732632423543772
        scale = ((1 - p) * (1 + p * floor**2)) ** -0.5
        before = result / scale + p * floor if training else result
        dropped = np.isclose(before, floor, atol=0.05)
        np.testing.assert_allclose(before[~dropped], x[~dropped], atol=0.05)
        assert not x.size or abs(dropped.mean() - p * training) < 0.15
        assert not x.size or (dropped.all(-1) == dropped.any(-1)).all() == (whole_channels or not training)

    return check


def check_dropout1d(result, x, p):
    dropped = (result == 0).all(-1)
    np.testing.assert_allclose(result[~dropped].astype(float), x[~dropped].astype(float) / (1 - p), rtol=0.02)
    assert not x.size or abs(dropped.mean() - p) < 0.15


def check_gumbel_softmax(result, x, temperature=1.0, hard=False):
    """Every row has the same logits, whose softmax says how often each class wins."""
    result = result.astype(float)
    np.testing.assert_allclose(result.sum(-1), 1, atol=0.02)
    if x.size:
        wins = np.bincount(result.argmax(-1), minlength=x.shape[1]) / len(x)
        np.testing.assert_allclose(wins, special.softmax(x[0].astype(float)), atol=0.1)
        assert np.isin(result, (0, 1)).all() == hard


def check_class_center_sample(result, label, num_classes, num_samples):
    remapped, chosen = result
    present = np.unique(label)
    assert chosen[remapped].tolist() == label.tolist() and chosen[: len(present)].tolist() == present.tolist()
    assert len(set(chosen) & set(range(num_classes))) == len(chosen) == max(num_samples, len(present))


def embedding_renorm(ids, weight, *args):
    return F.embedding_renorm_(ids, weight.clone(), *args)


def embedding_renorm_ref(ids, weight, max_norm, p=2):
    norms = np.linalg.norm(weight, p, 1, keepdims=True)
    return np.where(np.isin(np.arange(len(weight)), ids)[:, None], weight * np.minimum(max_norm / norms, 1), weight)


X, NONE = rand(3, 4), rand(0, 4)
LOGITS = rand(300, 3).map(lambda drawn: np.broadcast_to(drawn[0], drawn.shape))
LINE_MASK = np.array([[[1, 2, 5], [0, 3, 4]]], "int32")

FUNCTIONAL_OPS = [
    OpSpec(
        F.bilinear,
        lambda a, b, weight, bias=0: np.einsum("na,kab,nb->nk", a, weight, b) + bias,
        tolerance=16,
        cases=[Case(X, rand(3, 2), rand(5, 4, 2), rand(1, 5)), Case(NONE, rand(0, 2), rand(5, 4, 2))],
        errors=[Raises(ValueError, r"bilinear.*\[5, 4, 2\]", X, X, rand(5, 4, 2))],
    ),
    OpSpec(
        F.cosine_similarity,
        cosine_similarity_ref,
        tolerance=4,
        cases=[Case(X, X), Case(X, rand(1, 4), 0), Case(X, X, -1, 30.0), Case(NONE, NONE)],
    ),
    OpSpec(
        F.pairwise_distance,
        lambda a, b, p=2, epsilon=1e-6, keepdim=False: np.linalg.norm(a - b + epsilon, p, -1, keepdim),
        tolerance=4,
        cases=[Case(X, X), Case(X, rand(4), 3, 0.5, True), Case(rand(4), rand(4), math.inf), Case(NONE, NONE)],
    ),
    OpSpec(
        F.pdist,
        lambda x, p=2: spatial.distance.pdist(x, "minkowski", p=p),
        tolerance=4,
        cases=[Case(rand(4, 3)), Case(X, 1.5), Case(rand(1, 3))],
        errors=[Raises(AssertionError, r"2-D", rand(3))],
    ),
    OpSpec(
        F.label_smooth,
        lambda label, prior=0.25, epsilon=0.1: (1 - epsilon) * label + epsilon * prior,
        tolerance=2,
        cases=[Case(X), Case(X, rand(1, 4), 0.3), Case(NONE)],
        errors=[Raises(ValueError, r"epsilon.*2", X, None, 2)],
    ),
    OpSpec(
        F.lp_pool1d,
        lp_pool_ref,
        tolerance=4,
        cases=[
            Case(rand(2, 2, 7), 2, 3, 2, 1),
            Case(distinct(1, 2, 5), math.inf, 2),
            Case(distinct(1, 2, 5), -math.inf, 2, 2, 1),
            Case(rand(0, 2, 4), 2, 2),
        ],
        errors=[Raises(ValueError, "norm_type", rand(1, 1, 4), 0, 2)],
    ),
    OpSpec(
        F.lp_pool2d,
        lp_pool_ref,
        tolerance=4,
        cases=[Case(positive(1, 2, 5, 4), 1.5, [2, 3], 2, 0, True), Case(rand(0, 1, 2, 2), 2, 2)],
    ),
    OpSpec(
        F.max_unpool1d,
        unpool_ref,
        cases=[
            Case(rand(1, 2, 3), LINE_MASK, 2),
            Case(rand(1, 2, 3), LINE_MASK, 3, 2, 1, output_size=[1, 2, 6]),
            Case(rand(0, 2, 3), LINE_MASK[:0], 2),
        ],
        errors=[
            Raises(ValueError, "outside", rand(1, 2, 3), LINE_MASK + 1, 2),
            Raises(ValueError, "outside", rand(1, 2, 3), LINE_MASK - 1, 2),
            Raises(ValueError, r"\[9\].*\[6\]", rand(1, 2, 3), LINE_MASK, 2, output_size=[9]),
        ],
    ),
    OpSpec(
        F.max_unpool2d,
        unpool_ref,
        cases=[
            Case(rand(1, 1, 2, 3), LINE_MASK[None] * 4, 2, output_size=[4, 7]),
            Case(rand(0, 1, 2, 3), ints(0, 1, 2, 3, high=1), 2),
        ],
    ),
    OpSpec(
        F.max_unpool3d,
        unpool_ref,
        cases=[
            Case(rand(1, 1, 1, 2, 3), LINE_MASK[None, None] * 9, 2),
            Case(rand(0, 1, 1, 1, 1), ints(0, 1, 1, 1, 1, high=1), 2),
        ],
    ),
    OpSpec(
        F.fractional_max_pool2d,
        fractional_ref,
        cases=[
            Case(distinct(1, 2, 7, 17), 5, None, 0.3),
            Case(distinct(2, 1, 7, 10), 5, None, 0.9, True),
            Case(distinct(1, 1, 7, 7), 5, 2, 0.6, True),
            Case(rand(0, 1, 7, 7), 5, None, 0.3),
        ],
        errors=[
            Raises(ValueError, "too small", rand(1, 1, 7, 7), 6, 3),
            Raises(ValueError, "random_u", rand(1, 1, 7, 7), 5, None, 1.0),
        ],
    ),
    OpSpec(
        F.fractional_max_pool3d,
        fractional_ref,
        dtypes=FLOAT_32_64,
        cases=[Case(distinct(1, 1, 7, 10, 7), 5, None, 0.9), Case(rand(0, 1, 7, 7, 7), 5, 2, 0.6)],
    ),
    OpSpec(
        F.sequence_mask,
        lambda x, maxlen=None, dtype="int64": (np.arange(maxlen or x.max(initial=0)) < x[..., None]).astype(dtype),
        dtypes=("int32", "int64"),
        exact=True,
        cases=[Case(rand(2, 3, low=0)), Case(rand(3, low=0), 4, "float32"), Case(np.uint8([3]), 300), Case(rand(0))],
    ),
    OpSpec(
        F.gather_tree,
        gather_tree_ref,
        dtypes=("int32", "int64"),
        cases=[Case(rand(4, 2, 3), rand(4, 2, 3, low=0, high=2)), Case(rand(0, 2, 3), rand(0, 2, 3))],
        errors=[Raises(ValueError, r"parents.*\[0, 2\).*5", rand(2, 1, 2), np.full((2, 1, 2), 5))],
    ),
    OpSpec(
        F.alpha_dropout,
        check=check_alpha_dropout(False),
        cases=[Case(positive(40, 5), 0.3), Case(positive(3, 4), 0.3, False), Case(NONE, 0.5)],
        errors=[Raises(ValueError, r"p must", X, 2)],
    ),
    OpSpec(
        F.feature_alpha_dropout,
        check=check_alpha_dropout(True),
        cases=[Case(positive(10, 20, 3), 0.4), Case(rand(0, 2, 2), 0.5)],
    ),
    OpSpec(
        F.dropout1d,
        check=check_dropout1d,
        cases=[Case(nonzero(10, 20, 3), 0.4), Case(nonzero(200, 2), 0.25), Case(rand(0, 2, 2), 0.5)],
        errors=[Raises(RuntimeError, "2-D or 3-D", rand(3))],
    ),
    OpSpec(
        F.gumbel_softmax,
        check=check_gumbel_softmax,
        cases=[Case(LOGITS, 2.0), Case(LOGITS.map(np.copy), 0.5, True).only("float32"), Case(NONE)],
        errors=[Raises(ValueError, "temperature", X, 0)],
    ),
    OpSpec(
        F.class_center_sample,
        check=check_class_center_sample,
        dtypes=("int32", "int64"),
        cases=[Case(rand(6, low=0), 20, 9), Case(rand(9, low=0), 10, 2), Case(rand(0), 5, 2)],
        errors=[
            Raises(ValueError, r"\[0, 2\)", np.array([2]), 2, 1),
            Raises(ValueError, "num_samples", np.array([0]), 2, 3),
        ],
    ),
    OpSpec(
        embedding_renorm,
        embedding_renorm_ref,
        tolerance=4,
        grad_order=0,
        cases=[
            Case(np.array([2, 0, 2]), rand(3, 4, grad=False), 1.5, 1),
            Case(np.zeros(0, "int64"), rand(3, 4, grad=False), 1.0),
        ],
    ),
]
