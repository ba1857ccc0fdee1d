import collections

import numpy as np
import pytest

import sampan
from sampan import _core, static
from sampan.static.nn import case, cond, switch_case, while_loop
from sampan.tensor import array_length, array_read, array_write, create_array, tensor_array_to_tensor

Pair = collections.namedtuple("Pair", "left right")
OUTSIDE = sampan.to_tensor([10.0, 20.0])


def zero():
    return sampan.zeros([1], "int64")


def nested_results(x):
    out = cond(
        x.sum() > 0,
        lambda: collections.OrderedDict(pair=Pair(x + OUTSIDE, 1), none=None, text="same"),
        lambda: collections.OrderedDict(text="same", none=None, pair=Pair(x[:1], 2.5)),
    )
    assert type(out) is collections.OrderedDict
    assert (out["none"], out["text"]) == (None, "same")
    return out["pair"].left, x * out["pair"].right


def first_true_case(x):
    pairs = [(x[0] > 5, lambda: x * 0), (x[0] > 0, lambda: x + 1), (x[1] > 0, lambda: x + 2), (x[0] > 9, lambda: x * 3)]
    return case(pairs), case(pairs, lambda: -x)


def numbered_case(x):
    functions = {7: lambda: x * 7, 1: lambda: x + 1, 0: lambda: x * 0}
    return switch_case(x[0].astype("int32"), functions), switch_case(x[0].astype("int32"), functions, lambda: x - 1)


def growing_loop(x):
    def body(count, state):
        return count + 1, {"rows": sampan.concat([state["rows"], x * count]), "unused": None}

    count, state = while_loop(lambda count, _: count < x[0] + 1, body, (0, {"rows": x, "unused": None}))
    return state["rows"], x * count


def arrays(x):
    array = create_array("float32", [x])

    def body(i):
        array_write(array_read(array, i) * 2, i + 1, array)
        return sampan.increment(i)

    while_loop(lambda i: i < 2, body, [zero()])
    array_write(array[0][:1], zero() + 1, array)
    return *tensor_array_to_tensor(array, 0), sampan.concat(array) + sampan.full([1], array_length(array), "float32")


CASES = [
    (nested_results, [1, 2], [[11, 22], [1, 2]]),
    (nested_results, [-1, -2], [[-1], [-2.5, -5]]),
    (first_true_case, [1, 2], [[2, 3], [2, 3]]),
    (first_true_case, [-1, 2], [[1, 4], [1, 4]]),
    (first_true_case, [-1, -2], [[-3, -6], [1, 2]]),
    (numbered_case, [1, 2], [[2, 3], [2, 3]]),
    (numbered_case, [3, 2], [[21, 14], [2, 1]]),
    (growing_loop, [1, 2], [[1, 2, 0, 0, 1, 2], [2, 4]]),
    (growing_loop, [-1, 2], [[-1, 2], [0, 0]]),
    (arrays, [1, 2], [[1, 2, 1, 4, 8], [2, 1, 2], [4, 5, 4, 7, 11]]),
]


@pytest.mark.parametrize(("function", "x", "expected"), CASES)
@pytest.mark.parametrize("convert", [lambda f: f, lambda f: sampan.jit.to_static(f, full_graph=True)])
def test_in_dynamic_mode(convert, function, x, expected):
    assert [out.tolist() for out in convert(function)(sampan.to_tensor(x, "float32"))] == expected


@pytest.mark.parametrize(("function", "x", "expected"), CASES)
def test_in_a_program(run, function, x, expected):
    assert [out.tolist() for out in run(function(static.data("x", [-1])), x=x)] == expected


def test_only_the_branch_taken_runs(run, capsys):
    x = static.data("x", [1])
    assert cond(x > 0, lambda: static.Assert(x > 5, [x])) is None
    run([], x=[-1])
    with pytest.raises(ValueError, match=r"(?s)Assert is false.*x: .*2\."):
        run([], x=[2])


def test_hundreds_of_cases_stay_within_the_nesting_limit(run):
    out = switch_case(static.data("index", [1], "int64"), [lambda n=n: sampan.full([], n * n) for n in range(300)])
    assert [run(out, index=[n])[0] for n in (0, 149, 150, 299, 300)] == [0, 149**2, 150**2, 299**2, 299**2]


def test_mismatched_branches_show_both(run):
    x = static.data("x", [2])
    with pytest.raises(ValueError, match=r"true_fn returns \(float32\[2\], float32\[2\]\).*returns float32\[2\];"):
        cond(x[0] > 0, lambda: (x, x), lambda: x)
    with pytest.raises(ValueError, match=r"float32\[2\].*int32\[2\].*result\['a'\]"):
        cond(x[0] > 0, lambda: {"a": x}, lambda: {"a": x.astype("int32")})
    with pytest.raises(ValueError, match=r"float32\[2\], and false_fn returns None"):
        cond(x[0] > 0, lambda: x)
    with pytest.raises(ValueError, match=r"loop_vars is \[float32\[2\]\], but the body returns \(float32\[2\], 1\)"):
        while_loop(lambda x: x[0] > 0, lambda x: (x, 1), [x])
    with pytest.raises(RuntimeError, match=r"loop_vars\[0\] float32\[2\] and float64\[2\]"):
        while_loop(lambda x: x[0] > 0, lambda x: x.astype("float64"), [x])
    with pytest.raises(ValueError, match="one element"):
        cond(x > 0, lambda: x, lambda: x)
    assert run([x + 1], x=[1, 2])[0].tolist() == [2, 3]


