"""The workloads in NumPy."""

import numpy as np

from workloads import Step, normal

LIBRARY = np


def matmul(size: int, transpose_x: bool, transpose_y: bool) -> Step:
    x, y = normal(size, size), normal(size, size, seed=1)
    x, y = x.T if transpose_x else x, y.T if transpose_y else y
    return lambda: x @ y
