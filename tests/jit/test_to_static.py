"""The ways to convert, and what a converted function offers."""

import collections
import copy
import dataclasses
import functools
import itertools
import pickle
import threading
import warnings

import numpy as np
import pytest

import sampan
from sampan import jit, nn
from sampan.static import InputSpec
from tests.jit.harness import assert_same, floats, negative, positive, tensor


def fold(x, gain=2.0):
    """Folds."""
    return x * gain if x.sum() > 0 else -x


class Gate(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 2)
        self.__gain = 3.0

    @jit.to_static(full_graph=True)
    def forward(self, x):
        return self.linear(x) * self.__gain if x.mean() > 0 else self.linear(-x)


class WiderGate(Gate):
    @jit.to_static(full_graph=True)
    def forward(self, x):
        if x.max() > 0.5:
            return super().forward(x) + 1
        return super().forward(x)


def eagerly(function, *args):
    jit.enable_to_static(False)
    try:
        return function(*args)
    finally:
        jit.enable_to_static(True)


@pytest.mark.parametrize(
    "convert", [jit.to_static, jit.to_static(full_graph=True), lambda f: jit.to_static(functools.partial(f, gain=2.0))]
)
def test_forms_of_the_decorator(convert):
    converted = convert(fold)
    for x in (positive(3), negative(3)):
        assert_same(converted(tensor(x)), fold(tensor(x)))
    assert converted.get_traced_count() == 1


def test_it_keeps_the_name_and_the_docstring():
    assert (jit.to_static(fold).__name__, jit.to_static(fold).__doc__) == ("fold", "Folds.")


def test_two_lambdas_on_one_line():
    up, down = (lambda x: x + 1 if x > 0 else x), (lambda x: x - 1 if x > 0 else x)
    assert [float(jit.to_static(f, full_graph=True)(tensor(5.0))) for f in (up, down)] == [6, 4]


@pytest.mark.parametrize("kind", [Gate, WiderGate])
def test_a_decorated_method_has_graphs_for_each_instance(kind):
    first, second = kind(), kind()
    for net in (first, second, first):
        for x in (positive(2, 3), negative(2, 3)):
            assert_same(net(tensor(x)), eagerly(net, tensor(x)))
    assert (first.forward.get_traced_count(), second.forward.get_traced_count()) == (1, 1)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
@pytest.mark.parametrize("make", [Gate, lambda: jit.to_static(nn.Linear(3, 2))])
def test_a_copy_of_a_converted_layer_uses_its_own_weights(make, duplicate):
    net, x = make(), tensor(positive(2, 3))
    before = net(x)
    twin = duplicate(net)
    for weight in twin.parameters():
        weight.set_value(np.zeros(weight.shape, "float32"))
    assert not twin(x).numpy().any()
    assert_same(net(x), before)


def test_rollback_restores_forward():
    net = jit.to_static(nn.Sequential(Gate()))
    net.forward.rollback()
    assert not hasattr(net.forward, "rollback") and not hasattr(net[0].forward, "rollback")
    assert jit.to_static(fold).rollback() is fold


def unnamed(function):
    def wrapper(*args):
        return function(*args)

    return wrapper


class Wrapped(nn.Layer):
    @unnamed
    def forward(self, x):
        return x * 2


def test_a_forward_under_another_name_is_pickled_and_rolled_back():
    net = pickle.loads(pickle.dumps(jit.to_static(Wrapped())))
    assert float(net(tensor(1.0))) == 2
    net.forward.rollback()
    assert not hasattr(net.forward, "rollback")


def test_class_methods():
    class Scale:
        gain = 2.0
        inner = classmethod(jit.to_static(lambda cls, x: x * cls.gain, full_graph=True))
        outer = jit.to_static(classmethod(lambda cls, x: x * cls.gain), full_graph=True)

    assert float(Scale.inner(tensor(1.0))) == float(Scale().outer(tensor(1.0))) == 2


def test_input_spec_makes_one_graph_for_all_sizes():
    converted = jit.to_static(fold, input_spec=[InputSpec([None, 2])], full_graph=True)
    assert converted.concrete_program.inputs[0].shape == (-1, 2)
    for rows in (1, 4):
        assert_same(converted(tensor(positive(rows, 2))), tensor(positive(rows, 2) * 2))
    assert_same(converted(positive(3, 2)), tensor(positive(3, 2) * 2))
    assert converted.get_traced_count() == 1
    with pytest.warns(UserWarning, match=r"x is float32\[5\], but its input_spec says float32\[-1, 2\]"):
        assert_same(converted(tensor(positive(5))), tensor(positive(5) * 2))


