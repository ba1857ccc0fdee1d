"""Showing progress on the terminal."""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from sampan.callbacks._base import Callback, Logs, check_frequency
from sampan.framework import job

__all__ = ["ProgBarLogger"]


def _numbers(value: Any) -> str:
    return " ".join(f"{number:.4f}" if abs(number) > 1e-3 else f"{number:.4e}" for number in np.ravel(value))


class _Progress:
    """One pass over a loader: a bar if `verbose` is 1, and lines if it is more."""

    def __init__(self, steps: int | None, names: Sequence[str], log_freq: int, verbose: int) -> None:
        self._steps, self._names, self._log_freq, self._verbose = steps, names, log_freq, verbose
        self._start = time.perf_counter()
        self._done = self._shown = self.samples = 0
        layout = "step {n}{desc}" if steps is None else "step {n}/{total} [{bar:30}]{desc}"
        self._bar = tqdm(total=steps, bar_format=layout, ascii=".=", file=sys.stdout, disable=verbose != 1)

    def advance(self, logs: Logs | None) -> None:
        self._done += 1
        self.samples += (logs or {}).get("batch_size", 1)
        if self._log_freq and self._done % self._log_freq == 0:
            self._show(logs or {})

    def finish(self, logs: Logs | None) -> None:
        if self._shown < self._done:
            self._show(logs or {})
        self._bar.close()

    def _show(self, logs: Logs) -> None:
        seconds = (time.perf_counter() - self._start) / self._done
        text = "".join(f" - {name}: {_numbers(logs[name])}" for name in self._names if name in logs)
        scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
        text += f" - {seconds * scale:.0f}{unit}/step"
        if self._verbose == 3:
            text += f" - ips: {self.samples / self._done / seconds:.5f} samples/sec"
        if self._verbose > 1:
            print(f"step {self._done}{'' if self._steps is None else f'/{self._steps}'}{text}", flush=True)
        self._bar.set_description_str(text, refresh=False)
        self._bar.update(self._done - self._shown)
        self._shown = self._done


class ProgBarLogger(Callback):
    """Shows the last batch's loss and the metrics so far, every ``log_freq`` steps.

    ``verbose`` is 0 for nothing, 1 for a bar, 2 for a line each time, and 3 to add the samples per second.
    """

    def __init__(self, log_freq: int = 1, verbose: int = 2) -> None:
        super().__init__()
        if verbose:
            check_frequency("log_freq", log_freq)
        self.log_freq = log_freq
        self.verbose = verbose if job.is_first_rank() else 0

    def _begin(self, title: str, facts: Logs | None) -> None:
        if self.verbose:
            print(title)
        facts = facts or {}
        self._progress = _Progress(facts.get("steps"), facts.get("metrics", ()), self.log_freq, self.verbose)

    def _end(self, title: str, logs: Logs | None) -> None:
        self._progress.finish(logs)
        if self.verbose:
            print(f"{title} samples: {self._progress.samples}")

    def on_epoch_begin(self, epoch: int = 0, logs: Logs | None = None) -> None:
        self._begin(f"Epoch {epoch + 1}/{self.params['epochs']}", self.params)

    def on_eval_begin(self, logs: Logs | None = None) -> None:
        self._begin("Eval begin...", logs)

    def on_predict_begin(self, logs: Logs | None = None) -> None:
        self._begin("Predict begin...", logs)

    def on_train_batch_end(self, step: int, logs: Logs | None = None) -> None:
        self._progress.advance(logs)

    on_eval_batch_end = on_predict_batch_end = on_train_batch_end

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        self._progress.finish(logs)

    def on_eval_end(self, logs: Logs | None = None) -> None:
        self._end("Eval", logs)

    def on_predict_end(self, logs: Logs | None = None) -> None:
        self._end("Predict", logs)
