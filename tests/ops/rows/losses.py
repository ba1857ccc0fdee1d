import itertools

import numpy as np
from scipy import special, stats

import sampan.nn.functional as F
from tests.ops.spec import FLOAT_32_64, Case, OpSpec, Raises, ints, positive, rand, values


def row(function, losses, *cases, default="mean", **options):
    """A row whose reference gives the losses before their reduction."""

    def ref(*args, reduction=default, **kwargs):
        result = losses(*args, **kwargs)
        if reduction == "batchmean":
            return result.sum() / len(result)
        return result if reduction == "none" else getattr(np, reduction)(result)

    return OpSpec(function, ref, cases=cases, **{"tolerance": 8, **options})


def hinge(x):
    return np.maximum(x, 0)


def logistic(logit, label):
    return -label * special.log_expit(logit) - (1 - label) * special.log_expit(-logit)


def distance(a, b, p=2, epsilon=1e-6):
    return np.linalg.norm(a - b + epsilon, p, -1)


def cosine_embedding(a, b, label, margin=0):
    cosine = (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)
    return np.where(label == 1, 1 - cosine, hinge(cosine - margin))


def multi_margin(x, label, p=1, margin=1.0, weight=None):
    totals = [(hinge(margin - s[y] + np.delete(s, y)) ** p).sum() for s, y in zip(x, label, strict=True)]
    return np.array(totals) / x.shape[1] * (1 if weight is None else weight[label])


def multi_label_margin(x, label):
    listed = [list(itertools.takewhile(lambda y: y >= 0, labels)) for labels in label]
    totals = [hinge(1 - s[ys, None] + np.delete(s, ys)).sum() for s, ys in zip(x, listed, strict=True)]
    return np.array(totals) / x.shape[1]


def triplet(x, near, far, margin=1.0, p=2, swap=False, distance_function=None):
    measure = distance_function or (lambda a, b: distance(a, b, p))
    return hinge(measure(x, near) - np.minimum(measure(x, far), measure(near if swap else x, far)) + margin)


def npair(anchor, near, labels, l2_reg=0.002):
    same = labels[:, None] == labels
    entropy = -(same / same.sum(1, keepdims=True) * special.log_softmax(anchor @ near.T, 1)).sum(1)
    return entropy.mean() + l2_reg / 4 * ((anchor**2).sum(1).mean() + (near**2).sum(1).mean())


def focal(logit, label, normalizer=1, alpha=0.25, gamma=2.0):
    right = special.expit(logit) * label + special.expit(-logit) * (1 - label)
    return logistic(logit, label) * (alpha * label + (1 - alpha) * (1 - label)) * (1 - right) ** gamma / normalizer


def dice(x, label):
    truth, axes = np.arange(x.shape[-1]) == label, tuple(range(1, x.ndim))
    return np.mean(1 - 2 * (x * truth).sum(axes) / (x.sum(axes) + truth.sum(axes) + 1e-5))


def poisson(x, label, log_input=True, full=False):
    losses = np.exp(x) - label * x if log_input else x - label * np.log(x + 1e-8)
    return losses + full * (label > 1) * (label * np.log(label) - label + np.log(2 * np.pi * label) / 2)


def gaussian(x, label, variance, full=False):
    deviation = np.sqrt(variance if variance.ndim == x.ndim else variance[..., None])
    return -stats.norm.logpdf(label, x, deviation) - (not full) * np.log(2 * np.pi) / 2


def hsigmoid(x, label, classes, weight, bias=None, table=None, code=None):
    if table is None:
        # In a heap, the bits of a leaf's number after the first spell its path from the root.
        paths = [bin(y + classes)[2:] for y in label.ravel()]
        places = range(1, int(np.ceil(np.log2(classes))) + 1)
        table = np.array([[int(path[:i], 2) - 1 if i < len(path) else -1 for i in places] for path in paths], int)
        code = np.array([[int(path.ljust(9, "0")[i]) for i in places] for path in paths])
        table, code = table.reshape(len(x), len(places)), code.reshape(len(x), len(places))
    logits = np.einsum("nd,npd->np", x, weight[table]) + (0 if bias is None else bias[table, 0])
    return logistic(logits * (table >= 0), code).sum(1, keepdims=True)


