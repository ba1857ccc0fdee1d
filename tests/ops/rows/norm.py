import numpy as np

import sampan.nn.functional as F
from tests.ops.spec import Case, OpSpec, Raises, nonzero, positive, rand


def batch_norm(x, mean, variance, *args, **kwargs):
    return F.batch_norm(x, mean.clone(), variance.clone(), *args, **kwargs)


def running_statistics(x, mean, variance, *args, **kwargs):
    mean, variance = mean.clone(), variance.clone()
    F.batch_norm(x, mean, variance, *args, **kwargs)
    return mean, variance


def batch_norm_ref(
    x,
    mean,
    variance,
    weight=1,
    bias=0,
    training=False,
    momentum=0.9,
    epsilon=1e-5,
    data_format="NCHW",
    use_global_stats=None,
):
    axis = 1 if data_format.startswith("NC") else -1
    moved = np.moveaxis(x, axis, -1)
    used_mean, used_variance = mean, variance
    if training if use_global_stats is None else not use_global_stats:
        samples = moved.reshape(-1, len(mean))
        if len(samples) <= 1:
            return x, mean, variance
        used_mean, used_variance = samples.mean(0), samples.var(0)
        mean = momentum * mean + (1 - momentum) * used_mean
        variance = momentum * variance + (1 - momentum) * used_variance
    return np.moveaxis((moved - used_mean) / np.sqrt(used_variance + epsilon) * weight + bias, -1, axis), mean, variance


def layer_norm_ref(x, normalized_shape, weight=None, bias=None, epsilon=1e-5):
    axes = tuple(range(-np.size(normalized_shape), 0))
    y = (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)
    y = y if weight is None else y * weight.reshape(normalized_shape)
    return y if bias is None else y + bias.reshape(normalized_shape)


def normalize_ref(x, p=2, axis=1, epsilon=1e-12):
    return x / np.maximum(np.linalg.norm(x, p, axis, keepdims=True), epsilon)


def group_norm_ref(x, groups, epsilon=1e-5, weight=1, bias=0, data_format="NCHW"):
    axis = 1 if data_format.startswith("NC") else -1
    y = np.moveaxis(x, axis, -1).copy()
    for sample in y:
        for group in np.split(sample, groups, -1):
            group[...] = (group - group.mean()) / np.sqrt(group.var() + epsilon)
    return np.moveaxis(y * weight + bias, -1, axis)


def instance_norm_ref(x, weight=1, bias=0, eps=1e-5, data_format="NCHW"):
    return group_norm_ref(x, x.shape[data_format.index("C")], eps, weight, bias, data_format)


