import gzip
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from examples.mnist_format import DataError, read_folder

DEMO = Path(__file__).parents[2] / "examples" / "train_and_serve.py"
LABELS = np.arange(30, dtype="uint8") % 3
IMAGES = np.zeros((30, 6, 9), "uint8")
IMAGES[np.arange(30), 2 * LABELS] = 255


def idx(array):
    return struct.pack(f">I{array.ndim}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


def write_data(folder, name="{split}-{kind}-idx{rank}-ubyte", pack=bytes, test="t10k"):
    for split, count in (("train", 30), (test, 12)):
        for kind, array in (("images", IMAGES), ("labels", LABELS)):
            path = folder / name.format(split=split, kind=kind, rank=array.ndim)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pack(idx(array[:count])))


def run_demo(*arguments):
    return subprocess.run([sys.executable, DEMO, *arguments], capture_output=True, text=True, timeout=300)


def accuracies(done):
    assert done.returncode == 0, done.stderr
    lines = re.findall(r"(\w+) +accuracy +([\d.]+)% +[\d,]+ images/s", done.stdout)
    assert [stage for stage, _ in lines] == ["eager", "to_static", "predictor"]
    return [float(percent) for _, percent in lines]


def test_digits_reach_97_percent_and_are_served_alike():
    _, converted, served = accuracies(run_demo())
    assert served == converted >= 97


def test_learns_from_a_folder(tmp_path):
    write_data(tmp_path)
    assert accuracies(run_demo("--data", tmp_path, "--epochs", "40"))[-1] == 100


def test_bad_data_gives_one_line(tmp_path):
    done = run_demo("--data", tmp_path / "nowhere")
    assert (done.returncode, done.stderr) == (1, f"error: {tmp_path / 'nowhere'} does not exist\n")


@pytest.mark.parametrize(
    "spelling",
    [
        {},
        {"name": "{split}-{kind}-idx{rank}-ubyte.gz", "pack": gzip.compress},
        {"name": "{split}-{kind}-idx{rank}-ubyte.gz"},
        {"name": "{split}-{kind}.idx{rank}-ubyte", "pack": gzip.compress},
        {"name": "{split}_{kind}.GZ", "pack": gzip.compress},
        {"name": "emnist-digits-{split}-{kind}-idx{rank}-ubyte", "test": "test"},
        {"name": "MNIST/raw/{split}-{kind}-idx{rank}-ubyte"},
    ],
)
def test_reads_the_usual_spellings(tmp_path, spelling):
    write_data(tmp_path, **spelling)
    train, test = read_folder(tmp_path)
    np.testing.assert_equal([*train, *test], [IMAGES, LABELS, IMAGES[:12], LABELS[:12]])


def test_a_packed_copy_may_lie_beside_a_file_but_another_data_set_may_not(tmp_path):
    write_data(tmp_path)
    write_data(tmp_path, "{split}-{kind}-idx{rank}-ubyte.gz", gzip.compress)
    read_folder(tmp_path)
    write_data(tmp_path, "other-{split}-{kind}-idx{rank}-ubyte")
    with pytest.raises(DataError, match="several data sets"):
        read_folder(tmp_path)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "cut off"),
        (idx(IMAGES)[:-1], "cut off"),
        (gzip.compress(idx(IMAGES))[:-9], "cut off"),
        (gzip.compress(idx(IMAGES))[:-8] + bytes(8), "CRC"),
        (idx(IMAGES) + b"\n", "too long"),
        (idx(LABELS), "does not hold MNIST-format images"),
        (b"<html>Not found</html>", "does not hold MNIST-format images"),
        (idx(IMAGES[:0]), "holds no images"),
        (idx(IMAGES[:5]), "has 5 images, but .* has 30 labels"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_errors_name_the_file_and_the_cause(tmp_path, contents, cause):
    write_data(tmp_path)
    (tmp_path / "train-images-idx3-ubyte").write_bytes(contents)
    with pytest.raises(DataError, match=f"train-images-idx3-ubyte.*{cause}"):
        read_folder(tmp_path)
