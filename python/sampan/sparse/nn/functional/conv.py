"""Convolution and pooling of COO tensors whose last axis, the channels, is dense."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework import dtype as dtypes
from sampan.nn.functional._spatial_arguments import Padding, Sizes, padding_sides
from sampan.sparse._coordinates import distinct, flat_keys, from_flat_keys
from sampan.sparse._tensor import SparseTensor, checked
from sampan.tensor._matrices import as_column, positions
from sampan.tensor._sizes import Size, as_list, may_be

_FORMATS = {2: "NHWC", 3: "NDHWC"}


def _sites(function: str, x: SparseTensor, dims: int, data_format: str) -> SparseTensor:
    if data_format != _FORMATS[dims]:
        raise ValueError(f"{function}: data_format must be {_FORMATS[dims]!r}, but is {data_format!r}.")
    if checked(function, x).ndim != dims + 2 or x.dense_dim() != 1:
        raise ValueError(
            f"{function}: x must be {data_format} with C dense, "
            f"but is {list(x.shape)} with {x.sparse_dim()} sparse axes."
        )
    return x.coalesce()


def per_axis(function: str, name: str, value: Sizes, dims: int) -> list[int]:
    sizes = as_list(value) * (1 if isinstance(value, Sequence) else dims)
    if len(sizes) != dims or min(sizes) < 1:
        raise ValueError(f"{function}: {name} must be a positive int or {dims} of them, but is {value}.")
    return sizes


class _Windows:
    """Along each spatial axis, the window at ``i`` covers ``i * stride + offsets``."""

    def __init__(
        self, kernel: Sequence[int], strides: Sequence[int], dilations: Sequence[int], before: Sequence[Size]
    ) -> None:
        self.strides = strides
        taps = from_flat_keys(positions(math.prod(kernel)), kernel)
        self.offsets = [tap * step - margin for tap, step, margin in zip(taps, dilations, before, strict=True)]

    def touching(self, x: SparseTensor, sizes: Sequence[Size]) -> list[Tensor]:
        """The coordinates of the windows that cover an entry."""
        batch, *places = map(as_column, x._coordinates)
        valid, found = _ops.full([], True, dtypes.bool_), []
        for place, offsets, stride, size in zip(places, self.offsets, self.strides, sizes, strict=True):
            found.append((place - offsets) // stride)
            valid = valid & ((place - offsets) % stride == 0) & (found[-1] >= 0) & (found[-1] < size)
        coordinates = [_ops.expand(part, dims_of(valid))[valid] for part in (batch, *found)]
        return distinct(coordinates, [dims_of(x)[0], *sizes])[0]

    def contents(self, x: SparseTensor, windows: Sequence[Tensor], missing: float) -> Tensor:
        """``[windows, taps, channels]``."""
        batch, *places = map(as_column, windows)
        inside, covered = _ops.full([], True, dtypes.bool_), []
        for place, offsets, stride, size in zip(places, self.offsets, self.strides, dims_of(x)[1:-1], strict=True):
            covered.append(place * stride + offsets)
            inside = inside & (covered[-1] >= 0) & (covered[-1] < size)
        stored, wanted = flat_keys(x._coordinates, x._sparse_dims), flat_keys([batch, *covered], x._sparse_dims)
        rows = _ops.searchsorted(stored, wanted, False)
        present = inside & (_ops.index_get(_ops.pad(stored, [0, 1], -1), [rows]) == wanted)
        return _ops.index_get(_ops.pad(x.values(), [0, 1, 0, 0], missing), [_ops.where(present, rows, x.nnz())])


def _sliding(
    function: str,
    x: SparseTensor,
    kernel: Sequence[int],
    stride: Sizes,
    padding: Padding,
    dilations: Sequence[int],
    ceil_mode: bool = False,
) -> tuple[_Windows, list[Size]]:
    dims, extents = len(kernel), dims_of(x)[1:-1]
    strides = per_axis(function, "stride", stride, dims)
    reaches = [step * (size - 1) + 1 for size, step in zip(kernel, dilations, strict=True)]
    if isinstance(padding, str) and padding.upper() == "SAME":
        needed = [(n - 1) // step * step + reach - n for n, step, reach in zip(extents, strides, reaches, strict=True)]
        needed = [total * (total > 0) for total in needed]
        sides = [side for total in needed for side in (total // 2, total - total // 2)]
    elif isinstance(padding, str) and padding.upper() != "VALID":
        raise ValueError(f"{function}: padding must be 'SAME', 'VALID' or numbers, but is {padding!r}.")
    else:
        given = (
            [0] * dims if isinstance(padding, str) else padding if isinstance(padding, Sequence) else [padding] * dims
        )
        sides = list(padding_sides(function, given, dims, True))
    spans = [n + sides[2 * i] + sides[2 * i + 1] - reaches[i] for i, n in enumerate(extents)]
    if any(isinstance(span, int) and span < 0 for span in spans):
        raise ValueError(
            f"{function}: a window of {reaches} does not fit the shape {list(x.shape)} with padding {padding}."
        )
    sizes = [(span + (step - 1) * ceil_mode) // step + 1 for span, step in zip(spans, strides, strict=True)]
    return _Windows(kernel, strides, dilations, sides[::2]), sizes


def convolve(
    dims: int,
    submanifold: bool,
    x: SparseTensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Padding,
    dilation: Sizes,
    groups: int,
    data_format: str,
) -> SparseTensor:
    function = f"sparse.{'subm_' * submanifold}conv{dims}d"
    x = _sites(function, x, dims, data_format)
    if groups != 1:
        raise AssertionError(f"{function}: groups must be 1, but is {groups}.")
    if weight.ndim != dims + 2 or not may_be(dims_of(weight)[-2], dims_of(x)[-1]):
        raise ValueError(f"{function}: weight must be [*kernel, {dims_of(x)[-1]}, out], but is {list(weight.shape)}.")
    kernel, dilations = dims_of(weight)[:dims], per_axis(function, "dilation", dilation, dims)
    if submanifold:
        windows = _Windows(
            kernel, [1] * dims, dilations, [n // 2 * step for n, step in zip(kernel, dilations, strict=True)]
        )
        sizes, coordinates = dims_of(x)[1:-1], x._coordinates
    else:
        windows, sizes = _sliding(function, x, kernel, stride, padding, dilations)
        coordinates = windows.touching(x, sizes)
    values = _ops.linear(_ops.flatten(windows.contents(x, coordinates, 0), 1), _ops.flatten(weight, 0, dims), bias)
    return (
        x._with_values(values) if submanifold else x._with_entries(coordinates, values, [dims_of(x)[0], *sizes], True)
    )


def conv2d(
    x: SparseTensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NHWC",
    name: str | None = None,
) -> SparseTensor:
    """``conv3d`` in two dimensions."""
    return convolve(2, False, x, weight, bias, stride, padding, dilation, groups, data_format)


def conv3d(
    x: SparseTensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NDHWC",
    name: str | None = None,
) -> SparseTensor:
    """Convolve with ``weight``, ``[*kernel, in, out]``. The result stores each window that covers an entry."""
    return convolve(3, False, x, weight, bias, stride, padding, dilation, groups, data_format)


def subm_conv2d(
    x: SparseTensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NHWC",
    key: str | None = None,
    name: str | None = None,
) -> SparseTensor:
    """``subm_conv3d`` in two dimensions."""
    return convolve(2, True, x, weight, bias, stride, padding, dilation, groups, data_format)


def subm_conv3d(
    x: SparseTensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NDHWC",
    key: str | None = None,
    name: str | None = None,
) -> SparseTensor:
    """Submanifold convolution: a window centred on each entry, so that the result stores the places that ``x`` does.

    As in Paddle, that leaves no part for ``stride`` and ``padding``. ``key`` names a cache there, and is not needed.
    """
    return convolve(3, True, x, weight, bias, stride, padding, dilation, groups, data_format)


def max_pool3d(
    x: SparseTensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    data_format: str = "NDHWC",
    name: str | None = None,
) -> SparseTensor:
    """The maximum of the stored entries in each window that has any."""
    function = "sparse.max_pool3d"
    x, kernel = _sites(function, x, 3, data_format), per_axis(function, "kernel_size", kernel_size, 3)
    windows, sizes = _sliding(function, x, kernel, kernel if stride is None else stride, padding, [1, 1, 1], ceil_mode)
    coordinates = windows.touching(x, sizes)
    return x._with_entries(
        coordinates, _ops.max(windows.contents(x, coordinates, -math.inf), [1]), [dims_of(x)[0], *sizes], True
    )