def arcface(cosines, label, margin1=1.0, margin2=0.5, margin3=0.0, scale=64.0):
    own = np.arange(cosines.shape[1]) == label.reshape(-1, 1)
    logits = np.where(own, np.cos(margin1 * np.arccos(cosines) + margin2) - margin3, cosines) * scale
    return -special.log_softmax(logits, 1)[own][:, None]


def adaptive(x, label, head_weight, tails, cutoffs, bias=0):
    head = special.log_softmax(x @ head_weight + bias, -1)
    parts = [head[..., [cutoffs[0] + i]] + special.log_softmax(x @ a @ b, -1) for i, (a, b) in enumerate(tails)]
    out = np.take_along_axis(np.concatenate([head[..., : cutoffs[0]], *parts], -1), label[..., None], -1)[..., 0]
    return out, -out.mean()


def ctc(logits, labels, steps, lengths, blank=0):
    """By trying every path."""
    logs, losses = special.log_softmax(logits, -1), []
    for n, (count, length) in enumerate(zip(steps, lengths, strict=True)):
        scores = [
            logs[range(count), n, path].sum()
            for path in itertools.product(range(logs.shape[2]), repeat=count)
            if [c for c, _ in itertools.groupby(path) if c != blank] == list(labels[n, :length])
        ]
        losses.append(-special.logsumexp(scores) if scores else 0.0)
    return np.array(losses)


def ctc_ref(logits, labels, steps, lengths, blank=0, reduction="mean"):
    losses = ctc(logits, labels, steps, lengths, blank)
    return {"none": lambda: losses, "sum": losses.sum, "mean": (losses / np.maximum(lengths, 1)).mean}[reduction]()


def rnnt(logs, labels, steps, lengths, blank=0, fastemit_lambda=0):
    def rest(n, t, u):
        if t == steps[n]:
            return 0 if u == lengths[n] else -np.inf
        emit = logs[n, t, u, labels[n, u]] + rest(n, t, u + 1) if u < lengths[n] else -np.inf
        return np.logaddexp(logs[n, t, u, blank] + rest(n, t + 1, u), emit)

    return np.array([-rest(n, 0, 0) for n in range(len(logs))], float)


def shares(*shape, **options):
    return rand(*shape, low=0.1, high=0.9, **options)


X, NONE = rand(3, 4), rand(0, 4)
SIGNS = values([1, -1, -1, 1], grad=False)
LABELS, NO_LABELS = np.array([3, 0, 2]), np.zeros(0, "int64")
TEXTS, LENGTHS = np.array([[1, 1, -1], [2, 1, 2], [1, 2, 9]], "int32"), np.array([2, 3, 0])
TAILS = [[rand(4, 2), rand(2, 2)], [rand(4, 1), rand(1, 3)]]
MEAN_ONLY = "the mean of no losses is NaN"

