"""Loops whose passes depend on tensors, and the lists that they grow."""

import collections
import itertools

import pytest

import sampan
from sampan import jit, nn
from tests.jit.harness import assert_same, check, check_refused, count, floats, negative, positive, tensor

CALLS = (positive(3, 2), count(3)), (negative(3, 2), count(0)), (floats(5, 2), count(5)), (floats(2, 2), count(1))
LAYERS = nn.LayerList([nn.Tanh(), nn.Sigmoid(), nn.Softplus(), nn.ReLU(), nn.Tanh()])
GAINS = nn.ParameterList([sampan.create_parameter([2], "float32") for _ in range(2)])


def while_with_counter(x, n):
    steps, rate = 0, 1
    while x.abs().max() > 0.3 and steps < n:
        x, steps, rate = x * 0.5, steps + 1, rate / 2
    return x, steps, rate


def ranges(x, n):
    for i in range(n, -2, -2):
        x = x * 0.5 + i
    for i in reversed(range(1, n)):
        x = x - x[i - 1]
    return x


def rows(x, n):
    total = sampan.zeros([2])
    for i, (row, back, gain) in enumerate(zip(x, reversed(x), [1.0, 2.0, 3.0], strict=False), start=n):
        total = total + row * back * gain + i
    return total


def jumps(x, n):
    for i in range(n):
        if i == 1:
            continue
        for row in x:
            if row.sum() < 0:
                break
            if i > 2:
                return row
        else:
            x = x + 1
    return x[0]


def endless(x, n):
    while True:
        x = x + 1
        if x.sum() > 20:
            return x


def counting(x, n):
    for i in itertools.count(1):
        if i > n:
            break
        x = x * i
    return x


def variable_set_in_the_loop(x, n):
    for i in range(n):
        last = x * i
    return last


def previous_pass(x, n):
    total = x * 0
    for i in range(n):
        if i > 0:
            total = total + previous  # noqa: F821
        previous = x * i  # noqa: F841
    return total


def state_starts_as_none(x, n):
    def cell(row, state=None):
        return (row, row) if state is None else (state[0] + row, state[1] * row)

    state = None
    for row in x:
        state = cell(row, state)
    return state


def best_so_far(x, n):
    best = None
    for row in x:
        if row.sum() > 0 and (best is None or row.sum() > best.sum()):
            best = row
    return x[0] if best is None else best


def sum_starts_as_zero(x, n):
    total = 0
    for row in x:
        if row.sum() > 0:
            total += row
    return x + total, sum(row * 2 for row in x)


def break_among_layers(x, n):
    for depth, layer in enumerate(LAYERS):  # noqa: B007
        x = layer(x)
        if x.mean() > 0.7:
            break
    for i in range(len(LAYERS)):
        if i >= n:
            break
        x = LAYERS[i](x)
    return x, depth


def layer_by_tensor(x, n):
    for i in range(n):
        x = LAYERS[i](x)
    return x


def list_operations(x, n):
    items = [x[0]]
    for i in range(n):
        items.append(items[-1] + x[i])
    items.insert(1, x[0] * 5)
    items[n] = items[0] * 2
    first = items.pop(0)
    items += [first]
    items.reverse()
    return sampan.stack(items[::-1] + items[1:]), sampan.concat([*items[-2:], first]), len(items)


def stack_as_work_list(x, n):
    pending, total = [x, x * 2], x * 0
    while pending:
        top = pending.pop()
        total = total + top
        if len(pending) == 1 and top.abs().max() > 0.4:
            pending.append(top / 2)
    return total


def list_is_returned(x, n):
    return [x * i for i in range(n) if i != 1], tuple(int(row.argmax()) for row in x)


def list_of_numbers(x, n):
    tokens = [0]
    while len(tokens) <= n:
        tokens = [*tokens, tokens[-1] + int(x[len(tokens) - 1].argmax())]
    return sampan.to_tensor(tokens), 1 in tokens, max(tokens), tokens == []


def reductions(x, n):
    some, every = any(row.sum() > 0 for row in x), all(a < b for a, b in zip(x[:, 0], x[:, 1], strict=True) if a > 0)
    return some, every, min(row.sum() for row in x)


def index_out_of_range(x, n):
    return [x, x + 1, x + 2, x + 3][n]


def empty_pop(x, n):
    return [x for _ in range(n)].pop()


def history_in_a_dict(x, n):
    state, behind = {"history": []}, x[0] * 0
    for step, row in enumerate(x):
        if step >= 2:
            behind = state["history"][-2]
        state["history"].append(row)
    return behind


def fixed_window(x, n):
    window = collections.deque([x[0], x[1]], maxlen=2)
    for _ in range(n):
        window.append(window[0] + window[1])
    return window[0]


