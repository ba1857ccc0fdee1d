"""Files and JPEG images as tensors. These run eagerly only."""

from __future__ import annotations

import io
import os

import numpy as np
from PIL import Image

from sampan._core import Tensor
from sampan.framework.dtype import uint8
from sampan.tensor import to_tensor

__all__ = ["decode_jpeg", "read_file"]


def read_file(filename: str | os.PathLike[str], name: str | None = None) -> Tensor:
    """The bytes of a file, as a 1-D uint8 tensor."""
    return to_tensor(np.fromfile(filename, np.uint8))


def decode_jpeg(x: Tensor, mode: str = "unchanged", name: str | None = None) -> Tensor:
    """The uint8 image ``[C, H, W]`` in the bytes of a JPEG file; ``mode`` may ask for "gray" or "rgb"."""
    if mode not in ("unchanged", "gray", "rgb"):
        raise ValueError(f"decode_jpeg: mode must be 'unchanged', 'gray' or 'rgb', but is {mode!r}.")
    if x.ndim != 1 or x.dtype != uint8:
        raise ValueError(f"decode_jpeg: x must be 1-D uint8, but is {x.dtype} of shape {list(x.shape)}.")
    try:
        with Image.open(io.BytesIO(x.numpy().tobytes()), formats=["JPEG"]) as image:
            gray = mode == "gray" or (mode == "unchanged" and image.mode == "L")
            pixels = np.asarray(image.convert("L" if gray else "RGB"))
    except (OSError, Image.DecompressionBombError) as error:
        raise ValueError(f"decode_jpeg: the {len(x)} bytes cannot be read as a JPEG image: {error}") from error
    return to_tensor(np.atleast_3d(pixels).transpose(2, 0, 1))
