"""Callbacks that hand the logs to other packages, which must be installed."""

from __future__ import annotations

from typing import Any

from sampan.callbacks._base import Callback, Logs, first_number
from sampan.framework import job
from sampan.utils.lazy_import import try_import

__all__ = ["VisualDL", "WandbCallback"]


class _Dashboard(Callback):
    """Writes after each batch of training, and after each evaluation."""

    def __init__(self) -> None:
        super().__init__()
        self.epoch = self.train_step = 0
        self._is_fit = False

    def _write(self, mode: str, step: int, values: dict[str, float]) -> None:
        raise NotImplementedError

    def _close(self) -> None:
        raise NotImplementedError

    def _values(self, mode: str, logs: Logs | None) -> dict[str, float]:
        return {f"{mode}/{name}": first_number(logs[name]) for name in self.params["metrics"] if logs and name in logs}

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._is_fit, self.train_step = True, 0

    def on_epoch_begin(self, epoch: int = 0, logs: Logs | None = None) -> None:
        self.epoch = epoch

    def on_train_batch_end(self, step: int, logs: Logs | None = None) -> None:
        self.train_step += 1
        if job.is_first_rank():
            self._write("train", self.train_step, self._values("train", logs))

    def on_eval_end(self, logs: Logs | None = None) -> None:
        if job.is_first_rank():
            self._write("eval", self.epoch, self._values("eval", logs))
        if not self._is_fit:
            self._close()

    def on_train_end(self, logs: Logs | None = None) -> None:
        self._is_fit = False
        self._close()


class VisualDL(_Dashboard):
    """Writes the loss and metrics to ``log_dir``, with the package ``visualdl``."""

    def __init__(self, log_dir: str) -> None:
        super().__init__()
        self.log_dir = log_dir
        self.writer: Any = None

    def _write(self, mode: str, step: int, values: dict[str, float]) -> None:
        self.writer = self.writer or try_import("visualdl").LogWriter(self.log_dir)
        for tag, value in values.items():
            self.writer.add_scalar(tag=tag, step=step, value=value)

    def _close(self) -> None:
        if self.writer is not None:
            self.writer.close()
        self.writer = None


class WandbCallback(_Dashboard):
    """Sends the logs to Weights & Biases, with the package ``wandb``, whose ``init`` takes the arguments."""

    def __init__(
        self,
        project: str | None = None,
        entity: str | None = None,
        name: str | None = None,
        dir: str | None = None,
        mode: str | None = None,
        job_type: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self.wandb = try_import("wandb")
        self.wandb_args = dict(
            project=project, entity=entity, name=name, dir=dir, mode=mode, job_type=job_type, **kwargs
        )

    @property
    def run(self) -> Any:
        """The run under way, or else a new one."""
        return self.wandb.run or self.wandb.init(**self.wandb_args)

    def _write(self, mode: str, step: int, values: dict[str, float]) -> None:
        self.run.log({**values, "train/step" if mode == "train" else "epoch": step})

    def _close(self) -> None:
        if self.wandb.run is not None:  # only the first rank has begun one
            self.wandb.run.finish()