def cleanup_runs(x, n):
    passes = 0
    for _ in range(n):
        try:
            x = x * 2
            if x.sum() > 8:
                break
        finally:
            passes += 1
    return x, passes


def writes_in_place(x, n):
    out = x * 0
    for i in range(n):
        out[i] = x[: i + 1].sum(0)
    return out


def generator_callee(x, n):
    def doubled(values):
        for value in values:
            if value.sum() > 0:
                value = value * 2
            yield value

    return sum(doubled([x, -x]))


def always_raises(x, n):
    while n > 2:
        raise ValueError("too many")
    return x


def list_of_records(x, n):
    history = [(x[0], 0, {"low": x.min()})]
    for i in range(n):
        row, _, extra = history[-1]
        history.append((row + x[i], i + 1, {"low": extra["low"] * 2}))
    history[0] = history.pop() if n > 2 else history[0]
    return sampan.stack([row * step for row, step, _ in history[::-1]]), history


def sliding_window(x, n):
    window = [x]
    for _ in range(n):
        window.append(window[-1] * 2)
        window = window[-2:]
    return sampan.stack(window)


def parameter_by_tensor(x, n):
    return x * GAINS[n % 2]


CONVERTED = [
    sliding_window,
    parameter_by_tensor,
    list_of_records,
    while_with_counter,
    ranges,
    rows,
    jumps,
    endless,
    counting,
    variable_set_in_the_loop,
    previous_pass,
    state_starts_as_none,
    best_so_far,
    sum_starts_as_zero,
    break_among_layers,
    layer_by_tensor,
    list_operations,
    stack_as_work_list,
    list_is_returned,
    list_of_numbers,
    reductions,
    index_out_of_range,
    empty_pop,
    history_in_a_dict,
    fixed_window,
    cleanup_runs,
    writes_in_place,
    generator_callee,
    always_raises,
]


@pytest.mark.parametrize("function", CONVERTED)
def test_equals_eager(function):
    check(function, *CALLS)


def test_long_range_with_a_break_is_one_loop():
    def decode(x):
        for _ in range(5000):
            x = x * 2
            if x > 100:
                break
        return x

    converted = jit.to_static(decode, full_graph=True)
    assert float(converted(tensor(1.0))) == 128
    assert converted.main_program.count("multiply") == 2  # the first pass, and the loop's


def test_second_order_gradient_through_a_loop():
    def power(x, n):
        y = sampan.ones_like(x)
        for _ in range(n):
            y = y * x
        return y

    x = tensor(2.0, stop_gradient=False)
    (slope,) = sampan.grad(jit.to_static(power, full_graph=True)(x, tensor(4)), x, create_graph=True)
    assert_same(sampan.grad(slope, x)[0], tensor(48.0))


def written_after_it_is_listed(x, n):
    y, seen = x * 1, [x]
    for _ in range(n):
        y.add_(x)
        seen.append(y)
    return sampan.stack(seen)


def written_after_it_is_handed_on(x, n):
    y, previous, total = x * 1, x * 0, x * 0
    for _ in range(n):
        y.add_(x)
        total = total + previous
        previous = y
    return total


def record_in_a_list_is_changed(x, n):
    history = [{"value": x}]
    for i in range(n):
        history.append({"value": x * i})
    history[-1]["value"] = x
    return history[-1]["value"]


def record_is_changed_after_it_is_listed(x, n):
    first = {"value": x}
    history = [first]
    for i in range(n):
        history.append({"value": x * i})
    first["value"] = x * 5
    return history[0]["value"]


def window_has_two_names(x, n):
    window, kept = [x], [x]
    for _ in range(n):
        window.append(kept[-1] * 2)
        window = kept = window[-2:] + kept[-1:]
    return sampan.stack(window)


def rank_grows(x, n):
    for _ in range(n):
        x = x.unsqueeze(0)
    return x


def unpacks_unknown_length(x, n):
    first, *_ = [x] + [x * i for i in range(n)]
    return first


@pytest.mark.parametrize(
    ("function", "match", "line"),
    [
        (written_after_it_is_listed, "shares? memory", "for _ in range(n):"),
        (written_after_it_is_handed_on, "shares? memory", "total + previous"),
        (record_in_a_list_is_changed, "in some runs only", 'history[-1]["value"] = x'),
        (record_is_changed_after_it_is_listed, "in some runs only", 'first["value"] = x * 5'),
        (window_has_two_names, "in some runs only", "window.append("),
        (rank_grows, "on one path", "x.unsqueeze(0)"),
        (unpacks_unknown_length, "length of this list", "first, *_"),
    ],
)
def test_refused(function, match, line):
    check_refused(function, *CALLS, match=match, line=line)