def local_response_norm_ref(x, size, alpha=1e-4, beta=0.75, k=1.0, data_format="NCHW"):
    y = np.moveaxis(x, data_format.index("C"), 0)
    sums = [(y[max(c - size // 2, 0) : c + (size + 1) // 2] ** 2).sum(0) for c in range(len(y))]
    return np.moveaxis(y / (k + alpha * np.array(sums) / size) ** beta, 0, data_format.index("C"))


def rms_norm_ref(x, shape, weight=1, eps=1e-5):
    return x / np.sqrt((x**2).mean(tuple(range(-np.size(shape), 0)), keepdims=True) + eps) * weight


def running(channels):
    return rand(channels, grad=False), positive(channels, grad=False)


BATCH_NORM_CASES = [
    Case(rand(2, 3, 2, 5), *running(3), rand(3), rand(3), True),
    Case(rand(2, 3, 2, 5), *running(3), rand(3), rand(3), epsilon=0.1),
    Case(rand(2, 2, 9), *running(9), rand(9), rand(9), True, 0.5, data_format="NLC"),
    Case(rand(2, 1, 2, 3), *running(3), bias=rand(3), data_format="NHWC"),
    Case(rand(5, 3), *running(3), use_global_stats=False),
    Case(rand(2, 2, 1, 3, 2), *running(2), rand(2), training=True, use_global_stats=True, data_format="NCDHW"),
    Case(rand(1, 3), *running(3), rand(3), rand(3), True),
    Case(rand(0, 3, 2), *running(3), rand(3), rand(3), True),
    Case(rand(0, 3, 2), *running(3), rand(3), rand(3)),
]

NORM_OPS = [
    OpSpec(
        running_statistics,
        lambda *args, **kwargs: batch_norm_ref(*args, **kwargs)[1:],
        cases=BATCH_NORM_CASES,
        grad_order=0,
    ),
    OpSpec(
        batch_norm,
        lambda *args, **kwargs: batch_norm_ref(*args, **kwargs)[0],
        cases=BATCH_NORM_CASES,
        errors=[
            Raises(ValueError, r"batch_norm.*3 channels.*\[4\]", rand(2, 3, 4), *running(4)),
            Raises(ValueError, r"batch_norm.*\[3\]", rand(3), *running(3)),
            Raises(ValueError, r"data_format.*'CHW'", rand(2, 3), *running(3), data_format="CHW"),
            Raises(ValueError, r"float64", rand(2, 3, dtype="float32"), *running(3), rand(3, dtype="float64")),
        ],
    ),
    OpSpec(
        F.layer_norm,
        layer_norm_ref,
        cases=[
            Case(rand(3, 11), 11, rand(11), rand(11)),
            Case(rand(2, 2, 3), [2, 3], rand(6), rand(2, 3), 0.1),
            Case(rand(2, 2, 5), (5,), bias=rand(5)),
            Case(rand(7), [7], rand(7)),
            Case(rand(0, 4), 4, rand(4), rand(4)),
        ],
        errors=[
            Raises(ValueError, r"layer_norm.*\[2\].*\[2, 3\]", rand(2, 3), 2),
            Raises(ValueError, r"weight.*3 elements.*\[2\]", rand(2, 3), 3, rand(2)),
            Raises(ValueError, r"epsilon.*-1", rand(2, 3), 3, epsilon=-1.0),
        ],
    ),
    OpSpec(
        F.normalize,
        normalize_ref,
        cases=[
            Case(rand(3, 5)),
            Case(nonzero(2, 3, 2), 1, -1),
            Case(nonzero(3, 4), p=3, axis=0),
            Case(nonzero(3, 4), np.inf),
            Case(nonzero(3, 4), 0),
            Case(rand(3, 2), epsilon=5.0),
            Case(rand(0, 3)),
        ],
        errors=[Raises(ValueError, r"axis", rand(3))],
    ),
    OpSpec(
        F.group_norm,
        group_norm_ref,
        tolerance=4,
        cases=[
            Case(rand(2, 6, 3, 7), 2, 0.1, rand(6), rand(6)),
            Case(rand(2, 3, 18), 3, weight=rand(18), bias=rand(18), data_format="NLC"),
            Case(rand(3, 8), 2, bias=rand(8)),
            Case(rand(1, 2, 9, low=30, high=34), 1).only("float32", "float64"),
            Case(rand(0, 4, 2), 2, 0.1, rand(4), rand(4)),
        ],
        errors=[
            Raises(ValueError, r"group_norm.*4 channels.*3 groups", rand(1, 4, 2), 3),
            Raises(ValueError, r"0 groups", rand(1, 4, 2), 0),
            Raises(ValueError, r"weight.*\[2\]", rand(1, 4, 2), 2, rand(2)),
        ],
    ),
    OpSpec(
        F.instance_norm,
        instance_norm_ref,
        tolerance=4,
        cases=[
            Case(rand(2, 3, 2, 4), weight=rand(3), bias=rand(3), eps=0.1),
            Case(rand(2, 5, 3), data_format="NLC"),
            Case(rand(0, 2, 3, 3)),
        ],
        errors=[Raises(ValueError, r"instance_norm.*\[3\]", rand(3))],
    ),
    OpSpec(
        F.local_response_norm,
        local_response_norm_ref,
        cases=[Case(rand(2, 5, 2, 2), 3, 0.5), Case(rand(2, 2, 5), 4, 2.0, 0.5, 0.3, "NLC"), Case(rand(0, 3, 2, 2), 2)],
        errors=[Raises(ValueError, r"at least 3", rand(2, 3), 3)],
    ),
    OpSpec(
        lambda *args: F.rms_norm(*args)[0],
        rms_norm_ref,
        name="rms_norm",
        cases=[Case(rand(3, 5), 5, rand(5)), Case(rand(2, 2, 3), [2, 3], rand(2, 3), 0.5), Case(rand(0, 3), [3])],
        errors=[Raises(ValueError, r"\[2\].*\[2, 3\]", rand(2, 3), [2])],
    ),
]
