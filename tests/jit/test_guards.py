"""A graph is used again exactly while all that it read from Python holds."""

import array
import collections
import contextlib
import copy
import dataclasses
import enum
import functools
import gc
import itertools
import operator
import os
import types
import weakref

import numpy as np
import pytest

import sampan
from sampan import jit, nn
from sampan.jit.program_cache import MOST_ENTRIES, MOST_WASTED_TRACES
from tests.jit.harness import assert_same, floats, tensor

GAIN = 2.0


def follows(function, change, harmless=lambda: None):
    """Two graphs in all: one before the change, and one after."""
    converted = jit.to_static(function, full_graph=True)
    seen = []
    for step in (lambda: None, harmless, change, lambda: None):
        step()
        x = tensor(floats(2, 3))
        assert_same(converted(x), function(x))
        seen.append((converted.get_traced_count(), function(x).tolist()))
    assert [traces for traces, _ in seen] == [1, 1, 2, 2]
    assert seen[1][1] != seen[2][1]


def test_global(monkeypatch):
    follows(lambda x: x * GAIN, lambda: monkeypatch.setitem(globals(), "GAIN", 3.0))


def test_global_that_hides_a_builtin(monkeypatch):
    follows(lambda x: abs(x), lambda: monkeypatch.setitem(globals(), "abs", sampan.exp))


def test_imported_name(monkeypatch):
    def scaled(x):
        from math import tau

        return x * tau

    follows(scaled, lambda: monkeypatch.setattr("math.tau", 1.0))


def test_environment(monkeypatch):
    follows(
        lambda x: x * float(os.environ.get("SAMPAN_TEST_GAIN", "1")),
        lambda: monkeypatch.setenv("SAMPAN_TEST_GAIN", "2"),
    )


def test_closure_cell():
    gain = 2.0

    def set_gain(value):
        nonlocal gain
        gain = value

    follows(lambda x: x * gain, lambda: set_gain(3.0), lambda: set_gain(float("2.0")))


def test_attribute_but_not_its_neighbour():
    options = types.SimpleNamespace(inner=types.SimpleNamespace(gain=2.0, other=0))
    follows(
        lambda x: x * options.inner.gain,
        lambda: setattr(options.inner, "gain", 3.0),
        lambda: setattr(options.inner, "other", 1),
    )


def test_attribute_that_was_not_there():
    options = types.SimpleNamespace()
    follows(lambda x: x * getattr(options, "gain", 1.0), lambda: setattr(options, "gain", 3.0))


class Holder:
    def __init__(self):
        self.gain = 2.0


def through_weak_reference(holder):
    reference = weakref.ref(holder)
    return lambda: reference().gain


def through_weak_dict(holder):
    table = weakref.WeakValueDictionary(only=holder)
    return lambda: table["only"].gain


def through_array_of_objects(holder):
    holders = np.array([holder])
    return lambda: holders[0].gain


def through_enum_property(holder):
    class Mode(enum.Enum):
        FAST = 1
        gain = property(lambda self: holder.gain)

    return lambda: Mode.FAST.gain


def through_enum_value(holder):
    mode = enum.Enum("Mode", {"FAST": holder})
    return lambda: mode.FAST.value.gain


def through_metaclass(holder):
    class Forwarding(type):
        def __getattr__(cls, name):
            return getattr(holder, name)

    settings = Forwarding("Settings", (), {})
    return lambda: settings.gain


@pytest.mark.parametrize(
    "reader",
    [
        *(through_weak_reference, through_weak_dict, through_array_of_objects),
        *(through_enum_property, through_enum_value, through_metaclass),
        lambda holder: lambda: copy.copy(holder).gain,
        lambda holder: lambda: copy.deepcopy([holder])[0].gain,
        lambda holder: lambda: float("{0.gain}".format(holder)),  # noqa: UP030, UP032
        lambda holder: jit.not_to_static(lambda: getattr(holder, "gain", 1.0)),
        lambda holder: jit.not_to_static(lambda: vars(holder)["gain"]),
    ],
)
def test_attribute_that_is_reached_indirectly(reader):
    holder = Holder()
    read = reader(holder)
    follows(lambda x: x * read(), lambda: setattr(holder, "gain", 30.0))


@pytest.mark.parametrize("read", [lambda o: len(str(o)), lambda o: o == types.SimpleNamespace(gain=2.0)])
def test_namespace_that_is_read_whole(read):
    options = types.SimpleNamespace(gain=2.0)
    follows(lambda x: x * read(options), lambda: setattr(options, "gain", 30.0))


