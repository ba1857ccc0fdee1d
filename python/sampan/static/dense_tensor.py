"""Data on its way into and out of programs."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from sampan import _core
from sampan._core import Tensor
from sampan.framework.dtype import DType
from sampan.framework.place import CardScope, PlaceLike, check_place
from sampan.tensor.conversion import to_tensor


def tensor_of(value: Any) -> Tensor:
    """A tensor with the data of an array, a `DenseTensor` or a tensor, in either mode."""
    if isinstance(value, DenseTensor):
        return value._tensor()
    with _core.Untraced():
        return value.detach() if isinstance(value, Tensor) else to_tensor(np.asarray(value))


class DenseTensor:
    """An array for a feed or from a fetch, perhaps with the offsets of the sequences among its rows."""

    def __init__(self, data: Tensor | None = None, lod: Sequence[Sequence[int]] = ()) -> None:
        self._data = data
        self.set_lod(lod)

    def _tensor(self) -> Tensor:
        if self._data is None:
            raise RuntimeError("this DenseTensor has no data yet; call its set().")
        return self._data

    def set(self, array: Any, place: PlaceLike | None = None, zero_copy: bool = False) -> None:
        """Take a copy of ``array``."""
        check_place(place)
        self._data = tensor_of(np.asarray(array))

    def shape(self) -> list[int]:
        """The size of each axis."""
        return list(self._tensor().shape)

    def _dtype(self) -> DType:
        return self._tensor().dtype

    def _is_initialized(self) -> bool:
        return self._data is not None

    def lod(self) -> list[list[int]]:
        """For each level, the row at which each sequence starts, and then the end of the last."""
        return [list(level) for level in self._lod]

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        """Set what `lod` gives."""
        self._lod = [[int(offset) for offset in level] for level in lod]

    def recursive_sequence_lengths(self) -> list[list[int]]:
        """For each level, the length of each sequence."""
        return [np.diff(level).tolist() for level in self._lod]

    def set_recursive_sequence_lengths(self, recursive_sequence_lengths: Sequence[Sequence[int]]) -> None:
        """Set what `recursive_sequence_lengths` gives."""
        self.set_lod([[0, *itertools.accumulate(level)] for level in recursive_sequence_lengths])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        with _core.Untraced():
            return self._tensor().__array__(dtype, copy)  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f"DenseTensor(lod={self._lod}, data={np.array(self) if self._is_initialized() else None})"


class HeldTensor(DenseTensor):
    """What ``Tensor.get_tensor`` gives: the data of that tensor, which ``set`` replaces."""

    def set(self, array: Any, place: PlaceLike | None = None, zero_copy: bool = False) -> None:
        card = _core.card_of(self._tensor()) if place is None else check_place(place)._card
        with _core.Untraced(), CardScope(card):
            _core.share_data(self._tensor(), tensor_of(np.asarray(array)))

    # Private in Paddle. Loaders move weights with these, so that no second copy is held.

    def _share_data_with(self, other: DenseTensor) -> None:
        with _core.Untraced():
            _core.share_data(self._tensor(), tensor_of(other._tensor()))

    def _clear(self) -> None:
        with _core.Untraced():
            _core.share_data(self._tensor(), self._tensor().new_empty([0]))


def create_lod_tensor(data: Any, recursive_seq_lens: Sequence[Sequence[int]], place: PlaceLike) -> DenseTensor:
    """``data`` with the lengths of its sequences. A list of sequences of numbers becomes one column."""
    check_place(place)
    if isinstance(data, list):
        data = np.concatenate([np.asarray(sequence) for sequence in data if len(sequence)]).reshape(-1, 1)
    tensor = DenseTensor(tensor_of(np.asarray(data)))
    tensor.set_recursive_sequence_lengths(recursive_seq_lens)
    if tensor.lod() and [tensor.lod()[-1][-1]] != tensor.shape()[:1]:
        raise ValueError(f"the lengths {recursive_seq_lens} do not add up to the rows of the shape {tensor.shape()}.")
    return tensor
