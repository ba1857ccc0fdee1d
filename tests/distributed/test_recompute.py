"""The generators other than Sampan's own. tests/autograd/test_derivatives.py has the rest of `recompute`."""

import random

import numpy as np
import pytest

import sampan
from sampan.distributed.fleet.meta_parallel import get_rng_state_tracker
from sampan.distributed.fleet.utils import recompute


def from_a_named_stream():
    with get_rng_state_tracker().rng_state("mine"):
        return sampan.rand([3])


@pytest.mark.parametrize("draw", [from_a_named_stream, np.random.rand, random.random])
def test_the_second_run_draws_the_same_numbers_and_uses_none_up(draw, monkeypatch):
    def start():
        monkeypatch.setattr(get_rng_state_tracker(), "states_", {})
        get_rng_state_tracker().add("mine", 1)
        np.random.seed(1)
        random.seed(1)

    def scaled(x):
        return x * sampan.to_tensor(draw(), "float32")

    x = sampan.to_tensor([1.0] * 3, stop_gradient=False)
    start()
    expected = [scaled(x).tolist() for _ in range(3)]
    start()
    first, second = recompute(scaled, x), scaled(x)
    first.sum().backward()
    assert [first.tolist(), second.tolist(), scaled(x).tolist()] == expected
    assert x.grad.tolist() == expected[0]
