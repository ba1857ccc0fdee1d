"""The GPU workloads in PyTorch: eager, compiled, and compiled into CUDA graphs."""

import itertools
from typing import Any

import torch

import gpu_workloads
import with_torch
from gpu_workloads import ENCODERS, IMAGE, REHEARSAL, batches
from workloads import LEARNING_RATE, Step, normal

LIBRARY = torch
WORKLOADS = gpu_workloads.WORKLOADS
DEVICE = "cpu" if REHEARSAL else "cuda"

if not REHEARSAL:
    torch.set_float32_matmul_precision("high")  # TF32, which convolutions have by default
    torch.backends.cudnn.benchmark = True
    torch.zeros(1, device=DEVICE).item()  # starting the driver is in nobody's first call


def build(model: str) -> Any:
    if model not in ENCODERS:
        return with_torch.build(model).to(DEVICE)
    body = with_torch.encoder(*ENCODERS[model])
    return with_torch.initialised(with_torch.Classifier(body, lambda x: x.mean(dim=1), ENCODERS[model][1])).to(DEVICE)


def placed(array: Any) -> Any:
    x = torch.tensor(array, device=DEVICE)
    return x.contiguous(memory_format=torch.channels_last) if x.ndim == 4 else x


def compiled(function: Any, mode: str, **options: bool) -> Any:
    if mode == "eager":
        return function
    return torch.compile(function, options={"triton.cudagraphs": mode == "replay", **options})


def train(model: str, mode: str = "eager") -> Step:
    net = build(model)
    optimizer = torch.optim.Adam(net.parameters(), LEARNING_RATE, fused=True)
    data = itertools.cycle([(placed(x), placed(y)) for x, y in batches(model)])
    forward = compiled(lambda inputs, labels: torch.nn.functional.cross_entropy(net(inputs), labels), mode)

    def step() -> Any:
        loss = forward(*next(data))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return step


def serve(model: str, mode: str = "eager") -> Step:
    run, x = compiled(build(model).eval(), mode, freezing=True), placed(normal(*IMAGE))
    return torch.no_grad()(lambda: run(x).cpu())  # type: ignore[no-any-return]
