import numpy as np
from scipy.special import erf, expit, log_expit

import sampan
import sampan.nn.functional as F
from tests.ops.spec import FLOAT_32_64, FLOATING, INEXACT, Case, OpSpec, Raises, distinct, positive, rand, values

# Reaches every piece of each function, and no kink.
SPREAD = values([-7.1, -3.3, -2.6, -1.4, -0.8, -0.3, 0.2, 0.7, 1.2, 2.4, 3.7, 6.5])
FAR = values([-1e4, -100, -30, 30, 100, 1e4, np.nan], grad=False)


def activation(function, ref, *variants, dtypes=FLOATING, more=(), **options):
    cases = [Case(SPREAD), Case(FAR).only(*FLOAT_32_64), Case(rand(0, 3)).only("float32"), *more]
    cases += [Case(SPREAD, *arguments).only(*FLOAT_32_64) for arguments in variants]
    twin = getattr(F, f"{function.__name__}_", None)
    return OpSpec(function, ref, dtypes=dtypes, cases=cases, **{"inplace": twin, **options})


def elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0)))


def gelu(x, approximate=False):
    if approximate in (True, "tanh"):
        return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    return 0.5 * x * (1 + erf(x / np.sqrt(2)))


def sigmoid(x):
    return 1 / (1 + np.exp(-x)) if np.iscomplexobj(x) else expit(x)


def softplus(x, beta=1, threshold=20):
    return np.where(beta * x > threshold, x, -log_expit(-beta * x) / beta)


def prelu(x, weight, data_format="NCHW"):
    slope = weight.reshape(-1, *[1] * (x.ndim - 2)) if data_format[1] == "C" else weight
    return np.where(x > 0, x, x * slope)


def check_rrelu(result, x, lower, upper):
    slopes = result[x < 0] / x[x < 0]
    assert np.array_equal(result[x >= 0], x[x >= 0])
    assert np.all((slopes > lower - 1e-6) & (slopes < upper + 1e-6))
    assert len(set(slopes.round(4))) > slopes.size // 2 or not slopes.size


def glu(x, axis=-1):
    first, second = np.split(x, 2, axis)
    return first * expit(second)


def swiglu(x, y=None):
    x, y = np.split(x, 2, -1) if y is None else (x, y)
    return x * expit(x) * y


def maxout(x, groups, axis=1):
    return np.max([x.take(range(i, x.shape[axis], groups), axis) for i in range(groups)], axis=0)


ACTIVATION_OPS = [
    activation(F.relu, lambda x: np.maximum(x, 0), errors=[Raises(RuntimeError, "relu.*int64", np.array([1]))]),
    activation(F.relu6, lambda x: np.clip(x, 0, 6)),
    activation(F.leaky_relu, lambda x, slope=0.01: np.where(x < 0, x * slope, x), [-2.0]),
    activation(F.elu, elu, [0.5]),
    activation(
        F.selu,
        lambda x, scale=1.0507009873554805, alpha=1.6732632423543772: scale * elu(x, alpha),
        [2.0, 0.5],
        errors=[Raises(ValueError, "selu: scale", rand(2), 0.5)],
    ),
    activation(
        F.celu,
        lambda x, alpha=1.0: alpha * elu(x / alpha),
        [2.5],
        errors=[Raises(ZeroDivisionError, "alpha", rand(2), 0)],
    ),
    activation(
        F.gelu,
        gelu,
        [True],
        ["tanh"],
        ["none"],
        more=[Case(FAR, True).only("float32")],
        errors=[Raises(ValueError, "approximate", rand(2), "cubic")],
    ),
    activation(F.sigmoid, sigmoid, dtypes=INEXACT, more=[Case(rand(5))], inplace=sampan.Tensor.sigmoid_),
    activation(
        F.silu,
        lambda x: x * sigmoid(x),
        dtypes=INEXACT,
        more=[Case(rand(5))],
        inplace=lambda x: F.silu(x, inplace=True),
    ),
    activation(F.swish, lambda x: x * sigmoid(x)),
    activation(F.mish, lambda x: x * np.tanh(softplus(x))),
    activation(F.hardswish, lambda x: x * np.clip(x + 3, 0, 6) / 6),
    activation(F.hardsigmoid, lambda x, slope=0.1666667, offset=0.5: np.clip(x * slope + offset, 0, 1), [0.2, 0.4]),
    activation(F.hardtanh, lambda x, low=-1, high=1: np.clip(x, low, high), [-2.0, 0.5]),
    activation(F.hardshrink, lambda x, limit=0.5: np.where(abs(x) < limit, 0, x), [1.0]),
    activation(
        F.softshrink,
        lambda x, limit=0.5: np.sign(x) * np.maximum(abs(x) - limit, 0),
        [1.0],
        errors=[Raises(ValueError, "threshold", rand(2), -1)],
    ),
    activation(F.tanhshrink, lambda x: x - np.tanh(x)),
    activation(F.thresholded_relu, lambda x, limit=1, value=0: np.where(x <= limit, value, x), [0.5, -3.0]),
    activation(F.softplus, softplus, [2.0, 3.0]),
    activation(F.softsign, lambda x: x / (1 + abs(x))),
    activation(F.log_sigmoid, log_expit),
    OpSpec(
        F.prelu,
        prelu,
        cases=[
            Case(distinct(2, 3, 2, 2), positive(3)),
            Case(distinct(2, 2, 3), positive(3), "NLC"),
            Case(distinct(2, 3), positive(1, known=True)),
            Case(rand(0, 3), positive(3)),
        ],
        errors=[
            Raises(AssertionError, r"weight has shape \[2\]", rand(2, 3), rand(2)),
            Raises(ValueError, "data_format", rand(2, 3), rand(3), "CN"),
        ],
    ),
    OpSpec(
        F.rrelu,
        check=check_rrelu,
        dtypes=FLOAT_32_64,
        cases=[Case(SPREAD, 0.1, 0.6), Case(rand(0), 0.1, 0.6)],
        errors=[Raises(ValueError, "lower <= upper", rand(2), 0.5, 0.2)],
    ),
    activation(lambda x: F.rrelu(x, 0.25, 0.75, training=False), lambda x: np.maximum(x, x / 2), name="rrelu_eval"),
    OpSpec(
        F.glu,
        glu,
        cases=[Case(rand(3, 4)), Case(rand(2, 3), 0), Case(rand(0, 2))],
        errors=[Raises(ValueError, "cannot be halved", rand(2, 3))],
    ),
    OpSpec(F.swiglu, swiglu, cases=[Case(rand(3, 4)), Case(rand(5), rand(5)), Case(rand(0, 2))]),
    OpSpec(
        F.maxout,
        maxout,
        cases=[Case(distinct(1, 6, 2, 1), 3), Case(distinct(2, 1, 1, 4), 2, -1), Case(rand(0, 2, 1, 1), 2)],
        errors=[Raises(ValueError, "groups=2", rand(1, 3, 1, 1), 2)],
    ),
]
