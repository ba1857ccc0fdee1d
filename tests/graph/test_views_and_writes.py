"""A graph is pure, and must still see every write through every view as eager code does."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
from tests.graph.tracing import leaf, traced

# Each is the same call on a NumPy array and on a tensor, and takes any 2-D one.
VIEWS = [lambda x: x.T, lambda x: x[1:], lambda x: x[:, ::2], lambda x: x[0][None], lambda x: x[:, -1:]]
STEPS = st.lists(
    st.tuples(st.sampled_from(["view", "view", "scale", "fill", "square"]), st.integers(0, 99), st.integers(0, 99)),
    max_size=8,
)
START = np.arange(1.0, 13.0).reshape(3, 4) / 10


def run_steps(steps, root):
    pool = [root]
    for kind, first, second in steps:
        target, other = pool[first % len(pool)], pool[second % len(pool)]
        if kind == "view":
            view = VIEWS[second % len(VIEWS)](target)
            pool += [view] if 0 not in view.shape else []
        elif kind == "scale":
            target[...] = target * 0.5 + other.sum() / 10
        elif kind == "fill":
            target[0] = second / 50
        else:
            pool.append((target + 0) * (target + 0))
    return pool


def total(pool):
    return sum((i + 1) * item.sum() for i, item in enumerate(pool))


@given(STEPS, st.booleans())
def test_writes_reach_every_view_and_the_argument(steps, as_graph):
    expected, x = run_steps(steps, START.copy()), sampan.to_tensor(START)
    got = traced(lambda x: run_steps(steps, x), x)(x) if as_graph else run_steps(steps, x)
    for tensor, array in zip([x, *got], [expected[0], *expected], strict=True):
        np.testing.assert_allclose(tensor.numpy(), array, rtol=1e-12)


@given(STEPS, st.booleans())
def test_gradients_follow_the_writes(steps, as_graph):
    def loss(x):
        return total(run_steps(steps, x * 1))

    x, direction = leaf(START), np.cos(np.arange(12.0)).reshape(3, 4)
    (traced(loss, x)(x)[0] if as_graph else loss(x)).backward()
    slope = (loss(START + 1e-6 * direction) - loss(START - 1e-6 * direction)) / 2e-6
    assert (x.grad.numpy() * direction).sum() == pytest.approx(slope, rel=1e-5, abs=1e-5)


def test_results_share_memory_as_they_do_eagerly():
    x = sampan.zeros([2, 3])
    same, row, fresh, again = traced(lambda x: (x, x[0], y := x + 1, y), x)(x)
    row[1] = 5
    assert same is x and fresh is again
    assert (x[0].tolist(), fresh[0].tolist()) == ([0, 5, 0], [1, 1, 1])


def test_a_captured_tensor_is_read_and_written_in_each_run():
    counter = sampan.zeros([1])
    graph = traced(lambda x: counter.add_(x) * 2, sampan.ones([1]))
    assert counter.tolist() == [0]
    assert [graph(sampan.ones([1]))[0].item() for _ in range(3)] == [2, 4, 6]


def test_one_result_leads_to_another_on_the_tape():
    x, seen = leaf([1.0, 2.0]), []
    hidden, loss = traced(lambda x: (h := x * 3, (h * h).sum()), x)(x)
    assert sampan.grad(loss, hidden, retain_graph=True)[0].tolist() == [6, 12]
    hidden.register_hook(lambda grad: seen.append(grad.tolist()) or grad * 2)
    loss.backward()
    assert (seen, x.grad.tolist()) == ([[6, 12]], [36, 72])


@pytest.mark.parametrize("as_graph", [False, True])
def test_a_view_of_a_leaf_can_be_written_once_the_leaf_is_out_of_use(as_graph):
    def table(weight):
        cells = sampan.zeros([2, 3], "float64")
        cells.stop_gradient = False
        with pytest.raises(ValueError, match="leaf"):
            cells.T[0, 1] = weight
        cells = cells.T
        cells[2, 1] = weight * 3
        return cells

    weight = leaf(2.0)
    cells = traced(table, weight)(weight)[0] if as_graph else table(weight)
    (cells * cells).sum().backward()
    assert (cells.tolist(), weight.grad.item()) == ([[0, 0], [0, 0], [0, 6]], 36)
