import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import sampan
import sampan.nn.functional as F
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


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize(
    ("initializer", "real", "imaginary"),
    [
        (init.Uniform(1, 3), stats.uniform(1, 2), stats.uniform(1, 2)),
        (init.Normal(1 + 2j, 2), stats.norm(1, math.sqrt(2)), stats.norm(2, math.sqrt(2))),
    ],
)
def test_both_parts_of_a_complex_number_are_drawn(initializer, real, imaginary, dtype):
    initializer(tensor := sampan.zeros([5000], dtype))
    drawn = tensor.numpy()
    assert min(stats.kstest(drawn.real, real.cdf).pvalue, stats.kstest(drawn.imag, imaginary.cdf).pvalue) > 1e-3
    assert abs(np.corrcoef(drawn.real, drawn.imag)[0, 1]) < 0.1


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


@pytest.mark.parametrize("shape", [[3, 2, 4], [5, 2]])
def test_orthogonal(shape):
    matrix = nn.init.orthogonal_(sampan.empty(shape), 2).numpy().reshape(shape[0], -1)
    assert_allclose(np.linalg.svd(matrix, compute_uv=False), 2, rtol=1e-5)


def test_dirac_passes_its_input_on():
    x = sampan.randn([1, 4, 5, 5])
    assert_allclose(F.conv2d(x, nn.init.dirac_(sampan.empty([4, 2, 3, 3]), 2), padding=1, groups=2).numpy(), x.numpy())


@pytest.mark.parametrize("factor", [2, 3])
def test_bilinear_interpolates(factor):
    layer = nn.Conv2DTranspose(1, 1, 2 * factor - factor % 2, factor, factor // 2, weight_attr=init.Bilinear())
    plane = np.add.outer(np.arange(4), 10 * np.arange(4)).astype("float32")
    places = ((np.arange(4 * factor) + 0.5) / factor - 0.5)[1:-1]
    inner = layer(sampan.to_tensor(plane[None, None])).numpy()[0, 0, 1:-1, 1:-1]
    assert_allclose(inner, np.add.outer(places, 10 * places), atol=1e-5)


@pytest.mark.parametrize(
    ("fill", "mean", "std"),
    [
        (nn.init.ones_, 1, 0),
        (nn.init.zeros_, 0, 0),
        (nn.init.eye_, 0.005, np.sqrt(0.005 * 0.995)),
        (lambda x: nn.init.uniform_(x, 1, 4), 2.5, np.sqrt(0.75)),
        (lambda x: nn.init.normal_(x, 1, 2), 1, 2),
        (lambda x: nn.init.trunc_normal_(x, a=0, b=9), np.sqrt(2 / np.pi), np.sqrt(1 - 2 / np.pi)),
        (lambda x: nn.init.xavier_uniform_(x, 3), 0, 3 * np.sqrt(2 / 250)),
        (nn.init.xavier_normal_, 0, np.sqrt(2 / 250)),
        (nn.init.kaiming_normal_, 0, 0.2),
        (lambda x: nn.init.kaiming_uniform_(x, 1, "fan_out"), 0, np.sqrt(1 / 200)),
        (init.MSRAInitializer(False), 0, 0.2),
        (init.XavierInitializer(), 0, np.sqrt(2 / 250)),
        (init.NormalInitializer(loc=1, scale=2), 1, 2),
    ],
)
def test_fills(fill, mean, std):
    weight = nn.Linear(50, 200).weight
    fill(weight)
    assert weight.numpy().mean() == pytest.approx(mean, abs=0.04 * std)
    assert weight.numpy().std() == pytest.approx(std, rel=0.03)


def test_lazy_guard():
    with sampan.LazyGuard():
        layer = nn.Linear(2, 2, init.Constant(3))
    assert not any(param._is_initialized() for param in layer.parameters())
    layer.weight.initialize()
    layer.bias.set_value(sampan.ones([2]))
    assert all(param._is_initialized() for param in [*layer.parameters(), nn.Linear(1, 1).weight])
    assert layer(sampan.ones([2])).tolist() == [7, 7]
