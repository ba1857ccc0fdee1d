"""Putting maxima back where pooling found them."""

from __future__ import annotations

import math

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.nn.functional._checks import require, require_same_shape
from sampan.nn.functional._pool_windows import Sizes, Windows, sliding_windows
from sampan.nn.functional._spatial_arguments import Padding
from sampan.tensor._size_checks import all_of, check_sizes
from sampan.tensor._sizes import as_list


def _unpool(x: Tensor, indices: Tensor, windows: Windows, output_size: Sizes | None) -> Tensor:
    kernel, stride, padding, _, channels_last = windows
    axes = len(kernel)
    function = f"max_unpool{axes}d"
    if channels_last or x.ndim != axes + 2:
        raise ValueError(f"{function}: x must be {axes + 2}-D with channels first, but its shape is {list(x.shape)}.")
    require_same_shape(function, "x and indices", x, indices)
    sizes = [
        (size - 1) * stride[i] + kernel[i] - padding[2 * i] - padding[2 * i + 1]
        for i, size in enumerate(dims_of(x)[2:])
    ]
    if output_size is not None:
        wanted = as_list(output_size)
        if len(wanted) not in (axes, axes + 2):
            raise ValueError(f"{function}: output_size must have {axes} or {axes + 2} items, but is {output_size}.")
        wanted = [_ops.item(size) if isinstance(size, Tensor) else size for size in wanted[-axes:]]
        is_near = all_of(*(abs(size - usual) < step for size, usual, step in zip(wanted, sizes, stride, strict=True)))
        check_sizes(is_near, "{}: output_size {} must be less than a stride away from {}.", function, wanted, sizes)
        sizes = wanted
    pixels = math.prod(sizes)
    require((indices >= 0) & (indices < pixels), f"{function}: an index lies outside its plane of the output.")
    planes = _ops.full([*dims_of(x)[:2], pixels], 0, x.dtype)
    planes = _ops.put_along_axis(planes, _ops.flatten(indices, 2), _ops.flatten(x, 2), 2)
    return _ops.reshape(planes, dims_of(x)[:2] + sizes)


def max_unpool1d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    data_format: str = "NCL",
    output_size: Sizes | None = None,
    name: str | None = None,
) -> Tensor:
    """`max_unpool2d` for an input of shape ``[N, C, L]``."""
    return _unpool(x, indices, sliding_windows(1, kernel_size, stride, padding, False, data_format), output_size)


def max_unpool2d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    data_format: str = "NCHW",
    output_size: Sizes | None = None,
    name: str | None = None,
) -> Tensor:
    """Zeros, with each element of ``x`` at its place in ``indices``, the mask that `max_pool2d` gave.

    The result is the smallest that the same windows would pool to the size of ``x``, unless ``output_size`` is given.
    """
    return _unpool(x, indices, sliding_windows(2, kernel_size, stride, padding, False, data_format), output_size)


def max_unpool3d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    data_format: str = "NCDHW",
    output_size: Sizes | None = None,
    name: str | None = None,
) -> Tensor:
    """`max_unpool2d` for an input of shape ``[N, C, D, H, W]``."""
    return _unpool(x, indices, sliding_windows(3, kernel_size, stride, padding, False, data_format), output_size)