def test_a_value_made_in_a_branch_cannot_escape_it(run):
    x, inside = static.data("x", [1]), []
    cond(x > 0, lambda: inside.append(x + 1))
    with pytest.raises(RuntimeError, match="inside a branch"):
        run(inside, x=[1])


def test_a_body_makes_its_parameters_once_and_they_get_gradients(run):
    x = static.data("x", [1, 1])
    doubling = sampan.ParamAttr(initializer=sampan.nn.initializer.Constant(2.0))
    _, out = while_loop(lambda i, _: i < 3, lambda i, h: (i + 1, static.nn.fc(h, 1, weight_attr=doubling)), [zero(), x])
    static.nn.fc(x, 1)
    names = [param.name for param in static.default_main_program().parameters()]
    assert names == ["fc_0.w_0", "fc_0.b_0", "fc_1.w_0", "fc_1.b_0"]
    grads = [grad for _, grad in static.append_backward(out.sum())]
    assert [item.item() for item in run([out, *grads], x=[[5]])] == [40, 3 * 4 * 5, 1 + 2 + 4]


def test_gradients_of_every_order(run):
    x, passes = static.data("x", [], "float64"), static.data("passes", [1], "int64")
    x.stop_gradient = False
    orders = [while_loop(lambda i, _: i < passes, lambda i, y: (i + 1, y * x), [zero(), x])[1]]
    for _ in range(4):
        orders += static.gradients(orders[-1], x)
    assert run(orders, x=2.0, passes=[3]) == [16, 32, 48, 48, 24]
    assert run(orders, x=2.0, passes=[0]) == [2, 1, 0, 0, 0]


def test_a_parameter_that_a_branch_returns_can_be_trained(run):
    weight = static.create_parameter([1], "float32", default_initializer=sampan.nn.initializer.Constant(1.0))
    out = cond(static.data("x", [1]) > 0, lambda: weight, lambda: weight * 3)
    sampan.optimizer.SGD(0.25).minimize(out.sum())
    assert [[item.item() for item in run([out, weight], x=[x])] for x in (1, -1)] == [[1, 0.75], [2.25, 0]]


def test_a_gradient_inside_a_branch_goes_through_what_came_before(run):
    x = static.data("x", [])
    x.stop_gradient = False
    cube = cond(x > -9, lambda: x * x, lambda: x) * x
    out = cond(x > 0, lambda: static.gradients(cube * x, x)[0], lambda: x)
    fetches = [out, *static.gradients(out, x)]
    assert [run(fetches, x=2), run(fetches, x=-2)] == [[4 * 8, 12 * 4], [-2, 1]]


def test_optimizers_inside_a_branch_and_a_loop(run):
    a, b = (
        static.create_parameter([], "float32", default_initializer=sampan.nn.initializer.Constant(8.0)) for _ in "ab"
    )
    loss = a * a

    def descend(rate, loss):
        sampan.optimizer.SGD(rate).minimize(loss * 0.5)

    def one_pass(i):
        descend(0.5, b * b)
        return i + 1

    cond(static.data("x", []) > 0, lambda: descend(0.5, loss), lambda: descend(0.25, loss))
    while_loop(lambda i: i < 2, one_pass, [zero()])
    assert [run([a, b], x=1), run([a, b], x=-1)] == [[4, 2], [3, 0.5]]
    assert run([a, b], static.default_main_program().clone(for_test=True), x=1) == [3, 0.5]


@pytest.mark.parametrize(
    ("step", "with_gradient", "kept_per_pass"),
    [
        (lambda y: sampan.tanh(y * 2 + 1), False, 0),
        (lambda y: sampan.tanh(y * 2 + 1), True, 1),  # the result of tanh
        (lambda y: y * 0.5 + 1, True, 0),
        (lambda y: sampan.tanh(sampan.sin(y * 2)), True, 2),  # and the argument of sin
    ],
)
def test_a_loop_keeps_only_what_its_gradient_reads(run, step, with_gradient, kept_per_pass):
    size, live = 4096, []
    x, passes = static.data("x", [size]), static.data("passes", [1], "int64")
    x.stop_gradient = False
    _, y = while_loop(lambda i, _: i < passes, lambda i, y: (i + 1, step(y)), [zero(), x])
    # Between the loop and its gradient, all that was kept is alive.
    static.py_func(lambda _: live.append(_core.memory_statistics()["live_bytes"]), y, None)
    (grad,) = static.gradients(y, x)
    for count in (10, 10, 110):
        run([y, grad] if with_gradient else [y], x=np.ones(size, "float32"), passes=[count])
    assert live[2] - live[1] == 100 * kept_per_pass * size * 4


def test_arrays_refuse_positions_out_of_range(run):
    item = array_read(array_write(sampan.ones([1]), zero()), static.data("i", [1], "int64"))
    with pytest.raises(IndexError, match="index 1 is out of range"):
        run([item], i=[1])
    with sampan.base.dygraph.guard(), pytest.raises(IndexError, match="index 2 is out of range"):
        array_write(sampan.ones([1]), zero() + 2, [])
