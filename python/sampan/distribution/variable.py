"""The sets that transforms map between."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sampan import _ops
from sampan._core import Tensor
from sampan.distribution import constraint as constraints


class Variable:
    """The values that pass ``constraint``, each of which spans ``event_rank`` axes."""

    def __init__(
        self, is_discrete: bool = False, event_rank: int = 0, constraint: Callable[[Tensor], Tensor] | None = None
    ) -> None:
        self.is_discrete = is_discrete
        self.event_rank = event_rank
        self._constraint = constraint or constraints.real

    def constraint(self, value: Tensor) -> Tensor:
        """Which of the values belong."""
        return self._constraint(value)


class Real(Variable):
    """Real numbers."""

    def __init__(self, event_rank: int = 0) -> None:
        super().__init__(False, event_rank, constraints.real)


class Positive(Variable):
    """Numbers from zero up."""

    def __init__(self, event_rank: int = 0) -> None:
        super().__init__(False, event_rank, constraints.positive)


class Independent(Variable):
    """Values of ``base``, with ``reinterpreted_batch_rank`` more axes taken as one."""

    def __init__(self, base: Variable, reinterpreted_batch_rank: int) -> None:
        super().__init__(base.is_discrete, base.event_rank + reinterpreted_batch_rank, base.constraint)
        self._axes = list(range(-reinterpreted_batch_rank, 0))

    def constraint(self, value: Tensor) -> Tensor:
        passed = super().constraint(value)
        return _ops.all(passed, self._axes) if self._axes else passed


class Stack(Variable):
    """One of ``vars`` for each slice along ``axis``."""

    def __init__(self, vars: Sequence[Variable], axis: int = 0) -> None:
        rank = max(variable.event_rank for variable in vars)
        super().__init__(any(variable.is_discrete for variable in vars), rank + (-rank <= axis < 0))
        self._vars = vars
        self._axis = axis

    def constraint(self, value: Tensor) -> Tensor:
        slices = (_ops.select(value, self._axis, i) for i in range(len(self._vars)))
        return _ops.stack([var.constraint(part) for var, part in zip(self._vars, slices, strict=True)], self._axis)


real = Real()
positive = Positive()
