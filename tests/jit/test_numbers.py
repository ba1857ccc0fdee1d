"""Numbers that depend on a tensor give what Python's give, or raise where a graph has no such result."""

import functools
import math
import operator

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import sampan
from sampan import jit
from tests.jit.harness import tensor


def factorial(n):
    total = 1
    for i in range(n):
        total *= i + 1
    return total


def fibonacci(n):
    low, high = 0, 1
    for _ in range(2 * n):
        low, high = high, low + high
    return low


@pytest.mark.parametrize(
    "function",
    [
        *(factorial, fibonacci),
        lambda n: 3 ** int(n),
        lambda n: 5 << int(n),
        lambda n: int(2.0**n),
        lambda n: int(n) * 2**58,
        lambda n: -int(n) * 2**58,
        lambda n: abs(int(n)) * max(int(n), 1) ** 10,
        lambda n: round(float(n)) ** 11,
        lambda n: int(n) + (2**63 - 2**20) + int(n) ** 4,
        lambda n: functools.reduce(operator.mul, [int(n)] * 11),
    ],
)
def test_integers_never_wrap_around(function):
    assert jit.to_static(function, full_graph=True)(tensor(20)) == function(20)
    assert jit.to_static(function)(tensor(70)) == function(70)
    with pytest.raises(OverflowError, match="64 bits"):
        jit.to_static(function, full_graph=True)(tensor(70))


@pytest.mark.parametrize("to_integer", [int, math.floor, lambda x: round(float(x))])
def test_nan_and_infinity_are_no_integers(to_integer):
    converted = jit.to_static(lambda x: to_integer(x), full_graph=True)
    assert converted(tensor(2.25)) == 2
    for value, error in ((math.nan, ValueError), (math.inf, OverflowError)):
        with pytest.raises(error):
            converted(tensor(value))


@pytest.mark.parametrize("to_integer", [round, math.floor, math.ceil, math.trunc, lambda n: round(n, 2)])
def test_rounding_keeps_every_digit_of_an_integer(to_integer):
    assert int(jit.to_static(lambda n: to_integer(int(n)), full_graph=True)(tensor(2**60 + 1))) == 2**60 + 1


def outcome(function, *arguments):
    try:
        result = function(*arguments)
    except (ArithmeticError, ValueError) as error:
        return type(error)
    return result if isinstance(result, (int, float, complex)) else result.item()


def assert_like_python(converted, dtype, *numbers):
    wanted = outcome(converted.dygraph_function, *numbers)
    got = outcome(converted, *(tensor(np.array(number, dtype)) for number in numbers))
    assert got == (pytest.approx(wanted, nan_ok=True) if isinstance(wanted, (float, complex)) else wanted)
    assert converted.get_traced_count() == 1


REALS = st.sampled_from([0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.0, -8.0, 1000.0, 1e300, math.inf, -math.inf, math.nan])
ON_REALS = [
    lambda a, b: float(a) ** float(b),
    lambda a, b: float(a) ** -2,
    lambda a, b: float(a) ** 0.5,
    lambda a, b: 2 ** float(b),
    lambda a, b: math.pow(a, b),
    lambda a, b: math.exp(a),
    lambda a, b: math.sin(a) + math.cos(b),
]
ON_INTEGERS = [
    lambda a, b: int(a) ** int(b),
    lambda a, b: int(a) ** -1,
    lambda a, b: int(a) << int(b),
    lambda a, b: int(a) >> int(b),
    lambda a, b: operator.add(operator.not_(a), int(b) > 0) + abs(int(a) < 0),
]


@pytest.mark.parametrize("converted", [jit.to_static(function) for function in ON_REALS])
@given(a=REALS, b=REALS)
@example(a=0.0, b=-1.0)
@example(a=-8.0, b=0.5)
@example(a=1000.0, b=1e300)
@example(a=math.inf, b=1.0)
def test_floats_raise_where_python_s_do(converted, a, b):
    assert_like_python(converted, "float64", a, b)


@pytest.mark.parametrize("converted", [jit.to_static(function) for function in ON_INTEGERS])
@given(a=st.integers(-5, 5), b=st.integers(-3, 70))
@example(a=0, b=-1)
@example(a=-5, b=64)
def test_integers_raise_where_python_s_do(converted, a, b):
    assert_like_python(converted, "int64", a, b)


def test_a_graph_has_no_complex_power():
    with pytest.raises(ValueError, match="complex number"):
        jit.to_static(lambda x: float(x) ** 0.5, full_graph=True)(tensor(-4.0))


def counts_up(a, b):
    total = int(a)
    for i in range(int(b) % 5):
        total = i + total - i + i
    return total


ON_LARGE_INTEGERS = [
    lambda a, b: int(a) + int(b),
    lambda a, b: int(a) - int(b),
    lambda a, b: 2**62 + int(a),
    lambda a, b: -(2**62) + int(a),
    lambda a, b: int(a) - 2**62,
    lambda a, b: int(a) - -(2**62),
    lambda a, b: 2**62 - int(a),
    counts_up,
]
EXTREMES = st.sampled_from([-(2**63), 1 - 2**63, -(2**62) - 1, -(2**62), -1, 0, 1, 4, 2**62 - 1, 2**62, 2**63 - 1])


@pytest.mark.parametrize("converted", [jit.to_static(function, full_graph=True) for function in ON_LARGE_INTEGERS])
@given(a=EXTREMES, b=EXTREMES)
@example(a=2**63 - 1, b=4)
def test_a_sum_raises_exactly_where_it_would_wrap_around(converted, a, b):
    wanted = converted.dygraph_function(a, b)
    assert outcome(converted, tensor(a), tensor(b)) == (wanted if -(2**63) <= wanted < 2**63 else OverflowError)


def test_a_cached_graph_that_fails_gives_way_to_eager_code_with_the_same_random_numbers():
    def noisy(x):
        return sampan.rand([3]) * float(int(x) % 7 + 1)

    converted = jit.to_static(noisy)
    for value in (3.0, 4.0, 1e30, 5.0):
        sampan.seed(1)
        got = converted(tensor(value)).tolist()
        sampan.seed(1)
        assert got == noisy(tensor(value)).tolist()
    with pytest.raises(ValueError, match="NaN"):
        converted(tensor(math.nan))
    assert converted.get_traced_count() == 1
