"""Schedules of the learning rate. An epoch here is one call of `LRScheduler.step`, however often that is made."""

from __future__ import annotations

import bisect
import itertools
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

__all__ = [
    "CosineAnnealingDecay",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialDecay",
    "InverseTimeDecay",
    "LRScheduler",
    "LambdaDecay",
    "LinearLR",
    "LinearWarmup",
    "MultiStepDecay",
    "MultiplicativeDecay",
    "NaturalExpDecay",
    "NoamDecay",
    "OneCycleLR",
    "PiecewiseDecay",
    "PolynomialDecay",
    "ReduceOnPlateau",
    "StepDecay",
]


def _require(condition: bool, name: str, value: object, rule: str, error: type[Exception] = ValueError) -> None:
    if not condition:
        raise error(f"{name} must be {rule}, but is {value!r}.")


def _count(name: str, value: int, error: type[Exception] = ValueError) -> int:
    _require(isinstance(value, numbers.Integral), name, value, "an integer", TypeError)
    _require(value > 0, name, value, "positive", error)
    return int(value)


def _linear(start: float, end: float, progress: float) -> float:
    return start + (end - start) * progress


def _cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


class LRScheduler:
    """The base of schedules. A subclass defines `get_lr`, from ``base_lr`` and ``last_epoch``.

    The constructor takes the first step, to epoch ``last_epoch + 1``. Calling the schedule gives the current rate.
    """

    def __init__(self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False) -> None:
        self._start(learning_rate, last_epoch, verbose)
        self.step()

    def _start(self, learning_rate: float, last_epoch: int, verbose: bool) -> None:
        _require(isinstance(learning_rate, numbers.Real), "learning_rate", learning_rate, "a float", TypeError)
        _require(learning_rate >= 0, "learning_rate", learning_rate, "at least 0")
        self.base_lr = self.last_lr = float(learning_rate)
        self.last_epoch = last_epoch
        self.verbose = verbose

    def __call__(self) -> float:
        return self.last_lr

    def get_lr(self) -> float:
        """The rate at ``last_epoch``."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr.")

    def step(self, epoch: int | None = None) -> None:
        """Go to the next epoch, or to ``epoch``."""
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._set_rate(self.get_lr())

    def _set_rate(self, rate: float) -> None:
        self.last_lr = rate
        if self.verbose:
            print(f"Epoch {self.last_epoch}: {type(self).__name__} set learning rate to {rate}.")

    def state_keys(self) -> None:
        """Set ``keys`` to the names of the attributes that `state_dict` saves."""
        self.keys = ["last_epoch", "last_lr"]

    def state_dict(self) -> dict[str, Any]:
        """What is needed to resume the schedule."""
        self.state_keys()
        return {key: getattr(self, key) for key in self.keys if hasattr(self, key)}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resume from what `state_dict` gave."""
        self.state_keys()
        if missing := [key for key in self.keys if key not in state_dict]:
            raise RuntimeError(f"the state of {type(self).__name__} lacks {missing}; it has {list(state_dict)}.")
        for key in self.keys:
            setattr(self, key, state_dict[key])

    def set_dict(self, state_dict: Mapping[str, Any]) -> None:
        """The same as `set_state_dict`."""
        self.set_state_dict(state_dict)


