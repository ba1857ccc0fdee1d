"""Reads a folder of files in MNIST's format (IDX), as Fashion-MNIST, KMNIST and EMNIST also come."""

import gzip
import math
import re
import struct
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Examples = tuple[NDArray[np.uint8], NDArray[np.uint8]]  # images [N, H, W] and labels [N]

_SPLITS = {"train": "train", "t10k": "t10k|test"}
_RANKS = {"images": 3, "labels": 1}
_UNSIGNED_BYTES = b"\0\0\x08"


class DataError(ValueError):
    """A file is missing or is not what it should be. The message names it."""


def _find(folder: Path, split: str, kind: str) -> Path:
    # Copies differ in their separators, in a prefix such as "emnist-digits-", and in a subfolder such as "raw".
    name = re.compile(rf"([^.].*[-_])?({_SPLITS[split]})[-_.]{kind}([-_.]idx\d[-_.]ubyte)?(\.gz)?", re.IGNORECASE)
    for depth in ("*", "*/*", "*/*/*"):
        matches = {path: name.fullmatch(path.name) for path in sorted(folder.glob(depth)) if path.is_file()}
        found = {(path.parent, match[1]): path for path, match in matches.items() if match}
        if len(found) > 1:
            raise DataError(f"{folder} holds several data sets; keep one of {', '.join(map(str, found.values()))}")
        if found:
            return found.popitem()[1]
    raise DataError(f"{folder} has no {split}-{kind}-idx{_RANKS[kind]}-ubyte, with or without .gz")


def read_idx(path: Path, kind: str) -> NDArray[np.uint8]:
    """The "images" or "labels" in one file, gzipped or not."""
    try:
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):  # not by the name: browsers unpack a download and keep its .gz
            data = gzip.decompress(data)
    except EOFError:
        raise DataError(f"{path} is cut off: its compressed data ends early") from None
    except (OSError, zlib.error) as error:
        raise DataError(f"cannot read {path}: {error}") from None

    rank = _RANKS[kind]
    magic, start = _UNSIGNED_BYTES + bytes([rank]), 4 + 4 * rank
    if not magic.startswith(data[:4]):
        raise DataError(f"{path} does not hold MNIST-format {kind}: it starts with {data[:4].hex()}, not {magic.hex()}")
    if len(data) < start:
        raise DataError(f"{path} is cut off: it has only {len(data)} bytes")
    shape = struct.unpack(f">{rank}I", data[4:start])
    if (size := len(data) - start) != math.prod(shape):
        cause = "is cut off" if size < math.prod(shape) else "is too long"
        raise DataError(f"{path} {cause}: {kind} of shape {list(shape)} take {math.prod(shape)} bytes, not {size}")
    if size == 0:
        raise DataError(f"{path} holds no {kind}")
    return np.frombuffer(data, np.uint8, offset=start).reshape(shape)


def _read_split(folder: Path, split: str) -> Examples:
    image_path, label_path = _find(folder, split, "images"), _find(folder, split, "labels")
    images, labels = read_idx(image_path, "images"), read_idx(label_path, "labels")
    if len(images) != len(labels):
        raise DataError(f"{image_path} has {len(images)} images, but {label_path} has {len(labels)} labels")
    return images, labels


def read_folder(folder: Path) -> tuple[Examples, Examples]:
    """The training and the test examples."""
    if not folder.is_dir():
        raise DataError(f"{folder} is not a folder" if folder.exists() else f"{folder} does not exist")
    train, test = _read_split(folder, "train"), _read_split(folder, "t10k")
    if train[0].shape[1:] != test[0].shape[1:]:
        raise DataError(f"{folder} has training images of {train[0].shape[1:]} but test images of {test[0].shape[1:]}")
    return train, test
