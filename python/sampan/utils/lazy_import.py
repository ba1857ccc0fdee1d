"""Importing an optional package."""

from __future__ import annotations

import importlib
from typing import Any

__all__ = ["try_import"]

# What to install for a module, where that is not its name: one of our extras, if there is one.
_PACKAGES = {
    "cv2": '"sampan[opencv]"',
    "mpi4py": '"sampan[distributed]"',
    "onnx": '"sampan[onnx]"',
    "visualdl": '"sampan[visualdl]"',
    "wandb": '"sampan[wandb]"',
    "PIL": "pillow",
    "sklearn": "scikit-learn",
}


def try_import(module_name: str, err_msg: str | None = None) -> Any:
    """Import and return a module, or raise an ``ImportError`` that says what to install, or says ``err_msg``."""
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        top = module_name.partition(".")[0]
        advice = f"Could not import {module_name}. Install it with: pip install {_PACKAGES.get(top, top)}"
        raise ImportError(err_msg or advice, name=module_name) from error
