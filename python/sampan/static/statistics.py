"""Measures and averages that a program keeps up from run to run."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

import sampan
from sampan import _core, _ops
from sampan._core import Tensor
from sampan.autograd import no_grad
from sampan.framework.effects import raise_if
from sampan.static.executor import Executor
from sampan.static.program import program_being_built, program_guard
from sampan.static.scope import global_scope
from sampan.static.variables import create_global_var
from sampan.utils import unique_name


def _state(name: str, shape: Sequence[int], dtype: str, value: float = 0) -> Tensor:
    return create_global_var(shape, value, dtype, persistable=True, name=unique_name.generate(name))


def _real_weight(ins_tag_weight: Tensor | None, dtype: str) -> Tensor | int:
    """0 for a batch that is only padding, and else 1."""
    return 1 if ins_tag_weight is None else (ins_tag_weight.reshape([-1])[0] != 0).astype(dtype)


def accuracy(
    input: Tensor, label: Tensor, k: int = 1, correct: Tensor | None = None, total: Tensor | None = None
) -> Tensor:
    """The share of rows whose label is among their ``k`` highest scores."""
    return sampan.metric.accuracy(input, label, k, correct, total)


def _area(positives: Tensor, negatives: Tensor, curve: str) -> Tensor:
    """By trapezoids, from the highest threshold down."""
    new_true, new_false = (counts.reshape([-1]).flip(0).astype("float64") for counts in (positives, negatives))
    true, false = new_true.cumsum(0), new_false.cumsum(0)
    if curve == "ROC":
        area, whole = (new_false * (true - new_true / 2)).sum(), true[-1] * false[-1]
    else:
        precision = true / (true + false).clip(1)
        earlier_count = true + false - new_true - new_false
        earlier = sampan.where(earlier_count > 0, (true - new_true) / earlier_count.clip(1), precision)
        area, whole = (new_true * (precision + earlier) / 2).sum(), true[-1]
    return area / whole.clip(1)


def auc(
    input: Tensor,
    label: Tensor,
    curve: str = "ROC",
    num_thresholds: int = 4095,
    topk: int = 1,
    slide_steps: int = 1,
    ins_tag_weight: Tensor | None = None,
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """The area under the "ROC" or "PR" curve of the last column of ``input``, which holds probabilities.

    Returns that of all runs so far, that of the last ``slide_steps`` runs (all, for 0), and the counts by threshold
    behind them: the recent positives and negatives, and then all positives and negatives.
    """
    if curve not in ("ROC", "PR") or slide_steps < 0 or num_thresholds < 1 or topk != 1:
        raise ValueError(
            "auc needs the curve 'ROC' or 'PR', slide_steps >= 0, num_thresholds >= 1 and topk = 1, "
            f"but got {curve!r}, {slide_steps}, {num_thresholds} and {topk}."
        )
    scores = input[:, -1].astype("float64")
    raise_if(~((scores >= 0) & (scores <= 1)), ValueError, "auc needs probabilities from 0 to 1, but got ", scores)
    bins = (scores * num_thresholds).astype("int64")
    is_positive = label.reshape([-1]) != 0
    recent, overall = [], []
    for name, chosen in (("pos", is_positive), ("neg", ~is_positive)):
        weights = chosen.astype("int64") * _real_weight(ins_tag_weight, "int64")
        counts = _ops.index_add(sampan.zeros([num_thresholds + 1], "int64"), bins, 0, weights).unsqueeze(0)
        window = _state(f"auc_batch_stat_{name}", [max(slide_steps, 1), num_thresholds + 1], "int64")
        recent.append(_ops.assign_(window, sampan.concat([window[1:], counts]) if slide_steps else window + counts))
        overall.append(_state(f"auc_stat_{name}", [1, num_thresholds + 1], "int64").add_(counts))
    return _area(overall[0], overall[1], curve), _area(recent[0].sum(0), recent[1].sum(0), curve), recent + overall


def ctr_metric_bundle(input: Tensor, label: Tensor, ins_tag_weight: Tensor | None = None) -> tuple[Tensor, ...]:
    """Sums over all runs of: squared errors, absolute errors, predictions, their sigmoids, labels, and ones."""
    predicted, clicked = input.detach().astype("float32"), label.detach().astype("float32")
    error = predicted - clicked
    terms = error * error, abs(error), predicted, _ops.sigmoid(predicted), clicked, sampan.ones_like(clicked)
    weight = _real_weight(ins_tag_weight, "float32")
    return tuple(_state("ctr_metric", [1], "float32").add_(term.sum() * weight) for term in terms)


class ExponentialMovingAverage:
    """Running means of a program's parameters, ``decay * mean + (1 - decay) * parameter``, to evaluate with.

    With the variable ``thres_steps``, the decay is at most ``(1 + thres_steps) / (10 + thres_steps)``. The means start
    at zero, and `apply` corrects for that.
    """

    def __init__(self, decay: float = 0.999, thres_steps: Tensor | None = None, name: str | None = None) -> None:
        self._program = program_being_built("ExponentialMovingAverage")
        self._decay = decay
        self._thres_steps = thres_steps
        self._means = {
            param: _state(f"{name or ''}{param.name}_ema", param.shape, param.dtype)  # type: ignore[arg-type]
            for param in self._program.parameters()
            if param.do_model_average is not False
        }
        self._weight_of_start = _state("ema_decay_product", [], "float64", 1)
        self._backup: dict[Tensor, Tensor] = {}

    def update(self) -> None:
        """Add a step of the means to the program; call it after ``minimize``."""
        program_being_built("ExponentialMovingAverage.update")
        with program_guard(self._program), self._program._training_only(), no_grad():
            decay: float | Tensor = self._decay
            if self._thres_steps is not None:
                steps = self._thres_steps.astype("float64")
                decay = _ops.item(((1 + steps) / (10 + steps)).clip(max=self._decay))
            _ops.assign_(self._weight_of_start, self._weight_of_start * decay)
            for param, mean in self._means.items():
                _ops.assign_(mean, mean * decay + param * (1 - decay))

    @contextlib.contextmanager
    def apply(self, executor: Executor, need_restore: bool = True) -> Iterator[None]:
        """Put the means in place of the parameters for a block, and without ``need_restore`` until `restore`."""
        value_of = global_scope()._value_of
        with _core.Untraced(), no_grad():
            self._backup = {param: value_of(param).clone() for param in self._means}
            if (share := 1 - float(value_of(self._weight_of_start))) > 0:
                global_scope()._set_values({param: value_of(mean) / share for param, mean in self._means.items()})
        try:
            yield
        finally:
            if need_restore:
                self.restore(executor)

    def restore(self, executor: Executor) -> None:
        """Give the parameters back the values that the last `apply` replaced."""
        global_scope()._set_values(self._backup)
