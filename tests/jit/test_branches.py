"""Conditions on tensors."""

import collections
import copy
import dataclasses
import logging
import math
import types

import numpy as np
import pytest

import sampan
from sampan import jit
from tests.jit.harness import check, check_refused, count, floats, negative, positive, tensor

SIGNS = positive(2, 3), negative(2, 3), floats(4, 3), positive(1, 3) * 9
Pair = collections.namedtuple("Pair", "low high")


@dataclasses.dataclass
class Scaled:
    value: sampan.Tensor
    gain: float = 1.0

    def __post_init__(self):
        self.twice = self.value * 2


def elif_chain(x):
    if x.min() > 1:
        y = x * x
    elif x.min() > 0:
        y = x.exp()
    elif x.max() < 0:
        y = x[:, :1]
    else:
        y = sampan.concat([x, x], axis=1)
    return y / y.shape[1]


def boolean_operators(x):
    scale = x.clip(min=0).sum() or x.mean()
    flag = not (x.min() > 0 and len(x) > 1) or x.max() > 5
    return x * scale, flag, -1 < x.mean() <= 0.9, bool(x.sum() > 0) + bool(x.max() > 0)


def short_circuit_protects(x):
    return x[3] if len(x) > 3 and x[3].sum() != 0 else x[0]


def early_returns(x):
    if x.max() > 0:
        if x.min() > 0:
            return x, 1
        x = x + 1
    if x.sum() < 0:
        return -x, 2
    return x * 3, 3


def temporaries_may_clash(x):
    if x.sum() > 0:
        scratch = x.argmax()
        x = x + scratch.astype("float32")
    else:
        scratch = "unused"
    return x


def unbound_in_some_runs(x):
    if x.sum() > 0:
        bonus = x * 2
    return x + bonus


def none_in_some_runs(x):
    extra = None
    if x.sum() > 0:
        extra = x * 2
    return x if extra is None else x + extra


def flag_identity(x):
    stopped = False
    if x.sum() > 0:
        stopped = True
    return x if stopped is False else -x


def chosen_objects(x):
    activation, mode = sampan.tanh, "keep"
    if x.sum() > 0:
        activation, mode = sampan.exp, "flip"
    return -activation(x) if mode == "flip" and mode in ("flip", "swap") else activation(x)


def records(x):
    if x.sum() > 0:
        pair, scaled = Pair(x.min(), x.max()), Scaled(x, 2.0)
    else:
        pair, scaled = Pair(x.mean(), x.sum()), Scaled(-x)
    return pair._replace(low=pair.low + 1), dataclasses.replace(scaled, value=scaled.twice * scaled.gain)


def objects_changed_in_branches(x):
    state = types.SimpleNamespace(total=x, table={"hits": 0, "rows": [x]})
    alias = state.table
    if x.sum() > 0:
        state.total += 1
        state.table["hits"] += 1
        alias["rows"].append(x * 2)
    return state.total, alias["hits"], sampan.concat(state.table["rows"])


def closures(x):
    total = x.sum()

    def add(value):
        nonlocal total
        if value.min() < 0:
            total = total + value.min()

    def read():
        return total

    add(x)
    if x.max() > 0:
        add(-x)
    return read()


def raises(x):
    assert x.max() < 5, f"{x.max():.2f} is too large"
    if x.max() < 0:
        raise KeyError("negative")
    else:
        y = x.sum()
    return y


class RangeError(ValueError):
    def __init__(self, low, high):
        super().__init__(f"outside {low} to {high}")


def raises_own_class(x):
    if x.sum() > 0:
        return x
    raise RangeError(0, 1)


def raises_either_way(x):
    if x.sum() > 0:
        raise ValueError("up")
    raise IndexError(f"down by {int(x.sum())}")


def numbers(x):
    whole, rows = int(x.sum() * 3), len(x)
    assert isinstance(whole, int) and type(rows) is int and not hasattr(rows, "shape")
    assert x.shape == (x + 1).shape and rows in (1, 2, 4)
    largest = max(x.max(), 0.5, key=abs)
    return divmod(whole, 2), min(whole, rows, 3), largest, math.sqrt(rows), math.ceil(float(x.mean())), whole / 2


def contexts(x):
    with sampan.no_grad():
        scale = x.abs().max()
        if scale > 1:
            return x / scale * 0
    return x / scale


@sampan.no_grad()
def without_gradient(x):
    return x * 2 if x.sum() > 0 else x * 3


def decorated_callee(x):
    return x * without_gradient(x)


def writes_in_place(x):
    y = x * 1
    row = y[0]
    if x.sum() > 0:
        row.scale_(2.0)
    else:
        y[:, 1] += 5.0
    return y, row


def layers_made_inside(x):
    return sampan.nn.Softmax(axis=0)(x) if x.sum() > 0 else sampan.nn.Sequential(sampan.nn.ReLU())(x)


def matching(x):
    match [x.ndim, "sum"]:
        case [2, how] if how == "sum":
            if (total := x.sum()) > 0:
                return total
        case _:
            pass
    return x.mean()


