"""How a loss function reduces its losses."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor


def check_reduction(function: str, reduction: str, error: type[Exception] = ValueError) -> None:
    if reduction not in ("mean", "sum", "none"):
        raise error(f"{function}: reduction must be 'mean', 'sum' or 'none', but is {reduction!r}.")


def reduce(function: str, losses: Tensor, reduction: str) -> Tensor:
    check_reduction(function, reduction)
    if reduction == "none":
        return losses
    return _ops.mean(losses, (), False) if reduction == "mean" else _ops.sum(losses, (), False)
