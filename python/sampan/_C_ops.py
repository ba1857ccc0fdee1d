"""Operators by the names and positional arguments of Paddle's own private module."""

from sampan.static.nn.sequence_lod import im2sequence

__all__ = ["im2sequence"]