class NoamDecay(LRScheduler):
    """``learning_rate * d_model ** -0.5 * min(epoch ** -0.5, epoch * warmup_steps ** -1.5)``."""

    def __init__(
        self, d_model: int, warmup_steps: int, learning_rate: float = 1.0, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        _require(d_model > 0, "d_model", d_model, "positive")
        _require(warmup_steps > 0, "warmup_steps", warmup_steps, "positive")
        self.d_model = d_model
        self.warmup_steps = warmup_steps
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        epoch = self.last_epoch
        shape = min(1 / math.sqrt(max(epoch, 1)), epoch * math.pow(self.warmup_steps, -1.5))
        return self.base_lr / math.sqrt(self.d_model) * shape


class PiecewiseDecay(LRScheduler):
    """``values[i]`` until the epoch reaches ``boundaries[i]``, and the last value from then on."""

    def __init__(
        self, boundaries: Sequence[int], values: Sequence[float], last_epoch: int = -1, verbose: bool = False
    ) -> None:
        _require(len(boundaries) > 0, "boundaries", boundaries, "a list of epochs")
        _require(len(values) > len(boundaries), "values", values, f"longer than the {len(boundaries)} boundaries")
        self.boundaries = boundaries
        self.values = values
        super().__init__(last_epoch=last_epoch, verbose=verbose)

    def get_lr(self) -> float:
        pieces = zip(self.boundaries, self.values, strict=False)
        return next((value for boundary, value in pieces if self.last_epoch < boundary), self.values[-1])


class NaturalExpDecay(LRScheduler):
    """``learning_rate * exp(-gamma * epoch)``."""

    def __init__(self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False) -> None:
        _require(gamma > 0, "gamma", gamma, "positive", AssertionError)
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * math.exp(-self.gamma * self.last_epoch)


class InverseTimeDecay(LRScheduler):
    """``learning_rate / (1 + gamma * epoch)``."""

    def __init__(self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False) -> None:
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr / (1 + self.gamma * self.last_epoch)


class PolynomialDecay(LRScheduler):
    """``end_lr + (learning_rate - end_lr) * (1 - epoch / decay_steps) ** power``, and then ``end_lr``.

    With ``cycle``, ``decay_steps`` is instead stretched to its first multiple that the epoch has not passed.
    """

    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_lr: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        _require(power > 0, "power", power, "positive", AssertionError)
        self.decay_steps = _count("decay_steps", decay_steps, AssertionError)
        self.end_lr = end_lr
        self.power = power
        self.cycle = cycle
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        cycles = max(math.ceil(self.last_epoch / self.decay_steps), 1) if self.cycle else 1
        remaining = max(1 - self.last_epoch / (self.decay_steps * cycles), 0)
        return _linear(self.end_lr, self.base_lr, math.pow(remaining, self.power))


class LinearWarmup(LRScheduler):
    """A straight rise from ``start_lr`` towards ``end_lr``, and then ``learning_rate``: a number or a schedule."""

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        is_rate = isinstance(learning_rate, (numbers.Real, LRScheduler))
        _require(is_rate, "learning_rate", learning_rate, "a float or an LRScheduler", TypeError)
        _require(end_lr > start_lr, "end_lr", end_lr, f"above start_lr, {start_lr}", AssertionError)
        self.learning_rate = learning_rate
        self.warmup_steps = _count("warmup_steps", warmup_steps, AssertionError)
        self.start_lr = start_lr
        self.end_lr = end_lr
        super().__init__(start_lr, last_epoch, verbose)

    def get_lr(self) -> float:
        if self.last_epoch < self.warmup_steps:
            return _linear(self.start_lr, self.end_lr, self.last_epoch / self.warmup_steps)
        if not isinstance(self.learning_rate, LRScheduler):
            return self.learning_rate
        self.learning_rate.step(self.last_epoch - self.warmup_steps)
        return self.learning_rate()

    def state_dict(self) -> dict[str, Any]:
        state = super().state_dict()
        if isinstance(self.learning_rate, LRScheduler):
            state["LinearWarmup_LR"] = self.learning_rate.state_dict()
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if isinstance(self.learning_rate, LRScheduler):
            self.learning_rate.set_state_dict(state_dict.get("LinearWarmup_LR", {}))
        super().set_state_dict(state_dict)


class ExponentialDecay(LRScheduler):
    """``learning_rate * gamma ** epoch``."""

    def __init__(self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False) -> None:
        _require(0 < gamma < 1, "gamma", gamma, "between 0 and 1", AssertionError)
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma**self.last_epoch


class MultiStepDecay(LRScheduler):
    """``learning_rate``, times ``gamma`` for each of the ``milestones`` that the epoch has reached."""

    def __init__(
        self,
        learning_rate: float,
        milestones: Sequence[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        _require(isinstance(milestones, (list, tuple)), "milestones", milestones, "a list or a tuple", TypeError)
        _require(all(a < b for a, b in itertools.pairwise(milestones)), "milestones", milestones, "increasing")
        _require(gamma < 1, "gamma", gamma, "below 1")
        self.milestones = milestones
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** bisect.bisect_right(self.milestones, self.last_epoch)


class StepDecay(LRScheduler):
    """``learning_rate * gamma ** (epoch // step_size)``."""

    def __init__(
        self, learning_rate: float, step_size: int, gamma: float = 0.1, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        _require(gamma < 1, "gamma", gamma, "below 1")
        self.step_size = _count("step_size", step_size, AssertionError)
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** (self.last_epoch // self.step_size)


class LambdaDecay(LRScheduler):
    """``learning_rate * lr_lambda(epoch)``."""

    def __init__(
        self, learning_rate: float, lr_lambda: Callable[[int], float], last_epoch: int = -1, verbose: bool = False
    ) -> None:
        _require(callable(lr_lambda), "lr_lambda", lr_lambda, "a function", TypeError)
        self.lr_lambda = lr_lambda
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.lr_lambda(self.last_epoch)


class MultiplicativeDecay(LRScheduler):
    """``learning_rate * lr_lambda(1) * ... * lr_lambda(epoch)``."""

    def __init__(
        self, learning_rate: float, lr_lambda: Callable[[int], float], last_epoch: int = -1, verbose: bool = False
    ) -> None:
        _require(callable(lr_lambda), "lr_lambda", lr_lambda, "a function", TypeError)
        self.lr_lambda = lr_lambda
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return math.prod(map(self.lr_lambda, range(1, self.last_epoch + 1)), start=self.base_lr)


class LinearLR(LRScheduler):
    """``learning_rate`` times a factor that goes straight from ``start_factor`` to ``end_factor``, and stays there."""

    def __init__(
        self,
        learning_rate: float,
        total_steps: int,
        start_factor: float = 1.0 / 3,
        end_factor: float = 1.0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        _require(0 < start_factor <= 1, "start_factor", start_factor, "in (0, 1]")
        _require(0 <= end_factor <= 1, "end_factor", end_factor, "in [0, 1]")
        _require(total_steps > 0, "total_steps", total_steps, "positive")
        self.total_steps = total_steps
        self.start_factor = start_factor
        self.end_factor = end_factor
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * _linear(self.start_factor, self.end_factor, min(self.last_epoch / self.total_steps, 1))


class CosineAnnealingDecay(LRScheduler):
    """A cosine that falls from ``learning_rate`` to ``eta_min`` in ``T_max`` epochs, and then rises again."""

    def __init__(
        self, learning_rate: float, T_max: int, eta_min: float = 0, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self.T_max = _count("T_max", T_max, AssertionError)
        self.eta_min = float(eta_min)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return _cosine(self.base_lr, self.eta_min, self.last_epoch / self.T_max)


class CosineAnnealingWarmRestarts(LRScheduler):
    """Cosine falls from ``learning_rate`` to ``eta_min``: one of ``T_0`` epochs, each next ``T_mult`` times as long."""

    def __init__(
        self,
        learning_rate: float,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.T_0 = _count("T_0", T_0)
        self.T_mult = _count("T_mult", T_mult)
        self.eta_min = eta_min
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self._rate_at(self.last_epoch)

    def step(self, epoch: float | None = None) -> None:
        """Go to the next epoch, or to ``epoch``, which may have a fraction."""
        epoch = self.last_epoch + 1 if epoch is None else epoch
        _require(0 <= epoch < math.inf, "epoch", epoch, "finite and at least 0")
        self.last_epoch = math.floor(epoch)
        self._set_rate(self.get_lr() if epoch == self.last_epoch else self._rate_at(epoch))

    def _rate_at(self, epoch: float) -> float:
        length = self.T_0
        while self.T_mult > 1 and epoch >= length:
            epoch -= length
            length *= self.T_mult
        return _cosine(self.base_lr, self.eta_min, epoch % length / length)


class OneCycleLR(LRScheduler):
    """A rise from ``max_learning_rate / divide_factor`` over ``phase_pct`` of the steps, then a fall to the end rate.

    With ``three_phase``, the fall first mirrors the rise.
    """

    def __init__(
        self,
        max_learning_rate: float,
        total_steps: int,
        divide_factor: float = 25.0,
        end_learning_rate: float = 0.0001,
        phase_pct: float = 0.3,
        anneal_strategy: str = "cos",
        three_phase: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        _require(end_learning_rate >= 0, "end_learning_rate", end_learning_rate, "at least 0")
        _require(divide_factor > 0, "divide_factor", divide_factor, "positive")
        _require(0 <= phase_pct <= 1, "phase_pct", phase_pct, "in [0, 1]")
        _require(not three_phase or phase_pct < 0.5, "phase_pct", phase_pct, "below 0.5 with three phases")
        _require(anneal_strategy in ("cos", "linear"), "anneal_strategy", anneal_strategy, "'cos' or 'linear'")
        self.total_steps = _count("total_steps", total_steps)
        self._anneal = _cosine if anneal_strategy == "cos" else _linear
        initial = max_learning_rate / divide_factor
        rise = phase_pct * total_steps - 1
        # The (step, rate) at each end of a phase.
        self._corners = [(0.0, initial), (rise, max_learning_rate), (total_steps - 1.0, end_learning_rate)]
        if three_phase:
            self._corners.insert(2, (2 * rise, initial))
        super().__init__(initial, last_epoch, verbose)

    def get_lr(self) -> float:
        step = self.last_epoch
        _require(step <= self.total_steps, "the number of steps", step, f"at most total_steps, {self.total_steps}")
        for (begin, start_rate), (end, end_rate) in itertools.pairwise(self._corners):
            if step <= end:
                return self._anneal(start_rate, end_rate, (step - begin) / (end - begin) if end > begin else 1)
        return self._corners[-1][1]


class CyclicLR(LRScheduler):
    """Triangles between ``base_learning_rate`` and ``max_learning_rate``.

    Their height is constant (``"triangular"``), halves each cycle (``"triangular2"``), or is multiplied by
    ``exp_gamma`` each step (``"exp_range"``). ``scale_fn`` replaces ``mode``: it gives the factor on the height from
    the number of the cycle, counted from 1, or with ``scale_mode="iterations"`` from that of the step.
    """

    def __init__(
        self,
        base_learning_rate: float,
        max_learning_rate: float,
        step_size_up: int,
        step_size_down: int | None = None,
        mode: str = "triangular",
        exp_gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        modes = ("triangular", "triangular2", "exp_range")
        _require(max_learning_rate >= 0, "max_learning_rate", max_learning_rate, "at least 0")
        _require(scale_fn is not None or mode in modes, "mode", mode, f"one of {modes}")
        _require(scale_mode in ("cycle", "iterations"), "scale_mode", scale_mode, "'cycle' or 'iterations'")
        self.max_lr = float(max_learning_rate)
        self._up = _count("step_size_up", step_size_up)
        self._down = self._up if step_size_down is None else _count("step_size_down", step_size_down)
        self.mode = mode
        self.gamma = exp_gamma
        self.scale_fn = scale_fn
        self.scale_mode = scale_mode
        super().__init__(base_learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        cycles, step = divmod(self.last_epoch, self._up + self._down)
        height = step / self._up if step <= self._up else 1 - (step - self._up) / self._down
        if self.scale_fn is not None:
            height *= self.scale_fn(cycles + 1 if self.scale_mode == "cycle" else self.last_epoch)
        elif self.mode != "triangular":
            height *= 0.5**cycles if self.mode == "triangular2" else self.gamma**self.last_epoch
        return _linear(self.base_lr, self.max_lr, height)


class ReduceOnPlateau(LRScheduler):
    """Multiply the rate by ``factor`` when a metric has not improved for more than ``patience`` epochs.

    To improve is to pass the best value by ``threshold``, as a share of it (``"rel"``) or as it is (``"abs"``). After
    a cut, ``cooldown`` epochs go uncounted. The rate stays above ``min_lr``, and a cut under ``epsilon`` is not made.
    """

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 0.0001,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float = 1e-08,
        verbose: bool = False,
    ) -> None:
        _require(mode.lower() in ("min", "max"), "mode", mode, "'min' or 'max'")
        _require(threshold_mode.lower() in ("rel", "abs"), "threshold_mode", threshold_mode, "'rel' or 'abs'")
        _require(factor < 1, "factor", factor, "below 1")
        self._start(learning_rate, 0, verbose)
        self.mode = mode.lower()
        self.factor = factor
        self.patience = patience
        self.threshold = threshold
        self.threshold_mode = threshold_mode.lower()
        self.cooldown = cooldown
        self.min_lr = min_lr
        self.epsilon = epsilon
        self.cooldown_counter = 0
        self.num_bad_epochs = 0
        self.best: float | None = None

    def state_keys(self) -> None:
        self.keys = ["cooldown_counter", "best", "num_bad_epochs", "last_epoch", "last_lr"]

    def get_lr(self) -> float:
        return self.last_lr

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        """Count an epoch whose metric is ``metrics``: a number, or a tensor or array of one element."""
        value = float(metrics.item() if hasattr(metrics, "item") else metrics)
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self.cooldown_counter > 0:
            self.cooldown_counter -= 1
            return
        if self._improves(value):
            self.best, self.num_bad_epochs = value, 0
        else:
            self.num_bad_epochs += 1
        if self.num_bad_epochs > self.patience:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            lowered = max(self.last_lr * self.factor, self.min_lr)
            if self.last_lr - lowered > self.epsilon:
                self._set_rate(lowered)

    def _improves(self, value: float) -> bool:
        if self.best is None:
            return True
        margin = self.best * self.threshold if self.threshold_mode == "rel" else self.threshold
        return value < self.best - margin if self.mode == "min" else value > self.best + margin