LOSS_OPS = [
    OpSpec(F.square_error_cost, lambda x, y: (x - y) ** 2, cases=[Case(X, rand(4)), Case(NONE, NONE)], tolerance=2),
    row(
        F.kl_div,
        lambda x, y, log_target=False: np.exp(y) * (y - x) if log_target else special.xlogy(y, y) - y * x,
        Case(X, shares(3, 4, grad=False)),
        Case(rand(2, 2), values([[0, 1], [0.5, 0.5]], grad=False), reduction="batchmean"),
        Case(X, rand(3, 4, grad=False), reduction="none", log_target=True),
        Case(NONE, rand(0, 4, grad=False), reduction="sum"),
        errors=[
            Raises(ValueError, r"kl_div.*\[3, 4\] and \[4\]", X, rand(4)),
            Raises(ValueError, "'max'", X, X, "max"),
        ],
    ),
    OpSpec(
        F.log_loss,
        lambda x, y, eps=1e-4: -y * np.log(x + eps) - (1 - y) * np.log(1 - x + eps),
        cases=[Case(shares(3, 1), shares(3, 1, grad=False), 0.1), Case(shares(0, 1), shares(0, 1, grad=False))],
        tolerance=4,
    ),
    row(
        F.sigmoid_focal_loss,
        focal,
        Case(X, shares(3, 4, grad=False)),
        Case(X, shares(3, 4, grad=False), positive(1), 0.6, 1.5, reduction="none"),
        Case(NONE, NONE),
        default="sum",
    ),
    OpSpec(
        F.dice_loss,
        dice,
        cases=[Case(shares(2, 3, 4), ints(2, 3, 1, high=4)), Case(shares(2, 0, 4), ints(2, 0, 1, high=4))],
        errors=[Raises(AssertionError, r"\[3, 4\] and \[3\]", X, LABELS)],
        tolerance=4,
    ),
    row(
        F.poisson_nll_loss,
        poisson,
        Case(X, positive(3, 4), full=True),
        Case(positive(3, 4), positive(3, 4), False, reduction="none"),
        Case(NONE, NONE, reduction="sum"),
        errors=[Raises(ValueError, "epsilon", X, X, epsilon=0)],
    ),
    row(
        F.gaussian_nll_loss,
        gaussian,
        Case(X, X, positive(3, 4), True),
        Case(X, X, positive(3), reduction="none"),
        Case(NONE, NONE, positive(0, 1), reduction="sum"),
        errors=[Raises(ValueError, "negative", X, X, -np.ones(3)), Raises(ValueError, r"\[4\]", X, X, positive(4))],
    ),
    row(
        F.margin_ranking_loss,
        lambda x, other, y, margin=0: hinge(margin - y * (x - other)),
        Case(X, X, SIGNS, 0.5),
        Case(NONE, NONE, SIGNS, reduction="none"),
    ),
    row(
        F.hinge_embedding_loss,
        lambda x, y, margin=1: np.where(y == 1, x, hinge(margin - x)),
        Case(X, SIGNS, 0.5, reduction="none"),
        Case(NONE, SIGNS, reduction="sum"),
    ),
    row(
        F.cosine_embedding_loss,
        cosine_embedding,
        Case(X, X, np.array([1, -1, -1]), -0.9),
        Case(rand(4), rand(4), np.array([1]), reduction="none"),
        Case(NONE, NONE, NO_LABELS, reduction="sum"),
        errors=[Raises(ValueError, "1-D", X, X, X)],
    ),
    row(
        F.soft_margin_loss,
        lambda x, y: np.log1p(np.exp(-x * y)),
        Case(rand(3), np.array([1, -1, 1])),
        Case(NONE, NONE, reduction="none"),
    ),
    row(
        F.multi_label_soft_margin_loss,
        lambda x, y, weight=1: (logistic(x, y) * weight).mean(-1),
        Case(X, shares(3, 4), positive(4), reduction="none"),
        Case(NONE, NONE, reduction="sum"),
    ),
    row(
        F.multi_margin_loss,
        multi_margin,
        Case(X, LABELS),
        Case(X, LABELS, 2, 0.5, positive(4), reduction="none"),
        Case(NONE, NO_LABELS, reduction="sum"),
        errors=[Raises(ValueError, "one of the classes", X, np.array([0, -1, 1]))],
    ),
    row(
        F.multi_label_margin_loss,
        multi_label_margin,
        Case(X, np.array([[3, 0, -1, 1], [2, 2, -1, -1], [-1, 0, 0, 0]]), reduction="none"),
        Case(NONE, np.zeros((0, 4), "int32"), reduction="sum"),
        errors=[Raises(ValueError, "one of the classes", rand(1, 2), np.array([[2, 0]]))],
    ),
    row(
        F.triplet_margin_loss,
        triplet,
        Case(X, X, X),
        Case(X, X, X, margin=3.0, p=3, swap=True, reduction="none"),
        Case(NONE, NONE, NONE, reduction="sum"),
        errors=[Raises(ValueError, "margin.*-1", X, X, X, -1), Raises(ValueError, "one shape", X, X, rand(4))],
    ),
    row(
        F.triplet_margin_with_distance_loss,
        triplet,
        Case(X, X, X, swap=True),
        Case(X, X, X, distance_function=lambda a, b: ((a - b) ** 2).mean(-1), reduction="none"),
        Case(NONE, NONE, NONE, reduction="sum"),
        errors=[Raises(ValueError, "negative distance", X, X, X, lambda a, b: -abs(a - b))],
    ),
    OpSpec(F.npair_loss, npair, cases=[Case(X, X, np.array([1, 2, 1]), 0.5)], tolerance=8, no_empty=MEAN_ONLY),
    OpSpec(
        F.hsigmoid_loss,
        hsigmoid,
        tolerance=8,
        cases=[
            Case(X, LABELS, 5, rand(4, 4), rand(4, 1)),
            Case(X, LABELS[:, None], 4, rand(3, 4)),
            Case(rand(2, 4), LABELS[:2], 3, X, None, np.array([[0, 2], [1, -1]]), np.array([[1, 0], [1, 0]])),
            Case(NONE, NO_LABELS, 4, X),
        ],
        errors=[Raises(ValueError, r"\[0, 3\)", X, LABELS, 3, rand(2, 4))],
    ),
    row(
        F.margin_cross_entropy,
        arcface,
        Case(shares(3, 4), LABELS, scale=4.0),
        Case(shares(3, 4), LABELS[:, None], 1.0, 0.0, 0.3, 2.0, reduction="none"),
        Case(NONE, NO_LABELS, reduction="sum"),
    ),
    OpSpec(
        F.adaptive_log_softmax_with_loss,
        adaptive,
        tolerance=8,
        cases=[
            Case(rand(4, 4), np.array([6, 0, 2, 4]), rand(4, 4), TAILS, [2, 4, 7], rand(4)),
            Case(rand(4), np.array(3), rand(4, 4), TAILS, [2, 4, 7]),
        ],
        errors=[Raises(ValueError, r"\[0, 7\)", rand(4), np.array(7), rand(4, 4), TAILS, [2, 4, 7])],
        no_empty=MEAN_ONLY,
    ),
    OpSpec(
        F.ctc_loss,
        ctc_ref,
        tolerance=8,
        grad_order=1,
        cases=[
            Case(rand(5, 3, 3), TEXTS, np.array([5, 4, 2]), LENGTHS),
            Case(rand(3, 3, 3), TEXTS, np.array([2, 3, 0]), LENGTHS, reduction="none"),
            Case(rand(4, 1, 3), np.array([[0, 1]]), np.array([4]), np.array([2]), 2, "sum"),
            Case(rand(4, 0, 3), TEXTS[:0], NO_LABELS, NO_LABELS, reduction="none"),
        ],
        errors=[
            Raises(ValueError, r"input_lengths.*\[0, 3\].*1 has 4", rand(3, 3, 3), TEXTS, np.array([3, 4, 3]), LENGTHS),
            Raises(ValueError, r"label_lengths.*0 has 4", rand(3, 3, 3), TEXTS, LENGTHS, LENGTHS + 2),
            Raises(ValueError, r"labels must be in \[0, 2\)", rand(3, 3, 2), TEXTS, LENGTHS, LENGTHS),
            Raises(ValueError, r"blank.*3", rand(3, 3, 3), TEXTS, LENGTHS, LENGTHS, 3),
            Raises(ValueError, r"each of the 2 sequences", rand(3, 2, 3), TEXTS, LENGTHS, LENGTHS),
        ],
    ),
    row(
        F.rnnt_loss,
        rnnt,
        Case(rand(3, 3, 4, 3), TEXTS, np.array([3, 1, 2]), LENGTHS, fastemit_lambda=0),
        Case(rand(1, 2, 2, 3), np.array([[0]]), np.array([2]), np.array([1]), 2, 0, reduction="none"),
        Case(rand(0, 2, 4, 3), TEXTS[:0], NO_LABELS, NO_LABELS, reduction="sum"),
        grad_order=1,
        dtypes=FLOAT_32_64,
        errors=[Raises(ValueError, r"label_lengths.*\[0, 2\]", rand(3, 3, 3, 3), TEXTS, LENGTHS * 0 + 1, LENGTHS)],
    ),
]
