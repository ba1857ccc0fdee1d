"""Helpers for training large models."""

from sampan.distributed.fleet.recompute.recompute import recompute
from sampan.distributed.fleet.utils import hybrid_parallel_util as hybrid_parallel_util

__all__ = ["recompute"]
