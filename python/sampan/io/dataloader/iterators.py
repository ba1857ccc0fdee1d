"""One pass over a loader."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from sampan.framework.mode import outside_program
from sampan.framework.place import HOST, CardScope
from sampan.io.dataloader.collate import to_tensors
from sampan.io.dataloader.dataset import IterableDataset
from sampan.io.dataloader.fetcher import Exhausted, Fetcher
from sampan.io.dataloader.pool import WorkerPool
from sampan.io.dataloader.transport import Failure
from sampan.io.dataloader.worker import REWIND

if TYPE_CHECKING:
    from sampan.io.reader import DataLoader


class _DataLoaderIterBase(Iterator[Any]):
    """One epoch, under the name by which trainers know it. After an exception from the data set, it can go on."""

    def __init__(self, loader: DataLoader) -> None:
        self._loader, self._batch_sampler = loader, loader.batch_sampler
        self._tasks: Iterator[Sequence[Any]]
        if isinstance(loader.dataset, IterableDataset):
            self._tasks = itertools.repeat(())
        elif loader.batch_sampler is None:
            self._tasks = ([index] for index in range(len(loader.dataset)))
        else:
            self._tasks = iter(loader.batch_sampler)

    def __len__(self) -> int:
        return len(self._loader)

    def _delivered(self, batch: Any) -> Any:
        with CardScope(self._loader.places[0]._card):
            return to_tensors(batch)


class InProcessIterator(_DataLoaderIterBase):
    def __init__(self, loader: DataLoader, fetcher: Fetcher) -> None:
        super().__init__(loader)
        self._fetcher = fetcher

    @outside_program
    def __next__(self) -> Any:
        with CardScope(HOST):  # as in a worker
            batch = self._fetcher.fetch(next(self._tasks))
        if batch is Exhausted:
            raise StopIteration
        return self._delivered(batch)


class WorkerIterator(_DataLoaderIterBase):
    """Deals tasks to the workers in turn and takes the answers in the same order, so nothing needs sorting."""

    def __init__(self, loader: DataLoader, fetcher: Fetcher) -> None:
        self._pool: WorkerPool | None = None
        self._awaited: deque[int] = deque()  # the worker of each task that has no answer yet
        super().__init__(loader)
        if loader._idle_pools:
            self._pool = loader._idle_pools.pop()
        else:
            self._pool = WorkerPool(fetcher, loader.num_workers, loader.worker_init_fn, loader.use_shared_memory)
        for worker in range(loader.num_workers):
            self._pool.send(worker, REWIND)
        for worker in [*range(loader.num_workers)] * loader.prefetch_factor:
            self._deal(self._pool, worker)

    def _deal(self, pool: WorkerPool, worker: int) -> None:
        indices = next(self._tasks, None)
        if indices is not None:
            pool.send(worker, list(indices))
            self._awaited.append(worker)

    @outside_program
    def __next__(self) -> Any:
        while self._awaited and self._pool is not None:
            try:
                answer = self._pool.receive(self._awaited[0], self._loader.timeout)
            except BaseException:  # the pipe may be in the middle of a message
                self._finish()
                raise
            worker = self._awaited.popleft()
            if answer is Exhausted:
                continue
            self._deal(self._pool, worker)
            if isinstance(answer, Failure):
                raise answer.exception()
            return self._delivered(answer)
        self._finish()
        raise StopIteration

    def _finish(self) -> None:
        pool, self._pool = self._pool, None
        if pool is None:
            return
        if self._awaited:
            pool.kill()
        elif self._loader._persistent_workers:
            self._loader._idle_pools.append(pool)
        else:
            pool.close()

    def __del__(self) -> None:
        self._finish()
