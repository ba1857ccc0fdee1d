"""The workloads in PyTorch, with Paddle's names for the parameters."""

import itertools
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

import workloads
from workloads import Step, batches, initial_value, normal

LIBRARY = torch


def matmul(size: int, transpose_x: bool, transpose_y: bool) -> Step:
    x, y = torch.tensor(normal(size, size)), torch.tensor(normal(size, size, seed=1))
    x, y = x.T if transpose_x else x, y.T if transpose_y else y
    return lambda: x @ y


def add() -> Step:
    x = torch.tensor(normal(4))
    return lambda: x + x


def chain() -> Step:
    x, factor = torch.tensor(normal(4), requires_grad=True), torch.tensor(normal(4, seed=1) / 4)

    def step() -> Any:
        y = x
        for _ in range(50):
            y = y * factor + x
        return torch.autograd.grad(y.sum(), x)[0]

    return step


def gated_loop(mode: str = "eager") -> Step:
    width = workloads.LOOP_WIDTH
    gate, update = (torch.tensor(initial_value(name, (width, width))) for name in ("gate", "update"))

    def loop(state: Any) -> Any:
        for _ in range(workloads.LOOP_STEPS):
            share = torch.sigmoid(state @ gate)
            state = share * state + (1 - share) * torch.tanh(state @ update + 0.5)
        return state

    run, state = torch.compile(loop) if mode == "graph" else loop, torch.tensor(normal(1, width))
    return lambda: run(state)


class Classifier(nn.Module):  # type: ignore[misc]
    def __init__(self, body: nn.Module, summary: Callable[[Any], Any], width: int = 256) -> None:
        super().__init__()
        self.body, self.summary, self.head = body, summary, nn.Linear(width, 10)

    def forward(self, x: Any) -> Any:
        return self.head(self.summary(self.body(x)))


class Residual(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        shapes = (
            [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
            if bottleneck
            else [(width, 3, stride), (width, 3, 1)]
        )
        channels, self.pairs = inputs, []
        for i, (outputs, taps, step) in enumerate(shapes, 1):
            self.pairs.append(
                (nn.Conv2d(channels, outputs, taps, step, taps // 2, bias=False), nn.BatchNorm2d(outputs))
            )
            self.add_module(f"conv{i}", self.pairs[-1][0])
            self.add_module(f"bn{i}", self.pairs[-1][1])
            channels = outputs
        self.downsample = nn.Identity()
        if stride > 1 or channels != inputs:
            self.downsample = nn.Sequential(
                nn.Conv2d(inputs, channels, 1, stride, bias=False), nn.BatchNorm2d(channels)
            )

    def forward(self, x: Any) -> Any:
        y = x
        for conv, norm in self.pairs[:-1]:
            y = norm(conv(y)).relu_()
        conv, norm = self.pairs[-1]
        return (norm(conv(y)) + self.downsample(x)).relu_()


def resnet(depths: list[int], bottleneck: bool, classes: int) -> nn.Module:
    net, channels = nn.Sequential(), 64
    net.add_module("conv1", nn.Conv2d(3, 64, 7, 2, 3, bias=False))
    net.add_module("bn1", nn.BatchNorm2d(64))
    net.add_module("pool", nn.Sequential(nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)))
    for stage, depth in enumerate(depths):
        blocks = nn.Sequential()
        for i in range(depth):
            blocks.append(Residual(channels, 64 << stage, 2 if stage > 0 and i == 0 else 1, bottleneck))
            channels = (256 if bottleneck else 64) << stage
        net.add_module(f"layer{stage + 1}", blocks)
    net.add_module("mean", nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()))
    net.add_module("fc", nn.Linear(channels, classes))
    return net.to(memory_format=torch.channels_last)


def encoder(layers: int, width: int, heads: int) -> nn.Module:
    return nn.TransformerEncoder(
        nn.TransformerEncoderLayer(width, heads, 4 * width, 0.0, "gelu", batch_first=True), layers
    )


def lenet() -> nn.Module:
    features = (
        nn.Conv2d(1, 6, 5, padding=2),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(6, 16, 5),
        nn.ReLU(),
        nn.MaxPool2d(2),
    )
    head = nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)
    return nn.Sequential(*features, nn.Flatten(), *head)


MODELS: dict[str, Callable[[], nn.Module]] = {
    "mlp": lambda: nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10)),
    "lenet": lenet,
    "lstm": lambda: Classifier(nn.LSTM(256, 256, batch_first=True), lambda result: result[0][:, -1]),
    "transformer": lambda: Classifier(encoder(*workloads.ENCODERS["transformer"]), lambda result: result.mean(dim=1)),
    "resnet18": lambda: resnet([2, 2, 2, 2], False, 10),
    "resnet50": lambda: resnet([3, 4, 6, 3], True, 1000),
    "encoder": lambda: encoder(*workloads.ENCODERS["encoder"]),
}


def build(model: str) -> nn.Module:
    return initialised(MODELS[model]())


def initialised(net: nn.Module) -> nn.Module:
    for name, weight in net.named_parameters():
        names = [name.replace("in_proj_", f"{part}_proj.") for part in "qkv"] if "in_proj_" in name else [name]
        for part_name, part in zip(names, weight.detach().chunk(len(names)), strict=True):
            part.copy_(torch.tensor(initial_value(part_name, part.shape)))
    return net


def train(model: str, mode: str = "eager") -> Step:
    net = build(model)
    optimizer = torch.optim.Adam(net.parameters(), workloads.LEARNING_RATE, fused=True)
    data = itertools.cycle([(torch.tensor(x), torch.tensor(y)) for x, y in batches(model)])

    def loss_of(inputs: Any, labels: Any) -> Any:
        return nn.functional.cross_entropy(net(inputs), labels)

    forward = torch.compile(loss_of) if mode == "graph" else loss_of
    if mode == "bfloat16":
        forward = torch.autocast("cpu", torch.bfloat16)(forward)

    def step() -> Any:
        loss = forward(*next(data))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step


def serve(model: str, mode: str = "eager") -> Step:
    net, x = build(model).eval(), torch.tensor(normal(*workloads.SERVED[model][0]))
    run = torch.compile(net, options={"freezing": True}) if mode == "graph" else net
    return torch.no_grad()(lambda: run(x))  # type: ignore[no-any-return]


def export_onnx(model: str, path: str) -> None:
    x = torch.tensor(normal(*workloads.SERVED[model][0]))
    torch.onnx.export(build(model).eval(), (x,), path, external_data=False, verbose=False)