def decorated_methods(holder):
    class Gains:
        def times(self, factor, x):
            return holder.gain * factor * x

        __mul__ = functools.partialmethod(times, 2)
        twice = functools.partialmethod(times, 2)
        __sub__ = staticmethod(lambda x: holder.gain - x)
        __add__ = functools.singledispatchmethod(lambda self, x: holder.gain + x)

    return Gains()


@pytest.mark.parametrize("combine", [operator.mul, operator.sub, operator.add, lambda gains, x: gains.twice(x)])
def test_method_under_a_decorator(combine):
    holder = Holder()
    gains = decorated_methods(holder)
    follows(lambda x: combine(gains, x), lambda: setattr(holder, "gain", 30.0))


def test_a_special_method_s_cache_holds_no_value_of_a_graph():
    class Masks:
        __getitem__ = functools.lru_cache(lambda self, size: sampan.ones([size]))

    masks = Masks()
    assert jit.to_static(lambda x: x * masks[2], full_graph=True)(tensor(3.0)).tolist() == [3, 3]
    assert masks[2].tolist() == [1, 1]


def test_layers_that_are_flattened():
    stages = [nn.LayerList([nn.Tanh()])]

    def through_all(x):
        for layer in itertools.chain.from_iterable(stages):
            x = layer(x)
        return x

    follows(through_all, lambda: stages[0].append(nn.Sigmoid()))


class Pair:
    def __init__(self, first):
        self.first = first

    def __iter__(self):
        return iter((self.first, 0))

    def __eq__(self, other):
        return self.first == getattr(other, "first", other)

    def __hash__(self):
        return 0

    def __lt__(self, other):
        return self.first < other.first

    def __bool__(self):
        return self.first > 1


def unpacks_in_with(pair):
    with contextlib.nullcontext(pair) as (first, _):
        return first


def unpacks_in_a_generator(pair):
    for *_, (first, _) in [(0, 0, pair)]:
        yield first


def unpacks_under_a_star(pair):
    _, *(_, (first, _)) = 0, 0, pair
    return first


def sorts_in_place(pair):
    pairs = [Pair(2), pair]
    pairs.sort()
    return pairs[0] is pair


@pytest.mark.parametrize(
    "read",
    [
        *(unpacks_in_with, unpacks_under_a_star, sorts_in_place),
        lambda pair: next(unpacks_in_a_generator(pair)),
        lambda pair: sum(first for _, (first, _) in enumerate([pair])),
        lambda pair: {0: first for first, _ in [pair]}[0],  # noqa: B035
        lambda pair: len(list(filter(None, [pair]))),
        lambda pair: len(list(itertools.groupby([pair, Pair(3)]))),
        lambda pair: [pair].count(Pair(3)),
        lambda pair: {(Pair(3),): 2}.get((pair,), 1),
        lambda pair: Pair(3) in {pair},
        lambda pair: [pair].count(3),
        lambda pair: 3 in [pair],
        lambda pair: len({*[pair, Pair(3)]}),
    ],
)
def test_special_method_that_python_itself_calls(read):
    pair = Pair(1)
    follows(lambda x: x * read(pair), lambda: setattr(pair, "first", 3))


def test_dataclass_that_is_shown():
    options = dataclasses.make_dataclass("Options", ["gain"])(2)
    follows(lambda x: x * len(f"{options}"), lambda: setattr(options, "gain", 30))


def test_dict_with_attributes():
    class Table(dict):
        __getattr__ = dict.get

    table = Table(gain=2.0)
    follows(lambda x: x * table.gain, lambda: table.update(gain=3.0))


def first_of_pair(options):
    (gain,), _ = options, None
    return gain


class Options:
    __slots__ = ("_gain", "table")
    shift = 1.0

    def __init__(self):
        self._gain, self.table = 2.0, {"a": 2.0}

    @property
    def gain(self):
        return self._gain

    def __getattr__(self, name):
        return self.table[name]

    def __getitem__(self, name):
        return self.table[name]

    def __iter__(self):
        yield self._gain

    def __rmul__(self, x):
        return x * self._gain

    def __bool__(self):
        return self._gain < 3


@pytest.mark.parametrize(
    "read",
    [
        lambda x, o: x * o.gain,
        lambda x, o: x * o.a,
        lambda x, o: x * o["a"],
        lambda x, o: x * sum(o),
        lambda x, o: x * sorted(o)[0],
        lambda x, o: x * o,
        lambda x, o: x if o else -x,
        lambda x, o: x * Options().shift,
        lambda x, o: x * type(o).shift,
        lambda x, o: x * first_of_pair(o),
    ],
)
def test_read_through_a_special_method(read, monkeypatch):
    options = Options()

    def change():
        options._gain = options.table["a"] = 5.0
        monkeypatch.setattr(Options, "shift", 5.0)

    follows(lambda x: read(x, options), change)


