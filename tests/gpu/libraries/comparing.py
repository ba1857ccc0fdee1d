"""Holds a function and its gradients on a card to the same on the CPU."""

import ml_dtypes  # noqa: F401  (teaches NumPy the name "bfloat16")
import numpy as np
from hypothesis import strategies as st

import sampan

# Of the largest result.
TOLERANCES = {
    "float16": 3e-3,
    "bfloat16": 2e-2,
    "float32": 3e-5,
    "float64": 1e-12,
    "complex64": 3e-5,
    "complex128": 1e-12,
}
FLOATING = st.sampled_from(["float32", "float32", "float64", "float16", "bfloat16"])


def normal(*shape, dtype="float32", seed=0):
    real, imaginary = np.random.default_rng([seed, *shape]).standard_normal((2, *shape))
    return np.asarray(real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


def on(place, array, **options):
    return sampan.to_tensor(array, place=place, **options)


def name_of(tensor):
    return str(tensor.dtype).partition(".")[2]


def assert_close(got, expected, tolerance=None):
    assert got.place.is_gpu_place() and (got.shape, got.dtype) == (expected.shape, expected.dtype)
    tolerance = TOLERANCES[name_of(got)] if tolerance is None else tolerance
    wide = "complex128" if got.is_complex() else "float64"
    got, expected = got.cpu().astype(wide).numpy(), expected.astype(wide).numpy()
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * scale)


def assert_agrees(function, *arrays, tolerance=None):
    def outcome(place):
        inputs = [on(place, array, stop_gradient=False) for array in arrays]
        out = function(*inputs)
        out_grad = on(place, normal(*out.shape, dtype=name_of(out), seed=9))
        return [out, *sampan.grad(out, inputs, out_grad)]

    for got, expected in zip(outcome("gpu:0"), outcome("cpu"), strict=True):
        assert_close(got, expected, tolerance)


def error_of(function, *arrays):
    """On a card in float32, relative to the largest result of the CPU in float64."""
    exact = function(*(on("cpu", array.astype("float64")) for array in arrays)).numpy()
    return np.abs(function(*(on("gpu:0", array) for array in arrays)).numpy() - exact).max() / np.abs(exact).max()
