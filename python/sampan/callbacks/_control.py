"""Callbacks that act on the training."""

from __future__ import annotations

import math
import os
import warnings
from typing import Any

from sampan.callbacks._base import Callback, Logs, check_frequency, first_number
from sampan.framework import job
from sampan.optimizer import lr

__all__ = ["EarlyStopping", "LRScheduler", "ModelCheckpoint", "ReduceLROnPlateau"]


def _schedule_of(model: Any) -> lr.LRScheduler | None:
    optimizer = getattr(model._optimizer, "inner_optimizer", model._optimizer)  # that of a LookAhead
    rate = getattr(optimizer, "_learning_rate", None)
    return rate if isinstance(rate, lr.LRScheduler) else None


class ModelCheckpoint(Callback):
    """Saves to ``save_dir/EPOCH`` every ``save_freq`` epochs, and to ``save_dir/final`` at the end."""

    def __init__(self, save_freq: int = 1, save_dir: str | None = None) -> None:
        super().__init__()
        if save_dir:
            check_frequency("save_freq", save_freq)
        self.save_freq = save_freq
        self.save_dir = save_dir

    def _save(self, name: str) -> None:
        if self.save_dir and job.is_first_rank():
            path = os.path.abspath(os.path.join(self.save_dir, name))
            print(f"save checkpoint at {path}")
            self.model.save(path)

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        if self.save_dir and epoch % self.save_freq == 0:
            self._save(str(epoch))

    def on_train_end(self, logs: Logs | None = None) -> None:
        self._save("final")


class LRScheduler(Callback):
    """Steps the optimizer's learning rate schedule, if it has one, after each batch or after each epoch."""

    def __init__(self, by_step: bool = True, by_epoch: bool = False) -> None:
        super().__init__()
        if by_step and by_epoch:
            raise ValueError("LRScheduler: by_step and by_epoch exclude each other; pass by_step=False as well.")
        self.by_step = by_step
        self.by_epoch = by_epoch

    def _step(self) -> None:
        if (schedule := _schedule_of(self.model)) is not None:
            schedule.step()

    def on_train_batch_end(self, step: int, logs: Logs | None = None) -> None:
        if self.by_step:
            self._step()

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        if self.by_epoch:
            self._step()


class _Watcher(Callback):
    """Follows one entry of the evaluations' logs."""

    def __init__(self, monitor: str, mode: str, patience: int, verbose: int, min_delta: float) -> None:
        super().__init__()
        if mode not in ("auto", "min", "max"):
            warnings.warn(f"{type(self).__name__}: mode {mode!r} is unknown, so 'auto' is used.", stacklevel=3)
        self.monitor = monitor
        self.patience = patience
        self.verbose = verbose
        self.min_delta = abs(min_delta)
        self._sign = 1 if mode == "max" or (mode != "min" and "acc" in monitor) else -1
        self._worst = -self._sign * math.inf

    def _read(self, logs: Logs | None) -> float | None:
        if logs and self.monitor in logs:
            return first_number(logs[self.monitor])
        warnings.warn(
            f"{type(self).__name__} monitors {self.monitor!r}, but the logs have {list(logs or ())}.", stacklevel=2
        )
        return None

    def _beats(self, value: float, best: float) -> bool:
        return self._sign * (value - best) > self.min_delta


class EarlyStopping(_Watcher):
    """Ends training once ``patience`` evaluations in a row have not bettered ``monitor`` by over ``min_delta``.

    Under ``mode="auto"``, higher is better if the name has "acc" in it. ``baseline`` is the first value to beat.
    With ``save_best_model``, each better model goes to ``best_model`` in the ``save_dir`` of ``fit``.
    """

    def __init__(
        self,
        monitor: str = "loss",
        mode: str = "auto",
        patience: int = 0,
        verbose: int = 1,
        min_delta: float = 0,
        baseline: float | None = None,
        save_best_model: bool = True,
    ) -> None:
        super().__init__(monitor, mode, patience, verbose, min_delta)
        self.baseline = baseline
        self.save_best_model = save_best_model
        self.save_dir: str | None = None
        self.stopped_epoch = 0
        self.on_train_begin()

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.wait_epoch = 0
        self.best_value = self._worst if self.baseline is None else self.baseline

    def on_eval_end(self, logs: Logs | None = None) -> None:
        if (value := self._read(logs)) is None:
            return
        self.stopped_epoch += 1
        if self._beats(value, self.best_value):
            self.best_value, self.wait_epoch = value, 0
            if self.save_best_model and self.save_dir:
                self.model.save(os.path.join(self.save_dir, "best_model"))
        else:
            self.wait_epoch += 1
        if self.wait_epoch >= self.patience:
            self.model.stop_training = True
            if self.verbose:
                print(f"Epoch {self.stopped_epoch}: Early stopping.")


class ReduceLROnPlateau(_Watcher):
    """Multiplies a fixed learning rate by ``factor`` once ``patience`` evaluations have not bettered ``monitor``.

    It then waits ``cooldown`` evaluations, and never goes below ``min_lr``. The rest is as for ``EarlyStopping``.
    """

    def __init__(
        self,
        monitor: str = "loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 1,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        super().__init__(monitor, mode, patience, verbose, min_delta)
        if factor >= 1:
            raise ValueError(f"ReduceLROnPlateau: factor must be below 1, but is {factor}.")
        self.factor = factor
        self.cooldown = cooldown
        self.min_lr = min_lr
        self.on_train_begin()

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.best = self._worst
        self.epoch = self.wait = self.cooldown_counter = 0

    def in_cooldown(self) -> bool:
        """Whether the last reduction is too recent for another."""
        return self.cooldown_counter > 0

    def on_eval_end(self, logs: Logs | None = None) -> None:
        if (value := self._read(logs)) is None:
            return
        if _schedule_of(self.model) is not None:
            warnings.warn("ReduceLROnPlateau does nothing, since the learning rate has a schedule.", stacklevel=2)
            return
        self.epoch += 1
        if self.in_cooldown():
            self.cooldown_counter -= 1
            self.wait = 0
        if self._beats(value, self.best):
            self.best, self.wait = value, 0
        elif not self.in_cooldown():
            self.wait += 1
            if self.wait >= self.patience:
                self._reduce()

    def _reduce(self) -> None:
        optimizer = self.model._optimizer
        if optimizer.get_lr() > self.min_lr:
            optimizer.set_lr(float(max(optimizer.get_lr() * self.factor, self.min_lr)))
            self.cooldown_counter, self.wait = self.cooldown, 0
            if self.verbose:
                print(f"Epoch {self.epoch}: the learning rate is now {optimizer.get_lr():g}.")
