"""The functions whose signatures or results differ between Paddle and PyTorch, in PyTorch's form."""

from __future__ import annotations

import builtins
import secrets
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import sampan
from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import write_out
from sampan.tensor._sizes import axis_position, may_match, part_count

__all__ = ["equal", "max", "median", "min", "nanmedian", "seed", "slogdet", "sort", "split", "unique"]


class _Chosen(NamedTuple):
    values: Tensor
    indices: Tensor


class _Determinant(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


def _chosen(results: Sequence[Tensor], out: Any) -> _Chosen:
    return _Chosen(*(results if out is None else map(write_out, results, out)))


def equal(input: Tensor, other: Tensor) -> bool:
    """Whether the shapes and all elements are equal, whatever the dtypes."""
    if not may_match(input, other):
        return False
    dtype = input.dtype if input.dtype == other.dtype else "complex128"
    return bool(sampan.equal_all(input.astype(dtype), other.astype(dtype)))


def sort(
    input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False, out: Any = None
) -> tuple[Tensor, Tensor]:
    """The sorted ``values`` along ``dim``, and their ``indices``."""
    return _chosen(_ops.sort(input, dim, descending), out)


def split(tensor: Tensor, split_size_or_sections: int | Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """Cut along ``dim`` into parts of these sizes, or of one size with the last perhaps shorter."""
    sections = split_size_or_sections
    if isinstance(sections, int):
        if sections <= 0:
            raise ValueError(f"split: the size of a part must be positive, but is {sections}.")
        size = int(dims_of(tensor)[axis_position("split", dim, tensor.ndim)])
        starts = range(0, size or 1, sections)
        part_count("split", len(starts))
        sections = [builtins.min(sections, size - start) for start in starts]
    return tuple(_ops.split(tensor, sections, dim))


def _extreme(
    operators: tuple[Callable[..., Tensor], ...],
    input: Tensor,
    dim: Any = None,
    keepdim: bool = False,
    *,
    other: Tensor | None = None,
    out: Any = None,
) -> Any:
    of_all, of_two, position = operators
    if isinstance(dim, Tensor) or other is not None:
        return write_out(of_two(input, dim if other is None else other), out)
    if dim is None:
        return write_out(of_all(input), out)
    indices = position(input, dim, True)
    results = [_ops.take_along_axis(input, indices, dim), indices]
    return _chosen(results if keepdim else [sampan.squeeze(result, dim) for result in results], out)


def max(input: Tensor, *args: Any, out: Any = None, **kwargs: Any) -> Any:
    """The greatest element; with ``dim`` and ``keepdim``, ``values`` and ``indices``; with ``other``, the maximum."""
    return _extreme((_ops.max, _ops.maximum, _ops.argmax), input, *args, out=out, **kwargs)


def min(input: Tensor, *args: Any, out: Any = None, **kwargs: Any) -> Any:
    """The least element; with ``dim`` and ``keepdim``, ``values`` and ``indices``; with ``other``, the minimum."""
    return _extreme((_ops.min, _ops.minimum, _ops.argmin), input, *args, out=out, **kwargs)


def median(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Any = None) -> Any:
    """The lower middle element; with ``dim``, ``values`` and ``indices``."""
    result = sampan.median(input, dim, keepdim, "min")
    return write_out(result, out) if dim is None else _chosen(result, out)


def nanmedian(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Any = None) -> Any:
    """``median`` of the elements that are not NaN."""
    result = sampan.nanmedian(input, dim, keepdim, "min")
    return write_out(result, out) if dim is None else _chosen(result, out)


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """``sampan.unique`` without ``return_index``."""
    return sampan.unique(input, False, return_inverse, return_counts, dim)


def slogdet(x: Tensor, out: tuple[Tensor, Tensor] | None = None) -> tuple[Tensor, Tensor]:
    """The ``sign`` of each determinant, and ``logabsdet``, the logarithm of its magnitude."""
    sign, logarithm = sampan.linalg.slogdet(x)
    results = sign, _ops.real(logarithm)
    return _Determinant(*(results if out is None else map(write_out, results, out)))


def seed() -> int:
    """Restart the generator from a seed that the system draws, and return that seed."""
    return sampan.seed(secrets.randbits(63)).initial_seed()
