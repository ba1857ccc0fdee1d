"""Matrices that take a point ``(x, y, 1)`` of a warp's result to where it comes from. The y axis points down."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

Matrix = np.ndarray[Any, Any]
Points = Sequence[Sequence[float]]


def _shift(x: float, y: float) -> Matrix:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def pivot(center: Sequence[float] | None, size: tuple[int, int]) -> Sequence[float]:
    return (size[0] / 2, size[1] / 2) if center is None or len(center) == 0 else center


def affine_matrix(
    center: Sequence[float], angle: float, translate: Sequence[float], scale: float, shear: Sequence[float]
) -> Matrix:
    """Undoes: shear along x and then y, turn clockwise and scale, all about `center`, and then translate."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    along_x, along_y = map(math.radians, shear)
    unturn = np.array([[cos, sin], [-sin, cos]])
    linear = np.eye(3)
    linear[:2, :2] = np.array([[1, math.tan(along_x)], [0, 1]]) @ [[1, 0], [math.tan(along_y), 1]] @ unturn / scale
    result: Matrix = _shift(*center) @ linear @ _shift(-center[0] - translate[0], -center[1] - translate[1])
    return result


def rotation(
    size: tuple[int, int], angle: float, expand: bool, center: Sequence[float] | None, from_middle: bool
) -> tuple[Matrix, tuple[int, int]]:
    """A turn anticlockwise, and its result's size. Paddle counts whole pixels `from_middle` for tensors only."""
    width, height = size
    matrix = affine_matrix(pivot(center, size), -angle, (0, 0), 1, (0, 0))
    if not expand:
        return matrix, size
    corners = np.round(matrix @ [[0, width, width, 0], [0, 0, height, height], [1, 1, 1, 1]], 6)[:2]
    corners -= np.array([[width], [height]]) / 2 * from_middle
    new_width, new_height = (np.ceil(corners.max(1)) - np.floor(corners.min(1))).astype(int).tolist()
    return matrix @ _shift((width - new_width) / 2, (height - new_height) / 2), (new_width, new_height)


def perspective_matrix(startpoints: Points, endpoints: Points) -> Matrix:
    """The projective map that takes each of four `endpoints` to its start."""
    if np.shape(startpoints) != (4, 2) or np.shape(endpoints) != (4, 2):
        raise ValueError(f"perspective needs four points [x, y] each, but got {startpoints} and {endpoints}.")
    rows = []
    for (u, v), (x, y) in zip(startpoints, endpoints, strict=True):
        rows += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    entries = np.linalg.lstsq(np.array(rows, np.float64), np.ravel(startpoints), rcond=None)[0]
    return np.append(entries, 1).reshape(3, 3)
