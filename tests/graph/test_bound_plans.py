"""Plans that run again bind their small kernels, and run all the passes of a loop. Both are held to the plain path."""

import os
from unittest import mock

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import sampan
from sampan import _core
from sampan.nn import functional as F
from tests.graph.compiling import compiled, normal
from tests.graph.kernel_names import kernel_names


def converted(function, *inputs, passes=""):
    """Traced and made ready to run, which is when the setting is read."""
    graph = sampan.jit.to_static(function, full_graph=True)
    with mock.patch.dict(os.environ, SAMPAN_PASSES=passes):
        graph(*inputs)
    return graph


def assert_same(got, expected):
    for mine, theirs in zip(got, expected, strict=True):
        np.testing.assert_array_equal(mine.numpy(), theirs.numpy(), strict=True)


def times(count):
    return sampan.to_tensor(count)


OPERATORS = [
    lambda x, y: x + y,
    lambda x, y: x * y - 1,
    lambda x, y: sampan.maximum(x, y),
    lambda x, y: sampan.where(x > y, x, y),
    lambda x, y: sampan.tanh(x.astype("float32")).astype(x.dtype),
    lambda x, y: sampan.atan(y.astype("float32")).astype(x.dtype),
    lambda x, y: F.leaky_relu(y.astype("float64"), 0.3).astype(x.dtype),
    lambda x, y: x.sum(axis=-1, keepdim=True).astype(x.dtype),
    lambda x, y: x[..., ::-1].expand([3, *x.shape])[1],
]


@given(
    shape=st.tuples(st.integers(0, 4), st.sampled_from([1, 3, 8]), st.sampled_from([1, 7, 32, 50])),
    dtype=st.sampled_from(["float32", "float32", "float64", "float16", "int32", "int64", "uint8"]),
    spreads=st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans(), st.booleans()), min_size=3, max_size=3),
    steps=st.lists(st.tuples(st.sampled_from(OPERATORS), st.integers(1, 4), st.integers(1, 40)), max_size=12),
)
def test_bound_kernels_change_no_bit(shape, dtype, spreads, steps):
    def program(*inputs):
        values = list(inputs)
        for step, x, y in steps:
            values.append(step(values[-x % len(values)], values[-y % len(values)]))
        return values[:1:-3]

    def inputs_of(run):
        for *spread, transposed in spreads:
            sizes = [1 if is_spread else size for is_spread, size in zip(spread, shape, strict=True)]
            values = (normal(*(sizes[::-1] if transposed else sizes)).abs() * (3 + run)).astype(dtype)
            yield values.transpose([2, 1, 0]) if transposed else values

    runs = [list(inputs_of(run)) for run in range(3)]
    call = compiled(program, *runs[0])
    for inputs in runs:
        assert_same(call(inputs), program(*inputs))


@pytest.mark.parametrize("isa", _core.supported_isas())
@given(
    batch=st.sampled_from([(), (1,), (2,), (7,), (2, 3)]),
    depth=st.sampled_from([1, 9, 20, 32, 256, 600]),
    columns=st.sampled_from([3, 4, 16, 32, 41, 64, 150]),
    has_bias=st.booleans(),
)
def test_a_bound_product_changes_no_bit(isa, batch, depth, columns, has_bias):
    weight, bias, gain = normal(depth, columns), normal(columns) if has_bias else None, normal(*batch, 1)

    def layer(x, unpacked):
        return [sampan.tanh(F.linear(x, weight, bias)) * gain, F.linear(x, unpacked, bias), x @ unpacked]

    before, x, unpacked = _core.active_isa(), normal(*batch, depth), weight * 3
    call = compiled(layer, x, unpacked)
    call([x, unpacked]), call([x, unpacked])
    try:
        _core.set_isa(isa)
        assert_same(call([x * 2, unpacked]), compiled(layer, x, unpacked)([x * 2, unpacked]))
    finally:
        _core.set_isa(before)


# Each gives a loop value from the values of this pass, its number, and a table from outside the loop.
UPDATES = [
    lambda a, b, i, table: a,
    lambda a, b, i, table: a,
    lambda a, b, i, table: sampan.tanh(a + b),
    lambda a, b, i, table: a * 0.5 + i,
    lambda a, b, i, table: F.sigmoid(a @ table[0]),
    lambda a, b, i, table: a + sampan.exp(table[1] @ table[2]).mean(axis=0),
    lambda a, b, i, table: table[i],
    lambda a, b, i, table: table[3],
    lambda a, b, i, table: b - table[-1 - i][i % 2],
    lambda a, b, i, table: sampan.stack([a, b * 2])[i % 2],
    lambda a, b, i, table: a.T,
    lambda a, b, i, table: a.reshape([-1]).reshape(b.shape),
    lambda a, b, i, table: sampan.select_scatter(a, b[0], 0, i % 2),
    lambda a, b, i, table: sampan.ones(a.shape),
]


