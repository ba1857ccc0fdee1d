"""Metrics that accumulate over batches, and the accuracy of one batch."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import Any

import numpy as np

import sampan
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import write_out
from sampan.tensor._size_checks import check_sizes, same_shape

__all__ = ["Accuracy", "Metric", "accuracy"]


class Metric(abc.ABC):
    """A running measure. For each batch, call ``update`` on what ``compute`` gives; ``accumulate`` reads the result."""

    def compute(self, *args: Any) -> Any:
        """Reduce a model's outputs and labels, with tensor operators, to what ``update`` takes."""
        return args

    @abc.abstractmethod
    def update(self, *args: Any) -> Any:
        """Take in one batch."""

    @abc.abstractmethod
    def accumulate(self) -> Any:
        """Return the measure over all batches since the last ``reset``."""

    @abc.abstractmethod
    def reset(self) -> None:
        """Forget all batches."""

    @abc.abstractmethod
    def name(self) -> Any:
        """Return the name of the measure, or a list of names."""


class Accuracy(Metric):
    """The share of samples whose label is among the ``k`` best classes, for each ``k`` in ``topk``."""

    total: list[float]
    count: list[int]

    def __init__(self, topk: Sequence[int] = (1,), name: str | None = None, *args: Any, **kwargs: Any) -> None:
        self.topk = topk
        self.maxk = max(topk)
        name = name or "acc"
        self._name = [name] if self.maxk == 1 else [f"{name}_top{k}" for k in topk]
        self.reset()

    def compute(self, pred: Tensor, label: Tensor, *args: Any) -> Tensor:
        """Mark with a one where the label stands among the best classes. Labels are indices or one-hot."""
        if label.ndim < pred.ndim:
            label = label.unsqueeze(-1)
        elif label.shape[-1] != 1:
            label = label.argmax(-1, keepdim=True)
        _, best = sampan.topk(pred.detach(), min(self.maxk, pred.shape[-1]))
        return (best == label.astype("int64")).astype("float32")

    def update(self, correct: Tensor | np.ndarray[Any, Any], *args: Any) -> Any:
        """Take in what ``compute`` gave, and return that batch's accuracy."""
        hits = np.asarray(correct, np.float64)
        samples = int(np.prod(hits.shape[:-1]))
        right = [float(hits[..., :k].sum()) for k in self.topk]
        self.total = [total + more for total, more in zip(self.total, right, strict=True)]
        self.count = [count + samples for count in self.count]
        return _shares(right, samples)

    def accumulate(self) -> Any:
        """Return the accuracy so far: a number, or a list if there are several ``k``."""
        return _shares(self.total, self.count[0])

    def reset(self) -> None:
        self.total = [0.0] * len(self.topk)
        self.count = [0] * len(self.topk)

    def name(self) -> list[str]:
        return self._name


def _shares(right: list[float], samples: int) -> float | list[float]:
    shares = [np.float64(count / samples) if samples else 0.0 for count in right]
    return shares[0] if len(shares) == 1 else list(shares)


def accuracy(
    input: Tensor,
    label: Tensor,
    k: int = 1,
    correct: Tensor | None = None,
    total: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Return the share of the rows of ``input`` whose ``label`` is among the ``k`` best scores, as a 0-D float32.

    ``label`` has the shape ``[N, 1]``. ``correct`` and ``total``, if given, receive the two counts.
    """
    check_sizes(
        input.ndim == 2 and same_shape(dims_of(label), [dims_of(input)[0], 1]),
        "accuracy: input must be [N, classes] and label [N, 1], but they are {} and {}.",
        dims_of(input),
        dims_of(label),
    )
    _, best = sampan.topk(input.detach(), k)
    right = (best == label.astype("int64")).astype("int64").sum()
    samples = sampan.full([], dims_of(input)[0], "int64")
    write_out(right.astype("int32"), correct)
    write_out(samples.astype("int32"), total)
    share: Tensor = right.astype("float32") / samples.clip(min=1).astype("float32")
    return share
