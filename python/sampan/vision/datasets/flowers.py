"""Oxford's 102 kinds of flower (Nilsback and Zisserman, 2008)."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from PIL import Image

from sampan.utils.download import _decompress
from sampan.utils.lazy_import import try_import
from sampan.vision.datasets._common import ImageDataset, Path, Transform, locate

__all__ = ["Flowers"]

DATA_URL = "http://paddlemodels.bj.bcebos.com/flowers/102flowers.tgz"
DATA_MD5 = "52808999861908f626f3c1f4e79d11fa"
LABEL_URL = "http://paddlemodels.bj.bcebos.com/flowers/imagelabels.mat"
LABEL_MD5 = "e0620be6f572b9609742df49c70aed4d"
SETID_URL = "http://paddlemodels.bj.bcebos.com/flowers/setid.mat"
SETID_MD5 = "a5357ecc9cb78c4bef273ce3793fc85c"
MODE_FLAG_MAP = {"train": "tstid", "test": "trnid", "valid": "valid"}


class Flowers(ImageDataset):
    """Photographs, each with an int64 label from 1 to 102 of shape ``[1]``. The archive is unpacked beside itself.

    As in Paddle, ``"train"`` is the authors' test set, which is the largest, and ``"test"`` their training set.
    """

    def __init__(
        self,
        data_file: Path | None = None,
        label_file: Path | None = None,
        setid_file: Path | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, MODE_FLAG_MAP, transform, backend)
        read = try_import("scipy.io").loadmat
        self.labels = read(locate(label_file, LABEL_URL, LABEL_MD5, "flowers", download))["labels"][0]
        self.indexes = read(locate(setid_file, SETID_URL, SETID_MD5, "flowers", download))[MODE_FLAG_MAP[self.mode]][0]
        self.data_path = _decompress(locate(data_file, DATA_URL, DATA_MD5, "flowers", download))

    def __getitem__(self, idx: int) -> tuple[Any, Any]:
        number = int(self.indexes[idx])
        picture = Image.open(os.path.join(self.data_path, f"image_{number:05}.jpg"))
        picture.load()
        return self._prepared(picture), np.array([self.labels[number - 1]], np.int64)

    def __len__(self) -> int:
        return len(self.indexes)
