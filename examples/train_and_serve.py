"""Train a small convolutional net eagerly, go on as a graph, save it, and serve it from a new process."""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

import sampan
from mnist_format import DataError, read_folder
from sampan import nn

BATCH = 64
TEST_BATCH = 250


class Examples(NamedTuple):
    images: NDArray[np.float32]  # [N, 1, H, W], from 0 to 1
    labels: NDArray[np.int64]


def as_examples(images: NDArray[Any], labels: NDArray[Any], white: int) -> Examples:
    return Examples(np.divide(images[:, None], white, dtype=np.float32), labels.astype(np.int64))


def load_data(folder: Path | None) -> tuple[Examples, Examples]:
    if folder is not None:
        train, test = read_folder(folder)
        return as_examples(*train, white=255), as_examples(*test, white=255)

    from sklearn.datasets import load_digits

    digits = load_digits()
    held_out, rest = np.split(np.random.default_rng(0).permutation(len(digits.target)), [len(digits.target) // 5])
    return (
        as_examples(digits.images[rest], digits.target[rest], white=16),
        as_examples(digits.images[held_out], digits.target[held_out], white=16),
    )


def build_net(height: int, width: int, classes: int) -> nn.Layer:
    return nn.Sequential(
        nn.Conv2D(1, 16, 3, padding=1),
        nn.BatchNorm2D(16),
        nn.ReLU(),
        nn.MaxPool2D(2, ceil_mode=True),
        nn.Conv2D(16, 32, 3, padding=1),
        nn.BatchNorm2D(32),
        nn.ReLU(),
        nn.MaxPool2D(2, ceil_mode=True),
        nn.Flatten(),
        nn.Linear(32 * math.ceil(height / 4) * math.ceil(width / 4), 128),
        nn.ReLU(),
        nn.Dropout(0.1),
        nn.Linear(128, classes),
    )


def accuracy(classify: Callable[[NDArray[np.float32]], NDArray[Any]], test: Examples) -> float:
    scores = [classify(test.images[i : i + TEST_BATCH]) for i in range(0, len(test.images), TEST_BATCH)]
    return float(np.mean(np.concatenate(scores).argmax(axis=1) == test.labels))


def report(stage: str, test_accuracy: float, rate: float, activity: str) -> None:
    print(f"{stage:<10} accuracy {test_accuracy:6.2%}  {rate:9,.0f} images/s {activity}", flush=True)


def train_stage(
    stage: str, net: nn.Layer, optimizer: sampan.optimizer.Adam, train: Examples, test: Examples, epochs: int
) -> None:
    count = len(train.labels)
    net.train()
    with tqdm(total=epochs * count, desc=stage, unit=" images", leave=False) as progress:
        start = time.perf_counter()
        for _ in range(epochs):
            for batch in np.array_split(np.random.permutation(count), math.ceil(count / BATCH)):
                scores = net(sampan.to_tensor(train.images[batch]))
                loss = nn.functional.cross_entropy(scores, sampan.to_tensor(train.labels[batch]))
                loss.backward()
                optimizer.step()
                optimizer.clear_grad()
                progress.set_postfix_str(f"loss {float(loss):.3f}", refresh=False)
                progress.update(len(batch))
        rate = epochs * count / (time.perf_counter() - start)

    net.eval()
    with sampan.no_grad():
        report(stage, accuracy(lambda images: net(sampan.to_tensor(images)).numpy(), test), rate, "training")


def train_and_save(train: Examples, test: Examples, epochs: int, prefix: str) -> None:
    sampan.seed(0)
    np.random.seed(0)
    _, _, height, width = train.images.shape
    net = build_net(height, width, classes=int(train.labels.max()) + 1)
    optimizer = sampan.optimizer.Adam(2e-3, parameters=net.parameters())
    train_stage("eager", net, optimizer, train, test, epochs)

    any_batch = [sampan.static.InputSpec([None, 1, height, width], "float32", "images")]
    net = sampan.jit.to_static(net, input_spec=any_batch, full_graph=True)
    optimizer.set_lr(4e-4)
    train_stage("to_static", net, optimizer, train, test, epochs)
    sampan.jit.save(net, prefix, input_spec=any_batch)


def serve(test: Examples, prefix: str) -> None:
    config = sampan.inference.Config(f"{prefix}.json", f"{prefix}.pdiparams")
    if sampan.get_device() != "cpu":
        config.enable_use_gpu(device_id=sampan.device.current_device())
    predictor = sampan.inference.create_predictor(config)
    source = predictor.get_input_handle(predictor.get_input_names()[0])
    result = predictor.get_output_handle(predictor.get_output_names()[0])

    def classify(images: NDArray[np.float32]) -> NDArray[Any]:
        source.copy_from_cpu(images)
        predictor.run()
        return np.asarray(result.copy_to_cpu())

    start = time.perf_counter()
    test_accuracy = accuracy(classify, test)
    report("predictor", test_accuracy, len(test.labels) / (time.perf_counter() - start), "classifying")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="MNIST-format files, gzipped or not (default: scikit-learn's digits)"
    )
    parser.add_argument("--epochs", type=int, help="for each training stage (default: enough for 30,000 images)")
    parser.add_argument("--device", default="cpu", help="cpu, gpu or gpu:N (default: cpu)")
    model = parser.add_mutually_exclusive_group()
    model.add_argument("--save", metavar="PREFIX", help="keep the model as PREFIX.json and PREFIX.pdiparams")
    model.add_argument("--serve", metavar="PREFIX", help="only classify the test images, with a saved model")
    options = parser.parse_args()
    if options.epochs is not None and options.epochs < 1:
        parser.error(f"--epochs must be at least 1, but is {options.epochs}")
    try:
        sampan.set_device(options.device)
    except ValueError as error:
        sys.exit(f"error: {error}")
    try:
        train, test = load_data(options.data and options.data.expanduser())
    except DataError as error:
        sys.exit(f"error: {error}")

    if options.serve:
        serve(test, options.serve)
        return
    print(f"{options.data or 'handwritten digits'}: {len(train.labels)} training and {len(test.labels)} test images")
    with tempfile.TemporaryDirectory() as folder:
        prefix = options.save or f"{folder}/classifier"
        train_and_save(train, test, options.epochs or math.ceil(30_000 / len(train.labels)), prefix)
        data = [f"--data={options.data}"] if options.data else []
        sys.exit(subprocess.call([sys.executable, __file__, f"--serve={prefix}", f"--device={options.device}", *data]))


if __name__ == "__main__":
    main()
