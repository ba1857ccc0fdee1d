"""Combining readers. A reader is a function of no arguments that gives a fresh iterable of samples."""

from __future__ import annotations

import itertools
import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from sampan.io import IterableDataset
from sampan.io.dataloader.batch_sampler import batches
from sampan.io.dataloader.worker import get_worker_info
from sampan.io.reader import DataLoader

__all__ = [
    "ComposeNotAligned",
    "batch",
    "buffered",
    "cache",
    "chain",
    "compose",
    "firstn",
    "map_readers",
    "multiprocess_reader",
    "shuffle",
    "xmap_readers",
]

_Reader = Callable[[], Iterable[Any]]
_END = object()


class ComposeNotAligned(ValueError):
    """The readers given to ``compose`` have different lengths."""


def batch(reader: _Reader, batch_size: int, drop_last: bool = False) -> _Reader:
    """A reader of lists of ``batch_size`` samples. The last may be shorter, unless ``drop_last``."""
    if int(batch_size) < 1:
        raise ValueError(f"batch_size must be positive, but is {batch_size}.")
    return lambda: batches(reader(), int(batch_size), drop_last)


def cache(reader: _Reader) -> _Reader:
    """Read all the samples now, and return a reader of them."""
    return tuple(reader()).__iter__


def chain(*readers: _Reader) -> _Reader:
    """A reader of one reader's samples after another's."""
    return lambda: itertools.chain.from_iterable(reader() for reader in readers)


def firstn(reader: _Reader, n: int) -> _Reader:
    """A reader of the first ``n`` samples."""
    return lambda: itertools.islice(reader(), n)


def map_readers(func: Callable[..., Any], *readers: _Reader) -> _Reader:
    """A reader of ``func`` of a sample from each reader."""
    return lambda: map(func, *(reader() for reader in readers))


def shuffle(reader: _Reader, buf_size: int) -> _Reader:
    """A reader that shuffles each run of ``buf_size`` samples, with the ``random`` module."""

    def read() -> Iterator[Any]:
        for run in batches(reader(), max(buf_size, 1), drop_last=False):
            random.shuffle(run)
            yield from run

    return read


def compose(*readers: _Reader, **kwargs: bool) -> _Reader:
    """A reader of tuples of the fields of a sample from each. They must end together, if ``check_alignment``."""

    def read() -> Iterator[tuple[Any, ...]]:
        for parts in itertools.zip_longest(*(reader() for reader in readers), fillvalue=_END):
            if any(part is _END for part in parts):
                if kwargs.get("check_alignment", True):
                    raise ComposeNotAligned("compose: one reader ended before the others.")
                return
            yield tuple(field for part in parts for field in (part if isinstance(part, tuple) else (part,)))

    return read


def _ahead(function: Callable[[Any], Any], items: Iterable[Any], threads: int, depth: int) -> Iterator[Any]:
    """`map`, with up to `depth` calls under way in threads."""
    pending: deque[Future[Any]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > depth:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def buffered(reader: _Reader, size: int) -> _Reader:
    """A reader that keeps up to ``size`` samples ahead, in a thread."""
    return lambda: itertools.takewhile(
        lambda sample: sample is not _END,
        _ahead(lambda samples: next(samples, _END), itertools.repeat(iter(reader())), 1, size),
    )


def xmap_readers(
    mapper: Callable[[Any], Any], reader: _Reader, process_num: int, buffer_size: int, order: bool = False
) -> _Reader:
    """A reader of ``mapper`` of each sample, run in ``process_num`` threads. The order is always kept."""
    return lambda: _ahead(mapper, reader(), process_num, max(buffer_size, process_num))


@dataclass
class _Sealed:
    """A loader would turn a bare sample's arrays into tensors."""

    sample: Any


class _ReaderPerWorker(IterableDataset[_Sealed]):
    def __init__(self, readers: Sequence[_Reader]) -> None:
        self._readers = readers

    def __iter__(self) -> Iterator[_Sealed]:
        worker = get_worker_info()
        return map(_Sealed, self._readers[worker.id if worker else 0]())


def multiprocess_reader(readers: Sequence[_Reader], use_pipe: bool = True, queue_size: int = 1000) -> _Reader:
    """A reader of the samples of several in turn. Each runs in a process of its own, and answers through a pipe."""
    if not readers:
        raise AssertionError("multiprocess_reader needs at least one reader.")
    ahead = max(queue_size // len(readers), 1)
    loader = DataLoader(_ReaderPerWorker(readers), batch_size=None, num_workers=len(readers), prefetch_factor=ahead)
    return lambda: (sealed.sample for sealed in loader)
