"""The data loader."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from sampan.framework.mode import outside_program
from sampan.framework.place import check_place
from sampan.io.dataloader.batch_sampler import BatchSampler
from sampan.io.dataloader.dataset import IterableDataset, LengthUnknownError
from sampan.io.dataloader.fetcher import Fetcher
from sampan.io.dataloader.iterators import InProcessIterator, WorkerIterator
from sampan.io.dataloader.pool import WorkerPool

__all__ = ["DataLoader"]


class DataLoader:
    """Iterates over a data set in batches, with arrays turned into tensors and tuples into lists.

    ``batch_sampler`` chooses each batch's indices, in place of ``batch_size``, ``shuffle`` and ``drop_last``.
    ``collate_fn`` turns a list of samples into a batch. With ``batch_size=None``, each sample is a batch already.

    With ``num_workers``, batches are made in that many processes, each ``prefetch_factor`` ahead, and arrive in order.
    Each worker seeds NumPy, ``random`` and Sampan differently, then calls ``worker_init_fn(id)``. An exception in a
    worker is raised in the loop. So is ``RuntimeError`` if a worker dies, or a batch takes over ``timeout`` seconds.

    With ``feed_list`` and ``return_list=False``, a batch is a feed for ``Executor.run``: a list of one dict, by name.

    Samples are read and collated on the CPU. A batch goes to the first of ``places``, by default the current device,
    when the loop asks for it: ``use_buffer_reader`` and ``reader_buffer_size`` change nothing.
    """

    def __init__(
        self,
        dataset: Any,
        feed_list: Sequence[Any] | None = None,
        places: Any = None,
        return_list: bool = True,
        batch_sampler: Iterable[Sequence[Any]] | None = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        reader_buffer_size: int = 2,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: float = 0,
        worker_init_fn: Callable[[int], object] | None = None,
        persistent_workers: bool = False,
    ) -> None:
        # The exception types are Paddle's.
        if num_workers < 0 or timeout < 0 or prefetch_factor < 1:
            raise AssertionError(
                "DataLoader needs num_workers >= 0, timeout >= 0 and prefetch_factor >= 1, "
                f"but got {num_workers}, {timeout} and {prefetch_factor}."
            )
        if batch_size is not None and batch_size < 1:
            raise AssertionError(f"DataLoader: batch_size must be positive or None, but is {batch_size}.")
        if isinstance(dataset, IterableDataset) and (shuffle or batch_sampler is not None):
            raise ValueError("DataLoader: an IterableDataset has no indices, so it takes no shuffle or batch_sampler.")
        if batch_sampler is not None and (batch_size != 1 or shuffle or drop_last):
            raise AssertionError("DataLoader: batch_size, shuffle and drop_last must not be set with a batch_sampler.")

        self.dataset = dataset
        self.feed_list = feed_list
        self.places = [check_place(place) for place in (places if isinstance(places, list | tuple) else [places])]
        self.return_list = return_list
        self.batch_size = batch_size if batch_sampler is None else None
        self.drop_last = drop_last
        self.auto_collate_batch = batch_size is not None
        self.collate_fn = collate_fn
        self.num_workers = num_workers
        self.use_buffer_reader = use_buffer_reader
        self.reader_buffer_size = reader_buffer_size
        self.prefetch_factor = prefetch_factor
        self.use_shared_memory = use_shared_memory
        self.timeout = timeout
        self.worker_init_fn = worker_init_fn
        self._persistent_workers = persistent_workers
        self._idle_pools: list[WorkerPool] = []

        self.batch_sampler: Any = batch_sampler
        if batch_sampler is None and not isinstance(dataset, IterableDataset) and (batch_size or shuffle):
            self.batch_sampler = BatchSampler(dataset, shuffle=shuffle, batch_size=batch_size or 1, drop_last=drop_last)

    def __len__(self) -> int:
        if isinstance(self.dataset, IterableDataset):
            raise LengthUnknownError("A DataLoader over an IterableDataset has no length.")
        return len(self.dataset if self.batch_sampler is None else self.batch_sampler)

    @outside_program
    def __iter__(self) -> Iterator[Any]:
        fetcher = Fetcher(self.dataset, self.collate_fn, self.auto_collate_batch, self.batch_size, self.drop_last)
        batches = (WorkerIterator if self.num_workers else InProcessIterator)(self, fetcher)
        if self.feed_list is None or self.return_list:
            return batches
        names = [variable.name for variable in self.feed_list]
        fields = (batch if isinstance(batch, list | tuple) else [batch] for batch in batches)
        return ([dict(zip(names, batch, strict=True))] for batch in fields)

    def __call__(self) -> Iterator[Any]:
        return iter(self)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_idle_pools": []}
