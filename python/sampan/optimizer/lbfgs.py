"""Limited-memory BFGS."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import sampan
from sampan import _ops
from sampan._core import Tensor
from sampan.autograd import enable_grad, no_grad
from sampan.nn.clip import ClipGradBase
from sampan.nn.utils import vector_to_parameters
from sampan.optimizer._arguments import Decay, Group, Parameters
from sampan.optimizer._line_search import (
    Trial,
    check_history_size,
    dot,
    largest,
    limited_memory_direction,
    strong_wolfe,
)
from sampan.optimizer.optimizer import Optimizer
from sampan.tensor._precision import widened

__all__ = ["LBFGS"]

_LEAST_CURVATURE = 1e-10


def _joined(tensors: list[Tensor]) -> Tensor:
    return _ops.concat([_ops.reshape(widened(tensor), [-1]) for tensor in tensors], 0)


def _own_settings(group: Group) -> list[str]:
    neutral = {"learning_rate": 1, "weight_decay": 0, "grad_clip": None}
    return [key for key, value in neutral.items() if group.get(key) not in (None, value)]


class LBFGS(Optimizer):
    """A quasi-Newton method over all parameters at once, which remembers its last ``history_size`` moves (0: all).

    A `step` makes up to ``max_iter`` moves and about ``max_eval`` calls of the loss, by default a quarter more. It ends
    sooner once the gradient is within ``tolerance_grad``, or a move or its gain within ``tolerance_change``.
    ``line_search_fn`` is None, for moves of length ``learning_rate``, or "strong_wolfe".
    """

    def __init__(
        self,
        learning_rate: float = 1.0,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-07,
        tolerance_change: float = 1e-09,
        history_size: int = 100,
        line_search_fn: str | None = None,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        if weight_decay or grad_clip is not None:
            raise ValueError(
                "LBFGS needs the loss's own gradient: put weight_decay in the loss, and leave out grad_clip."
            )
        if line_search_fn not in (None, "strong_wolfe"):
            raise RuntimeError(f"LBFGS: line_search_fn must be None or 'strong_wolfe', but is {line_search_fn!r}.")
        check_history_size(history_size)
        super().__init__(learning_rate, parameters, None, None, name)
        if ignored := sorted({key for group in self._every_setting() for key in _own_settings(group)}):
            warnings.warn(
                f"LBFGS moves all parameters as one vector, so a group's {ignored} has no effect.", stacklevel=2
            )
        self.max_iter = max_iter
        self.max_eval = max_iter * 5 // 4 if max_eval is None else max_eval
        self.tolerance_grad = tolerance_grad
        self.tolerance_change = tolerance_change
        self.history_size = history_size
        self.line_search_fn = line_search_fn
        # Under Paddle's keys: the last direction `d` and its length `alpha`, the moves, the changes that they made to
        # the gradient, and one over the product of each such pair.
        self.state: dict[str, Any] = {"func_evals": 0, "n_iter": 0, "old_sk": [], "old_yk": [], "ro": [], "H_diag": 1.0}

    @property
    def learning_rate(self) -> float:
        """The length of a move, or of a line search's first trial."""
        return self.get_lr()

    @learning_rate.setter
    def learning_rate(self, value: float) -> None:
        self.set_lr(value)

    def _evaluate(self, closure: Callable[[], Tensor]) -> tuple[Tensor, Tensor]:
        with enable_grad():
            loss = closure()
        self.state["func_evals"] += 1
        grads = [
            _ops.full(param.shape, 0, param.dtype) if param._stored_grad is None else param._stored_grad
            for param in self._params()
        ]
        return loss, _joined(grads)

    def _direction(self, grad: Tensor) -> Tensor:
        state = self.state
        state["n_iter"] += 1
        if state["n_iter"] > 1:
            move, change = state["d"] * state["alpha"], grad - state["prev_flat_grad"]
            if (curvature := dot(move, change)) > _LEAST_CURVATURE:
                for key, item in (("old_sk", move), ("old_yk", change), ("ro", 1 / curvature)):
                    state[key] = [*state[key], item][-self.history_size :]
                state["H_diag"] = curvature / dot(change, change)
        history = state["old_sk"], state["old_yk"], state["ro"]
        return limited_memory_direction(grad, *history, lambda vector: vector * state["H_diag"])

    def _advance(self, closure: Callable[[], Tensor], direction: Tensor, origin: Trial, is_last: bool) -> Trial:
        start = _joined(self._params())

        def evaluate(step: float) -> tuple[float, Tensor]:
            vector_to_parameters(start + direction * step, self._params())
            loss, grad = self._evaluate(closure)
            return float(loss), grad

        step = self.state["alpha"]
        if self.line_search_fn is not None:
            reached = strong_wolfe(evaluate, direction, origin, step)
        elif is_last:  # the next call of `step` evaluates the loss there
            reached = origin._replace(step=step)
        else:
            return Trial(step, *evaluate(step), origin.slope)
        vector_to_parameters(start + direction * reached.step, self._params())
        return reached

    def step(self, closure: Callable[[], Tensor]) -> Tensor:  # type: ignore[override]
        """Return the first loss. ``closure`` clears the gradients, computes them and returns the loss."""
        state = self.state
        with no_grad():
            budget = state["func_evals"] + self.max_eval
            first_loss, grad = self._evaluate(closure)
            loss = float(first_loss)
            for count in range(1, self.max_iter + 1):
                if largest(grad) <= self.tolerance_grad:
                    break
                direction = self._direction(grad)
                length = self.get_lr() * (min(1, 1 / float(_ops.sum(_ops.abs(grad)))) if state["n_iter"] == 1 else 1)
                state.update(d=direction, alpha=length, prev_flat_grad=grad, prev_loss=loss)
                if (slope := dot(grad, direction)) > -self.tolerance_change:
                    break
                origin = Trial(0.0, loss, grad, slope)
                state["alpha"], loss, grad, _ = self._advance(closure, direction, origin, count == self.max_iter)
                has_stalled = largest(direction) * state["alpha"] <= self.tolerance_change
                if has_stalled or abs(loss - origin.loss) < self.tolerance_change or state["func_evals"] >= budget:
                    break
        return first_loss

    def minimize(
        self, loss: Tensor, startup_program: object = None, parameters: object = None, no_grad_set: object = None
    ) -> NoReturn:
        """Not for this optimizer, which evaluates the loss many times in a step."""
        raise NotImplementedError("LBFGS has no minimize: call step(closure), with a function that computes the loss.")

    def state_dict(self) -> dict[str, Any]:
        """The history and the counts, under the key "state"."""
        return {"state": dict(self.state)}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resume from what `state_dict` gave."""
        state = dict(state_dict["state"])
        size = sum(param.size for param in self._params())

        def as_vector(value: Any) -> Tensor:
            vector = sampan.to_tensor(value[1] if isinstance(value, tuple) else value)
            if vector.shape != [size]:
                raise ValueError(
                    f"set_state_dict: the parameters have {size} elements, but the state has {vector.size}."
                )
            return vector

        state.update({key: as_vector(state[key]) for key in ("d", "prev_flat_grad") if key in state})
        state.update({key: [as_vector(item) for item in state.get(key, ())] for key in ("old_sk", "old_yk")})
        state.update({key: float(state[key]) for key in ("alpha", "H_diag") if key in state})
        self.state.update(state, ro=[float(item) for item in state.get("ro", ())])

    load_state_dict = set_state_dict
