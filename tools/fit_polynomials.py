"""Print the coefficients used in src/kernels/cpu/simd/{vector_math,elementwise_functions}.h, highest power first."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Curve = Callable[[NDArray[np.float64]], NDArray[np.float64]]
erf: Curve = np.vectorize(math.erf)
erfc: Curve = np.vectorize(math.erfc)


def tail(x: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of the standard normal distribution, beyond x."""
    return erfc(x / 2**0.5) / 2


def fit(name: str, target: Curve, weight: Curve, low: float, high: float, degree: int) -> None:
    """Minimise the largest weighted error, by Lawson's reweighted least squares on Chebyshev points."""
    x = (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(600) + 0.5) / 600)
    powers, emphasis = np.vander(x, degree + 1), np.ones_like(x)
    for _ in range(60):
        scale = np.sqrt(emphasis) * weight(x)
        coefficients = np.linalg.lstsq(powers * scale[:, None], target(x) * scale, rcond=None)[0]
        error = np.abs(powers @ coefficients - target(x)) * weight(x)
        emphasis *= error / (emphasis * error).sum()
    print(f"{name} ({error.max() * 2**24:.2f} ulp):")
    print(", ".join(np.format_float_scientific(np.float32(c)) + "F" for c in coefficients))


def main() -> None:
    # Each weight turns the polynomial's error into the relative error of the function built on it.
    reach = 1.001 * np.log(2) / 2
    fit("exp", lambda r: (np.expm1(r) - r) / r**2, lambda r: r**2 / abs(np.expm1(r)), -reach, reach, 4)
    low, high = 0.5**0.5 - 1, 2**0.5 - 1
    fit("log", lambda f: (np.log1p(f) - f + f**2 / 2) / f**3, lambda f: abs(f**3 / np.log1p(f)), low, high, 7)
    fit("erf, near", lambda s: erf(s**0.5) / s**0.5 - 1, lambda s: s**0.5 / erf(s**0.5), 0, 0.875**2, 5)
    fit("erf, far", lambda x: np.log(erfc(x)), lambda x: erfc(x) / erf(x), 0.875, 4, 6)
    # This one is weighted for the absolute error of the function, and of x times it.
    fit("normal_cdf, tail", lambda x: (np.log2(tail(x)) + 1) / x, lambda x: x * tail(x) * np.maximum(x, 1), 0, 6, 6)
    fit("normal_cdf, power", lambda f: (2**f - 1) / f, lambda f: abs(f) / 2**f, -0.5, 0.5, 4)
    edge = (1.02 * np.pi / 2) ** 2
    fit("sin", lambda s: (np.sin(s**0.5) / s**0.5 - 1) / s, lambda s: s**1.5 / np.sin(s**0.5), 0, edge, 3)


if __name__ == "__main__":
    main()
