"""What the quasi-Newton methods share. Equation and algorithm numbers are those of Nocedal and Wright (2006)."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sampan import _ops
from sampan._core import Tensor

# The two constants of the Wolfe conditions.
_DECREASE = 1e-4
_CURVATURE = 0.9


class Trial(NamedTuple):
    """A point on a line: how far along it is, and the loss, gradient and slope there."""

    step: float
    loss: float
    grad: Tensor
    slope: float


def dot(x: Tensor, y: Tensor) -> float:
    return float(_ops.matmul(x, y))


def largest(x: Tensor) -> float:
    return float(_ops.max(_ops.abs(x))) if x.shape[0] else 0.0


def check_history_size(history_size: int) -> None:
    if history_size < 0:
        raise ValueError(f"history_size must not be negative, but is {history_size}.")


def limited_memory_direction(
    grad: Tensor,
    moves: Sequence[Tensor],
    changes: Sequence[Tensor],
    weights: Sequence[float],
    first_estimate: Callable[[Tensor], Tensor],
) -> Tensor:
    """Minus the inverse Hessian times ``grad``, from past moves and the changes in gradient they made (7.4)."""
    direction, shares = -grad, []
    for move, change, weight in zip(moves[::-1], changes[::-1], weights[::-1], strict=True):
        shares.append(dot(move, direction) * weight)
        direction = direction - change * shares[-1]
    direction = first_estimate(direction)
    for move, change, weight, share in zip(moves, changes, weights, shares[::-1], strict=True):
        direction = direction + move * (share - dot(change, direction) * weight)
    return direction


def _cubic_minimum(a: Trial, b: Trial, low: float, high: float) -> float:
    """Where in [low, high] the cubic through two trials is lowest (3.59), or failing that the middle."""
    a, b = (a, b) if a.step <= b.step else (b, a)
    try:
        bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.step - b.step)
        root = math.sqrt(bend * bend - a.slope * b.slope)
        step = b.step - (b.step - a.step) * (b.slope + root - bend) / (b.slope - a.slope + 2 * root)
    except (ValueError, ZeroDivisionError):
        step = math.nan
    return (low + high) / 2 if math.isnan(step) else min(max(step, low), high)


def strong_wolfe(
    evaluate: Callable[[float], tuple[float, Tensor]],
    direction: Tensor,
    origin: Trial,
    step: float,
    tolerance: float = 1e-9,
    max_trials: int = 25,
) -> Trial:
    """A point that meets the strong Wolfe conditions, or the best one found (3.5 and 3.6)."""
    trials = 0

    def attempt(step: float) -> Trial:
        nonlocal trials
        trials += 1
        loss, grad = evaluate(step)
        return Trial(step, loss, grad, dot(grad, direction))

    def decreases(trial: Trial) -> bool:
        return trial.loss <= origin.loss + _DECREASE * trial.step * origin.slope

    def is_flat(trial: Trial) -> bool:
        return abs(trial.slope) <= -_CURVATURE * origin.slope

    # Go further until a minimum lies between two trials.
    previous, trial = origin, attempt(step)
    while decreases(trial) and (trials <= 2 or trial.loss < previous.loss):
        if is_flat(trial) or trials > max_trials:
            return trial
        if trial.slope >= 0:
            break
        nearest = trial.step + 0.01 * (trial.step - previous.step)
        previous, trial = trial, attempt(_cubic_minimum(previous, trial, nearest, 10 * trial.step))

    best, other = (trial, previous) if trial.loss < previous.loss else (previous, trial)
    reach, was_near_an_end = largest(direction), False
    while trials <= max_trials and abs(best.step - other.step) * reach >= tolerance:
        low, high = sorted((best.step, other.step))
        step, margin = _cubic_minimum(best, other, low, high), 0.1 * (high - low)
        is_near_an_end = min(high - step, step - low) < margin
        if is_near_an_end and (was_near_an_end or not low < step < high):  # the interval would hardly shrink
            step, is_near_an_end = high - margin if high - step < step - low else low + margin, False
        was_near_an_end = is_near_an_end
        trial = attempt(step)
        if not decreases(trial) or trial.loss >= best.loss:
            other = trial
        elif is_flat(trial):
            return trial
        else:
            best, other = trial, best if trial.slope * (other.step - best.step) >= 0 else other
    return best