@pytest.mark.parametrize("ranks", list(itertools.product([1, 2, 3], repeat=2)))
def test_inner_with_open_sizes_is_refused_only_where_its_shape_would_be_wrong(ranks):
    specs = [InputSpec([None] * rank) for rank in ranks]
    converted = jit.to_static(lambda x, y: sampan.inner(x, y), specs, full_graph=True)
    lenient = jit.to_static(lambda x, y: sampan.inner(x, y), specs)
    for shapes in itertools.product(*(itertools.product([1, 2], repeat=rank) for rank in ranks)):
        x, y = (floats(*shape, seed=seed) for seed, shape in enumerate(shapes))
        fits = x.shape[-1] == y.shape[-1]
        if 1 in (x.size, y.size) and not (fits and np.inner(x, y).shape == (x * y).shape):
            with pytest.raises(ValueError, match="one has a single element" if fits else "These must be equal"):
                converted(x, y)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                assert_same(lenient(tensor(x), tensor(y)), tensor(x * y))
        elif fits:
            assert_same(converted(x, y), tensor(np.inner(x, y)))


@pytest.mark.filterwarnings("error")
def test_specs_go_to_the_parameters_that_they_are_for():
    class Masked(nn.Layer):
        @jit.to_static(input_spec=[InputSpec([None]), InputSpec([None], "bool")], full_graph=True)
        def forward(self, x, input_mask=None):
            return x if input_mask is None else x[input_mask]

    net = Masked()
    assert net(tensor([1.0])).tolist() == [1]
    for size in (1, 2):
        assert Masked.forward(net, sampan.ones([size]), sampan.ones([size], "bool")).tolist() == [1] * size
    assert Masked.forward.get_traced_count() == 1
    unbound = jit.to_static(lambda self, x: x * 2, [net, InputSpec([None])], full_graph=True)
    assert [unbound(net, sampan.ones([size])).tolist() for size in (1, 2)] == [[2], [2, 2]]
    assert unbound.get_traced_count() == 1


def test_bad_options():
    with pytest.raises(TypeError, match="input_spec must be a list"):
        jit.to_static(fold, input_spec=InputSpec([1]))
    with pytest.raises(ValueError, match="takes fewer arguments"):
        jit.to_static(fold, input_spec=[InputSpec([1])] * 3)(tensor([1.0]))
    with pytest.raises(TypeError, match="a function or a Layer"):
        jit.to_static(3)
    with pytest.raises(ValueError, match="no graph yet"):
        jit.to_static(fold).concrete_program  # noqa: B018


def test_concrete_program_lists_parameters_and_operators():
    net = Gate()
    net(tensor(positive(2, 3)))
    program = net.forward.concrete_program
    assert {id(p) for p in program.parameters} == {id(p) for p in net.parameters()}
    assert program.outputs[0].shape == (2, 2) and " if" in program.main_program


@dataclasses.dataclass
class Batch:
    features: sampan.Tensor
    scale: float = 1.0


def test_records_are_matched_by_what_they_hold():
    converted = jit.to_static(lambda batch, extra: (batch, batch.features * batch.scale + extra["b"]), full_graph=True)
    for seed, scale in ((0, 2.0), (1, 2.0), (2, 3.0)):
        batch = Batch(tensor(floats(3, seed=seed)), scale)
        same, y = converted(batch, {"b": tensor(1.0)})
        assert same is batch
        assert_same(y, tensor(floats(3, seed=seed) * scale + 1))
    assert converted.get_traced_count() == 2


def test_results_are_new_objects_in_each_call():
    converted = jit.to_static(lambda x: {"y": [x + 1], "names": ["a"], "array": np.ones(2)}, full_graph=True)
    first = converted(tensor(1.0))
    first["names"].append("b")
    first["array"][0] = 5
    second = converted(tensor(1.0))
    assert second["names"] == ["a"] and second["array"].tolist() == [1, 1]


def test_a_view_of_an_array_argument_is_not_shared_between_calls():
    converted = jit.to_static(lambda array: array[:1], full_graph=True)
    converted(np.ones(2)).fill(5)
    assert converted(np.ones(2)).tolist() == [1]


@pytest.mark.filterwarnings("ignore:.*runs eagerly")
def test_arguments_keep_their_identity():
    defaults, weight = {"gain": 1}, tensor(1.0)
    is_default, rates = jit.to_static(lambda options: options is defaults), {weight: 0.5}
    assert [is_default(defaults), is_default(dict(defaults))] == [True, False]
    rate_of = jit.to_static(lambda x: rates.get(x, 1.0))
    assert [rate_of(weight), rate_of(tensor(1.0))] == [0.5, 1.0]


