import itertools
import operator
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
from sampan import _ops
from tests.ops.spec import ALL


def recorded(section):
    text = (Path(__file__).parents[1] / "data" / "promotion.txt").read_text().split(f"[{section}]\n")[1]
    return [(first, results) for first, *results in map(str.split, text.split("\n\n")[0].splitlines())]


def tensor(dtype, kind="axes"):
    return sampan.to_tensor([1.0, 2.0] if kind == "axes" else 1.0).astype(dtype)


def dtype_of_sum(x, y):
    try:
        return str((x + y).dtype).removeprefix("paddle.")
    except TypeError:
        return "refused"


@pytest.mark.parametrize("section", ["axes axes", "axes 0-D", "0-D 0-D", "axes number"])
def test_sums_have_paddles_dtypes(section):
    left, right = section.split()
    others = [True, 2, 2.5, 1j] if right == "number" else [tensor(dtype, right) for dtype in ALL]
    rows = recorded(section)
    assert [dtype for dtype, _ in rows] == list(ALL)
    for dtype, results in rows:
        for y, expected in zip(others, results, strict=True):
            x = tensor(dtype, left)
            assert dtype_of_sum(x, y) == dtype_of_sum(y, x)
            assert dtype_of_sum(x, y) in (("float16", "bfloat16") if expected == "?" else (expected,)), (dtype, y)


def test_integers_become_float32_whatever_the_default():
    sampan.set_default_dtype("float64")
    try:
        x = tensor("int64")
        assert {(x / x).dtype, (x * 2.5).dtype, x.exp().dtype} == {sampan.float32}
        assert sampan.where(x > 1, 1.0, 2.0).dtype == sampan.float64
    finally:
        sampan.set_default_dtype("float32")


def test_each_gradient_has_its_arguments_dtype():
    for first, second in itertools.permutations(["float16", "float32", "float64", "complex64"], 2):
        x, y = tensor(first), tensor(second)
        x.stop_gradient = y.stop_gradient = False
        (x * y).real().sum().backward()
        assert (x.grad.dtype, y.grad.dtype) == (x.dtype, y.dtype)
        assert x.grad.tolist() == y.grad.tolist() == [1, 2]


NUMBERS = st.booleans() | st.integers(-(2**30), 2**30) | st.floats(-1e6, 1e6, allow_subnormal=False)
PYTHON_OPERATORS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "less_than": operator.lt,
}


@pytest.mark.parametrize("name", PYTHON_OPERATORS)
@given(NUMBERS, NUMBERS)
def test_weak_scalars_have_pythons_arithmetic(name, x, y):
    try:
        expected = PYTHON_OPERATORS[name](x, y)
    except ZeroDivisionError:
        with pytest.raises(ZeroDivisionError):
            getattr(_ops, name)(x, y)
        return
    result = getattr(_ops, name)(x, y)
    assert (result.item(), type(result.item())) == (expected, type(expected))
    assert (tensor("float16") * result).dtype == sampan.float16


def test_weak_bools_stay_bools_under_logic():
    assert _ops.bitwise_and(True, False).item() is False
    assert _ops.maximum(True, False).item() is True
    assert _ops.add(True, True).item() == 2