def matching_values(x):
    match int(x.sum() > 0) + int(x.max() > 5):
        case 0:
            return x
        case 1 | 7 if x.min() > 0:
            return x * 2
        case _:
            return x * 3


def tensor_or_none(x):
    if x.sum() > 0:
        return x * 2
    return None


def none_is_handed_on(x):
    found, label = tensor_or_none(x), "up" if x.sum() > 0 else "down"
    return x if found is None else sampan.tanh(found), found, label


def merged_list_is_changed(x):
    parts = [x]
    if x.sum() > 0:
        parts = [*parts, x * 2]
    parts.append(copy.deepcopy(x.detach()))
    return sampan.concat(parts)


def functions_of_sizes(x):
    logging.getLogger("quiet").debug("this is off")
    rows = len(x)
    return (
        x / np.sqrt(rows),
        round(rows / 2),
        round(rows * 0.75),
        math.log2(rows),
        math.pow(rows, 2),
        int(np.prod(x.shape)),
    )


CONVERTED = [
    matching_values,
    none_is_handed_on,
    merged_list_is_changed,
    functions_of_sizes,
    elif_chain,
    boolean_operators,
    short_circuit_protects,
    early_returns,
    temporaries_may_clash,
    unbound_in_some_runs,
    none_in_some_runs,
    flag_identity,
    chosen_objects,
    records,
    objects_changed_in_branches,
    closures,
    raises,
    raises_own_class,
    raises_either_way,
    numbers,
    decorated_callee,
    writes_in_place,
    layers_made_inside,
    matching,
]


@pytest.mark.parametrize("function", CONVERTED)
def test_equals_eager(function):
    check(function, *SIGNS)


def test_return_inside_with():
    check(contexts, *SIGNS, grad=False)


def dtypes_differ(x):
    y = x
    if x.sum() > 0:
        y = x.astype("int64")
    return y + 1


def keys_differ(x):
    found = {}
    if x.sum() > 0:
        found["up"] = x
    return found


def caught(x):
    try:
        if x.sum() < 0:
            raise ValueError("negative")
    except ValueError:
        x = -x
    return x


def swallowed(x):
    try:
        return x * x.sum().item()
    except Exception:
        return x


def changes_one_of_two(x):
    first, second = [x], [x]
    chosen = first if x.sum() > 0 else second
    chosen.append(x)
    return len(first)


def changes_the_other(x):
    first = [x]
    chosen = first if x.sum() > 0 else [x * 2]
    first.append(x)
    return len(chosen)


def identity_of_merged(x):
    y = x if x.sum() > 0 else x * 1
    return y is x


def number_as_key(x):
    return {0: x}.get(int(x.sum() > 0), -x)


def text_of_a_tensor(x):
    return len(f"{x.sum()}")


def type_differs(x):
    y = x.sum() if x.sum() > 0 else 0
    return isinstance(y, int)


def iterator_in_branch(x):
    gains = iter([2, 3])
    if x.sum() > 0:
        x = x * next(gains)
    return x * next(gains)


@pytest.mark.parametrize(
    ("function", "match", "line"),
    [
        (dtypes_differ, r"`y` is int64\[2, 3\] on one path and float32", "return y + 1"),
        (keys_differ, r"`found` is a dict with the keys \['up'\]", "if x.sum() > 0:"),
        (caught, "cannot catch", "if x.sum() < 0:"),
        (swallowed, r"item\(\) needs the data", ".item()"),
        (changes_one_of_two, "names in some runs only", "chosen.append(x)"),
        (changes_the_other, "names in some runs only", "first.append(x)"),
        (identity_of_merged, "one object", "y is x"),
        (number_as_key, "key is a number", ".get("),
        (text_of_a_tensor, "only print or raise", "len(f"),
        (type_differs, "type of this value", "isinstance"),
        (iterator_in_branch, "iterator `gains`", "if x.sum() > 0:"),
    ],
)
def test_refused(function, match, line):
    check_refused(function, *SIGNS, match=match, line=line)


def test_error_of_an_operator_is_caught_as_it_is_eagerly():
    @jit.to_static
    def lookup(table, index):
        noise = sampan.rand([1])
        try:
            return sampan.gather(table, index), noise
        except (IndexError, ValueError):
            return table, noise

    for index, wanted in (([1], [2.0]), ([7], [1.0, 2.0])):
        sampan.seed(5)
        found, noise = lookup(tensor([1.0, 2.0]), tensor(count(index)))
        sampan.seed(5)
        assert (found.tolist(), noise.tolist()) == (wanted, sampan.rand([1]).tolist())
    assert lookup.get_traced_count() == 1


def test_write_before_an_exception_is_kept():
    @jit.to_static
    def bump(x):
        x.scale_(2.0)
        assert x.sum() < 3
        return x

    x = tensor([2.0])
    with pytest.raises(AssertionError):
        bump(x)
    assert x.tolist() == [4.0]
