"""Adam updates all parameters in one kernel where it can. That is held to the update of one at a time."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
from sampan import _core
from sampan.framework.parameter import Parameter
from sampan.optimizer import Adam, AdamW
from sampan.regularizer import L1Decay


def one_at_a_time(kind):
    return type("OneAtATime", (kind,), {"_append_optimize_op": lambda *given: kind._append_optimize_op(*given)})


def normal(shape, seed, dtype="float32"):
    return sampan.to_tensor(np.random.default_rng(seed).standard_normal(shape), dtype)


def train(optimizer, params):
    for step in range(3):
        for number, param in enumerate(params):
            param.backward(normal(param.shape, step + number, param.dtype))
        optimizer.step()
        optimizer.clear_grad()
    return [tensor.numpy() for tensor in (*params, *optimizer.state_dict().values())]


# What may set the last parameter apart from the others.
ODDITIES = [
    lambda data, params: Parameter(data),
    lambda data, params: Parameter(data),
    lambda data, params: Parameter(data.astype("float64")),
    lambda data, params: Parameter(data.T),
    lambda data, params: Parameter(data, optimize_attr={"learning_rate": 0.5}),
    lambda data, params: Parameter(data, regularizer=L1Decay(0.1)),
    lambda data, params: Parameter(params[0].detach()),
    lambda data, params: params[0],
]


@given(
    kind=st.sampled_from([Adam, AdamW]),
    shapes=st.lists(st.sampled_from([(), (0,), (7,), (3, 50), (131, 257)]), min_size=1, max_size=4),
    oddity=st.sampled_from(ODDITIES),
    settings=st.fixed_dictionaries({}, optional={"amsgrad": st.booleans(), "weight_decay": st.just(0.1)}),
    group=st.sampled_from([None, {}, {"learning_rate": 0.3, "beta1": 0.5}]),
)
def test_one_kernel_changes_no_bit(kind, shapes, oddity, settings, group):
    def results(kind):
        params = [Parameter(normal(shape, number)) for number, shape in enumerate(shapes)]
        params.append(oddity(normal((5, 3), 9), params))
        given = params if group is None else [{"params": params, **group}]
        return train(kind(0.01, parameters=given, **settings), params)

    for got, expected in zip(results(kind), results(one_at_a_time(kind)), strict=True):
        np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("kind", [Adam, AdamW])
def test_plain_parameters_take_that_kernel(kind, monkeypatch):
    answers, real = [], _core.adam_together
    monkeypatch.setattr(_core, "adam_together", lambda *given: answers.append(real(*given)) or answers[-1])
    params = [Parameter(normal((4, 3), seed)) for seed in range(3)]
    train(kind(parameters=params), params)
    assert answers == [False, True, True]  # the first step makes the state
