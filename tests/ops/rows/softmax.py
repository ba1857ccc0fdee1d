import numpy as np
from scipy import special

import sampan
import sampan.nn.functional as F
from tests.ops.spec import FLOAT_32_64, Case, OpSpec, Raises, ints, positive, rand, values


def along_axis(function):
    def ref(x, axis=-1, dtype=None):
        return x if x.size == 0 else function(np.atleast_1d(x), axis=axis).reshape(x.shape)

    return ref


def reduced(losses, reduction):
    return {"none": np.asarray, "sum": np.sum, "mean": np.mean}[reduction](losses)


def one_hot(label, shape, axis, ignore_index):
    label = label if label.ndim == len(shape) else np.expand_dims(label, axis)
    return ((np.indices(shape)[axis] == label) & (label != ignore_index)).astype(np.float64)


def cross_entropy_ref(
    x,
    label,
    weight=None,
    ignore_index=-100,
    reduction="mean",
    soft_label=False,
    axis=-1,
    use_softmax=True,
    label_smoothing=0.0,
):
    logs = special.log_softmax(x, axis) if use_softmax else np.log(x)
    target = label if soft_label else one_hot(label, x.shape, axis, ignore_index)
    counted = 1 if soft_label else target.sum(axis, keepdims=True)
    target = target * (1 - label_smoothing) + counted * label_smoothing / x.shape[axis]
    weights = np.expand_dims(np.moveaxis(target, axis, -1) @ weight, axis) if weight is not None else counted
    losses = -(target * logs).sum(axis, keepdims=True) * weights
    if reduction == "mean" and (weight is not None or ignore_index >= 0):
        return losses.sum() / (weights.sum() or 1)
    return reduced(losses if soft_label or label_smoothing else losses.reshape(label.shape), reduction)


def softmax_with_cross_entropy_ref(x, label, return_softmax=False, axis=-1, **options):
    loss = cross_entropy_ref(x, label, reduction="none", axis=axis, **options)
    loss = loss if loss.ndim == x.ndim else np.expand_dims(loss, axis)
    return (loss, special.softmax(x, axis)) if return_softmax else loss


def nll_loss_ref(x, label, weight=None, ignore_index=-100, reduction="mean"):
    target = np.moveaxis(one_hot(label, x.shape, 1, ignore_index), 1, -1) * (1 if weight is None else weight)
    losses = -(target * np.moveaxis(x, 1, -1)).sum(-1)
    return losses.sum() / (target.sum() or 1) if reduction == "mean" else reduced(losses, reduction)


def smooth_l1_ref(x, label, reduction="mean", delta=1.0, is_huber=True):
    return reduced(special.huber(delta, x - label) / (1 if is_huber else delta), reduction)


def binary_ref(x, label, weight=1, reduction="mean"):
    return reduced(-weight * (label * np.log(x) + (1 - label) * np.log1p(-x)), reduction)


def binary_with_logits_ref(x, label, weight=1, reduction="mean", pos_weight=1):
    losses = -(pos_weight * label * special.log_expit(x) + (1 - label) * special.log_expit(-x))
    return reduced(weight * losses, reduction)


def shares(*shape, **options):
    return rand(*shape, low=0.1, high=0.9, **options)


AXIS_CASES = [
    Case(rand(3, 5)),
    Case(rand(2, 19), -1),
    Case(rand(2, 3, 9), 1),
    Case(rand(4, 3), axis=0),
    Case(rand()),
    Case(rand(0, 3)),
    Case(rand(3, 0)),
    Case(values([[1000, 0, -1000], [-3000, -3001, -3002], [0, -np.inf, 1]], grad=False)).only(*FLOAT_32_64),
]
AXIS_ERRORS = [Raises(ValueError, r"softmax.*axis", rand(2, 3), 2), Raises(RuntimeError, "int64", ints(2, high=3))]
LABELS = np.array([2, 0, 4, 2])
SOME_IGNORED = np.array([2, -100, 4, 1])
PAIR_CASES = [
    Case(rand(3, 5), rand(3, 5)),
    Case(rand(3, 5), rand(5), "sum"),
    Case(rand(2, 1), rand(3), reduction="none"),
    Case(rand(), rand()),
    Case(rand(0, 2), rand(0, 2), "sum"),
]

