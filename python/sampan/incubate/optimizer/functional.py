"""Minimising a function of one vector by quasi-Newton methods. These read values, and so run eagerly only."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sampan
from sampan import _ops
from sampan._core import Tensor
from sampan.autograd import enable_grad, grad
from sampan.framework.dtype import DTypeLike, as_dtype, bool_, int64
from sampan.optimizer._line_search import (
    Trial,
    check_history_size,
    dot,
    largest,
    limited_memory_direction,
    strong_wolfe,
)

__all__ = ["minimize_bfgs", "minimize_lbfgs"]


class _Search:
    """The walk that both methods take. They differ in how they keep the inverse Hessian."""

    def __init__(
        self, objective: Callable[[Tensor], Tensor], position: Tensor, line_search_fn: str, dtype: DTypeLike
    ) -> None:
        if line_search_fn != "strong_wolfe":
            raise NotImplementedError(f"line_search_fn must be 'strong_wolfe', but is {line_search_fn!r}.")
        if position.ndim != 1 or position.dtype != as_dtype(dtype):
            raise ValueError(
                f"initial_position must be a {dtype} vector, but is {position.dtype} {list(position.shape)}."
            )
        self._objective = objective
        self._calls = 0
        self._position = _ops.assign(position.detach())

    def _evaluate(self, position: Tensor) -> tuple[float, Tensor]:
        self._calls += 1
        with enable_grad():
            variable = position.detach()
            variable.stop_gradient = False
            value = self._objective(variable)
            return float(value), grad(value, variable)[0]

    def _step(self, direction: Tensor, origin: Trial, step: float, tolerance: float, max_trials: int) -> Trial:
        start = self._position
        return strong_wolfe(
            lambda t: self._evaluate(start + direction * t), direction, origin, step, tolerance, max_trials
        )

    def run(
        self,
        direction_at: Callable[[Tensor], Tensor],
        learn: Callable[[Tensor, Tensor, float], None],
        max_iters: int,
        tolerances: tuple[float, float],
        first_step: float,
        max_trials: int,
    ) -> tuple[Tensor, ...]:
        value, slopes = self._evaluate(self._position)
        has_converged = largest(slopes) < tolerances[0]
        for _ in range(0 if has_converged else max_iters):
            direction = direction_at(slopes)
            origin = Trial(0.0, value, slopes, dot(slopes, direction))
            step, value, slopes, _slope = self._step(direction, origin, first_step, tolerances[1], max_trials)
            move, change = direction * step, slopes - origin.grad
            self._position = self._position + move
            if (curvature := dot(move, change)) > 0:
                learn(move, change, 1 / curvature)
            has_converged = largest(slopes) < tolerances[0] or largest(direction) < tolerances[1]
            if has_converged or step == 0:
                break
        flags = _ops.full([1], has_converged, bool_), _ops.full([1], self._calls, int64)
        return *flags, self._position, _ops.full([], value, slopes.dtype), slopes


def _checked_estimate(estimate: Tensor, position: Tensor) -> Tensor:
    is_symmetric = estimate.shape == position.shape * 2 and sampan.allclose(estimate, estimate.T)
    if not (is_symmetric and _ops.all(sampan.linalg.eigvalsh(estimate) > 0)):
        raise ValueError("initial_inverse_hessian_estimate must be a symmetric, positive definite [N, N] matrix.")
    return estimate.detach()


def minimize_bfgs(
    objective_func: Callable[[Tensor], Tensor],
    initial_position: Tensor,
    max_iters: int = 50,
    tolerance_grad: float = 1e-07,
    tolerance_change: float = 1e-09,
    initial_inverse_hessian_estimate: Tensor | None = None,
    line_search_fn: str = "strong_wolfe",
    max_line_search_iters: int = 50,
    initial_step_length: float = 1.0,
    dtype: DTypeLike = "float32",
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """Return whether BFGS converged, the count of calls, and the last position, value, gradient and inverse Hessian."""
    search = _Search(objective_func, initial_position, line_search_fn, dtype)
    estimate = sampan.eye(initial_position.shape[0], dtype=dtype)
    if initial_inverse_hessian_estimate is not None:
        estimate = _checked_estimate(initial_inverse_hessian_estimate, initial_position)

    def learn(move: Tensor, change: Tensor, weight: float) -> None:
        nonlocal estimate
        mapped = estimate @ change
        cross = sampan.outer(move * weight, mapped)
        estimate = estimate - cross - cross.T + sampan.outer(move * weight, move) * (1 + weight * dot(change, mapped))

    limits: Any = max_iters, (tolerance_grad, tolerance_change), initial_step_length, max_line_search_iters
    return *search.run(lambda slopes: -(estimate @ slopes), learn, *limits), estimate


def minimize_lbfgs(
    objective_func: Callable[[Tensor], Tensor],
    initial_position: Tensor,
    history_size: int = 100,
    max_iters: int = 50,
    tolerance_grad: float = 1e-08,
    tolerance_change: float = 1e-08,
    initial_inverse_hessian_estimate: Tensor | None = None,
    line_search_fn: str = "strong_wolfe",
    max_line_search_iters: int = 50,
    initial_step_length: float = 1.0,
    dtype: DTypeLike = "float32",
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """`minimize_bfgs` from the last ``history_size`` moves alone, and without the inverse Hessian as a result."""
    check_history_size(history_size)
    search = _Search(objective_func, initial_position, line_search_fn, dtype)
    given = initial_inverse_hessian_estimate
    first = None if given is None else _checked_estimate(given, initial_position)
    history: tuple[list[Any], list[Any], list[Any]] = [], [], []

    def learn(*lesson: Any) -> None:
        for items, item in zip(history, lesson, strict=True):
            items[:] = [*items, item][-history_size:]

    def direction_at(slopes: Tensor) -> Tensor:
        return limited_memory_direction(slopes, *history, lambda vector: vector if first is None else first @ vector)

    limits: Any = max_iters, (tolerance_grad, tolerance_change), initial_step_length, max_line_search_iters
    return search.run(direction_at, learn, *limits)
