"""The GPU workloads in JAX, which uses TF32 by default."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

import gpu_workloads
import with_jax
from gpu_workloads import ENCODERS, IMAGE, REHEARSAL, batches
from with_jax import Net
from workloads import Step, normal

LIBRARY = jax
WORKLOADS = gpu_workloads.WORKLOADS

# Left alone, JAX would fall back on the CPU.
jax.config.update("jax_platforms", "cpu" if REHEARSAL else "cuda")
jax.numpy.zeros(1).block_until_ready()  # starting the driver is in nobody's first call


def build(model: str) -> Callable[[Net, Any], Any]:
    if model not in ENCODERS:
        return with_jax.MODELS[model]
    return lambda net, x: net.linear("head", with_jax.encoder(net, x, "body.", *ENCODERS[model]).mean(1), 10)


def train(model: str) -> Step:
    step = with_jax.training(build(model), batches(model))
    return lambda: float(step())


def serve(model: str) -> Step:
    x = jax.numpy.asarray(normal(*IMAGE))
    parameters = with_jax.initial_parameters(build(model), x)
    run = jax.jit(lambda parameters, x: build(model)(Net(parameters, False), x))
    return lambda: np.asarray(run(parameters, x))
