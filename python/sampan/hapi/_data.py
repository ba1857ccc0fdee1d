"""The forms in which a `Model` takes its data."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import sampan
from sampan._core import Tensor
from sampan.io import Dataset, DistributedBatchSampler, IterableDataset
from sampan.io.reader import DataLoader
from sampan.utils.layers_utils import listed


def as_tensors(values: Any) -> list[Tensor]:
    return [value if isinstance(value, Tensor) else sampan.to_tensor(value) for value in listed(values)]


def as_loader(
    data: Any, batch_size: int, workers: int, shuffle: bool = False, drop_last: bool = False
) -> Iterable[Any]:
    if isinstance(data, IterableDataset):
        return DataLoader(data, batch_size=batch_size, drop_last=drop_last, num_workers=workers)
    if isinstance(data, Dataset):
        # Its shuffles are seeded by the epoch, so the order of the samples is Paddle's.
        sampler = DistributedBatchSampler(data, batch_size, None, None, shuffle, drop_last)
        return DataLoader(data, batch_sampler=sampler, num_workers=workers)
    if not isinstance(data, Iterable):
        raise TypeError(f"The data must be a Dataset or a DataLoader, but is a {type(data).__name__}.")
    return data


def length_of(loader: Any) -> int | None:
    """None for a stream, whose loader has a ``__len__`` that raises."""
    try:
        return len(loader)
    except TypeError:
        return None
