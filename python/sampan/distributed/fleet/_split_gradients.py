"""What an optimizer must know of the other ranks' parts of a split weight."""

from __future__ import annotations

from typing import Any

import sampan
from sampan import _ops
from sampan._core import Tensor
from sampan.distributed._differentiable import reduced
from sampan.distributed.groups import Group
from sampan.nn import clip


def is_split(param: Tensor) -> bool:
    return getattr(param, "is_distributed", False)


class _WholeNormClip(clip.ClipGradBase):
    def __init__(self, inner: clip.ClipGradByNorm | clip.ClipGradByGlobalNorm, group: Group) -> None:
        self.clip_norm, self._is_joint = inner.clip_norm, isinstance(inner, clip.ClipGradByGlobalNorm)
        self._group = group

    def _dygraph_clip(self, params_grads: list[tuple[Tensor, Tensor]]) -> list[tuple[Tensor, Tensor]]:
        # One rank speaks for a weight that all have whole.
        squares = {
            param: _ops.squared_l2_norm(grad).astype("float64") * float(is_split(param) or self._group.rank == 0)
            for param, grad in params_grads
            if clip._is_clipped(param)
        }
        if not squares:
            return params_grads
        whole = reduced(sampan.stack(list(squares.values())).flatten(), self._group)
        norms = whole.sum().expand(whole.shape) if self._is_joint else whole
        factors = dict(zip(squares, clip._shrinkage(norms, self.clip_norm).tolist(), strict=True))
        return [(param, grad * factors.get(param, 1.0)) for param, grad in params_grads]


def adapt_optimizer(optimizer: Any, group: Group) -> None:
    def adapted(inner: Any) -> Any:
        is_by_norm = isinstance(inner, (clip.ClipGradByNorm, clip.ClipGradByGlobalNorm))
        return _WholeNormClip(inner, group) if is_by_norm else inner

    if isinstance(optimizer, (sampan.optimizer.Lamb, sampan.optimizer.LBFGS)):
        raise NotImplementedError(f"{type(optimizer).__name__} needs whole weights, so mp_degree must be 1.")
    optimizer._grad_clip = adapted(optimizer._grad_clip)
    for settings in optimizer._param_groups if optimizer._has_groups() else ():
        if "grad_clip" in settings:
            settings["grad_clip"] = adapted(settings["grad_clip"])