SOFTMAX_OPS = [
    OpSpec(F.softmax, along_axis(special.softmax), cases=AXIS_CASES, errors=AXIS_ERRORS, inplace=F.softmax_),
    OpSpec(F.log_softmax, along_axis(special.log_softmax), cases=AXIS_CASES, errors=AXIS_ERRORS),
    OpSpec(
        sampan.softmax,
        lambda x, dim=None: along_axis(special.softmax)(x, {0: 0, 1: 0, 3: 0}.get(x.ndim, 1) if dim is None else dim),
        name="top_level_softmax",
        cases=[
            Case(rand(2, 3)),
            Case(rand(2, 3, 2)),
            Case(rand(2, 3, 1, 2)),
            Case(rand(2, 3), dim=0),
            Case(rand(0, 2)),
        ],
    ),
    OpSpec(
        F.cross_entropy,
        cross_entropy_ref,
        cases=[
            Case(rand(4, 5), LABELS),
            Case(rand(4, 5), LABELS[:, None].astype("int32"), reduction="none"),
            Case(rand(4, 5), LABELS, ignore_index=2),
            Case(rand(4, 5), SOME_IGNORED),
            Case(rand(2, 5), np.array([3, 3]), ignore_index=3),
            Case(rand(4, 5), SOME_IGNORED, positive(5, grad=False)),
            Case(rand(4, 5), SOME_IGNORED, positive(5)),
            Case(rand(2, 3, 9), ints(2, 9, high=3), positive(3, grad=False), axis=1, reduction="none"),
            Case(rand(2, 3, 2), ints(2, 1, 2, high=3), positive(3), axis=1, reduction="sum"),
            Case(rand(5), np.array(3)),
            Case(rand(4, 5), shares(4, 5, grad=False), soft_label=True),
            Case(rand(3, 4), shares(3, 4, grad=False), positive(3), soft_label=True, axis=0, reduction="none"),
            Case(rand(4, 5), shares(4, 5, grad=False), positive(5), soft_label=True, label_smoothing=0.2),
            Case(rand(4, 5), LABELS, label_smoothing=0.1, reduction="none"),
            Case(rand(4, 5), LABELS[:, None], label_smoothing=0.1, ignore_index=2),
            Case(rand(4, 5), SOME_IGNORED, positive(5), label_smoothing=0.1),
            Case(shares(4, 5), SOME_IGNORED, use_softmax=False, reduction="none"),
            Case(shares(4, 5), shares(4, 5, grad=False), use_softmax=False, soft_label=True),
            Case(rand(0, 5), ints(0, high=5), reduction="sum"),
        ],
        errors=[
            Raises(ValueError, r"cross_entropy.*\[4, 5\].*\[3\]", rand(4, 5), LABELS[:3]),
            Raises(ValueError, r"5 classes.*\[4\]", rand(4, 5), LABELS, positive(4, grad=False)),
            Raises(ValueError, r"5 classes.*\[1\]", rand(4, 5), LABELS, positive(1), label_smoothing=0.1),
            Raises(ValueError, r"one shape", rand(4, 5), shares(4, 1), soft_label=True),
            Raises(ValueError, r"reduction.*'max'", rand(4, 5), LABELS, reduction="max"),
            Raises(ValueError, r"ignore_index is 1", rand(4, 5), shares(4, 5), soft_label=True, ignore_index=1),
            Raises(ValueError, r"label_smoothing.*1.5", rand(4, 5), LABELS, label_smoothing=1.5),
        ],
    ),
    OpSpec(
        F.softmax_with_cross_entropy,
        softmax_with_cross_entropy_ref,
        cases=[
            Case(rand(4, 5), SOME_IGNORED[:, None], return_softmax=True),
            Case(rand(5, 4), LABELS, axis=0, ignore_index=2),
            Case(rand(4, 5), shares(4, 5, grad=False), soft_label=True, return_softmax=True),
            Case(rand(0, 5), ints(0, 1, high=5)),
        ],
    ),
    OpSpec(
        F.nll_loss,
        nll_loss_ref,
        cases=[
            Case(rand(4, 5), SOME_IGNORED),
            Case(rand(4, 5), LABELS[:, None], reduction="none"),
            Case(rand(2, 3, 2, 4), ints(2, 2, 4, high=3), positive(3, grad=False), ignore_index=1),
            Case(rand(0, 5), ints(0, high=5), reduction="sum"),
        ],
        errors=[Raises(ValueError, r"nll_loss.*\[5\]", rand(5), np.array(1))],
    ),
    OpSpec(F.mse_loss, lambda x, y, reduction="mean": reduced((x - y) ** 2, reduction), cases=PAIR_CASES, tolerance=2),
    OpSpec(F.l1_loss, lambda x, y, reduction="mean": reduced(abs(x - y), reduction), cases=PAIR_CASES),
    OpSpec(
        F.smooth_l1_loss,
        smooth_l1_ref,
        cases=[
            Case(rand(3, 5), rand(3, 5)),
            Case(rand(3, 5), rand(3, 5), "none", 0.5, False),
            Case(rand(0, 2), rand(0, 2), "sum", delta=2.0),
        ],
        errors=[Raises(ValueError, r"smooth_l1_loss.*\[3, 1\] and \[3\]", rand(3, 1), rand(3))],
    ),
    OpSpec(
        F.binary_cross_entropy,
        binary_ref,
        cases=[
            Case(shares(3, 5), shares(3, 5, grad=False)),
            Case(shares(3, 5), shares(3, 5, grad=False), positive(5), "none"),
            Case(shares(0), shares(0, grad=False), reduction="sum"),
        ],
        errors=[Raises(ValueError, r"one shape", shares(3, 1), shares(3))],
    ),
    OpSpec(
        F.binary_cross_entropy_with_logits,
        binary_with_logits_ref,
        cases=[
            Case(rand(3, 5), shares(3, 5, grad=False)),
            Case(rand(3, 5), shares(3, 5, grad=False), positive(5), "none", positive(5, grad=False)),
            Case(values([-200.0, 0, 200]), shares(3, grad=False), reduction="none").only(*FLOAT_32_64),
            Case(rand(0), shares(0, grad=False), reduction="sum"),
        ],
        errors=[Raises(ValueError, r"one shape", rand(3, 1), shares(3))],
        tolerance=2,
    ),
]
