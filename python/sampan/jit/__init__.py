"""Turning eager code into graphs, and saving them."""

from sampan.jit import dy2static
from sampan.jit.api import (
    ProgramTranslator,
    enable_to_static,
    ignore_module,
    not_to_static,
    set_code_level,
    set_verbosity,
    to_static,
)
from sampan.jit.explanation import explain
from sampan.jit.saving import save
from sampan.jit.translated_layer import TranslatedLayer, load
from sampan.jit.verification import verify

__all__ = [
    "ProgramTranslator",
    "TranslatedLayer",
    "dy2static",
    "enable_to_static",
    "explain",
    "ignore_module",
    "load",
    "not_to_static",
    "save",
    "set_code_level",
    "set_verbosity",
    "to_static",
    "verify",
]
