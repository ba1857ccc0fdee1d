"""Samplers that yield the indices of a whole batch at a time."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sized
from typing import Any, TypeVar

import numpy as np

from sampan.framework import job
from sampan.io.dataloader.dataset import IterableDataset
from sampan.io.dataloader.sampler import RandomSampler, Sampler, SequenceSampler

__all__ = ["BatchSampler", "DistributedBatchSampler"]

_T = TypeVar("_T")


def batches(items: Iterable[_T], size: int, drop_last: bool) -> Iterator[list[_T]]:
    remaining = iter(items)
    while len(batch := list(itertools.islice(remaining, size))) == size:
        yield batch
    if batch and not drop_last:
        yield batch


def _batch_count(samples: int, size: int, drop_last: bool) -> int:
    return samples // size if drop_last else -(-samples // size)


def _check_batch_size(batch_size: object) -> None:
    if not isinstance(batch_size, int | np.integer) or batch_size < 1:
        raise AssertionError(f"batch_size must be a positive integer, but is {batch_size!r}.")


class BatchSampler(Sampler[list[int]]):
    """Groups into lists the indices of ``dataset``, or those that ``sampler`` yields."""

    def __init__(
        self,
        dataset: Sized | None = None,
        sampler: Iterable[int] | None = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        if (dataset is None) == (sampler is None):
            raise AssertionError("BatchSampler takes either a dataset or a sampler.")
        if sampler is not None and shuffle:
            raise AssertionError("BatchSampler: shuffle must be False when a sampler is given.")
        if isinstance(dataset, IterableDataset):
            raise AssertionError("BatchSampler: an IterableDataset has no indices.")
        _check_batch_size(batch_size)
        self.sampler: Any = sampler if dataset is None else (RandomSampler if shuffle else SequenceSampler)(dataset)
        self.shuffle = shuffle
        self.batch_size = batch_size
        self.drop_last = drop_last

    def __iter__(self) -> Iterator[list[int]]:
        return batches(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return _batch_count(len(self.sampler), self.batch_size, self.drop_last)


class DistributedBatchSampler(BatchSampler):
    """Yields one process's share of the batches. Indices repeat as needed to give every process as many.

    ``num_replicas`` and ``rank`` default to those of the job that this process is part of.
    """

    def __init__(
        self,
        dataset: Sized,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        _check_batch_size(batch_size)
        self.nranks = job.rank_and_size()[1] if num_replicas is None else num_replicas
        self.local_rank = job.rank_and_size()[0] if rank is None else rank
        if not 0 <= self.local_rank < self.nranks:
            raise AssertionError(
                f"rank must be in [0, num_replicas), but they are {self.local_rank} and {self.nranks}."
            )
        self.dataset = dataset
        self.batch_size = batch_size
        self.shuffle = shuffle
        self.drop_last = drop_last
        self.epoch = 0
        self.num_samples = -(-len(dataset) // self.nranks)
        self.total_size = self.num_samples * self.nranks

    def set_epoch(self, epoch: int) -> None:
        """Choose the seed of the next shuffle, which must be the same in every process."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[list[int]]:
        indices = np.resize(np.arange(len(self.dataset)), self.total_size)
        if self.shuffle:
            np.random.RandomState(self.epoch).shuffle(indices)
            self.epoch += 1
        # Processes take a batch each in turn, and share equally what does not fill a round.
        whole = self.total_size - self.total_size % (self.batch_size * self.nranks)
        rounds = indices[:whole].reshape(-1, self.nranks, self.batch_size)[:, self.local_rank]
        rest = np.split(indices[whole:], self.nranks)[self.local_rank]
        yield from batches(rounds.ravel().tolist() + rest.tolist(), self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return _batch_count(self.num_samples, self.batch_size, self.drop_last)
