"""What `gpu.py` measures. Everything is float32 with TF32 allowed, and inputs are on the card already.

A call ends when its result is on the host, so that each framework waits for the card once a call.
"""

import os

import numpy as np
from numpy.typing import NDArray

from workloads import Workload, normal

# A rehearsal runs the same code on the CPU, at sizes that take a moment.
REHEARSAL = "SAMPAN_BENCH_REHEARSAL" in os.environ
FIRST_CALL_TARGET = 5
# Of the largest result. TF32 keeps ten bits of each factor.
TOLERANCE = 2e-2

# Layers, width and heads.
ENCODERS = {"encoder-2": (2, 256, 4), "encoder-12": (1 if REHEARSAL else 12, 768, 12)}
# The shape of a batch, the same in a rehearsal, and the target.
TRAINING = {
    "mlp": ((56, 784), (56, 784), 2.0),
    "encoder-2": ((12, 72, 256), (2, 8, 256), 1.2),
    "encoder-12": ((32, 128, 768), (2, 8, 768), 1.0),
    "resnet50": ((64, 3, 224, 224), (4, 3, 64, 64), 1.0),
}
IMAGE = (1, 3, 64, 64) if REHEARSAL else (1, 3, 224, 224)
# "replay" is torch.compile with CUDA graphs.
PEERS = ("torch", "torch:graph", "torch:replay", "jax")

WORKLOADS = {
    **{
        f"train-{model}": Workload("train", PEERS, target, {"model": model}, 3, "sampan:graph", tolerance=TOLERANCE)
        for model, (_, _, target) in TRAINING.items()
    },
    "run-resnet50": Workload("serve", PEERS, 1.1, {"model": "resnet50"}, 3, tolerance=TOLERANCE),
}


def batches(model: str) -> list[tuple[NDArray[np.float32], NDArray[np.int64]]]:
    full, small, _ = TRAINING[model]
    shape = small if REHEARSAL else full
    count = 64 if model == "mlp" else 8
    return [(normal(*shape, seed=i), np.random.default_rng(i).integers(0, 10, shape[0])) for i in range(count)]
