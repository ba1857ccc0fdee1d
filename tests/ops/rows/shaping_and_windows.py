"""The public functions over the basic operators, and the windows."""

import numpy as np

import sampan
from tests.ops.spec import FLOAT_32_64, REAL, Case, OpSpec, Raises, rand


def window_row(function, symmetric):
    return OpSpec(
        lambda x: x * function(x.shape[0], dtype=x.dtype),
        lambda x: x * symmetric(len(x) + 1)[:-1],
        name=function.__name__,
        dtypes=FLOAT_32_64,
        cases=[Case(rand(7)), Case(rand(0))],
        known_sizes=True,
    )


SHAPING_AND_WINDOW_OPS = [
    OpSpec(sampan.assign, np.copy, cases=[Case(rand(2, 3)), Case(rand(0, 3))]),
    OpSpec(
        sampan.cast,
        lambda x, dtype: x.astype(dtype),
        dtypes=REAL,
        exact=True,
        cases=[Case(rand(2, 3), "float64"), Case(rand(7), "int32"), Case(rand(7), "bool"), Case(rand(0), "float64")],
    ),
    OpSpec(
        sampan.reshape,
        np.reshape,
        cases=[Case(rand(2, 3, 2), [4, -1]), Case(rand(1), []), Case(rand(0, 3), [0, 3])],
        errors=[Raises(ValueError, r"\[2, 3\]", rand(2, 3), [4])],
    ),
    OpSpec(
        sampan.expand,
        np.broadcast_to,
        cases=[Case(rand(3, 1), [2, 3, 4]), Case(rand(0, 1), [0, 3])],
        errors=[Raises(ValueError, r"\[2, 3\]", rand(2, 3), [2, 4])],
    ),
    window_row(sampan.bartlett_window, np.bartlett),
    window_row(sampan.blackman_window, np.blackman),
    window_row(sampan.hamming_window, np.hamming),
    window_row(sampan.hann_window, np.hanning),
    window_row(sampan.kaiser_window, lambda size: np.kaiser(size, 12)),
]
