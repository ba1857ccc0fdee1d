"""Helpers for training large models."""

from sampan.distributed.fleet.recompute import recompute

__all__ = ["recompute"]
