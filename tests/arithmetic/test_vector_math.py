"""The float32 functions against the C library's float64 ones, on each instruction set."""

import numpy as np
import pytest
import scipy.special

import sampan

pytestmark = pytest.mark.usefixtures("isa")

EVERY_MAGNITUDE = np.arange(0, 2**32, 40009, dtype=np.uint64).astype(np.uint32).view(np.float32)
EDGES = [0, np.inf, np.nan, 1e-45, 1.17e-38, 0.5, 1, 1.5, 2.5, 0.875, 88.72, 88.73, 87.4, 103.9, 104.1, 2**23 - 0.5]
POINTS = np.concatenate(
    [EVERY_MAGNITUDE, np.linspace(-12, 12, 50001), np.arange(20000) * np.pi / 2, EDGES, np.negative(EDGES), [-0.0]],
    dtype=np.float32,
)

FUNCTIONS = {
    "exp": (np.exp, 1.5),
    "expm1": (np.expm1, 2),
    "log": (np.log, 1),
    "log1p": (np.log1p, 2),
    "tanh": (np.tanh, 3),
    "erf": (scipy.special.erf, 2),
    "sigmoid": (scipy.special.expit, 3),
    "sin": (np.sin, 3),
    "cos": (np.cos, 3),
    "sqrt": (np.sqrt, 0.5),
    "abs": (np.abs, 0),
    "floor": (np.floor, 0),
    "ceil": (np.ceil, 0),
    "trunc": (np.trunc, 0),
    "round": (np.rint, 0),
}


def assert_within(result, reference, ulps):
    with np.errstate(all="ignore"):
        exact = reference(POINTS.astype(np.float64))
        rounded = exact.astype(np.float32)
        special = ~np.isfinite(rounded) | (exact == 0)
        errors = np.abs(result - exact) / np.spacing(np.abs(rounded))
    np.testing.assert_array_equal(result[special], rounded[special])
    np.testing.assert_array_equal(np.signbit(result[exact == 0]), np.signbit(exact[exact == 0]))
    assert errors[~special].max() <= ulps, POINTS[~special][errors[~special].argmax()]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_accuracy(name):
    assert_within(getattr(sampan, name)(sampan.to_tensor(POINTS)).numpy(), *FUNCTIONS[name])


def test_gelu_is_x_times_the_normal_distribution_function():
    with np.errstate(all="ignore"):
        x = POINTS.astype(np.float64)
        exact, result = x * scipy.special.ndtr(x), sampan.nn.functional.gelu(sampan.to_tensor(POINTS)).numpy()
    finite = np.isfinite(x)
    np.testing.assert_array_equal(result[~finite], exact[~finite])
    assert np.all(np.abs(result[finite] - exact[finite]) <= 2.5e-7 * np.abs(x[finite]) + 1e-45)
    assert not result[finite & (x < -6)].any()


@pytest.mark.parametrize("exponent", [1, 2, 3, 0.5, -0.5, -2, 1.25])
def test_powers(exponent):
    result = (sampan.to_tensor(POINTS) ** exponent).numpy()
    assert_within(result, lambda x: np.float_power(x, np.full(x.shape, exponent)), 2)
