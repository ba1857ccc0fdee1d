"""The workloads in PyTorch."""

import itertools

import torch
from torch import nn

from workloads import Step, batches, initial_value, normal

LIBRARY = torch


def matmul(size: int, transpose_x: bool, transpose_y: bool) -> Step:
    x, y = torch.tensor(normal(size, size)), torch.tensor(normal(size, size, seed=1))
    x, y = x.T if transpose_x else x, y.T if transpose_y else y
    return lambda: x @ y


def add() -> Step:
    x = torch.tensor(normal(4))
    return lambda: x + x


def training(net: nn.Module, *image_shape: int) -> Step:
    for weight in net.parameters():
        weight.detach().copy_(torch.tensor(initial_value(weight.shape)))
    optimizer = torch.optim.Adam(net.parameters(), 1e-3)
    data = itertools.cycle([(torch.tensor(x), torch.tensor(y)) for x, y in batches(*image_shape)])

    def step() -> torch.Tensor:
        images, labels = next(data)
        loss = nn.functional.cross_entropy(net(images), labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step


def mlp() -> Step:
    net = nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10))
    return training(net, 784)


def lenet() -> Step:
    net = nn.Sequential(
        nn.Conv2d(1, 6, 5, padding=2),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(6, 16, 5),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(400, 120),
        nn.ReLU(),
        nn.Linear(120, 84),
        nn.ReLU(),
        nn.Linear(84, 10),
    )
    return training(net, 1, 28, 28)
