"""From samples to a batch, and from a batch to tensors."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework.place import on_card
from sampan.tensor.conversion import to_tensor

__all__ = ["default_collate_fn"]


def default_collate_fn(batch: Sequence[Any]) -> Any:
    """Stack samples field by field, through dicts and sequences. Numbers become an array, and strings a list.

    >>> default_collate_fn([(1, "a"), (2, "b")])
    [array([1, 2]), ['a', 'b']]
    """
    sample = batch[0]
    if isinstance(sample, str | bytes):
        return list(batch)
    if isinstance(sample, np.ndarray | np.generic | numbers.Number):
        try:
            return np.array(batch)  # several times quicker than np.stack on small samples
        except ValueError:
            shapes = sorted({np.shape(item) for item in batch})
            raise ValueError(f"Samples must have one shape to be stacked, but these have {shapes}.") from None
    if isinstance(sample, Tensor):
        return _ops.stack(list(batch), 0)
    if isinstance(sample, Mapping):
        return {key: default_collate_fn([item[key] for item in batch]) for key in sample}
    if isinstance(sample, Sequence):
        if len(counts := set(map(len, batch))) > 1:
            raise RuntimeError(f"Samples must have the same number of fields, but these have {sorted(counts)}.")
        return [default_collate_fn(field) for field in zip(*batch, strict=True)]
    raise TypeError(
        f"A sample may hold tensors, arrays, numbers, strings, dicts and sequences, but has a {type(sample).__name__}. "
        "Give the DataLoader a collate_fn."
    )


def to_tensors(batch: Any) -> Any:
    """Turn the numeric arrays in a batch into tensors on the current device, and its tuples into lists."""
    if isinstance(batch, np.ndarray):
        return batch.copy() if batch.dtype.kind in "OSUMm" else to_tensor(batch)
    if isinstance(batch, Tensor):
        return on_card(batch, _core.current_card())
    if isinstance(batch, list | tuple):
        return [to_tensors(field) for field in batch]
    if isinstance(batch, Mapping):
        return {key: to_tensors(field) for key, field in batch.items()}
    return batch
