"""The ways to get one argument wrong. Each is a description and a function that makes the wrong value."""

import math

import numpy as np

import sampan
from tests.ops.sample import dtype_name, map_leaves, to_array, to_tensor
from tests.ops.spec import INEXACT, numpy_dtype

HUGE = 2**40
INTEGERS = (0, 1, -1, 7, -7, 2**31, 2**32, -(2**31) - 1, 2**60 - 1, 2**62, 2**63 - 1, -(2**63), 2**64)
FLOATS = (0.0, -1.0, 1e-30, 1e30, -1e300, math.inf, -math.inf, math.nan)


def _constants(*values):
    return [(repr(value), lambda value=value: value) for value in values]


def _of_tensor(tensor):
    shape, dtype, array = tensor.shape, dtype_name(tensor), to_array(tensor)

    def holding(values):
        return to_tensor(values, values.dtype.name in INEXACT and not tensor.stop_gradient)

    def resized(shape):
        return f"of shape {shape}", lambda: holding(np.resize(array, shape))

    def filled(value, part):
        values = array.copy()
        values.reshape(-1)[part] = value
        return holding(values)

    for other in ([], [0], [1], shape[1:], [*shape, 1], [1, *shape], [2] * 7):
        yield resized(other)
    for axis, size in enumerate(shape):
        for other in {0, 1, size + 1, 67} - {size}:
            yield resized([*shape[:axis], other, *shape[axis + 1 :]])
        # No memory limits the sizes of an empty tensor.
        for long in set(range(len(shape))) - {axis}:
            other = [0 if at == axis else HUGE if at == long else size for at, size in enumerate(shape)]
            yield resized(other)
    for other in ("bool", "uint8", "int32", "int64", "float16", "float32", "float64", "complex64"):
        yield f"of dtype {other}", lambda other=other: holding(array.astype(numpy_dtype(other)))
    if dtype in INEXACT:
        extremes = FLOATS
    elif dtype != "bool":
        limits = np.iinfo(dtype)
        extremes = [value for value in {*INTEGERS, limits.min, limits.max} if limits.min <= value <= limits.max]
    else:
        extremes = (False, True)
    for value in extremes:
        yield f"full of {value}", lambda value=value: filled(value, slice(None))
        yield f"ending in {value}", lambda value=value: filled(value, slice(-1, None))
    yield from _constants(None, 1, 0.5, [])


def _of_sequence(items):
    kind = type(items)
    yield from _constants(kind(), None, 0, 2**62)
    yield "one item short", lambda: fresh(items[1:])
    yield "an item too long", lambda: fresh(items + items[-1:])
    yield "forty times as long", lambda: fresh(items * 40)
    if items and all(type(item) is int for item in items):
        yield from _constants(*(kind([value] * len(items)) for value in INTEGERS))
    for at, item in enumerate(items[:6]):
        for description, make in mistakes_for(item):
            yield (
                f"with item {at} {description}",
                lambda at=at, make=make: kind([*fresh(items[:at]), make(), *fresh(items[at + 1 :])]),
            )


def _is_dense(value):
    return type(value) is sampan.Tensor


def mistakes_for(value):
    if _is_dense(value):
        return _of_tensor(value)
    if type(value) in (list, tuple):
        return _of_sequence(value)
    if isinstance(value, bool):
        return _constants(not value, None)
    if isinstance(value, int):
        return _constants(*INTEGERS, 0.5, math.nan, None, [], [1, 1, 1, 1, 1])
    if isinstance(value, float):
        return _constants(*FLOATS, 2**63 - 1, None)
    if isinstance(value, str):
        return _constants("", "?", "bool", "complex64", None, 0)
    tensors = [
        ("an empty tensor", lambda: sampan.zeros([0])),
        ("a 0-D tensor", lambda: sampan.ones([])),
        ("a vector of integers", lambda: sampan.to_tensor([2**62, -1])),
    ]
    return _constants(*INTEGERS, math.nan, [], [0, 0], [2**62, 2**62], "?") + tensors


def fresh(nest):
    """A copy, since a call may write to its arguments."""
    return map_leaves(lambda leaf: to_tensor(to_array(leaf), not leaf.stop_gradient) if _is_dense(leaf) else leaf, nest)
