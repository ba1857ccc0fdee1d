"""CIFAR-10 and CIFAR-100 (Krizhevsky, 2009)."""

from __future__ import annotations

import posixpath
import tarfile
from typing import Any

import numpy as np

from sampan.framework import restricted_pickle
from sampan.vision.datasets._common import ImageDataset, Path, Transform, locate

__all__ = ["Cifar10", "Cifar100"]

URL_PREFIX = "https://dataset.bj.bcebos.com/cifar/"


class Cifar10(ImageDataset):
    """Colour images of 32 by 32, each with a 0-D int64 label, from the archive of the "python version"."""

    data_url = URL_PREFIX + "cifar-10-python.tar.gz"
    data_md5 = "c58f30108f718f92721af3b95e74349a"
    _prefixes = ("data_batch", "test_batch")
    _labels = b"labels"

    def __init__(
        self,
        data_file: Path | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, ("train", "test"), transform, backend)
        self.data_file = locate(data_file, self.data_url, self.data_md5, "cifar", download)
        prefix = self._prefixes[self.mode == "test"]
        with tarfile.open(self.data_file) as archive:
            batches = {
                member.name: restricted_pickle.read(file, encoding="bytes")
                for member in archive
                if posixpath.basename(member.name).startswith(prefix) and (file := archive.extractfile(member))
            }
        if not batches or not all(self._labels in batch for batch in batches.values()):
            raise ValueError(f"{self.data_file} has no {prefix} of {type(self).__name__}.")
        self.data = [
            sample
            for _, batch in sorted(batches.items())
            for sample in zip(batch[b"data"], batch[self._labels], strict=True)
        ]

    def __getitem__(self, idx: int) -> tuple[Any, Any]:
        pixels, label = self.data[idx]
        return self._prepared(np.reshape(pixels, (3, 32, 32)).transpose(1, 2, 0)), np.array(label, np.int64)

    def __len__(self) -> int:
        return len(self.data)


class Cifar100(Cifar10):
    """A hundred classes, in the form of ``Cifar10``."""

    data_url = URL_PREFIX + "cifar-100-python.tar.gz"
    data_md5 = "eb9058c3a382ffc7106e4002c42a8d85"
    _prefixes = ("train", "test")
    _labels = b"fine_labels"
