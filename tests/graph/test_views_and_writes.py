"""A graph is pure, and must still see every write through every view as eager code does."""

import tempfile

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

import sampan
from sampan import jit
from sampan.static import InputSpec
from tests.graph.tracing import leaf, traced
from tests.jit.harness import strides_of

# Each is the same call on a NumPy array and on a tensor, and takes any 2-D one.
VIEWS = [
    *(lambda x: x.T, lambda x: x[1:], lambda x: x[:, ::2], lambda x: x[0][None], lambda x: x[:, -1:]),
    lambda x: x[::-1],
]
STEPS = st.lists(
    st.tuples(st.sampled_from(["view", "view", "scale", "fill", "square"]), st.integers(0, 99), st.integers(0, 99)),
    max_size=8,
)
START = np.arange(1.0, 13.0).reshape(3, 4) / 10


def run_steps(steps, root, keeps_empty=False):
    pool = [root]
    for kind, first, second in steps:
        target, other = pool[first % len(pool)], pool[second % len(pool)]
        if kind == "view":
            view = VIEWS[second % len(VIEWS)](target)
            pool += [view] if keeps_empty or 0 not in view.shape else []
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


def loaded(function, x):
    with tempfile.TemporaryDirectory() as folder:
        jit.save(function, f"{folder}/model", [InputSpec([None] * x.ndim, x.dtype)])
        layer = jit.load(f"{folder}/model")
    return lambda x: result if isinstance(result := layer(x), list) else [result]


def in_a_branch(function, x):
    def branching(x):
        return function(x) if x.sum() > 0 else function(x + 1)

    return jit.to_static(branching, full_graph=True)


WAYS = [
    traced,
    lambda function, x: traced(function, x, unknown_sizes=True),
    loaded,
    lambda function, x: traced(loaded(function, x), x),
    in_a_branch,
]


@pytest.mark.parametrize("as_graph", WAYS)
@given(steps=STEPS, pick=st.integers(0, 99), training=st.booleans())
@example(steps=[("view", 0, 0), ("fill", 1, 0)], pick=0, training=False)
@example(steps=[("view", 0, 0), ("fill", 1, 0)], pick=1, training=True)
@example(steps=[("view", 0, 2), ("scale", 1, 0)], pick=1, training=False)
@example(steps=[("view", 0, 5), ("view", 1, 0)], pick=2, training=True)
def test_results_and_gradients_have_their_eager_strides(as_graph, steps, pick, training):
    def function(x):
        pool = run_steps(steps, x * 2 if any(kind in ("scale", "fill") for kind, *_ in steps) else x.exp(), True)
        return [pool[pick % len(pool)]]

    # With open sizes, nothing tells that a view is empty.
    assume(len(run_steps(steps, START.copy())) == 1 + sum(kind in ("view", "square") for kind, *_ in steps))
    x = sampan.to_tensor(START, stop_gradient=not training)
    results = [call(x)[0] for call in (function, as_graph(function, x))]
    grads = [sampan.grad((y * y).sum(), x)[0] for y in results] if training else results
    for wanted, got in (results, grads):
        assert strides_of(got) == strides_of(wanted)
        np.testing.assert_allclose(got.numpy(), wanted.numpy(), rtol=1e-12)


@pytest.mark.parametrize("as_graph", WAYS)
def test_a_contiguous_part_of_a_written_transpose_stays_contiguous(as_graph):
    def function(x):
        return [(x * 2).T.scale_(3.0)[:, -1]]

    x = leaf(START)
    (row,) = as_graph(function, x)(x)
    assert row.strides == [1]
    np.testing.assert_allclose(row.numpy(), 6 * START[-1])
    assert sampan.grad(row.sum(), x)[0].tolist() == [[0] * 4, [0] * 4, [6] * 4]


def test_writes_in_a_loop_keep_the_strides():
    def fill(x, count):
        y = x * 2
        for i in range(count):
            y.transpose([0, 2, 3, 1])[0] = i
        return y

    assert jit.to_static(fill, full_graph=True)(sampan.ones([2, 3, 4, 5]), sampan.to_tensor(2)).strides == [
        60,
        20,
        5,
        1,
    ]


def test_a_loaded_model_keeps_the_strides_of_results_that_it_copies():
    x = leaf(START)
    for function in (lambda x: [x.T, x[:, ::2]], lambda x: [y := x * 2, y.T, y.sum()]):
        got, wanted = loaded(function, x)(x), function(x)
        assert [(y.strides, y.tolist()) for y in got] == [(y.strides, y.tolist()) for y in wanted]
        assert sampan.grad(total(got), x)[0].tolist() == sampan.grad(total(wanted), x)[0].tolist()


@pytest.mark.parametrize("rows", [3, 100])
def test_the_views_in_a_list_of_unknown_length_keep_their_layout(rows):
    def columns(x):
        return [column[::-1] for column in x.exp().transpose([1, 2, 0])]

    x = leaf(np.arange(rows * 60.0).reshape(rows, 30, 2) / 1e4)
    got, wanted = jit.to_static(columns, [InputSpec([None, None, 2], "float64")], full_graph=True)(x), columns(x)
    assert [y.tolist() for y in got] == [y.tolist() for y in wanted]
    assert got[1].strides == (wanted[1].strides if rows == 3 else [-1, 3])  # not 30 times the memory
    np.testing.assert_allclose(*(sampan.grad(total(results), x)[0].numpy() for results in (got, wanted)))


def test_a_written_view_still_leads_to_another_result():
    def function(x):
        view = (x * 1).T.add_(x.T)
        return view, (view * view).sum()

    x = leaf(START)
    view, loss = traced(function, x)(x)
    np.testing.assert_allclose(sampan.grad(loss, view)[0].numpy(), 4 * START.T)


@pytest.mark.parametrize("part", [lambda y: y.T, lambda y: y.T[:, -1]])
@pytest.mark.parametrize("writes_view", [True, False])
def test_a_view_leads_to_another_result_whichever_side_was_written(part, writes_view):
    def function(x):
        view = part(root := x * 2)
        written, read = (view, root) if writes_view else (root, view)
        written.scale_(3.0)
        return view, read.sum()

    x = leaf(START)
    view, loss = traced(function, x)(x)
    np.testing.assert_array_equal(sampan.grad(loss, view)[0].numpy(), np.ones(part(START).shape))


def through_a_branch(view, count):
    return view if count > 0 else view * 2


def into_a_loop(view, count):
    for _ in range(count):
        view = view * 1
    return view


def out_of_a_loop(view, count):
    result = view * 0
    for _ in range(count):
        result = view
    return result


@pytest.mark.parametrize("route", [lambda view, count: view, through_a_branch, into_a_loop, out_of_a_loop])
@pytest.mark.parametrize("has_hook", [True, False])
def test_a_gradient_passes_through_a_view_whose_root_was_written(route, has_hook):
    def function(x, count):
        root = x * 2
        view = root.T
        root.scale_(3.0)
        if has_hook:
            view.register_hook(lambda grad: grad * 5)
            return route(view, count)
        return sampan.grad(view.sum() + route(view, count).sum(), view)[0]

    x = leaf(START)
    result = jit.to_static(function, full_graph=True)(x, sampan.to_tensor(2))
    np.testing.assert_array_equal(
        (sampan.grad(result.sum(), x)[0] if has_hook else result).numpy(), 30 if has_hook else 2
    )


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
