"""What a graph cannot hold is an error with full_graph, and else happens eagerly, once in each call."""

import collections
import heapq
import operator
import random
import types
import warnings

import numpy as np
import pytest

import sampan
from sampan import jit, nn
from tests.jit.harness import assert_same, check, negative, positive, tensor

COUNT = 0


def outside():
    return types.SimpleNamespace(
        count=0,
        items=[3],
        table=collections.defaultdict(int),
        array=np.zeros(2),
        numbers=iter(range(50)),
        rng=random.Random(0),
        generator=np.random.default_rng(0),
    )


def snapshot(state):
    drawn = next(state.numbers), state.rng.random(), state.generator.random()
    return state.count, state.items, dict(state.table), state.array.tolist(), drawn


def assign_attribute(state):
    state.count += 1


def extend_in_place(state):
    items = state.items
    items += [1]


EFFECTS = [
    assign_attribute,
    extend_in_place,
    lambda state: state.items.append(1),
    lambda state: list(map(state.items.append, [1])),
    lambda state: heapq.heappush(state.items, 0),
    lambda state: state.table[len(state.table)],
    lambda state: vars(state).update(count=state.count + 1),
    lambda state: np.add(state.array, 1, out=state.array),
    lambda state: operator.iadd(state.array.reshape(2, 1), 1),
    lambda state: next(state.numbers),
    lambda state: list(zip([1], state.numbers, strict=False)),
    lambda state: state.rng.uniform(0, 1),
    lambda state: state.generator.random(),
    jit.not_to_static(lambda state: state.items.append(1)),
    jit.not_to_static(lambda state: setattr(state, "count", state.count + 1)),
]


@pytest.mark.parametrize("effect", EFFECTS)
def test_effect_happens_once_in_each_call_or_not_at_all(effect):
    def stepper(state):
        def step(x):
            effect(state)
            return x + 1

        return step

    untouched = outside()
    with pytest.raises(RuntimeError, match="outside"):
        jit.to_static(stepper(untouched), full_graph=True)(tensor(1.0))
    assert snapshot(untouched) == snapshot(outside())

    eager, converted = outside(), outside()
    function = jit.to_static(stepper(converted))
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        for _ in range(3):
            assert_same(function(tensor(1.0)), stepper(eager)(tensor(1.0)))
    assert snapshot(converted) == snapshot(eager) and len(seen) == 1


def test_global_and_nonlocal():
    calls = 0

    def step(x):
        global COUNT
        nonlocal calls
        if x > 0:
            COUNT += 1
        calls += 1
        return x

    with pytest.raises(RuntimeError, match="assigns COUNT"):
        jit.to_static(step, full_graph=True)(tensor(1.0))
    converted, before = jit.to_static(step), COUNT
    with pytest.warns(UserWarning, match="COUNT"):
        for value in (1.0, -1.0, 1.0):
            converted(tensor(value))
    assert (COUNT - before, calls) == (2, 3)


class Lazy(nn.Layer):
    inner = None

    def forward(self, x):
        if self.inner is None:
            self.__dict__["inner"] = nn.Linear(x.shape[-1], 1)
        return self.inner(x)


def test_layer_that_builds_itself_is_a_graph_from_its_second_call():
    net, x = jit.to_static(Lazy()), tensor(positive(2, 3))
    with pytest.warns(UserWarning, match="runs eagerly"):
        first = net(x)
    assert_same(net(x), first)
    assert net.forward.get_traced_count() == 1


class Clipped(sampan.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * 2 if x.sum() > 0 else x * 3

    @staticmethod
    def backward(ctx, grad):
        return grad * 5 if ctx.saved_tensor()[0].sum() > 0 else grad


def custom_gradients(x):
    y = Clipped.apply(x)
    y.register_hook(lambda grad: grad * 3 if grad.sum() > 0 else grad)
    return y * x


def mixed_precision(x):
    with sampan.amp.auto_cast(dtype="bfloat16"):
        y = x @ x.T if x.sum() > 0 else x @ (-x).T
    return y.astype("float32"), y.dtype


@pytest.mark.parametrize("function", [custom_gradients, mixed_precision])
def test_what_stays_a_graph(function):
    check(function, positive(2, 3), negative(4, 3))
