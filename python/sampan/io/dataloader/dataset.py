"""Data sets, and ways to cut and join them."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import sampan

__all__ = [
    "ChainDataset",
    "ComposeDataset",
    "ConcatDataset",
    "Dataset",
    "IterableDataset",
    "Subset",
    "TensorDataset",
    "random_split",
]

_T = TypeVar("_T")


class LengthUnknownError(TypeError, ValueError, RuntimeError):
    """Paddle raises the last two types. `list()` asks for a length first, and goes on only after a TypeError."""


class Dataset(Generic[_T]):
    """Samples that are read by index. A subclass defines ``__getitem__`` and ``__len__``."""

    def __getitem__(self, idx: int) -> _T:
        raise NotImplementedError(f"{type(self).__name__} does not define __getitem__.")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} does not define __len__.")


class IterableDataset(Dataset[_T]):
    """Samples that are read in turn. A subclass defines ``__iter__``.

    Every worker of a loader iterates over its own copy; ``get_worker_info`` lets each take a share.
    """

    def __iter__(self) -> Iterator[_T]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__.")

    def __getitem__(self, idx: int) -> _T:
        raise RuntimeError(f"{type(self).__name__} is an IterableDataset, which cannot be indexed.")

    def __len__(self) -> int:
        raise LengthUnknownError(f"{type(self).__name__} is an IterableDataset, which has no length.")


class TensorDataset(Dataset[tuple[Any, ...]]):
    """Sample ``i`` is the tuple of row ``i`` of each tensor."""

    def __init__(self, tensors: Sequence[Any]) -> None:
        sizes = [tensor.shape[0] for tensor in tensors]
        if len(set(sizes)) > 1:
            raise AssertionError(f"TensorDataset: the first sizes must be equal, but are {sizes}.")
        self.tensors = tensors

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return int(self.tensors[0].shape[0])


def _indexable(owner: str, datasets: Iterable[Dataset[_T]]) -> list[Dataset[_T]]:
    listed = list(datasets)
    if not listed or any(isinstance(dataset, IterableDataset) for dataset in listed):
        raise AssertionError(f"{owner} needs at least one data set, and none may be an IterableDataset.")
    return listed


class ComposeDataset(Dataset[tuple[Any, ...]]):
    """Sample ``i`` has the fields of sample ``i`` of each data set."""

    def __init__(self, datasets: Iterable[Dataset[Any]]) -> None:
        self.datasets = _indexable("ComposeDataset", datasets)
        lengths = [len(dataset) for dataset in self.datasets]
        if len(set(lengths)) > 1:
            raise AssertionError(f"ComposeDataset: the lengths must be equal, but are {lengths}.")

    def __getitem__(self, idx: int) -> tuple[Any, ...]:
        fields: list[Any] = []
        for dataset in self.datasets:
            sample = dataset[idx]
            fields += sample if isinstance(sample, list | tuple) else [] if sample is None else [sample]
        return tuple(fields)

    def __len__(self) -> int:
        return len(self.datasets[0])


class ConcatDataset(Dataset[_T]):
    """The samples of several data sets, one set after another."""

    def __init__(self, datasets: Iterable[Dataset[_T]]) -> None:
        self.datasets = _indexable("ConcatDataset", datasets)
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, idx: int) -> _T:
        size = len(self)
        if not -size <= idx < size:
            raise (ValueError if idx < 0 else IndexError)(f"index {idx} is out of range for {size} samples.")
        idx %= size
        which = bisect.bisect_right(self.cumulative_sizes, idx)
        return self.datasets[which][idx - self.cumulative_sizes[which - 1] if which else idx]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[_T]):
    """The samples of several iterable data sets, one set after another."""

    def __init__(self, datasets: Iterable[IterableDataset[_T]]) -> None:
        self.datasets = list(datasets)
        if not self.datasets or not all(isinstance(dataset, IterableDataset) for dataset in self.datasets):
            raise AssertionError("ChainDataset needs at least one data set, and each must be an IterableDataset.")

    def __iter__(self) -> Iterator[_T]:
        return itertools.chain.from_iterable(self.datasets)


class Subset(Dataset[_T]):
    """The samples of ``dataset`` at ``indices``."""

    def __init__(self, dataset: Dataset[_T], indices: Sequence[int]) -> None:
        self.dataset = dataset
        self.indices = indices

    def __getitem__(self, idx: int) -> _T:
        return self.dataset[self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


def random_split(dataset: Dataset[_T], lengths: Sequence[float], generator: None = None) -> list[Subset[_T]]:
    """Deal the samples at random into subsets, given their lengths or their fractions. ``sampan.seed`` repeats it."""
    if generator is not None:
        raise ValueError("random_split: generator is not supported; call sampan.seed() instead.")
    total = len(dataset)
    if math.isclose(sum(lengths), 1):
        counts = [math.floor(total * fraction) for fraction in lengths]
        for extra in range(total - sum(counts)):
            counts[extra % len(counts)] += 1
    else:
        counts = [int(length) for length in lengths]
    if sum(counts) != total or min(lengths, default=0) < 0:
        raise ValueError(f"random_split: lengths must be counts that sum to {total}, or fractions, but are {lengths}.")
    order = sampan.randperm(total).tolist()
    return [
        Subset(dataset, order[end - count : end])
        for count, end in zip(counts, itertools.accumulate(counts), strict=True)
    ]
