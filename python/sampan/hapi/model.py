"""A network with its loss, optimizer and metrics, and the loops that run them."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import math
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

import sampan
from sampan._core import Tensor
from sampan.autograd import no_grad
from sampan.callbacks import Callback, EarlyStopping, LRScheduler, ModelCheckpoint, ProgBarLogger
from sampan.callbacks._base import Logs, check_frequency
from sampan.framework import job
from sampan.framework.mode import mode_guard
from sampan.hapi import _checkpoints, _ranks
from sampan.hapi._data import as_loader, as_tensors, length_of
from sampan.hapi._precision import Precision
from sampan.hapi.model_summary import summary
from sampan.metric import Metric
from sampan.nn import Layer
from sampan.static.input_spec import InputSpec
from sampan.utils.layers_utils import flatten, listed

__all__ = ["Model"]

_Callbacks = Sequence[Callback] | Callback | None
_eagerly = mode_guard(False)  # a layer that was built in static mode has its values all the same


def _notify(callbacks: Sequence[Callback], hook: str, *arguments: Any) -> None:
    for callback in callbacks:
        getattr(callback, hook)(*arguments)


def _with_training_defaults(given: _Callbacks, save_dir: str | None, save_freq: int, evaluates: bool) -> list[Callback]:
    callbacks = listed(given)
    if not any(isinstance(callback, ModelCheckpoint) for callback in callbacks):
        callbacks.append(ModelCheckpoint(save_freq, save_dir))
    if not any(isinstance(callback, LRScheduler) for callback in callbacks):
        callbacks.append(LRScheduler())
    for stopper in (callback for callback in callbacks if isinstance(callback, EarlyStopping)):
        stopper.save_dir = save_dir
        if not evaluates:
            warnings.warn("EarlyStopping does nothing without eval_data.", stacklevel=4)
    return callbacks


class Model:
    """Trains, evaluates and runs ``network``.

    A batch's first fields go to the network, and the rest are labels. ``inputs``, one ``InputSpec`` for each, says how
    many are the network's; by default, as many as ``forward`` has parameters.
    """

    def __init__(self, network: Layer, inputs: Any = None, labels: Any = None) -> None:
        self.network = network
        self.mode = "train"
        self.stop_training = False
        self._inputs = self._specs(inputs)
        self._labels = listed(list(labels.values()) if isinstance(labels, dict) else labels)
        self._seen_inputs: list[InputSpec] = []
        self._parallel = _ranks.data_parallel(network)
        self._join: Callable[[list[Any]], list[Any]] = list
        self.prepare()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_casting" in state:  # older pickles have the two parts of `_precision`
            self._precision = Precision(vars(self).pop("_casting"))
            self._precision.scaler = vars(self).pop("_scaler") or self._precision.scaler

    def _input_names(self) -> list[str]:
        parameters = inspect.signature(self.network.forward).parameters.values()
        return [item.name for item in parameters if item.kind <= item.POSITIONAL_OR_KEYWORD]

    def _specs(self, inputs: Any) -> list[InputSpec]:
        specs = [inputs[name] for name in self._input_names()] if isinstance(inputs, dict) else listed(inputs)
        if not all(isinstance(spec, InputSpec) for spec in specs):
            raise TypeError(f"Model: inputs must be an InputSpec, or a list or dict of them, but is {inputs!r}.")
        return specs

    @_eagerly
    def prepare(
        self,
        optimizer: Any = None,
        loss: Callable[..., Any] | None = None,
        metrics: Metric | Sequence[Metric] | None = None,
        amp_configs: str | dict[str, Any] | None = None,
    ) -> None:
        """Set what the loops use. ``loss`` is given the network's outputs, then the labels; several losses are summed.

        ``amp_configs`` is a level of mixed precision, or a dict of the arguments of ``auto_cast`` and ``GradScaler``.
        "O1" applies to training alone. "O2" casts the weights, and so applies wherever the network runs.
        """
        if loss is not None and not callable(loss):
            raise TypeError(f"loss must be a Layer or a function, but got {type(loss).__name__}.")
        for metric in listed(metrics):
            if not isinstance(metric, Metric):
                raise AssertionError(f"Each metric must be a Metric, but got {type(metric).__name__}.")
        self._precision = Precision(amp_configs)
        self._precision.decorate(self.network, optimizer)
        self._optimizer, self._loss, self._metrics = optimizer, loss, listed(metrics)

    def parameters(self, *args: Any, **kwargs: Any) -> list[Any]:
        """The network's parameters."""
        return self.network.parameters(*args, **kwargs)

    @_eagerly
    def summary(self, input_size: Any = None, dtype: Any = None) -> dict[str, int]:
        """Print and return what ``summary`` does, by default for the inputs that the model was given."""
        if not (sizes := input_size or self._inputs or self._seen_inputs):
            raise AssertionError("Model.summary needs an input_size, since the model was given no inputs.")
        with self._precision.casting():
            return summary(self.network, sizes, dtype)

    # One batch

    def _forward(self, mode: str, inputs: Any) -> list[Any]:
        self.mode, training = mode, mode == "train"
        self.network.train() if training else self.network.eval()
        tensors = as_tensors(inputs)
        if not self._seen_inputs:
            self._seen_inputs = [InputSpec([None, *x.shape[1:]] if x.ndim else [], x.dtype) for x in tensors]
        with self._precision.casting(training):
            return self._precision.restored(listed(self.network(*tensors)), training)

    def _update_metrics(self, fields: list[Any]) -> list[Any]:
        results = []
        for metric in self._metrics:
            reduced = listed(metric.compute(*fields))
            results.append(metric.update(*(x._numbers() if isinstance(x, Tensor) else x for x in reduced)))
        return results

    def _results(self, losses: list[Tensor], fields: list[Any]) -> Any:
        values = [loss._numbers() for loss in losses]
        return (values, self._update_metrics(fields)) if self._metrics else values

    @_eagerly
    def train_batch(self, inputs: Any, labels: Any = None, update: bool = True) -> Any:
        """Take one step, or without ``update`` only add to the gradients. Return the losses, and metrics if any."""
        if self._optimizer is None or self._loss is None:
            raise AssertionError("Training needs an optimizer and a loss. Give them to Model.prepare first.")
        fields = self._forward("train", inputs) + as_tensors(labels)
        losses = listed(self._loss(*fields))
        scaler = self._precision.scaler
        with contextlib.nullcontext() if update or self._parallel is None else self._parallel.no_sync():
            scaler.scale(sum(losses[1:], losses[0])).backward()
        if update:
            scaler.step(self._optimizer)
            scaler.update()
            self._optimizer.clear_grad()
        with no_grad():
            return self._results(losses, fields)

    @_eagerly
    def eval_batch(self, inputs: Any, labels: Any = None) -> Any:
        """Evaluate one batch. Return the losses, the metrics, or a pair of both, as ``prepare`` was given."""
        with no_grad():
            fields = self._join(self._forward("eval", inputs) + as_tensors(labels))
            if self._loss is None:
                return self._update_metrics(fields)
            return self._results(listed(self._loss(*fields)), fields)

    @_eagerly
    def predict_batch(self, inputs: Any) -> list[np.ndarray[Any, Any]]:
        """The network's outputs for one batch, as arrays."""
        with no_grad():
            return [output.numpy() for output in self._join(self._forward("test", inputs))]

    # Loops

    def _log_names(self) -> list[str]:
        names = [name for metric in self._metrics for name in listed(metric.name())]
        return names if self._loss is None else ["loss", *names]

    def _callbacks(self, given: _Callbacks, log_freq: int, verbose: int, **params: Any) -> list[Callback]:
        callbacks = listed(given)
        if verbose and not any(isinstance(callback, ProgBarLogger) for callback in callbacks):
            callbacks.insert(0, ProgBarLogger(log_freq, verbose))
        defaults = {"batch_size": None, "epochs": None, "steps": None, "verbose": verbose, "metrics": self._log_names()}
        _notify(callbacks, "set_model", self)
        _notify(callbacks, "set_params", defaults | params)
        return callbacks

    def _split(self, batch: Any, labelled: bool = True) -> tuple[list[Any], list[Any]]:
        fields = flatten(batch)
        labels = (len(self._labels) or 1) if labelled else 0
        count = len(self._inputs) or len(self._input_names()) or len(fields) - labels
        return fields[:count], fields[count:]

    def _run(self, mode: str, batches: Iterable[Any], callbacks: list[Callback], run: Callable[..., Any]) -> Logs:
        """One pass, in which `run(step, inputs, labels)` gives what `train_batch` or `eval_batch` does."""
        logs: Logs = {}
        for metric in self._metrics:
            metric.reset()
        for step, batch in enumerate(batches):
            inputs, labels = self._split(batch, mode != "predict")
            _notify(callbacks, f"on_{mode}_batch_begin", step, logs)
            result = run(step, inputs, labels)
            if mode != "predict":
                logs.update(self._scores(result))
            logs.update(step=step, batch_size=[*getattr(inputs[0], "shape", ()), 1][0])
            _notify(callbacks, f"on_{mode}_batch_end", step, logs)
        for metric in self._metrics:
            metric.reset()
        return logs

    @contextlib.contextmanager
    def _joining(self, loader: Any) -> Iterator[None]:
        self._join = _ranks.joiner(loader)
        try:
            yield
        finally:
            self._join = list

    def _scores(self, result: Any) -> Logs:
        values = [value for metric in self._metrics for value in listed(metric.accumulate())]
        if self._loss is not None:
            losses = result[0] if self._metrics else result
            values.insert(0, [float(loss.flat[0]) for loss in losses])
        return dict(zip(self._log_names(), values, strict=True))

    def _evaluate(self, loader: Iterable[Any], callbacks: list[Callback], limit: int | None = None) -> Logs:
        steps = length_of(loader)
        steps = steps if steps is None or limit is None else min(steps, limit)
        _notify(callbacks, "on_eval_begin", {"steps": steps, "metrics": self._log_names()})
        with self._joining(loader):
            logs = self._run(
                "eval", itertools.islice(loader, limit), callbacks, lambda _, *batch: self.eval_batch(*batch)
            )
        _notify(callbacks, "on_eval_end", logs)
        return logs

    @_eagerly
    def fit(
        self,
        train_data: Any = None,
        eval_data: Any = None,
        batch_size: int | Sequence[int] = 1,
        epochs: int = 1,
        eval_freq: int = 1,
        log_freq: int = 10,
        save_dir: str | None = None,
        save_freq: int = 1,
        verbose: int = 2,
        drop_last: bool = False,
        shuffle: bool = True,
        num_workers: int = 0,
        callbacks: _Callbacks = None,
        accumulate_grad_batches: int = 1,
        num_iters: int | None = None,
    ) -> None:
        """Train for ``epochs``, or for ``num_iters`` batches in all. Each data is a ``Dataset`` or a ``DataLoader``.

        A pair as ``batch_size`` is for training and for evaluation, which follows every ``eval_freq`` epochs.
        The gradients of ``accumulate_grad_batches`` batches are summed for each step. Unless ``callbacks`` has its own,
        a ``ProgBarLogger``, a ``ModelCheckpoint`` and an ``LRScheduler`` that steps after each batch are added.
        """
        if train_data is None:
            raise AssertionError("Model.fit needs train_data.")
        if accumulate_grad_batches < 1 or (num_iters is not None and num_iters < 1):
            raise AssertionError(
                f"Model.fit needs positive counts, but got {accumulate_grad_batches=} and {num_iters=}."
            )
        if eval_data is not None:
            check_frequency("eval_freq", eval_freq)
        train_size, eval_size = batch_size if isinstance(batch_size, Sequence) else (batch_size, batch_size)
        loader = as_loader(train_data, train_size, num_workers, shuffle, drop_last)
        eval_loader = None if eval_data is None else as_loader(eval_data, eval_size, num_workers)
        length = steps = length_of(loader)
        if num_iters is not None and length:
            epochs, steps = math.ceil(num_iters / length), min(length, num_iters)

        chosen = _with_training_defaults(callbacks, save_dir, save_freq, evaluates=eval_loader is not None)
        chosen = self._callbacks(chosen, log_freq, verbose, epochs=epochs, steps=steps)

        def train(step: int, inputs: Any, labels: Any) -> Any:
            return self.train_batch(inputs, labels, (step + 1) % accumulate_grad_batches == 0 or step + 1 == length)

        self.stop_training = False
        logs: Logs = {}
        _notify(chosen, "on_train_begin", None)
        for epoch in range(epochs):
            _notify(chosen, "on_epoch_begin", epoch, None)
            logs = self._run("train", itertools.islice(loader, num_iters), chosen, train)
            num_iters = None if num_iters is None else num_iters - (logs.get("step", -1) + 1)
            if self._parallel is not None:
                _ranks.share_statistics(self._parallel)
            _notify(chosen, "on_epoch_end", epoch, logs)
            if eval_loader is not None and epoch % eval_freq == 0:
                logs = self._evaluate(eval_loader, chosen)
            if self.stop_training or num_iters == 0:
                break
        _notify(chosen, "on_train_end", logs)

    @_eagerly
    def evaluate(
        self,
        eval_data: Any,
        batch_size: int = 1,
        log_freq: int = 10,
        verbose: int = 2,
        num_workers: int = 0,
        callbacks: _Callbacks = None,
        num_iters: int | None = None,
    ) -> Logs:
        """Return, by name, the metrics over the data or its first ``num_iters`` batches, and the last batch's loss."""
        loader = as_loader(eval_data, batch_size, num_workers)
        logs = self._evaluate(loader, self._callbacks(callbacks, log_freq, verbose), num_iters)
        return {name: logs[name] for name in self._log_names() if name in logs}

    @_eagerly
    def predict(
        self,
        test_data: Any,
        batch_size: int = 1,
        num_workers: int = 0,
        stack_outputs: bool = False,
        verbose: int = 1,
        callbacks: _Callbacks = None,
    ) -> list[Any]:
        """Return, for each output, a tuple of each batch's array, or with ``stack_outputs`` one array."""
        loader = as_loader(test_data, batch_size, num_workers)
        chosen = self._callbacks(callbacks, 1, verbose, metrics=[])
        results: list[Any] = []
        _notify(chosen, "on_predict_begin", {"steps": length_of(loader)})
        with self._joining(loader):
            logs = self._run(
                "predict", loader, chosen, lambda _, inputs, __: results.append(self.predict_batch(inputs))
            )
        _notify(chosen, "on_predict_end", logs)
        outputs = list(zip(*results, strict=True))
        return (
            [np.concatenate([np.atleast_1d(part) for part in parts]) for parts in outputs] if stack_outputs else outputs
        )

    # Files

    @_eagerly
    def save(self, path: str | os.PathLike[str], training: bool = True) -> None:
        """Write ``path.pdparams`` and ``path.pdopt``, to resume from, or else the model as ``jit.save`` does."""
        if not job.is_first_rank():
            return
        if training:
            _checkpoints.save(os.fspath(path), self.network, self._optimizer, self._precision.scaler)
        elif specs := self._inputs or self._seen_inputs:
            with self._precision.casting():
                sampan.jit.save(self.network, os.fspath(path), specs)
        else:
            raise RuntimeError("To be saved for inference, a Model must be given its inputs, or have run a batch.")

    @_eagerly
    def load(self, path: str | os.PathLike[str], skip_mismatch: bool = False, reset_optimizer: bool = False) -> None:
        """Read what ``save`` wrote. With ``skip_mismatch``, weights that are absent or of another shape only warn."""
        stem = _checkpoints.stem_of(path)
        _checkpoints.load_weights(stem, self.network, skip_mismatch)
        if not reset_optimizer:
            _checkpoints.load_training_state(stem, self._optimizer, self._precision.scaler)
