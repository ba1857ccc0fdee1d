"""Images in a tree of folders."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
from PIL import Image

from sampan.io import Dataset
from sampan.vision.datasets._common import Path, Transform
from sampan.vision.image import get_image_backend

__all__ = ["DatasetFolder", "ImageFolder"]

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")


def has_valid_extension(filename: str, extensions: Sequence[str]) -> bool:
    """Whether the name ends with one of ``extensions``, in any letter case."""
    endings = [extensions] if isinstance(extensions, str) else extensions
    return filename.lower().endswith(tuple(ending.lower() for ending in endings))


def pil_loader(path: str) -> Image.Image:
    """Read an image as RGB."""
    with Image.open(path) as image:
        return image.convert("RGB")


def default_loader(path: str) -> Any:
    """Read an image as RGB: an array under the backend ``"cv2"``, and otherwise Pillow's."""
    return np.array(pil_loader(path)) if get_image_backend() == "cv2" else pil_loader(path)


class _Folder(Dataset[Any]):
    samples: list[Any]

    def __init__(
        self,
        root: Path,
        loader: Callable[[str], Any] | None = None,
        extensions: Sequence[str] | None = None,
        transform: Transform = None,
        is_valid_file: Callable[[str], bool] | None = None,
    ) -> None:
        self.root = root
        self.loader = loader or default_loader
        self.extensions = IMG_EXTENSIONS if extensions is None else extensions
        self.transform = transform

        def accepts(path: str) -> bool:
            if is_valid_file is not None and extensions is None:
                return is_valid_file(path)
            return has_valid_extension(path, self.extensions) and (is_valid_file is None or is_valid_file(path))

        self.samples = self._find_samples(os.path.expanduser(root), accepts)
        if not self.samples:
            raise RuntimeError(f"{type(self).__name__} found no files in {root}, looking for {list(self.extensions)}.")

    def _find_samples(self, root: str, accepts: Callable[[str], bool]) -> list[Any]:
        return _files(root, accepts)

    def _read(self, path: str) -> Any:
        return self.loader(path) if self.transform is None else self.transform(self.loader(path))

    def __len__(self) -> int:
        return len(self.samples)


def _files(root: str, accepts: Callable[[str], bool]) -> list[str]:
    found = {}
    ways = {root: {os.path.realpath(root)}}  # the real folders on the way to each; a link back to one would never end
    for folder, children, names in os.walk(root, followlinks=True):
        way = ways.pop(folder)
        real = {name: os.path.realpath(os.path.join(folder, name)) for name in children}
        children[:] = [name for name in children if not any(PurePath(x).is_relative_to(real[name]) for x in way)]
        ways.update({os.path.join(folder, name): way | {real[name]} for name in children})
        found[folder] = [path for name in sorted(names) if accepts(path := os.path.join(folder, name))]
    return [path for folder in sorted(found) for path in found[folder]]


class ImageFolder(_Folder):
    """Each file below ``root`` that has one of ``extensions`` or passes ``is_valid_file``, as a list of one image."""

    def __getitem__(self, index: int) -> list[Any]:
        return [self._read(self.samples[index])]


class DatasetFolder(_Folder):
    """Pairs of an image and its class. Each folder in ``root`` is a class, numbered in the order of their names."""

    def _find_classes(self, dir: str) -> tuple[list[str], dict[str, int]]:
        classes = sorted(entry.name for entry in os.scandir(dir) if entry.is_dir())
        return classes, {name: number for number, name in enumerate(classes)}

    def _find_samples(self, root: str, accepts: Callable[[str], bool]) -> list[Any]:
        self.classes, self.class_to_idx = self._find_classes(root)
        numbered = sorted(self.class_to_idx.items())
        samples = [(path, number) for name, number in numbered for path in _files(os.path.join(root, name), accepts)]
        self.targets = [number for _, number in samples]
        return samples

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path, target = self.samples[index]
        return self._read(path), target
