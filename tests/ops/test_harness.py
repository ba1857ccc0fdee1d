"""The checks of the operator table do fail for a function that is wrong."""

import numpy as np
import pytest

from tests.ops import test_operators as checks
from tests.ops.spec import Case, OpSpec, rand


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
    ],
)
def test_a_fault_is_found(check, wrong_square, complaint):
    row = OpSpec(wrong_square, np.square, name="square", dtypes=("float32", "float64"), cases=[Case(rand(3, 5))])
    with pytest.raises(AssertionError, match=complaint):
        check(row)
