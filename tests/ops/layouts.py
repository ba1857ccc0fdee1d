"""Ways to hold an array in a tensor that is not contiguous. Each takes the arguments of `to_tensor`."""

import functools

import numpy as np

import sampan
from tests.ops.sample import to_tensor


def transposed(array, requires_grad=False):
    return sampan.transpose(to_tensor(array.T.copy(), requires_grad), list(reversed(range(array.ndim))))


def stepped(step, array, requires_grad=False):
    """A view with an offset, into memory whose other elements would spoil a result."""
    axes = range(max(array.ndim - 2, 0), array.ndim)
    shape = [2 * size + 1 if axis in axes else size for axis, size in enumerate(array.shape)]
    index = (1, ..., *[slice(1, None, 2) if step > 0 else slice(-2, None, -2)] * len(axes))
    memory = np.full([2, *shape], 77).astype(array.dtype)
    memory[index] = array
    return to_tensor(memory, requires_grad)[index]


LAYOUTS = {
    "transposed": transposed,
    "with gaps": functools.partial(stepped, 2),
    "reversed": functools.partial(stepped, -2),
}
