"""Handwritten digits (LeCun, Cortes and Burges), and Zalando's garments in the same format."""

from __future__ import annotations

import gzip
import math
import zlib
from typing import Any

import numpy as np

from sampan.vision.datasets._common import ImageDataset, Path, Transform, locate

__all__ = ["FashionMNIST", "MNIST"]


def _read_idx(path: str, rank: int) -> np.ndarray[Any, Any]:
    with open(path, "rb") as file:
        is_gzip = file.read(2) == b"\x1f\x8b"
    try:
        with (gzip.open if is_gzip else open)(path, "rb") as stream:
            if stream.read(4) != bytes([0, 0, 8, rank]):
                raise ValueError("it starts with another signature")
            shape = np.frombuffer(stream.read(4 * rank), ">u4", rank).tolist()
            return np.frombuffer(stream.read(), np.uint8, math.prod(shape)).reshape(shape)
    except (EOFError, OverflowError, ValueError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is not a whole IDX file of {'labels' if rank == 1 else 'images'}: {error}") from error


class MNIST(ImageDataset):
    """Grey images of 28 by 28, each with an int64 label of shape ``[1]``. Its files may be gzipped or not."""

    NAME = "mnist"
    URL_PREFIX = "https://dataset.bj.bcebos.com/mnist/"
    TRAIN_IMAGE_URL = URL_PREFIX + "train-images-idx3-ubyte.gz"
    TRAIN_IMAGE_MD5 = "f68b3c2dcbeaaa9fbdd348bbdeb94873"
    TRAIN_LABEL_URL = URL_PREFIX + "train-labels-idx1-ubyte.gz"
    TRAIN_LABEL_MD5 = "d53e105ee54ea40749a09fcbcd1e9432"
    TEST_IMAGE_URL = URL_PREFIX + "t10k-images-idx3-ubyte.gz"
    TEST_IMAGE_MD5 = "9fb629c4189551a2d022fa330f9573f3"
    TEST_LABEL_URL = URL_PREFIX + "t10k-labels-idx1-ubyte.gz"
    TEST_LABEL_MD5 = "ec29112dd5afa0611ce80d1b7f02629c"

    def __init__(
        self,
        image_path: Path | None = None,
        label_path: Path | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, ("train", "test"), transform, backend)
        self.image_path = self._locate(image_path, "IMAGE", download)
        self.label_path = self._locate(label_path, "LABEL", download)
        images, labels = _read_idx(self.image_path, 3), _read_idx(self.label_path, 1)
        if len(images) != len(labels):
            raise ValueError(f"{self.image_path} has {len(images)} images, but there are {len(labels)} labels.")
        self._size = images.shape[1:]
        # Lists of rows, as in Paddle: code reads and replaces these.
        self.images = list(images.reshape(len(images), math.prod(self._size)).astype(np.float32))
        self.labels = list(labels.astype(np.int64)[:, None])

    def _locate(self, given: Path | None, kind: str, download: bool) -> str:
        url, md5 = (getattr(self, f"{self.mode.upper()}_{kind}_{fact}") for fact in ("URL", "MD5"))
        return locate(given, url, md5, self.NAME, download)

    def __getitem__(self, idx: int) -> tuple[Any, Any]:
        return self._prepared(np.reshape(self.images[idx], self._size)), np.array(self.labels[idx], np.int64)

    def __len__(self) -> int:
        return len(self.labels)


class FashionMNIST(MNIST):
    """Ten kinds of garment, in the form of ``MNIST``."""

    NAME = "fashion-mnist"
    URL_PREFIX = "https://dataset.bj.bcebos.com/fashion_mnist/"
    TRAIN_IMAGE_URL = URL_PREFIX + "train-images-idx3-ubyte.gz"
    TRAIN_IMAGE_MD5 = "8d4fb7e6c68d591d4c3dfef9ec88bf0d"
    TRAIN_LABEL_URL = URL_PREFIX + "train-labels-idx1-ubyte.gz"
    TRAIN_LABEL_MD5 = "25c81989df183df01b3e8a0aad5dffbe"
    TEST_IMAGE_URL = URL_PREFIX + "t10k-images-idx3-ubyte.gz"
    TEST_IMAGE_MD5 = "bef4ecab320f06d8554ea6380940ec79"
    TEST_LABEL_URL = URL_PREFIX + "t10k-labels-idx1-ubyte.gz"
    TEST_LABEL_MD5 = "bb300cfdad3c16e7a12a480ee83cd310"
