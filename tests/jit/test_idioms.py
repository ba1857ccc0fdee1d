"""Everyday Python on sizes, numbers and lists that depend on a tensor."""

import contextlib
import copy
import dataclasses
import enum
import functools
import itertools
import math
import operator
import types

import numpy as np
import pytest

import sampan
from sampan import jit
from sampan.static import InputSpec
from tests.jit.harness import check, check_refused, floats, negative, positive, tensor

INPUTS = positive(4, 3), negative(4, 3), floats(5, 3), positive(2, 3) * 4


def kinds_of_a_size(x):
    size = x.shape[0]
    return sampan.is_tensor(size), sampan.is_tensor(x), np.isscalar(size), size.__class__ is int


def compares_shapes(x):
    return x.shape == [4, 3], x.shape != (5, 3), x.shape[:1] == x[1:].shape[:1], x.shape.index(3)


def calls_size(x):
    return x.reshape([x.size(0), -1]) * x.size


def limits_of_a_dtype(x):
    return x.clip(sampan.finfo(x.dtype).eps) + float(np.finfo("float16").tiny)


def repeats_a_list(x):
    best = [0.0] * (len(x) + 1)
    for i in range(len(x)):
        best[i + 1] = best[i] / 2 + float(x[i, 0])
    return best[-1], sampan.concat(len(x) * [x])


def unbinds(x):
    return sum(a * b for a, b in zip(x.unbind(), sampan.unstack(x.T, axis=-1)[1:], strict=False))


def indexes_with_a_list(x):
    y, rows = x * 1, [i for i in range(len(x)) if i % 2 == 0]
    y[rows] = 2.0
    return x[rows], y[rows, 1:]


def searches_a_list(x):
    labels = [int(row.argmax()) for row in x]
    return labels.index(labels[-1]), labels.count(0)


def reduces(x):
    return functools.reduce(operator.mul, x), functools.reduce(lambda total, row: total + row.sum(), x, 1.0)


def more_math(x):
    return math.log(len(x), 2), math.fabs(x.sum()), math.trunc(float(x.sum())), operator.attrgetter("T.ndim")(x)


def replaces_none(x):
    kept = []
    for row in x:
        found = row * 2 if row.sum() > 0 else None
        kept.append(row if found is None else found)
    return sampan.stack(kept)


@dataclasses.dataclass
class Box:
    value: sampan.Tensor

    @functools.cached_property
    def doubled(self):
        return self.value * 2


def copies_what_a_branch_chose(x):
    box = Box(x.detach() if x.sum() > 0 else -x.detach())
    return copy.deepcopy(box).value, box.doubled is box.doubled, box.doubled


def queue_grows_as_it_is_read(x):
    queue = [x.abs().sum()]
    for value in queue:
        if value > 1:
            queue.append(value / 2)
    return sampan.stack(queue)


def truth_of_a_range(x):
    return 1 if range(len(x) - 4) else 0


def returns_a_slice(x):
    return slice(len(x), None)


def deletes_slices(x):
    rows = [*x, x[0], x[1]]
    del rows[:1], rows[-2:]
    return rows


class Level(enum.IntEnum):
    LOW, HIGH = 1, 2


def chooses_a_member(x):
    level = Level.HIGH if x.sum() > 0 else Level.LOW
    return level, level.name, level is Level.LOW, level in Level


def counts_on_a_function(x):
    def helper():
        pass

    helper.calls = 0
    if x.sum() > 0:
        helper.calls += 1
    return helper.calls, sorted(vars())


class Left:
    def __add__(self, other):
        return "add"

    def __radd__(self, other):
        return "radd"

    def __mul__(self, other):
        return "mul"


class Right(Left):
    pass


def picks_operator_methods(x):
    return Left() + Right(), 1 + Right(), Left() * [x]


@contextlib.contextmanager
def failing_at_exit():
    yield
    raise KeyError


def return_is_called_off(x):
    try:
        with failing_at_exit():
            if x.ndim:
                return x
    except KeyError:
        pass
    return -x


def unpacks_from_left_to_right(x):
    table = {}
    (first, key), table[key], first, *rest = (x, "a"), 2 * x, 3 * x, 4
    return first, table, rest


def keeps_a_window(x):
    total, (window, _) = 0, ([], None)
    for row in x:
        window.append(row)
        window = window[-2:]
        total = total + window[0]
    return total, window


def shows_what_holds_itself(x):
    options = types.SimpleNamespace()
    options.root = options
    return str(options)


def flushes_a_buffer(x):
    buffer, sums = [], []
    for row in x:
        buffer.append(row)
        if len(buffer) == 2 or row.sum() > 2:
            sums.append(sum(buffer))
            buffer = []
    return sums, buffer


def refills_a_list_of_lists(x):
    pairs, groups = [], []
    for row in x:
        pairs.append([row, row * 2])
        if len(pairs) == 2 or row.sum() > 2:
            groups.append(list(pairs))
            pairs = []
    return groups, pairs


def lengthens_inner_lists(x):
    groups = [[i, i + 1] for i in range(len(x))]
    groups.append([len(x) / 2] * len(x))
    return groups


