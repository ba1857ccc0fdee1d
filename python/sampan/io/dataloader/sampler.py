"""Orders in which to visit a data set. As in Paddle, the random ones draw from NumPy's global generator."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

import numpy as np

__all__ = ["RandomSampler", "Sampler", "SequenceSampler", "SubsetRandomSampler", "WeightedRandomSampler"]

_T = TypeVar("_T")


class Sampler(Generic[_T]):
    """Yields indices. A subclass defines ``__iter__``, and ``__len__`` if it can."""

    def __init__(self, data_source: Sized | None = None) -> None:
        self.data_source: Any = data_source

    def __iter__(self) -> Iterator[_T]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__.")


class SequenceSampler(Sampler[int]):
    """Yields the indices in order."""

    def __init__(self, data_source: Sized) -> None:
        super().__init__(data_source)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


def _check_count(owner: str, num_samples: object) -> None:
    if not isinstance(num_samples, int | np.integer) or num_samples < 1:
        raise ValueError(f"{owner}: num_samples must be a positive integer, but is {num_samples!r}.")


class RandomSampler(Sampler[int]):
    """Yields ``num_samples`` random indices, by default each once, or takes them from the iterator ``generator``."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Iterator[int] | None = None,
    ) -> None:
        super().__init__(data_source)
        if not isinstance(replacement, bool):
            raise TypeError(f"RandomSampler: replacement must be a bool, but is {replacement!r}.")
        if num_samples is not None:
            _check_count("RandomSampler", num_samples)
            if not replacement and num_samples > len(data_source):
                raise ValueError(f"RandomSampler cannot draw {num_samples} of {len(data_source)} without replacement.")
        self.replacement = replacement
        self.generator = generator
        self._num_samples = num_samples

    @property
    def num_samples(self) -> int:
        """How many indices one pass yields."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        if self.generator is not None:
            return itertools.islice(self.generator, self.num_samples)
        indices: list[int] = np.random.choice(len(self.data_source), self.num_samples, self.replacement).tolist()
        return iter(indices)

    def __len__(self) -> int:
        return self.num_samples


class WeightedRandomSampler(Sampler[int]):
    """Yields ``num_samples`` indices, each with a probability in proportion to its weight.

    A matrix of weights gives that many for each row.
    """

    def __init__(self, weights: Any, num_samples: int, replacement: bool = True) -> None:
        super().__init__()
        _check_count("WeightedRandomSampler", num_samples)
        self.weights = weights
        self.num_samples = num_samples
        self.replacement = replacement

    def _rows(self) -> np.ndarray[Any, Any]:
        rows = np.atleast_2d(np.asarray(self.weights, np.float64))
        if rows.ndim > 2 or not (np.isfinite(rows) & (rows >= 0)).all():
            raise AssertionError("WeightedRandomSampler: weights must be 1-D or 2-D, finite and not negative.")
        needed = 1 if self.replacement else self.num_samples
        if (np.count_nonzero(rows, axis=1) < needed).any():
            raise AssertionError(f"WeightedRandomSampler: at least {needed} of the weights must be positive.")
        return rows

    def __iter__(self) -> Iterator[int]:
        draws = [
            np.random.choice(len(row), self.num_samples, self.replacement, row / row.sum()) for row in self._rows()
        ]
        indices: list[int] = np.concatenate(draws).tolist()
        return iter(indices)

    def __len__(self) -> int:
        return self.num_samples * len(self._rows())


class SubsetRandomSampler(Sampler[int]):
    """Yields the given indices in a random order."""

    def __init__(self, indices: Sequence[int]) -> None:
        super().__init__()
        if len(indices) == 0:
            raise ValueError("SubsetRandomSampler: indices must not be empty.")
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        return (self.indices[position] for position in np.random.permutation(len(self.indices)).tolist())

    def __len__(self) -> int:
        return len(self.indices)
