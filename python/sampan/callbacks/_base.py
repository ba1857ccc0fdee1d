"""The base class."""

from __future__ import annotations

from typing import Any

__all__ = ["Callback"]

Logs = dict[str, Any]


class Callback:
    """A subclass overrides the hooks that it needs. ``logs`` has the last batch's loss and the metrics so far."""

    model: Any = None
    params: dict[str, Any]

    def __init__(self) -> None:
        self.params = {}

    def set_params(self, params: dict[str, Any]) -> None:
        """Receive the run's ``epochs``, ``steps``, ``verbose`` and names of ``metrics``."""
        self.params = params

    def set_model(self, model: Any) -> None:
        """Receive the ``Model``."""
        self.model = model

    def on_train_begin(self, logs: Logs | None = None) -> None:
        """Called before training."""

    def on_train_end(self, logs: Logs | None = None) -> None:
        """Called after training."""

    def on_eval_begin(self, logs: Logs | None = None) -> None:
        """Called before an evaluation."""

    def on_eval_end(self, logs: Logs | None = None) -> None:
        """Called after an evaluation."""

    def on_predict_begin(self, logs: Logs | None = None) -> None:
        """Called before prediction."""

    def on_predict_end(self, logs: Logs | None = None) -> None:
        """Called after prediction."""

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        """Called before an epoch of training."""

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        """Called after an epoch of training."""

    def on_train_batch_begin(self, step: int, logs: Logs | None = None) -> None:
        """Called before a batch of training."""

    def on_train_batch_end(self, step: int, logs: Logs | None = None) -> None:
        """Called after a batch of training."""

    def on_eval_batch_begin(self, step: int, logs: Logs | None = None) -> None:
        """Called before a batch of an evaluation."""

    def on_eval_batch_end(self, step: int, logs: Logs | None = None) -> None:
        """Called after a batch of an evaluation."""

    def on_predict_batch_begin(self, step: int, logs: Logs | None = None) -> None:
        """Called before a batch of prediction."""

    def on_predict_batch_end(self, step: int, logs: Logs | None = None) -> None:
        """Called after a batch of prediction."""


def first_number(value: Any) -> float:
    """A log's entry as one number. The loss is a list, with an item for each output of the loss function."""
    return float(value[0] if isinstance(value, list | tuple) else value)


def check_frequency(name: str, value: int) -> None:
    """Now, rather than as a division by zero after the first epoch."""
    if value == 0:
        raise ValueError(f"{name} must be at least 1, but is 0.")
