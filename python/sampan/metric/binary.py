"""Measures of a classifier of two classes, whose labels are 0 and 1."""

from __future__ import annotations

from typing import Any

import numpy as np

from sampan._core import Tensor
from sampan.metric.metrics import Metric

__all__ = ["Auc", "Precision", "Recall"]

_Array = np.ndarray[Any, Any]


def _array(name: str, value: Tensor | _Array) -> _Array:
    if not isinstance(value, Tensor | np.ndarray):
        raise ValueError(f"{name} must be a Tensor or an array, but got {type(value).__name__}.")
    return np.asarray(value._numbers() if isinstance(value, Tensor) else value)


def _paired(scores: _Array, labels: Tensor | _Array) -> tuple[_Array, _Array]:
    truth = _array("labels", labels)
    if scores.size != truth.size:
        raise ValueError(f"Each sample needs one score and one label, but there are {scores.size} and {truth.size}.")
    return scores.ravel(), truth.ravel()


class Precision(Metric):
    """The share of the samples scored 0.5 or more whose label is 1."""

    def __init__(self, name: str = "precision", *args: Any, **kwargs: Any) -> None:
        self._name = name
        self.tp = self.fp = 0

    def update(self, preds: Tensor | _Array, labels: Tensor | _Array) -> None:
        """Take in a batch's probabilities of class 1, and its labels."""
        scores, truth = _paired(_array("preds", preds), labels)
        chosen = truth[np.floor(scores + 0.5) == 1]
        self.tp += int((chosen == 1).sum())
        self.fp += int((chosen != 1).sum())

    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fp, 1)

    def reset(self) -> None:
        self.tp = self.fp = 0

    def name(self) -> str:
        return self._name


class Recall(Metric):
    """The share of the samples whose label is 1 that are scored over 0.5."""

    def __init__(self, name: str = "recall", *args: Any, **kwargs: Any) -> None:
        self._name = name
        self.tp = self.fn = 0

    def update(self, preds: Tensor | _Array, labels: Tensor | _Array) -> None:
        """Take in a batch's probabilities of class 1, and its labels."""
        scores, truth = _paired(_array("preds", preds), labels)
        found = np.rint(scores[truth == 1]) == 1
        self.tp += int(found.sum())
        self.fn += int((~found).sum())

    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fn, 1)

    def reset(self) -> None:
        self.tp = self.fn = 0

    def name(self) -> str:
        return self._name


class Auc(Metric):
    """The area under the ROC curve, or with ``curve="PR"`` under that of precision and recall.

    Scores are counted in ``num_thresholds`` bins, and the curve is straight between them.
    """

    _stat_pos: _Array
    _stat_neg: _Array

    def __init__(
        self, curve: str = "ROC", num_thresholds: int = 4095, name: str = "auc", *args: Any, **kwargs: Any
    ) -> None:
        if curve not in ("ROC", "PR"):
            raise ValueError(f"Auc: curve must be 'ROC' or 'PR', but is {curve!r}.")
        self._curve = curve
        self._num_thresholds = num_thresholds
        self._name = name
        self.reset()

    def update(self, preds: Tensor | _Array, labels: Tensor | _Array) -> None:
        """Take in a batch's probabilities of both classes, of shape ``[N, 2]``, and its labels."""
        both = _array("preds", preds)
        if both.ndim != 2 or both.shape[1] < 2:
            raise IndexError(f"Auc: preds must have a column for each class, but its shape is {list(both.shape)}.")
        scores, truth = _paired(both[:, 1], labels)
        # In float16, 4095 would round up to a bin that is not there.
        bins = np.trunc(scores.astype(np.promote_types(scores.dtype, np.float32)) * self._num_thresholds)
        if not (valid := (bins >= 0) & (bins <= self._num_thresholds)).all():
            raise AssertionError(f"Auc: preds must be probabilities, but has {scores[~valid][0]}.")
        self._stat_pos += np.bincount(bins[truth != 0].astype(np.int64), minlength=self._num_thresholds + 1)
        self._stat_neg += np.bincount(bins[truth == 0].astype(np.int64), minlength=self._num_thresholds + 1)

    @staticmethod
    def trapezoid_area(x1: Any, x2: Any, y1: Any, y2: Any) -> Any:
        """The area under the line between two points."""
        return abs(x1 - x2) * (y1 + y2) / 2

    def accumulate(self) -> float:
        hits, false_alarms = (np.cumsum([0, *counts[::-1]]) for counts in (self._stat_pos, self._stat_neg))
        if not hits[-1] or (self._curve == "ROC" and not false_alarms[-1]):
            return 0.0
        if self._curve == "ROC":
            x, y = false_alarms / false_alarms[-1], hits / hits[-1]
        else:
            chosen = hits + false_alarms
            x, y = hits / hits[-1], np.where(chosen > 0, hits / np.maximum(chosen, 1), 1)
        return float(self.trapezoid_area(x[:-1], x[1:], y[:-1], y[1:]).sum())

    def reset(self) -> None:
        self._stat_pos, self._stat_neg = np.zeros((2, self._num_thresholds + 1))

    def name(self) -> str:
        return self._name
