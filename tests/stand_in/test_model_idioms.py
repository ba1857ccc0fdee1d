"""Ways of calling the API that published models use, and its documentation does not show."""

import pytest

import sampan
from sampan import distributed, jit, static


@pytest.mark.parametrize("convert", [lambda function: function, jit.to_static(full_graph=True)])
def test_a_forward_inside_fp16_guard_keeps_its_dtype(convert):
    def forward(x):
        with static.amp.fp16_guard():
            return x @ x

    out = convert(forward)(sampan.full([1, 1], 1e3))
    assert (out.dtype, out.item()) == (sampan.float32, 1e6)


def test_the_reductions_over_processes_have_paddles_numbers():
    assert [getattr(distributed.ReduceOp, name) for name in ("SUM", "MAX", "MIN", "PROD", "AVG")] == [0, 1, 2, 3, 4]
