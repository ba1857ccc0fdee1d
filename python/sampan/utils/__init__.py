"""Utilities."""

from sampan.utils import unique_name
