"""Serves PaddleOCR's three models with Sampan and its peers, and prints speed or memory beside the targets.

FOLDER has det, cls and rec, each with Paddle's export, and onnx with det.onnx, cls.onnx and rec.onnx. Each measurement
is made in a fresh process.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import engines
import resident
from engines import Predict
from machine import NO_REPORTING

SHAPES = {"det": (1, 3, 640, 640), "cls": (6, 3, 48, 192), "rec": (6, 3, 48, 320)}
LARGEST_SIDE = 960


def loader(runtime: str, folder: Path, model: str) -> Callable[[], Predict]:
    """The engine is imported at once, so that loading is timed without that."""
    if runtime == "onnxruntime":
        os.environ.update(NO_REPORTING)
        onnxruntime = importlib.import_module("onnxruntime")
        return lambda: engines.in_onnxruntime(onnxruntime, f"{folder}/onnx/{model}.onnx")
    inference, prefix = importlib.import_module("paddle.inference"), f"{folder}/{model}/inference"
    return lambda: engines.in_paddle(inference, f"{prefix}.pdmodel", f"{prefix}.pdiparams", least_memory=True)


def milliseconds(function: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    function(*arguments)
    return (time.perf_counter() - start) * 1e3


def image(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).random(shape, np.float32)


def measure_speed(load: Callable[[], Predict], model: str) -> dict[str, float]:
    batch, channels, height, width = SHAPES[model]
    x = image(*SHAPES[model])
    start = time.perf_counter()
    predict = load()
    figures = {"load": (time.perf_counter() - start) * 1e3, "first": milliseconds(predict, x)}
    figures["run"] = statistics.median(milliseconds(predict, x) for _ in range(7))
    narrower = [image(batch, channels, height, width - step * (32 if model == "det" else 4)) for step in range(1, 8)]
    figures["new size"] = statistics.median(milliseconds(predict, x) / milliseconds(predict, x) for x in narrower)
    return figures


def measure_memory(load: Callable[[], Predict], count: int) -> dict[str, float]:
    predict = load()
    sides = range(64, LARGEST_SIDE + 1, 32)
    sizes = np.random.default_rng(0).permutation([(height, width) for height in sides for width in sides])[:count]
    largest = image(1, 3, LARGEST_SIDE, LARGEST_SIDE)  # the others lie in it, so that only the runtime allocates
    predict(largest)
    after_largest = most = resident.current()
    for height, width in sizes:
        predict(largest.reshape(-1)[: 3 * height * width].reshape(1, 3, height, width))
        most = max(most, resident.current())
    return {"after the largest": after_largest, "at the end": resident.current(), "most": most, "peak": resident.peak()}


def ask(options: argparse.Namespace, runtime: str, model: str) -> dict[str, float]:
    python = [sys.executable, "-m", "sampan"] if runtime == "sampan" else [getattr(options, runtime)]
    command = [
        *python,
        __file__,
        options.what,
        options.folder,
        f"--images={options.images}",
        "--worker",
        runtime,
        model,
    ]
    figures: dict[str, float] = json.loads(subprocess.check_output(command).splitlines()[-1])
    return figures


def report_speed(options: argparse.Namespace) -> None:
    print("ratios of onnxruntime's time to Sampan's should be at least 1; a new size should cost at most 1.05")
    for model, shape in SHAPES.items():
        rounds = [
            [ask(options, runtime, model) for runtime in ("sampan", "onnxruntime")] for _ in range(options.rounds)
        ]
        ours, theirs = (
            {key: statistics.median(r[side][key] for r in rounds) for key in rounds[0][0]} for side in (0, 1)
        )
        print(f"{model} {shape}: a new size costs {ours.pop('new size'):.3f}, onnxruntime {theirs['new size']:.3f}")
        for key, own in ours.items():
            print(f"  {key:6}{own:9.1f} ms, onnxruntime {theirs[key]:7.1f} ms, ratio {theirs[key] / own:.2f}")


def report_memory(options: argparse.Namespace) -> None:
    print(f"resident MiB over {options.images} sizes")
    print("growth should be under 2%, and the peak at most half of Paddle's and no more than onnxruntime's")
    for runtime in ("sampan", "onnxruntime", "paddle"):
        if runtime == "sampan" or getattr(options, runtime):
            figures = ask(options, runtime, "det")
            growth = figures["most"] / figures["after the largest"] - 1
            print(
                f"{runtime:12}",
                *(f"{key} {value / 2**20:.0f}," for key, value in figures.items()),
                f"growth {growth:.1%}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "memory"])
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--onnxruntime", default=sys.executable, metavar="PYTHON", help="one that has onnxruntime")
    parser.add_argument("--paddle", metavar="PYTHON", help="one that has PaddlePaddle, to compare memory with")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--images", type=int, default=500)
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        runtime, model = options.worker
        load = loader(runtime, options.folder, model)
        print(
            json.dumps(measure_speed(load, model) if options.what == "speed" else measure_memory(load, options.images))
        )
    else:
        (report_speed if options.what == "speed" else report_memory)(options)


if __name__ == "__main__":
    main()
