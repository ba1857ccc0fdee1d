"""Functions written in C, whose use of their arguments no converter sees."""

import collections
import functools
import itertools
import operator
import types

import numpy as np
import pytest

from sampan import nn
from tests.jit.harness import check, check_refused, negative, positive

LAYERS = nn.LayerList([nn.Tanh(), nn.Sigmoid()])
INPUTS = np.float32([1, 2, 2]), np.float32([-1, 3, 0])


class Row:
    def __init__(self, *values):
        self.values = values

    def __len__(self):
        return len(self.values)

    def __getitem__(self, position):
        return self.values[position]

    def __add__(self, other):
        return Row(*self.values, *other.values)


class Table(dict):
    __getattr__, __setattr__ = dict.get, dict.__setitem__


def chains_layers(x):
    for layer in itertools.chain(LAYERS, itertools.islice(LAYERS, 1)):
        x = layer(x)
    return x


def drains(x):
    pending = [None, x, x * 2]
    return list(iter(lambda: len(pending) - 1 if pending.pop() is not None else -1, -1))


def dotted_dict(x):
    table = Table(layers=LAYERS)
    table.value = table.layers[0](x)
    return table.value, table.absent


@pytest.mark.parametrize(
    "function",
    [
        chains_layers,
        drains,
        dotted_dict,
        lambda x: functools.reduce(lambda h, layer: layer(h) if h.sum() > 0 else h, LAYERS, x),
        lambda x: functools.reduce(operator.add, [Row(x)], Row(-x)).values,
        lambda x: dict(layers=LAYERS, key=abs)["layers"][0](x),  # noqa: C408
        lambda x: len(types.SimpleNamespace(row=Row(1, 2)).row),
        lambda x: dict.fromkeys("a", Row(x))["a"][0],
        lambda x: [layer is LAYERS[0] for layer in itertools.repeat(LAYERS[0], 2)],
        lambda x: np.array(Row(1, 2)).shape,
        lambda x: operator.add(Row(x), Row(2)).values,
        lambda x: sorted(Row(2, 1), key=lambda value: -value),
    ],
)
def test_only_what_is_gone_over_or_called_is_converted(function):
    check(function, positive(2, 3), negative(4, 3))


def updates_a_set(x):
    seen = {1}
    seen.update([int(x[0])])
    return len(seen)


@pytest.mark.parametrize(
    ("function", "line"),
    [
        (lambda x: len(set(map(int, x))), "set("),
        (lambda x: len(collections.Counter([int(value) for value in x])), "Counter("),
        (lambda x: len(dict.fromkeys([int(value) for value in x])), "fromkeys("),
        (lambda x: len(dict(zip(map(int, x), "abc", strict=True))), "dict("),
        (lambda x: {1}.isdisjoint([int(x[0])]), "isdisjoint("),
        (lambda x: {((1,),): 5}.get(((int(x[0]),),)), ".get("),
        (updates_a_set, "update("),
    ],
)
def test_a_number_from_a_tensor_is_never_hashed(function, line):
    check_refused(function, *INPUTS, match="key", line=line)
