"""A new shape takes over an earlier shape's plan. That is held to a plan made for it alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
from sampan.nn import functional as F
from tests.graph.compiling import Branchy, compiled, normal
from tests.graph.tracing import captured_call

# On matrices. They differ in whether they copy, view or fold, and some do each for some shapes only.
STEPS = [
    lambda x: sampan.tanh(x) * 2,
    lambda x: x.T,
    lambda x: x[:, 1:],
    lambda x: x[::2],
    lambda x: x.reshape([-1, 1]),
    lambda x: x.reshape([x.shape[1], x.shape[0]]),
    lambda x: F.softmax(x),
    lambda x: x @ x.T,
    lambda x: x + sampan.ones([x.shape[0], 1]).cumsum(0),
    lambda x: sampan.full(x.shape, 2.0),
    lambda x: x / (x.shape[0] + 1),
    lambda x: sampan.concat([x, x.sum(axis=0, keepdim=True)]),
]
SIZES = st.sampled_from([0, 1, 2, 5, 9])


@given(
    steps=st.lists(st.sampled_from(STEPS), min_size=1, max_size=5),
    shapes=st.lists(st.tuples(SIZES, SIZES, st.booleans()), min_size=2, max_size=12),
)
def test_a_resized_plan_gives_what_a_new_one_gives(steps, shapes):
    def program(x):
        values = [x]
        for step in steps:
            values.append(step(values[-1]))
        return values[:0:-2]

    def new_call():
        return compiled(program, normal(3, 4), unknown_sizes=True)

    inputs = [normal(columns, rows).T if is_turned else normal(rows, columns) for rows, columns, is_turned in shapes]
    call = new_call()
    results = [(x, call([x])) for x in inputs for _ in range(2)]
    for x, result in results:
        for got, expected in zip(result, new_call()([x]), strict=True):
            np.testing.assert_array_equal(got.numpy(), expected.numpy(), strict=True)


def test_a_net_of_packed_kernels():
    net = Branchy()
    with sampan.no_grad():
        call = sampan.jit.to_static(net.forward, [sampan.static.InputSpec([None, 3, None, None])], full_graph=True)
        for shape in [(1, 3, 8, 8), (2, 3, 30, 4), (1, 3, 2, 2), (3, 3, 17, 40), (1, 3, 8, 8)]:
            np.testing.assert_allclose(call(normal(*shape)).numpy(), net(normal(*shape)).numpy(), atol=1e-4)


def test_what_an_earlier_run_saved_for_its_gradient_stays():
    call = captured_call(lambda x: x * sampan.ones(x.shape).cumsum(0), normal(3).requires_grad_(), unknown_sizes=True)
    inputs = [normal(size).requires_grad_() for size in (3, 5, 4)]
    for x, (y,) in [(x, call([x])) for x in inputs]:
        y.sum().backward()
        assert x.grad.tolist() == list(range(1, len(x) + 1))


def test_a_wrong_shape_raises_and_the_next_right_one_runs():
    call = compiled(lambda x, y: sampan.exp(x) @ y, normal(2, 3), normal(3, 2), unknown_sizes=True)
    call([normal(2, 3), normal(3, 2)])
    with pytest.raises(ValueError, match=r"matmul: (.|\n)*In user code"):
        call([normal(4, 3), normal(5, 2)])
    x, y = normal(4, 5), normal(5, 2)
    np.testing.assert_array_equal(call([x, y])[0].numpy(), (sampan.exp(x) @ y).numpy())
