"""Paddle's switches for trying out kernels, layouts and worker counts."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

__all__ = ["set_config"]


def set_config(config: Mapping[str, Any] | str | os.PathLike[str] | None = None) -> None:
    """Check a dict, or a JSON file, of hints about speed. They change nothing: kernels follow from shapes."""
    settings = json.loads(Path(config).read_bytes()) if isinstance(config, str | os.PathLike) else config or {}
    if not isinstance(settings, Mapping) or not set(settings) <= {"kernel", "layout", "dataloader"}:
        raise ValueError(f"set_config takes settings for 'kernel', 'layout' and 'dataloader', but got {settings!r}.")