@pytest.mark.parametrize(
    ("container", "change"),
    [
        ([1.0, 2.0], lambda c: c.append(3.0)),
        ([[1.0], [2.0]], lambda c: c[1].insert(0, 7.0)),
        (collections.deque([1.0, 2.0]), lambda c: c.rotate()),
        (collections.OrderedDict.fromkeys([1.0, 2.0]), lambda c: c.move_to_end(1.0)),
        ({1.0: 0}, lambda c: c.update({2.0: 0})),
        ({1.0}, lambda c: c.add(2.0)),
        (np.array([1.0, 2.0]), lambda c: c.fill(4.0)),
        (array.array("d", [1.0, 2.0]), lambda c: c.reverse()),
    ],
)
def test_contents(container, change):
    def polynomial(x):
        y = x
        for item in container:
            y = y * x + float(item[0] if isinstance(item, list) else item)
        return y

    follows(polynomial, lambda: change(container))


def test_default_argument_and_method(monkeypatch):
    def scale(x, gains=[2.0]):  # noqa: B006
        return x * gains[0]

    follows(lambda x: scale(x), lambda: scale.__defaults__[0].insert(0, 3.0))
    layer = nn.ReLU()
    follows(lambda x: layer(x), lambda: monkeypatch.setattr(nn.ReLU, "forward", lambda self, x: -x))


def test_memoized_function():
    gains = [2.0]
    gain = functools.cache(lambda: sampan.full([1], gains[0]))
    follows(lambda x: x * gain(), gain.cache_clear, lambda: gains.insert(0, 3.0))


@pytest.mark.parametrize(
    "change",
    [
        lambda net: setattr(net[0], "bias", net.create_parameter([3], default_initializer=nn.initializer.Constant(5))),
        lambda net: setattr(net[1], "_negative_slope", 0.5),
        lambda net: net.append(nn.Tanh()),
        lambda net: net[0].register_forward_post_hook(lambda layer, inputs, output: output + 1),
    ],
)
def test_reads_inside_our_own_layers(change):
    sampan.seed(0)
    net = nn.Sequential(nn.Linear(3, 3), nn.LeakyReLU())
    follows(lambda x: net(x), lambda: change(net), lambda: net[0].weight.set_value(floats(3, 3)))


def test_shape_of_a_tensor_that_is_only_looked_at():
    table = sampan.ones([2])
    follows(lambda x: x * table.shape[0], lambda: table.reshape_([1, 2]))


def test_modes():
    converted = jit.to_static(lambda x: (x * 2, sampan.ones([1])), full_graph=True)
    x = tensor([1.0], stop_gradient=False)
    assert not converted(x)[0].stop_gradient
    with sampan.no_grad():
        assert converted(x)[0].stop_gradient
    sampan.set_default_dtype("float64")
    try:
        assert converted(x)[1].dtype == sampan.float64
    finally:
        sampan.set_default_dtype("float32")
    assert converted.get_traced_count() == 3


def test_arguments_that_are_equal_but_not_the_same():
    converted = jit.to_static(lambda x, k: (x / k if isinstance(k, float) else x, repr(k)), full_graph=True)
    values = [1, True, 1.0, 0.0, -0.0, (1,), (True,), [1], np.float32(1), np.ones(1), {1}, "1"]
    assert [converted(tensor(1.0), k)[1] for k in values * 2] == [repr(k) for k in values * 2]
    assert converted.get_traced_count() == len(values)


def test_cache_is_bounded():
    converted = jit.to_static(lambda x, k: x + k, full_graph=True)
    with pytest.warns(UserWarning, match="traced again and again.*argument k changed"):
        assert [float(converted(tensor(0.0), k)) for k in range(100)] == list(range(100))
    assert converted.get_traced_count() == MOST_ENTRIES


def test_function_that_keeps_missing_runs_eagerly_until_it_settles():
    converted = jit.to_static(lambda x, k: x + k)
    with pytest.warns(UserWarning, match="runs eagerly"):
        assert [float(converted(tensor(0.0), k)) for k in range(25)] == list(range(25))
    assert converted.get_traced_count() == MOST_WASTED_TRACES
    assert {float(converted(tensor(0.0), -1)) for _ in range(40)} == {-1}
    assert converted.get_traced_count() == MOST_WASTED_TRACES + 1


def test_converted_layer_is_collected():
    net = jit.to_static(nn.Sequential(nn.Linear(3, 3)))
    net(tensor(floats(2, 3)))
    references = weakref.ref(net), weakref.ref(net[0].weight)
    del net
    gc.collect()
    assert [reference() for reference in references] == [None, None]
