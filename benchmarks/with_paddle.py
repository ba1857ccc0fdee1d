"""The workloads in Paddle's API. Sampan runs this same code, standing in for Paddle."""

import itertools
from typing import TYPE_CHECKING

from workloads import Step, batches, initial_value, normal

if TYPE_CHECKING:
    import sampan as paddle
    from sampan import nn
else:
    import paddle
    from paddle import nn

LIBRARY = paddle


def matmul(size: int, transpose_x: bool, transpose_y: bool) -> Step:
    x, y = paddle.to_tensor(normal(size, size)), paddle.to_tensor(normal(size, size, seed=1))
    return lambda: paddle.matmul(x, y, transpose_x, transpose_y)


def add() -> Step:
    x = paddle.to_tensor(normal(4))
    return lambda: x + x


def training(net: nn.Layer, *image_shape: int) -> Step:
    for weight in net.parameters():
        weight.set_value(
            initial_value(weight.shape[::-1]).T.copy() if weight.ndim == 2 else initial_value(weight.shape)
        )
    optimizer = paddle.optimizer.Adam(1e-3, parameters=net.parameters())
    data = itertools.cycle([(paddle.to_tensor(x), paddle.to_tensor(y)) for x, y in batches(*image_shape)])

    def step() -> paddle.Tensor:
        images, labels = next(data)
        loss = nn.functional.cross_entropy(net(images), labels)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss.detach()

    return step


def mlp() -> Step:
    net = nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10))
    return training(net, 784)


def lenet() -> Step:
    net = nn.Sequential(
        nn.Conv2D(1, 6, 5, padding=2),
        nn.ReLU(),
        nn.MaxPool2D(2),
        nn.Conv2D(6, 16, 5),
        nn.ReLU(),
        nn.MaxPool2D(2),
        nn.Flatten(),
        nn.Linear(400, 120),
        nn.ReLU(),
        nn.Linear(120, 84),
        nn.ReLU(),
        nn.Linear(84, 10),
    )
    return training(net, 1, 28, 28)
