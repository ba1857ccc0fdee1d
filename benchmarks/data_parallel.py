"""ResNet-18 on one and on two one-thread ranks, beside PyTorch's DistributedDataParallel on gloo.

Each rank has a batch of its own. Steps alone and together take turns, so that noise falls on both.
"""

import argparse
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np

_Steps = tuple[Callable[[], None], Callable[[], None], Callable[[], Any]]  # alone, together, and a barrier


def training(net: Any, optimizer: Any, loss: Callable[[Any], Any]) -> Callable[[], None]:
    def step() -> None:
        loss(net).backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def with_sampan(images: Any, labels: Any, _: str) -> _Steps:
    import sampan

    sampan.distributed.init_parallel_env()
    x, y = sampan.to_tensor(images), sampan.to_tensor(labels)
    alone, together = (
        training(
            net,
            sampan.optimizer.Momentum(1e-3, 0.9, net.parameters()),
            lambda net: sampan.nn.functional.cross_entropy(net(x), y),
        )
        for net in (
            sampan.vision.models.resnet18(num_classes=10),
            sampan.DataParallel(sampan.vision.models.resnet18(num_classes=10)),
        )
    )
    return alone, together, sampan.distributed.barrier


def with_pytorch(images: Any, labels: Any, store: str) -> _Steps:
    import torch

    from with_torch import MODELS

    torch.distributed.init_process_group("gloo", f"file://{store}", world_size=2, rank=int(os.environ["PMI_RANK"]))
    x, y = torch.tensor(images).to(memory_format=torch.channels_last), torch.tensor(labels)
    wrap = torch.nn.parallel.DistributedDataParallel
    alone, together = (
        training(
            net, torch.optim.SGD(net.parameters(), 1e-3, 0.9), lambda net: torch.nn.functional.cross_entropy(net(x), y)
        )
        for net in (MODELS["resnet18"](), wrap(MODELS["resnet18"](), gradient_as_bucket_view=True))
    )
    return alone, together, torch.distributed.barrier


def measure(options: argparse.Namespace) -> None:
    random, is_first = np.random.default_rng(0), os.environ["PMI_RANK"] == "0"
    images = random.standard_normal((options.batch, 3, options.size, options.size), np.float32)
    build = with_sampan if options.library == "sampan" else with_pytorch
    alone, together, barrier = build(images, random.integers(10, size=options.batch), options.store)
    seconds: list[list[float]] = [[], [], []]
    for _ in range(options.steps + 2):
        for step, times in zip((alone if is_first else lambda: None, alone, together), seconds, strict=True):
            barrier()
            start = time.perf_counter()
            step()
            barrier()
            times.append(time.perf_counter() - start)
    one, apart, two = (statistics.median(times[2:]) for times in seconds)
    spreads = [f"{1e3 * min(times[2:]):.0f} to {1e3 * max(times[2:]):.0f}" for times in seconds]
    if is_first:
        print(
            f"{options.library:8} one rank {1e3 * one:.0f} ms ({spreads[0]}), two {1e3 * two:.0f} ms ({spreads[2]}): "
            f"{2 * one / two:.2f} times as fast, {2 * options.batch / two:.0f} images/s; "
            f"two that do not communicate {1e3 * apart:.0f} ms ({spreads[1]})"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON", help="an interpreter that has PyTorch")
    for name, default in (("--batch", 16), ("--size", 96), ("--steps", 15)):
        parser.add_argument(name, type=int, default=default, help="default: %(default)s")
    for name in ("--library", "--store"):
        parser.add_argument(name, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.library:
        return measure(options)
    variables = {**os.environ, "OMP_NUM_THREADS": "1", "UCX_TLS": "self,sm", "GLOO_SOCKET_IFNAME": "lo"}
    start = [os.path.join(sysconfig.get_path("scripts"), "mpiexec"), "-n", "2", "-bind-to", "hwthread"]
    with tempfile.TemporaryDirectory() as folder:
        for library, python in (("sampan", sys.executable), ("pytorch", options.peers)):
            if python:
                command = [*start, python, *sys.argv, "--library", library, "--store", f"{folder}/store"]
                subprocess.run(command, env=variables, check=True)


if __name__ == "__main__":
    main()
