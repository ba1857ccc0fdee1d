"""Turning eager code into graphs, and saving them."""

from sampan.jit.saving import save
from sampan.jit.static_function import to_static
from sampan.jit.translated_layer import TranslatedLayer, load

__all__ = ["TranslatedLayer", "load", "save", "to_static"]
