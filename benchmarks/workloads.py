"""What is measured, its data and its target. Each `with_*.py` has one function for each `kind` that it can run."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

# One call of the work. Its result is compared across frameworks.
Step = Callable[[], Any]


@dataclass(frozen=True)
class Workload:
    kind: str
    peers: tuple[str, ...]
    target: float  # Sampan's speed over that of the fastest peer
    options: dict[str, Any] = field(default_factory=dict)
    checked_calls: int = 1


MATMUL_SIZES = (64, 100, 128, 200, 256, 384, 512, 777, 1024, 1500, 2048)

WORKLOADS = {
    **{
        f"matmul-{size}-{x}{y}": Workload(
            "matmul", ("numpy", "torch"), 0.9, {"size": size, "transpose_x": x == "t", "transpose_y": y == "t"}
        )
        for size, x, y in itertools.product(MATMUL_SIZES, "nt", "nt")
    },
    # The later losses depend on the gradients and the optimizer.
    "mlp": Workload("mlp", ("paddle", "torch"), 1.5, checked_calls=6),
    "lenet": Workload("lenet", ("paddle", "torch"), 1.5, checked_calls=6),
    "add": Workload("add", ("torch",), 2),
}


def normal(*shape: int, seed: int = 0) -> NDArray[np.float32]:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def batches(*image_shape: int) -> list[tuple[NDArray[np.float32], NDArray[np.int64]]]:
    """Too many to be learnt by heart while being timed, which would leave only vanishing gradients."""
    return [(normal(64, *image_shape, seed=i), np.random.default_rng(i).integers(0, 10, 64)) for i in range(64)]


def initial_value(shape: Sequence[int]) -> NDArray[np.float32]:
    """For a bias, a convolution's filters, or a matrix as [outputs, inputs]."""
    scale = 0.1 if len(shape) == 1 else np.sqrt(2 / np.prod(shape[1:]))
    return (normal(*shape, seed=sum(shape)) * scale).astype(np.float32)
