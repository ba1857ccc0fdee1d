"""The forms that an optimizer's parameters, groups, weight decay and clipping take."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from sampan._core import Tensor
from sampan.nn.clip import ClipGradBase
from sampan.regularizer import L2Decay, WeightDecayRegularizer

Parameters: TypeAlias = Iterable[Tensor] | Iterable[dict[str, Any]]
Decay: TypeAlias = float | WeightDecayRegularizer | None
Pairs: TypeAlias = list[tuple[Tensor, Tensor]]  # of a parameter and its gradient
Group: TypeAlias = Mapping[str, Any]

NO_SETTINGS: Group = {}


def as_regularizer(weight_decay: Decay) -> WeightDecayRegularizer | None:
    if weight_decay is None or isinstance(weight_decay, WeightDecayRegularizer):
        return weight_decay
    if not isinstance(weight_decay, numbers.Real):
        raise TypeError(f"weight_decay must be a number or a regularizer, but is {weight_decay!r}.")
    return L2Decay(weight_decay)


def check_clip(grad_clip: object) -> None:
    if grad_clip is not None and not isinstance(grad_clip, ClipGradBase):
        raise TypeError(f"grad_clip must be one of the ClipGradBy classes, but is {grad_clip!r}.")


def check_params(params: Sequence[object]) -> None:
    for param in params:
        if not isinstance(param, Tensor):
            raise TypeError(f"an optimizer's parameters must be tensors, but one is a {type(param).__name__}.")


def checked_group(group: Group, taken: Iterable[Tensor]) -> dict[str, Any]:
    """A copy whose "params" are a list, of which none is ``taken`` by an earlier group."""
    params = group["params"]
    if isinstance(params, set):
        raise TypeError("a group's parameters must have an order, by which saved state is matched, but are a set.")
    params = [params] if isinstance(params, Tensor) else list(params)
    check_params(params)
    check_clip(group.get("grad_clip"))
    if not set(taken).isdisjoint(params):
        raise ValueError("some parameters appear in more than one parameter group.")
    return {**group, "params": params}
