"""What is measured, its data and its target. Each `with_*.py` has one function for each `kind` that it can run.

A contender is a framework, or `framework:mode`, in which case the function is also given that `mode`.
"""

import itertools
import os
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# One call of the work. Its result is compared across frameworks.
Step = Callable[[], Any]

THREADS = int(os.environ.get("SAMPAN_NUM_THREADS", "2"))
# Holds det/, cls/ and rec/ as PaddleOCR's PP-OCRv4 downloads have them, and onnx/det.onnx and so on.
OCR_FOLDER = Path(os.environ["SAMPAN_BENCH_OCR"]) if "SAMPAN_BENCH_OCR" in os.environ else None


@dataclass(frozen=True)
class Workload:
    kind: str
    peers: tuple[str, ...]
    target: float  # Sampan's speed over that of the fastest peer
    options: dict[str, Any] = field(default_factory=dict)
    checked_calls: int = 1
    ours: str = "sampan"
    multiply_adds: float = 0  # by the plain algorithm
    tolerance: float = 1e-3  # of the largest result


@dataclass(frozen=True)
class Training:
    """A classifier's step: cross-entropy over ten classes, and Adam."""

    batch: tuple[int, ...]
    target: float
    eager_target: float
    multiply_adds: float


MATMUL_SIZES = (64, 100, 128, 200, 256, 384, 512, 777, 1024, 1500, 2048)
TRAINING = {
    "mlp": Training((64, 784), 2.0, 1.5, 32.2e6),
    "lenet": Training((64, 1, 28, 28), 2.5, 1.5, 72.4e6),
    "lstm": Training((32, 50, 256), 1.4, 1, 2.1e9),
    "transformer": Training((16, 64, 256), 1.4, 1, 4.83e9),
    "resnet18": Training((16, 3, 96, 96), 1.3, 1, 15.6e9),
}
SERVED = {"resnet50": ((1, 3, 224, 224), 1.2, 4.09e9), "encoder": ((1, 128, 384), 1.1, 1.43e9)}
OCR = {
    "det": ((1, 3, 960, 960), 1.2, 5.18e9),
    "rec": ((6, 3, 48, 320), 1.2, 4.21e9),
    "cls": ((6, 3, 48, 192), 1.0, 97.9e6),
}
# Layers, width and heads. The feed-forward part is four times as wide, with GELU; there is no dropout.
ENCODERS = {"transformer": (2, 256, 4), "encoder": (6, 384, 12)}
LOOP_STEPS, LOOP_WIDTH = 100, 32
STATIC_LOOP_PASSES = 1000
LEARNING_RATE = 1e-4

EAGER = ("paddle", "torch")
COMPILED = ("paddle:graph", "torch:graph", "jax")
ENGINES = ("paddle:predictor", "onnxruntime", "openvino")

WORKLOADS = {
    **{
        f"matmul-{size}-{x}{y}": Workload(
            "matmul",
            ("numpy", "torch"),
            0.9,
            {"size": size, "transpose_x": x == "t", "transpose_y": y == "t"},
            multiply_adds=size**3,
        )
        for size, x, y in itertools.product(MATMUL_SIZES, "nt", "nt")
    },
    # The later losses depend on the gradients and the optimizer.
    **{
        f"train-{model}": Workload(
            "train", EAGER + COMPILED, it.target, {"model": model}, 4, "sampan:graph", it.multiply_adds
        )
        for model, it in TRAINING.items()
    },
    **{
        f"eager-{model}": Workload("train", EAGER, it.eager_target, {"model": model}, 4, "sampan", it.multiply_adds)
        for model, it in TRAINING.items()
    },
    **{
        f"run-{model}": Workload(
            "serve", ("torch", "torch:graph", "jax", *ENGINES), target, {"model": model}, 1, "sampan:predictor", work
        )
        for model, (_, target, work) in SERVED.items()
    },
    **{
        f"ocr-{model}": Workload("ocr", ENGINES, target, {"model": model}, 1, "sampan:predictor", work)
        for model, (_, target, work) in OCR.items()
        if OCR_FOLDER is not None
    },
    # These have no set target; 1 stands for not being slower.
    **{
        f"bfloat16-{model}": Workload(
            "train", ("torch:bfloat16",), 1, {"model": model}, 4, "sampan:bfloat16", tolerance=0.05
        )
        for model in ("transformer", "resnet18")
    },
    **{
        f"bfloat16-{model}": Workload(
            "serve", ("openvino:bfloat16",), 1, {"model": model}, 1, "sampan:bfloat16", tolerance=0.05
        )
        for model in SERVED
    },
    "gated-loop": Workload(
        "gated_loop", EAGER + COMPILED, 1, ours="sampan:graph", multiply_adds=2 * LOOP_STEPS * LOOP_WIDTH**2
    ),
    "static-run": Workload("static_run", ("paddle",), 5),
    "static-loop": Workload("static_loop", ("paddle",), 5),
    "static-loop-onnx": Workload("static_loop", ("onnxruntime",), 1),
    "add": Workload("add", EAGER, 3),
    "chain": Workload("chain", EAGER, 3),
}


def normal(*shape: int, seed: int = 0) -> NDArray[np.float32]:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def batches(model: str) -> list[tuple[NDArray[np.float32], NDArray[np.int64]]]:
    """Too many to be learnt by heart while being timed, which would leave only vanishing gradients."""
    shape = TRAINING[model].batch
    count = 64 if shape[0] == 64 else 8
    return [(normal(*shape, seed=i), np.random.default_rng(i).integers(0, 10, shape[0])) for i in range(count)]


def initial_value(name: str, shape: Sequence[int]) -> NDArray[np.float32]:
    """For the parameter that Paddle calls `name`: a vector, filters, or a matrix as [outputs, inputs]."""
    values = normal(*shape, seed=zlib.crc32(name.encode()))
    if len(shape) == 1:
        return np.asarray(values * 0.1 + (1 if name.endswith("weight") else 0), np.float32)
    return np.asarray(values * np.sqrt(1 / np.prod(shape[1:])), np.float32)
