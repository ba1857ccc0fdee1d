"""The operators that graphs are themselves written in, which no public function calls eagerly."""

import numpy as np

import sampan
from sampan import _ops
from sampan._core import dims_of
from tests.ops.spec import FLOAT_32_64, Case, OpSpec, Raises, rand


def as_list(*items):
    result = _ops.list_new(items[0].dtype, 1)
    for position, item in enumerate(items):
        result = _ops.list_write(result, position, item, False)
    return result


def read_and_count(x, y, position):
    items = _ops.list_write(as_list(x, x, y), 0, y * 2, False)
    shorter = _ops.list_shorten(items)
    return _ops.list_read(items, position), _ops.full([], _ops.list_length(_ops.list_detach(shorter)), "int64")


def join(x, y, axis, stack):
    items = as_list(x, y)
    return _ops.list_join(items, items, axis, stack)


def add_to_parts(x, y):
    """The sum of two lists, of which one has lost its first element."""
    items = as_list(x, y)
    parts = _ops.list_split(sampan.stack([y, x]), items, 0, True)
    total = _ops.list_add(_ops.list_erase(items, 0), parts)
    return [_ops.list_read_or_zeros(total, position, dims_of(x), x.dtype, 0) for position in range(3)]


PAIRS = [Case(rand(2, 3), rand(2, 3)), Case(rand(0, 3), rand(0, 3))]

BASIC_OPS = [
    OpSpec(
        _ops.to_device,
        lambda x, card: x,
        name="to_device",
        dtypes=FLOAT_32_64,
        cases=[Case(rand(2, 3), -1), Case(rand(0), -1)],
        errors=[Raises(ValueError, "gpu:99", rand(2), 99)],
    ),
    OpSpec(
        lambda x: x + _ops.constant(2.5),
        lambda x: x + 2.5,
        name="constant",
        dtypes=FLOAT_32_64,
        cases=[Case(rand(3)), Case(rand(0))],
    ),
    OpSpec(
        lambda x, axis: x * _ops.dim_size(x, axis),
        lambda x, axis: x * x.shape[axis],
        name="dim_size",
        dtypes=FLOAT_32_64,
        cases=[Case(rand(2, 3), 1), Case(rand(0, 3), 0)],
        errors=[Raises(ValueError, "axis 2 is out of range", rand(2, 3), 2)],
    ),
    OpSpec(
        lambda x, y: x * _ops.item(y),
        lambda x, y: x * y.item(),
        name="item",
        dtypes=FLOAT_32_64,
        cases=[Case(rand(3), np.array([[1.5]])), Case(rand(0), np.array(2))],
        errors=[Raises(ValueError, "one element", rand(2), rand(2))],
    ),
    OpSpec(
        read_and_count,
        lambda x, y, position: ([y * 2, x, y][position], np.array(2)),
        name="list_read",
        dtypes=FLOAT_32_64,
        cases=[Case(rand(2, 3), rand(2, 3), 0), Case(rand(2), rand(2), 1), Case(rand(0), rand(0), 2)],
        errors=[Raises(IndexError, "3", rand(2), rand(2), 3)],
    ),
    OpSpec(
        join,
        lambda x, y, axis, stack: (np.stack if stack else np.concatenate)([x, y], axis),
        name="list_join",
        dtypes=FLOAT_32_64,
        cases=[Case(rand(2, 3), rand(2, 3), 1, True), Case(rand(2, 3), rand(0, 3), 0, False)],
    ),
    OpSpec(add_to_parts, lambda x, y: [y, y + x, x * 0], name="list_add", dtypes=FLOAT_32_64, cases=PAIRS),
]
