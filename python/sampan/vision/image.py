"""Which library reads images: Pillow, or OpenCV, which gives arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image

from sampan.tensor.conversion import to_tensor
from sampan.utils.lazy_import import try_import

__all__ = ["get_image_backend", "image_load", "set_image_backend"]

_backend = "pil"


def _checked(backend: str | None, allowed: tuple[str, ...] = ("pil", "cv2", "tensor")) -> str:
    if (backend := _backend if backend is None else backend) not in allowed:
        raise ValueError(f"The image backend must be one of {list(allowed)}, but is {backend!r}.")
    return backend


def set_image_backend(backend: str) -> None:
    """Choose what data sets and ``image_load`` give by default: ``"pil"``, ``"cv2"`` or ``"tensor"``."""
    global _backend
    _backend = _checked(backend)


def get_image_backend() -> str:
    """The name of the backend in use."""
    return _backend


def image_load(path: Any, backend: str | None = None) -> Any:
    """Read an image: as Pillow's, as OpenCV's BGR array, or as a uint8 RGB tensor of ``[3, H, W]``."""
    backend = _checked(backend)
    if backend == "cv2":
        return try_import("cv2").imread(path)
    if backend == "pil":
        return Image.open(path)
    with Image.open(path) as image:
        return to_tensor(np.array(image.convert("RGB")).transpose(2, 0, 1))
