"""Reading one batch from a data set, in whichever process."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from sampan._core import Tensor
from sampan.io.dataloader.batch_sampler import batches
from sampan.io.dataloader.collate import default_collate_fn
from sampan.io.dataloader.dataset import IterableDataset, TensorDataset
from sampan.tensor.conversion import to_tensor


class Exhausted:
    """The class itself is what a fetch gives once an iterable data set has ended."""


class Fetcher:
    """Reads and collates batches. Without `batched`, each batch is one sample as it is."""

    def __init__(
        self,
        dataset: Any,
        collate_fn: Callable[[Any], Any] | None,
        batched: bool,
        batch_size: int | None,
        drop_last: bool,
    ) -> None:
        self.dataset = dataset
        self._collate_fn = collate_fn
        self._batched = batched
        self._batch_size = batch_size or 1
        self._drop_last = drop_last
        self._stream: Iterator[list[Any]] | None = None

    def rewind(self) -> None:
        self._stream = None

    def fetch(self, indices: Sequence[Any]) -> Any:
        """The batch at `indices`, or the next one of an iterable data set."""
        try:
            return self._fetch(indices)
        except StopIteration as error:  # the loop would take it for the end of the epoch
            raise RuntimeError("The data set or collate_fn raised StopIteration.") from error

    def _fetch(self, indices: Sequence[Any]) -> Any:
        dataset = self.dataset
        if isinstance(dataset, IterableDataset):
            self._stream = self._stream or batches(dataset, self._batch_size, self._drop_last)
            if (samples := next(self._stream, None)) is None:
                return Exhausted
        elif type(dataset) is TensorDataset and self._batched and self._collate_fn is None:
            return _gather(dataset, np.asarray(indices))
        else:
            samples = [dataset[index] for index in indices]
        if self._batched:
            return (self._collate_fn or default_collate_fn)(samples)
        return samples[0] if self._collate_fn is None else self._collate_fn(samples[0])


def _gather(dataset: TensorDataset, rows: np.ndarray[Any, Any]) -> list[Any]:
    """What collating the rows one by one would give, in one operator for each field."""
    return [field.detach()[to_tensor(rows)] if isinstance(field, Tensor) else field[rows] for field in dataset.tensors]
