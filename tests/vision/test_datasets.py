import gzip
import hashlib
import io
import pickle
import struct
import tarfile

import numpy as np
import pytest
import scipy.io
from PIL import Image

import sampan
from sampan import vision
from sampan.vision import datasets
from sampan.vision.datasets import _common

DIGITS = np.random.RandomState(0).randint(0, 256, (3, 28, 28), "uint8")
COLOURS = np.random.RandomState(1).randint(0, 256, (2, 32, 32, 3), "uint8")
LABELS = np.array([7, 0, 9], "uint8")


@pytest.fixture(autouse=True)
def only_local_addresses(server, tmp_path, monkeypatch):
    """Whatever address a data set asks for, its file's name is asked of the test's server."""
    fetch = _common.get_path_from_url
    monkeypatch.setattr(_common, "DATA_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(
        _common,
        "get_path_from_url",
        lambda url, *rest, **options: fetch(f"{server.url}/{url.rpartition('/')[2]}", *rest, **options),
    )


def idx(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.tobytes()


def encoded(pixels, format="PNG"):
    Image.fromarray(pixels).save(data := io.BytesIO(), format)
    return data.getvalue()


def archive(path, files, mode="w:gz"):
    with tarfile.open(path, mode) as tar:
        for name, body in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(body)
            tar.addfile(member, io.BytesIO(body))
    return path


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_mnist_from_files(tmp_path, pack):
    (images := tmp_path / "图像").write_bytes(pack(idx(DIGITS)))
    (labels := tmp_path / "labels").write_bytes(pack(idx(LABELS)))
    data = datasets.MNIST(images, labels, download=False)
    image, label = data[2]
    assert (len(data), image.mode, label.dtype, label.tolist()) == (3, "L", np.int64, [9])
    np.testing.assert_array_equal(image, DIGITS[2])
    halved, _ = datasets.FashionMNIST(images, labels, "TEST", lambda x: x / 2, backend="cv2")[0]
    np.testing.assert_array_equal(halved, DIGITS[0].astype("float32") / 2, strict=True)

    with pytest.raises(ValueError, match="labels is not a whole IDX file of images"):
        datasets.MNIST(labels, images)
    images.write_bytes(pack(idx(DIGITS))[:-20])
    with pytest.raises(ValueError, match="not a whole IDX file"):
        datasets.MNIST(images, labels)


def test_mnist_is_downloaded_once_and_checked(server, monkeypatch):
    server.files = {"/t10k-images-idx3-ubyte.gz": idx(DIGITS), "/t10k-labels-idx1-ubyte.gz": idx(LABELS)}
    with pytest.raises(AssertionError, match="download=False"):
        datasets.MNIST(mode="test", download=False)
    with pytest.raises(RuntimeError, match="its md5 is"):
        datasets.MNIST(mode="test")
    for kind, body in zip(["IMAGE", "LABEL"], server.files.values(), strict=True):
        monkeypatch.setattr(datasets.MNIST, f"TEST_{kind}_MD5", hashlib.md5(body).hexdigest())
    server.asked.clear()
    assert len(datasets.MNIST(mode="test")) == len(datasets.MNIST(mode="test")) == 3
    assert server.asked == list(server.files)


class Python2Pickler(pickle._Pickler):
    """The published batches hold Python 2's strings, for text and bytes alike."""

    def save(self, value, save_persistent_id=True):
        if not isinstance(value, str | bytes):
            return super().save(value, save_persistent_id)
        data = value.encode() if isinstance(value, str) else value
        self.write(pickle.BINSTRING + struct.pack("<i", len(data)) + data)


def cifar_batch(key, labels):
    Python2Pickler(data := io.BytesIO(), 2).dump({"data": COLOURS.transpose(0, 3, 1, 2).reshape(2, -1), key: labels})
    return data.getvalue()


def test_cifar(tmp_path):
    parts = {"data_batch_2": [3, 4], "test_batch": [5, 6], "data_batch_1": [1, 2]}
    ten = archive(
        tmp_path / "10.tgz", {f"cifar/{name}": cifar_batch("labels", labels) for name, labels in parts.items()}
    )
    assert [label.tolist() for _, label in datasets.Cifar10(ten)] == [1, 2, 3, 4]
    np.testing.assert_array_equal(datasets.Cifar10(ten, "test")[1][0], COLOURS[1])
    hundred = archive(tmp_path / "100.tar", {"cifar/test": cifar_batch("fine_labels", [98, 99])}, "w")
    assert datasets.Cifar100(hundred, "test")[1][1] == 99
    with pytest.raises(ValueError, match="has no test of Cifar100"):
        datasets.Cifar100(ten, "test")
    with pytest.raises(pickle.UnpicklingError, match="builtins.print"):
        datasets.Cifar10(archive(tmp_path / "code.tgz", {"data_batch_1": pickle.dumps(print)}))


def test_flowers(tmp_path):
    photos = {f"jpg/image_0000{number}.jpg": encoded(COLOURS[0, :number], "JPEG") for number in (1, 2, 3)}
    scipy.io.savemat(tmp_path / "labels.mat", {"labels": [[77, 5, 102]]})
    scipy.io.savemat(tmp_path / "sets.mat", {"tstid": [[3, 1]], "trnid": [[2]]})
    files = archive(tmp_path / "flowers.tgz", photos), tmp_path / "labels.mat", tmp_path / "sets.mat"
    assert [(image.height, label.tolist()) for image, label in datasets.Flowers(*files)] == [(3, [102]), (1, [77])]
    assert datasets.Flowers(*files, mode="test", backend="cv2")[0][0].shape == (2, 32, 3)


def test_voc_in_workers(tmp_path):
    files = {"ImageSets/Segmentation/val.txt": b"0\r\n1\r\n"}
    for number, pixels in enumerate(COLOURS):
        files |= {
            f"JPEGImages/{number}.jpg": encoded(pixels),
            f"SegmentationClass/{number}.png": encoded(pixels[..., 0]),
        }
    path = archive(tmp_path / "voc.tar", {f"VOCdevkit/VOC2012/{name}": body for name, body in files.items()}, "w")
    images, masks = zip(
        *sampan.io.DataLoader(datasets.VOC2012(path, "valid", backend="cv2"), num_workers=2), strict=True
    )
    np.testing.assert_array_equal(sampan.concat(images).numpy(), COLOURS)
    np.testing.assert_array_equal(sampan.concat(masks).numpy(), COLOURS[..., 0])


def test_folders(tmp_path, monkeypatch):
    root = tmp_path / "images"
    for name in ("dog/b.PNG", "dog/deeper/a.png", "cat/c.png", "cat/notes.txt"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(encoded(COLOURS[0]))
    (root / "dog/deeper/loop").symlink_to(root / "dog")
    data = datasets.DatasetFolder(root, transform=np.array)
    assert data.classes == ["cat", "dog"]
    assert data.samples == [
        (str(root / "cat/c.png"), 0),
        (str(root / "dog/b.PNG"), 1),
        (str(root / "dog/deeper/a.png"), 1),
    ]
    np.testing.assert_array_equal(data[0][0], COLOURS[0])
    notes = datasets.ImageFolder(root, loader=str, is_valid_file=lambda path: path.endswith("txt"))
    assert list(notes) == [[str(root / "cat/notes.txt")]]
    with pytest.raises(RuntimeError, match="found no files"):
        datasets.ImageFolder(root, extensions=[".gif"])

    path = str(root / "cat/c.png")
    np.testing.assert_array_equal(vision.image_load(path, "tensor").numpy(), COLOURS[0].transpose(2, 0, 1))
    monkeypatch.setattr(vision.image, "_backend", "pil")
    vision.set_image_backend("cv2")
    np.testing.assert_array_equal(vision.image_load(path), COLOURS[0, ..., ::-1])
    np.testing.assert_array_equal(datasets.ImageFolder(root)[0][0], COLOURS[0], strict=True)


def test_folders_that_link_to_each_other_are_not_read_in_circles(tmp_path):
    for name, other in ("ab", "ba"):
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.png").touch()
        (tmp_path / name / "link").symlink_to(tmp_path / other)
    assert datasets.ImageFolder(tmp_path / "a").samples == [str(tmp_path / "a/a.png"), str(tmp_path / "a/link/b.png")]
