"""Random nests of branches, loops and arrays give what plain Python gives: values and two orders of gradient."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import sampan
from sampan import static
from sampan.framework.mode import mode_guard
from sampan.static.nn import cond, switch_case, while_loop
from sampan.tensor import array_read, array_write, create_array

# A statement maps the state (a, b) to a new one. It may read `outer`: the inputs, and the states of enclosing levels.
STEPS = [
    lambda a, b, outer: (sampan.sin(a) * b, b),
    lambda a, b, outer: (b, a),
    lambda a, b, outer: (a, sampan.tanh(a * b + outer)),
    lambda a, b, outer: (a * outer * 0.5, b - sampan.cos(outer)),
    lambda a, b, outer: (outer, a),
    lambda a, b, outer: (a.detach() + b * 0.5, sampan.ones_like(b)),
    lambda a, b, outer: (sampan.sigmoid(a).sum() * b * 0.3, sampan.exp(-a * a)),
]
which = st.integers(0, 7)
statements = st.recursive(
    st.lists(st.tuples(st.just("step"), st.integers(0, len(STEPS) - 1), which), max_size=2),
    lambda inner: st.lists(
        st.one_of(
            st.tuples(st.just("step"), st.integers(0, len(STEPS) - 1), which),
            st.tuples(st.just("if"), st.sampled_from([-0.61, 0.23, 1.17]), inner, inner),
            st.tuples(st.just("switch"), inner, inner),
            st.tuples(st.sampled_from(["loop", "record", "grow"]), st.integers(-1, 2), inner),
        ),
        min_size=1,
        max_size=2,
    ),
    max_leaves=6,
)


class PlainPython:
    """The same calls as the functions under test, written without them."""

    def cond(self, condition, if_true, if_false):
        return if_true() if condition else if_false()

    def switch_case(self, index, functions):
        return functions[min(int(index), len(functions) - 1)]()

    def while_loop(self, condition, body, values):
        while condition(*values):
            values = body(*values)
        return values

    def create_array(self, dtype):
        return {}

    def array_write(self, x, i, array):
        array[int(i)] = x

    def array_read(self, array, i):
        return array[int(i)]


class UnderTest:
    cond, switch_case, while_loop = map(staticmethod, (cond, switch_case, while_loop))
    create_array, array_write, array_read = map(staticmethod, (create_array, array_write, array_read))


def interpret(api, block, state, outer, count):
    for statement in block:
        state = execute(api, statement, state, outer, count)
    return state


def execute(api, statement, state, outer, count):
    kind, *rest = statement
    if kind == "step":
        return STEPS[rest[0]](*state, outer[rest[1] % len(outer)])
    inside = [*outer, *state]

    def branch(block):
        return lambda: interpret(api, block, state, inside, count)

    if kind == "if":
        return api.cond(state[0].sum() > rest[0], branch(rest[1]), branch(rest[2]))
    if kind == "switch":
        return api.switch_case(count, [branch(rest[0]), branch([]), branch(rest[1])])

    passes, zero = sampan.clip(count + rest[0], 0, 3), sampan.zeros([], "int64")
    history = api.create_array("float64")
    api.array_write(state[1], zero, history)

    def body(i, a, b, trail):
        a, b = interpret(api, rest[1], (a, b), inside, i)
        if kind == "record":
            api.array_write(sampan.tanh(a * api.array_read(history, i // 2)), i + 1, history)
        return i + 1, a, b, sampan.concat([trail * 0.5, a]) if kind == "grow" else trail

    last, a, b, trail = api.while_loop(lambda i, *_: i < passes, body, [zero, *state, state[0]])
    if kind == "record":
        b = b + api.array_read(history, last) * api.array_read(history, last // 2)
    return a, b + sampan.sin(trail).mean() if kind == "grow" else b


def derivatives(api, gradients, block, x, y, weight, count):
    inputs = [x, y, weight]
    a, b = interpret(api, block, (x, y), inputs, count)
    value = (a * b + a).sum() + (x * y * weight).sum() ** 2
    first = gradients(value, inputs)
    second = gradients(sum((grad * grad).sum() for grad in first), inputs)
    return [value, *first, *second]


def eager_gradients(value, inputs):
    return sampan.grad(value, inputs, create_graph=True)


@settings(max_examples=2 * settings.default.max_examples)
@given(statements, st.integers(0, 2**32), st.booleans())
def test_values_and_two_orders_of_gradient_equal_eager(block, seed, cloned):
    generator = np.random.default_rng(seed)
    weight = sampan.to_tensor(generator.uniform(-1, 1, 1), stop_gradient=False)
    program = static.Program()
    with mode_guard(True), static.program_guard(program):
        x, y = (static.data(name, [-1], "float64") for name in "xy")
        x.stop_gradient = y.stop_gradient = False
        fetches = derivatives(UnderTest(), static.gradients, block, x, y, weight, static.data("count", [], "int64"))
    program = program.clone() if cloned else program

    for count, size in [(0, 2), (1, 3), (2, 2)]:
        feed = {"x": generator.uniform(-1, 1, size), "y": generator.uniform(-1, 1, size), "count": np.array(count)}
        results = static.Executor().run(program, feed, fetches)
        x, y = (sampan.to_tensor(feed[name], stop_gradient=False) for name in "xy")
        for api in (PlainPython(), UnderTest()):
            expected = derivatives(api, eager_gradients, block, x, y, weight, sampan.to_tensor(count))
            for result, wanted in zip(results, expected, strict=True):
                np.testing.assert_allclose(result, wanted.numpy(), rtol=1e-7, atol=1e-9, strict=True)