def test_an_ordered_dict_with_attributes():
    state = collections.OrderedDict(weight=tensor(2.0))
    state.gain = 3
    assert float(jit.to_static(lambda state: state["weight"] * state.gain, full_graph=True)(state)) == 6


def test_one_tensor_given_twice():
    def bump(a, b):
        a.add_(sampan.ones([1]))
        return b * (2 if a is b else 1)

    converted = jit.to_static(bump, full_graph=True)
    x, y = tensor([1.0]), tensor([1.0])
    assert (converted(x, x).tolist(), converted(x, y).tolist()) == ([4], [1])
    with pytest.raises(RuntimeError, match="shares memory"):
        converted(x, x.reshape([1]))
    with pytest.warns(UserWarning, match="shares memory"):
        assert jit.to_static(bump)(y, y.reshape([1])).tolist() == [2]


def test_stop_gradient_of_an_argument_can_be_cleared_first():
    @jit.to_static(full_graph=True)
    def slope(x):
        x.stop_gradient = False
        return sampan.grad((x**3).sum(), x)[0]

    for value in (1.0, 2.0):
        x = tensor([value])
        assert slope(x).tolist() == [3 * value**2] and not x.stop_gradient
    assert slope.get_traced_count() == 1


def test_training_follows_eager():
    def train(convert):
        sampan.seed(3)
        net = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1D(4), nn.Dropout(0.5), nn.Linear(4, 1))
        optimizer = sampan.optimizer.SGD(0.1, parameters=net.parameters())
        net = convert(net)
        for step in range(4):
            (net(tensor(floats(8, 3, seed=step))) ** 2).mean().backward()
            optimizer.step()
            optimizer.clear_grad()
        return [tensor(value) for value in net.state_dict().values()]

    assert_same(train(jit.to_static(full_graph=True)), train(lambda net: net))


def test_threads_share_one_converted_function():
    converted, wrong = jit.to_static(fold, full_graph=True), []

    def work(size):
        for _ in range(20):
            wrong.extend([size] * (converted(sampan.ones([size])).tolist() != [2.0] * size))

    threads = [threading.Thread(target=work, args=(size,)) for size in (1, 2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong and converted.get_traced_count() == 3


def test_function_without_source():
    scope = {"GAIN": 2}
    exec("def plain(x): return x * GAIN\ndef branching(x): return x if x > 0 else -x", scope)
    converted = jit.to_static(scope["plain"], full_graph=True)
    with pytest.warns(UserWarning, match="source of plain"):
        assert float(converted(tensor(1.0))) == 2
        scope["GAIN"] = 5
        assert float(converted(tensor(1.0))) == 5
    with pytest.warns(UserWarning, match="branching"), pytest.raises(RuntimeError, match="a Python condition"):
        jit.to_static(scope["branching"], full_graph=True)(tensor(1.0))


def test_source_that_was_edited_since_is_not_used(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text("def f(x):\n    return x + 1\n")
    scope = {}
    exec(compile(path.read_text(), str(path), "exec"), scope)
    path.write_text("def f(x):\n    return x - 1\n")
    with pytest.warns(UserWarning, match="source of f"):
        assert float(jit.to_static(scope["f"], full_graph=True)(tensor(1.0))) == 2


def test_source_of_a_notebook_cell(monkeypatch):
    import linecache

    cell = "def f(x):\n    return x if x > 0 else -x\n"
    monkeypatch.setitem(linecache.cache, "<cell-1>", (len(cell), None, cell.splitlines(True), "<cell-1>"))
    scope = {}
    exec(compile(cell, "<cell-1>", "exec"), scope)
    assert float(jit.to_static(scope["f"], full_graph=True)(tensor(-2.0))) == 2


def test_not_to_static_is_traced_as_written_and_still_guarded():
    gains = [2.0]

    @jit.not_to_static
    def scale(x):
        return x * gains[0]

    converted = jit.to_static(lambda x: scale(x) + 1, full_graph=True)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert float(converted(tensor(1.0))) == 3
        gains[0] = 4.0
        assert float(converted(tensor(1.0))) == 5
    with pytest.raises(RuntimeError, match="a Python condition"):
        jit.to_static(jit.not_to_static(lambda x: x if x > 0 else -x), full_graph=True)(tensor(1.0))


def test_ignore_module(monkeypatch):
    import sys

    monkeypatch.setattr(jit.dy2static.converters.calls, "ignored_modules", set())
    jit.ignore_module([sys.modules[__name__]])
    with pytest.raises(RuntimeError, match="a Python condition"):
        jit.to_static(fold, full_graph=True)(tensor(1.0))