def carries_slices(x):
    window, total = slice(0, 1), 0
    for i in range(len(x)):
        total, window = total + x[window].sum(), slice(i, i + 2)
    ends = slice(1, None) if x.sum() > 0 else slice(None, -1)
    half = slice(0, len(x) // 2) if x.sum() > 0 else slice(1, len(x))
    return total, x[ends], x[half]


def triangle(x):
    rows = []
    for i in range(len(x)):
        rows.append([x[j : i + 1] * 2 for j in range(i)])
    return rows, sum(sampan.concat(row).sum() for row in rows[1:])


def detections_of_each_image(x):
    images = []
    for scores in x:
        found = []
        for label, score in enumerate(scores):
            if score > 0.4:
                found.append((label, score))
        images.append({"found": found, "best": scores.max()})
    return images, [len(image["found"]) for image in images]


def paths_of_fixed_lengths(x):
    paths = [[1], [2, 3]]
    while x.abs().sum() < 20:
        x = x * 2
        paths.append([*paths[-2], len(paths)])
    return paths


def three_levels(x):
    return [[[value for value in row if value > 0.5] for row in x[: i + 1]] for i in range(len(x))]


@pytest.mark.parametrize("function", [triangle, detections_of_each_image, paths_of_fixed_lengths, three_levels])
def test_lists_of_lists_of_varying_length(function):
    check(function, *INPUTS)


def inner_list_grows_later(x):
    rows = []
    for i in range(x.argmax()):
        rows.append([x[0] for _ in range(i)])
    rows[0].append(x[1])
    return rows


def inner_list_is_kept_and_grows(x):
    rows, row = [], []
    for _ in range(x.argmax()):
        row.append(x[0])
        rows.append(row)
    return rows


def inner_tensor_is_written(x):
    rows, y = [], x * 1
    for i in range(x.argmax()):
        rows.append([y for _ in range(i)])
    y[0] = 5.0
    return rows


@pytest.mark.parametrize("function", [inner_list_grows_later, inner_list_is_kept_and_grows, inner_tensor_is_written])
def test_inner_lists_are_read_only(function):
    with pytest.raises(RuntimeError, match="in some runs only"):
        jit.to_static(function, full_graph=True)(tensor([1.0, 2.0, 3.0, 4.0]))


@pytest.mark.parametrize(
    "function",
    [
        *(kinds_of_a_size, compares_shapes, calls_size, limits_of_a_dtype, repeats_a_list, unbinds),
        *(indexes_with_a_list, searches_a_list, reduces, more_math, replaces_none, copies_what_a_branch_chose),
        *(queue_grows_as_it_is_read, truth_of_a_range, returns_a_slice, deletes_slices, chooses_a_member),
        *(unpacks_from_left_to_right, keeps_a_window, shows_what_holds_itself, flushes_a_buffer, carries_slices),
        *(refills_a_list_of_lists, lengthens_inner_lists),
        *(counts_on_a_function, picks_operator_methods, return_is_called_off),
    ],
)
def test_converts(function):
    check(function, *INPUTS)


def test_a_list_that_changes_under_another_iterator_is_refused():
    def numbered(x):
        queue = [x.abs().sum()]
        for position, value in enumerate(queue):
            if value > 1:
                queue.append(value / (2 + position))
        return sampan.stack(queue)

    check_refused(numbered, *INPUTS, match="length of a list that it reads", line="in enumerate(queue)")


def test_a_list_that_is_stored_and_refilled_is_refused_at_its_line():
    def groups_of_pairs(x):
        pairs, groups = [], []
        for row in x:
            pairs.append([row, row * 2])
            if row.sum() > 2:
                groups.append(pairs)
                pairs = []
        return groups, pairs

    with pytest.raises(RuntimeError, match=r"(?s)list\(rows\).*In user code.*pairs.append"):
        jit.to_static(groups_of_pairs, [sampan.static.InputSpec([None, 2])], full_graph=True)(sampan.ones([3, 2]))


def test_an_endless_iterator_beside_an_unknown_length_is_refused():
    def alternating(x):
        return sum(row * sign for sign, row in zip(itertools.cycle([1, -1]), x))

    with pytest.raises(RuntimeError, match="endless iterator"):
        jit.to_static(alternating, [InputSpec([None])], full_graph=True)(tensor([1.0, 2.0]))


def test_an_array_that_meets_a_number_from_a_tensor():
    def scaled(x):
        return int(x) * np.float32([1, 2])

    with pytest.warns(UserWarning, match="array would depend"):
        assert type(jit.to_static(scaled)(tensor(3))) is np.ndarray
    assert jit.to_static(scaled, full_graph=True)(tensor(3)).tolist() == [3, 6]


def asks_a_number(x):
    try:
        return int(x.sum()).bit_length()
    except AttributeError:
        return -1


def reads_on_after_a_break(x):
    limits = iter([1, 2, 3])
    for _, limit in enumerate(limits):
        if x.sum() > limit:
            break
    return list(limits)


def breaks_out_of_a_wrapped_generator(x):
    taken = []
    for limit in itertools.chain(taken.append(i) or i for i in range(3)):
        if x.sum() > limit:
            break
    return len(taken)


def looks_up_what_a_branch_chose(x):
    chosen = x if x.sum() > 0 else -x
    return chosen in {x}


@pytest.mark.parametrize(
    ("function", "match", "line"),
    [
        (asks_a_number, "bit_length of a number", "bit_length()"),
        (lambda x: round(float(x.sum()), 2), "round a number", "round("),
        (reads_on_after_a_break, "how far this iterator", "list(limits)"),
        (breaks_out_of_a_wrapped_generator, "loop over a generator", "for limit in"),
        (looks_up_what_a_branch_chose, "which tensor this is", "chosen in"),
    ],
)
def test_refused(function, match, line):
    check_refused(function, *INPUTS, match=match, line=line)
