"""What a graph cannot hold is an error with full_graph, and else happens eagerly, once in each call."""

import collections
import copy
import heapq
import operator
import random
import types
import warnings
import weakref

import numpy as np
import pytest

import sampan
from sampan import jit, nn
from tests.jit.harness import assert_same, check, negative, positive, tensor

COUNT = 0


class Outside(types.SimpleNamespace):
    """It takes weak references."""


def outside():
    state = Outside(
        count=0,
        items=[3],
        table=collections.defaultdict(int),
        array=np.zeros(2),
        numbers=iter(range(50)),
        rng=random.Random(0),
        generator=np.random.default_rng(0),
    )
    state.itself, state.matrix = weakref.ref(state), state.array.reshape(2, 1)
    return state


def snapshot(state):
    drawn = next(state.numbers), state.rng.random(), state.generator.random()
    return state.count, state.items, dict(state.table), state.array.tolist(), drawn


def assign_attribute(state):
    state.count += 1


def extend_in_place(state):
    items = state.items
    items += [1]


def write_rows(state):
    for row in state.matrix:
        row += 1


EFFECTS = [
    write_rows,
    lambda state: state.itself().items.append(1),
    lambda state: copy.copy(state).items.append(1),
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


def test_a_parameter_is_made_once_in_a_call():
    def scaled(x):
        return nn.Linear(1, 1, sampan.ParamAttr("made_inside", nn.initializer.Constant(3)))(x)

    with pytest.raises(RuntimeError, match="cannot make a parameter"):
        jit.to_static(scaled, full_graph=True)(tensor([1.0]))
    with pytest.warns(UserWarning, match="runs eagerly"):
        assert jit.to_static(scaled)(tensor([1.0])).tolist() == [3]


def test_a_module_that_is_first_imported_inside_runs_eagerly(tmp_path, monkeypatch):
    (tmp_path / "late_package").mkdir()
    for name in ("late_module", "late_package/__init__", "late_package/inner"):
        (tmp_path / f"{name}.py").write_text("import sampan\nGAIN = sampan.ones([]) * 3\n")
    monkeypatch.syspath_prepend(tmp_path)

    def scaled(x):
        import late_module
        from late_package import GAIN, inner

        return x * late_module.GAIN * GAIN * inner.GAIN

    assert float(jit.to_static(scaled, full_graph=True)(tensor(1.0))) == float(scaled(tensor(1.0))) == 27


def test_a_warning_that_a_tensor_decides_on_comes_in_those_runs():
    def checked(x):
        if x < 0:
            warnings.warn(f"{x:.1f} is negative", RuntimeWarning, stacklevel=1)
        return x

    def issued(function):
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            for value in (1.0, -2.0, -3.0):
                function(tensor(value))
        return [(str(each.message), each.category, each.filename, each.lineno) for each in seen]

    assert issued(jit.to_static(checked, full_graph=True)) == issued(checked) != []


def reports_and_raises(x):
    try:
        assert x > 0
    except AssertionError:
        print("cleaning up")
        raise
    return x


def prints_finally(x):
    try:
        assert x > 0
    finally:
        print("cleaning up")
    return x


@pytest.mark.filterwarnings("ignore:.*runs eagerly")
@pytest.mark.parametrize("function", [reports_and_raises, prints_finally])
def test_cleaning_up_happens_when_a_run_raises(function, capsys):
    with pytest.raises(AssertionError):
        jit.to_static(function)(tensor(-1.0))
    assert capsys.readouterr().out == "cleaning up\n"
