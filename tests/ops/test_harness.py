"""The checks of the operator table do fail for a function that is wrong."""

import numpy as np
import pytest

import sampan
from tests.ops import test_operators as checks
from tests.ops.spec import Case, OpSpec, rand


def row_of(square, dtypes=("float32", "float64"), **options):
    return OpSpec(square, np.square, name="square", dtypes=dtypes, cases=[Case(rand(3, 5))], **options)


def writes_to_its_input(x):
    result = x * x
    x.set_value(result)
    return result


@pytest.mark.parametrize(
    ("check", "wrong_square", "complaint"),
    [
        (checks.test_values, lambda x: x * x + 1e-4, "Not equal to tolerance"),
        (checks.test_values, lambda x: (x * x).astype("float64"), "is float64, not float32"),
        (checks.test_values, lambda x: (x * x).reshape([1, 3, 5]), "has shape"),
        (checks.test_values, writes_to_its_input, "input after the call"),
        (checks.test_some_case_is_empty, lambda x: x * x, "size of zero"),
        (checks.test_gradient, lambda x: x * x + 1e-3 * (x - x.detach()), "finite differences"),
        (checks.test_gradient, lambda x: (x * x).detach(), "finite differences"),
        (checks.test_second_order_gradient, lambda x: x.detach() * (2 * x - x.detach()), "finite differences"),
        (
            checks.test_gradient_in_lower_precision,
            lambda x: x * (x if "64" in str(x.dtype) else x.detach()),
            "gradient 0",
        ),
        (checks.test_strided_inputs, lambda x: x * x if x.is_contiguous() else x, "transposed"),
        (checks.test_hand_built_program, lambda x: x * x if sampan.in_dynamic_mode() else x + x, "result 0"),
    ],
)
def test_a_fault_is_found(check, wrong_square, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check(row_of(wrong_square))


def test_a_row_without_float64_has_its_gradient_checked():
    row = row_of(lambda x: x * x.detach(), dtypes=("float32",))
    assert checks.has_gradient(row)
    with pytest.raises(AssertionError, match="finite differences"):
        checks.test_gradient(row)


@pytest.mark.parametrize(
    ("wrong_twin", "complaint"),
    [
        (sampan.square, "contiguous"),
        (lambda x: x.add_(x), "result 0"),
        (lambda x: x.multiply_(x.detach().clone()), "gradient 0"),
    ],
)
def test_a_fault_of_a_twin_is_found(wrong_twin, complaint):
    with pytest.raises(AssertionError, match=complaint):
        checks.test_inplace_twin(row_of(sampan.square, inplace=wrong_twin))
