import math

import numpy as np
import pytest
from scipy import stats

import sampan
from sampan import nn
from sampan.nn import initializer as init

MATRIX, FILTER = [100, 200], [50, 20, 3, 3]


def uniform(limit):
    return stats.uniform(-limit, 2 * limit)


def values(initializer, shape, dtype="float32"):
    return sampan.create_parameter(shape, dtype, default_initializer=initializer)


@pytest.mark.parametrize(
    ("initializer", "shape", "expected"),
    [
        (None, MATRIX, uniform(math.sqrt(6 / 300))),
        (None, [20000], uniform(math.sqrt(6 / 40000))),
        (init.Uniform(1, 3), MATRIX, stats.uniform(1, 2)),
        (init.Normal(1, 3), MATRIX, stats.norm(1, 3)),
        (init.TruncatedNormal(std=0.02), MATRIX, stats.norm(0, 0.02)),
        (init.TruncatedNormal(1, 2, 0, 3), MATRIX, stats.truncnorm(-0.5, 1, 1, 2)),
        (init.TruncatedNormal(a=4, b=50), MATRIX, stats.truncnorm(4, 50)),
        (init.XavierNormal(), FILTER, stats.norm(0, math.sqrt(2 / 630))),
        (init.XavierUniform(fan_in=10, gain=2), MATRIX, uniform(2 * math.sqrt(6 / 210))),
        (init.KaimingNormal(), FILTER, stats.norm(0, math.sqrt(2 / 180))),
        (init.KaimingNormal(mode="fan_out"), MATRIX, stats.norm(0, 0.1)),
        (init.KaimingNormal(negative_slope=1.0, nonlinearity="leaky_relu"), MATRIX, stats.norm(0, 0.1)),
        (init.KaimingUniform(), MATRIX, uniform(math.sqrt(6 / 100))),
    ],
)
def test_distributions(initializer, shape, expected):
    assert stats.kstest(values(initializer, shape).numpy().ravel(), expected.cdf).pvalue > 1e-3


def test_a_convolution_ignores_groups_in_its_fan():
    weight = nn.Conv2D(200, 50, 3, groups=10).weight.numpy()
    assert weight.std() == pytest.approx(math.sqrt(2 / 1800), rel=0.05)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
@pytest.mark.parametrize("shape", [[], [0, 0], [3]])
def test_any_floating_dtype_and_shape(dtype, shape):
    for initializer in (init.XavierNormal(), init.KaimingUniform(), init.TruncatedNormal()):
        parameter = values(initializer, shape, dtype)
        assert (parameter.shape, str(parameter.dtype)) == (shape, f"paddle.{dtype}")
        assert np.all(np.array(parameter.tolist()) != 0)


def test_assign_gives_its_shape_and_takes_the_dtype():
    parameter = values(init.Assign([[1, 2]]), [2], "float64")
    assert (parameter.tolist(), parameter.dtype, parameter.trainable) == ([[1, 2]], sampan.float64, True)


def test_the_global_initializer_ranks_between_attr_and_default():
    init.set_global_initializer(init.Constant(3), init.Constant(4))
    try:
        assert [parameter.item() for parameter in nn.BatchNorm1D(1).parameters()] == [3, 4, 0, 1]
    finally:
        init.set_global_initializer(None)
    assert nn.LayerNorm(1).weight.item() == 1


def test_bad_settings():
    with pytest.raises(ValueError, match="'cube'"):
        init.calculate_gain("cube")
    with pytest.raises(ValueError, match="'both'"):
        init.KaimingNormal(mode="both")
    with pytest.raises(ValueError, match="std=0"):
        init.TruncatedNormal(std=0)
