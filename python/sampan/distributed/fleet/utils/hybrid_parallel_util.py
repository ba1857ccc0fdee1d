"""Averaging gradients by hand, after a ``backward`` under ``no_sync``."""

from __future__ import annotations

from collections.abc import Iterable

from sampan._core import Tensor
from sampan.distributed._reducer import average_gradients
from sampan.distributed.fleet.base.topology import HybridCommunicateGroup
from sampan.distributed.groups import resolve

__all__ = ["fused_allreduce_gradients"]


def fused_allreduce_gradients(parameter_list: Iterable[Tensor], hcg: HybridCommunicateGroup | None) -> None:
    """Average the parameters' gradients over all ranks, or over those of ``hcg`` that hold the same weights."""
    average_gradients(list(parameter_list), resolve(None) if hcg is None else hcg._replicas)
