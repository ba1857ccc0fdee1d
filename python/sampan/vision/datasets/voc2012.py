"""The segmentation task of PASCAL VOC 2012 (Everingham et al.)."""

from __future__ import annotations

import io
import posixpath
import tarfile
from typing import Any

import numpy as np
from PIL import Image

from sampan.vision.datasets._common import ImageDataset, Path, Transform, locate

__all__ = ["VOC2012"]

VOC_URL = "https://dataset.bj.bcebos.com/voc/VOCtrainval_11-May-2012.tar"
VOC_MD5 = "6cd6e144f989b92b3379bac3b3de84fd"
MODE_FLAG_MAP = {"train": "trainval", "test": "train", "valid": "val"}


class VOC2012(ImageDataset):
    """Photographs, each with an image of its pixels' classes, read from the archive as they are needed.

    As in Paddle, ``"train"`` is the authors' trainval, ``"test"`` their train, and ``"valid"`` their val.
    """

    def __init__(
        self,
        data_file: Path | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, MODE_FLAG_MAP, transform, backend)
        self.data_file = locate(data_file, VOC_URL, VOC_MD5, "voc2012", download)
        with tarfile.open(self.data_file) as archive:
            self.name2mem = {posixpath.normpath(member.name): member for member in archive}
        names = self._read(f"ImageSets/Segmentation/{MODE_FLAG_MAP[self.mode]}.txt").decode("utf-8-sig").split()
        self.data = [f"JPEGImages/{name}.jpg" for name in names]
        self.labels = [f"SegmentationClass/{name}.png" for name in names]

    def _read(self, name: str) -> bytes:
        """The archive is opened each time, since a loader's workers would share an open file's position."""
        member = self.name2mem.get(f"VOCdevkit/VOC2012/{name}")
        with tarfile.open(self.data_file) as archive:
            if member is None or (file := archive.extractfile(member)) is None:
                raise ValueError(f"{self.data_file} has no VOCdevkit/VOC2012/{name}.")
            return file.read()

    def __getitem__(self, idx: int) -> tuple[Any, Any]:
        picture, label = (Image.open(io.BytesIO(self._read(names[idx]))) for names in (self.data, self.labels))
        return self._prepared(picture), np.array(label, self.dtype) if self.backend == "cv2" else label

    def __len__(self) -> int:
        return len(self.data)
