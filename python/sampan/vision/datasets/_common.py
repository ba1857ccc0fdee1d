"""What the public data sets share."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from PIL import Image

from sampan.framework.dtype import get_default_dtype
from sampan.io import Dataset
from sampan.utils.download import get_path_from_url
from sampan.vision import image

# Paddle's own folder, so that what it has fetched is not fetched again.
DATA_HOME = os.path.expanduser("~/.cache/paddle/dataset")

Path = str | os.PathLike[str]
Transform = Callable[[Any], Any] | None


def locate(given: Path | None, url: str, md5: str, folder: str, download: bool) -> str:
    """The file that the user gave, or else the cached one."""
    if given is not None and os.path.exists(given):
        return os.fspath(given)
    if given is None and not download:
        raise AssertionError(f"With download=False, the path of {url.rpartition('/')[2]} must be given.")
    if given is not None and not download:
        raise ValueError(f"There is no file {given}, and download is False.")
    if given is not None:
        warnings.warn(f"There is no file {given}, so the published one is used.", stacklevel=3)
    return get_path_from_url(url, os.path.join(DATA_HOME, folder), md5, decompress=False)


class ImageDataset(Dataset[tuple[Any, Any]]):
    def __init__(self, mode: str, modes: Collection[str], transform: Transform, backend: str | None) -> None:
        if mode.lower() not in modes:
            raise AssertionError(f"{type(self).__name__}: mode must be one of {list(modes)}, but is {mode!r}.")
        self.mode = mode.lower()
        self.transform = transform
        self.backend = image._checked(backend, ("pil", "cv2"))
        self.dtype = get_default_dtype()

    def _prepared(self, pixels: np.ndarray[Any, Any] | Image.Image) -> Any:
        picture: Any = pixels
        if self.backend == "cv2":
            picture = np.array(pixels)
        elif isinstance(pixels, np.ndarray):
            picture = Image.fromarray(pixels.astype(np.uint8))
        picture = picture if self.transform is None else self.transform(picture)
        return picture.astype(self.dtype) if self.backend == "cv2" else picture
