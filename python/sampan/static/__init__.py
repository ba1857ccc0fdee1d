"""Graphs built by hand."""

from sampan.static.input_spec import InputSpec

__all__ = ["InputSpec"]