@given(
    width=st.sampled_from([2, 5, 40]),
    updates=st.lists(st.tuples(st.sampled_from(UPDATES), st.integers(0, 3), st.integers(0, 3)), min_size=4, max_size=4),
)
@example(width=5, updates=[(UPDATES[4], 3, 0), (UPDATES[0], 0, 0), (UPDATES[11], 1, 1), (UPDATES[0], 2, 0)])  # a queue
def test_a_planned_loop_gives_what_its_passes_give_one_by_one(width, updates):
    def loop(first, table, count):
        a, b, c, d = first[0], first[1], first[2], first[3]
        for i in range(count):
            values = a, b, c, d
            a, b, c, d = [update(values[x], values[y], i, table) for update, x, y in updates]
        return a, b, c, d

    first, table = normal(4, width, width), normal(9, width, width)
    fast = converted(loop, first, table, times(2))
    plain = converted(loop, first, table, times(2), passes="-bind,-hoist")
    results = {count: fast(first, table, times(count)) for count in (9, 0, 1, 2, 6)}
    for count, result in results.items():
        assert_same(result, plain(first, table, times(count)))
    for got, eager in zip(results[2], loop(first, table, 2), strict=True):
        np.testing.assert_allclose(got.numpy(), eager.numpy(), rtol=1e-4, atol=1e-4)
    assert_same([first, table], [normal(4, width, width), normal(9, width, width)])


def test_a_pass_allocates_nothing():
    weight = normal(32, 32)

    def loop(state, rows, count):
        for i in range(count):
            state = F.sigmoid(state @ weight + rows[i])
        return state

    state, rows = normal(1, 32), normal(50, 32)
    graph = converted(loop, state, rows, times(3))

    def allocations(count):
        before = _core.memory_statistics()["allocations"]
        graph(state, rows, times(count))
        return _core.memory_statistics()["allocations"] - before

    assert allocations(50) == allocations(3)


def test_errors_in_a_later_pass_name_the_operator_and_the_line():
    def rows_sum(rows, count):
        total = rows[0]
        for i in range(count):
            total = total + rows[i] * (6 // (7 - i))
        return total

    line = rf"line {rows_sum.__code__.co_firstlineno + 3}\b"
    short, long = normal(5, 2), normal(9, 2)
    with pytest.raises(IndexError, match=rf"index 5 is out of range for axis 0 of size 5(.|\n)*{line}"):
        converted(rows_sum, short, times(3))(short, times(6))
    graph = converted(rows_sum, long, times(3))
    with pytest.raises(ZeroDivisionError, match=line):
        graph(long, times(9))
    assert_same([graph(long, times(7))], [rows_sum(long, 7)])


def test_invariant_work_runs_once_and_only_if_the_loop_is_entered():
    def loop(state, table, picks, count):
        for _ in range(count):
            state = sampan.tanh(state + sampan.gather(table, picks))
        return state

    state, table, picks = normal(2, 3), normal(4, 3), sampan.to_tensor([3, 1])
    graph = converted(loop, state, table, picks, times(1))
    with kernel_names() as names:
        result = graph(state, table, picks, times(5))
    assert names.count("fused") == 5 and names.count("gather") == 1
    assert_same([result, graph(state, table, picks + 9, times(0))], [loop(state, table, picks, 5), state])


def test_invariant_work_passes_a_check_of_sizes_but_not_one_of_data():
    def loop(state, table, picks, count):
        for _ in range(count):
            state = sampan.add_n([state, table[:2]])
            state = sampan.tanh(state + sampan.gather(table, picks))
        return state

    def guarded(state, table, picks, count):
        for _ in range(count):
            assert state.sum() < 100
            state = state + sampan.gather(table, picks)
        return state

    state, table, picks = normal(2, 3), normal(4, 3), sampan.to_tensor([3, 1])
    specs = [sampan.static.InputSpec([None, 3])] * 2
    graph = sampan.jit.to_static(loop, specs, full_graph=True)
    graph(state, table, picks, times(1))
    with kernel_names() as names:
        result = graph(state, table, picks, times(5))
    assert (names.count("raise_if"), names.count("gather")) == (5, 1)
    assert_same([result, graph(state[:1], table, picks, times(0))], [loop(state, table, picks, 5), state[:1]])
    with pytest.raises(ValueError, match="add_n"):
        graph(state[:1], table, picks, times(1))
    with pytest.raises(AssertionError):
        sampan.jit.to_static(guarded, specs, full_graph=True)(state + 100, table, picks + 9, times(1))


@given(st.integers(0, 12), st.floats(0, 40), st.booleans())
def test_a_loop_with_a_break_is_one_plan(count, limit, is_selected):
    def loop(state, limit, count):
        last, share = -1, 0.5
        for i in range(count):
            state = state * 1.5 + share
            if i % 3 == 1:
                last, share = i, 0.25
            if state.sum() > limit:
                break
        return state, sampan.full([], last)

    inputs = normal(3).abs(), sampan.to_tensor(limit), times(count)
    graph = converted(loop, *inputs, passes="" if is_selected else "-select")
    assert ("if(" not in graph.concrete_program._call.text_as_run()) == is_selected
    assert_same(graph(*inputs), loop(*inputs))
