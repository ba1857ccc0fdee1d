"""The workloads in Paddle's API. Sampan runs this same code, standing in for Paddle."""

import functools
import gc
import itertools
import tempfile
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

import engines
import workloads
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


def chain() -> Step:
    x = paddle.to_tensor(normal(4), stop_gradient=False)
    factor = paddle.to_tensor(normal(4, seed=1) / 4)

    def step() -> Any:
        y = x
        for _ in range(50):
            y = y * factor + x
        return paddle.grad(y.sum(), x)[0]

    return step


def gated_loop(mode: str = "eager") -> Step:
    width = workloads.LOOP_WIDTH
    gate, update = (paddle.to_tensor(initial_value(name, (width, width))) for name in ("gate", "update"))

    def loop(state: Any, steps: Any) -> Any:
        for _ in range(steps):
            share = nn.functional.sigmoid(state @ gate)
            state = share * state + (1 - share) * paddle.tanh(state @ update + 0.5)
        return state

    run = paddle.jit.to_static(loop, full_graph=True) if mode == "graph" else loop
    steps = paddle.to_tensor(workloads.LOOP_STEPS) if mode == "graph" else workloads.LOOP_STEPS
    state = paddle.to_tensor(normal(1, width))
    return lambda: run(state, steps)


class Classifier(nn.Layer):
    def __init__(self, body: nn.Layer, summary: Callable[[Any], Any], width: int = 256) -> None:
        super().__init__()
        self.body, self.summary, self.head = body, summary, nn.Linear(width, 10)

    def forward(self, x: Any) -> Any:
        return self.head(self.summary(self.body(x)))


def encoder(layers: int, width: int, heads: int) -> nn.Layer:
    return nn.TransformerEncoder(nn.TransformerEncoderLayer(width, heads, 4 * width, 0.0, "gelu"), layers)


def lenet() -> nn.Layer:
    features = (
        nn.Conv2D(1, 6, 5, padding=2),
        nn.ReLU(),
        nn.MaxPool2D(2),
        nn.Conv2D(6, 16, 5),
        nn.ReLU(),
        nn.MaxPool2D(2),
    )
    head = nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)
    return nn.Sequential(*features, nn.Flatten(), *head)


MODELS: dict[str, Callable[[], nn.Layer]] = {
    "mlp": lambda: nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10)),
    "lenet": lenet,
    "lstm": lambda: Classifier(nn.LSTM(256, 256), lambda result: result[0][:, -1]),
    "transformer": lambda: Classifier(encoder(*workloads.ENCODERS["transformer"]), lambda result: result.mean(axis=1)),
    "resnet18": lambda: paddle.vision.models.resnet18(num_classes=10),
    "resnet50": lambda: paddle.vision.models.resnet50(),
    "encoder": lambda: encoder(*workloads.ENCODERS["encoder"]),
}


def build(model: str) -> nn.Layer:
    return initialised(MODELS[model]())


def initialised(net: nn.Layer) -> nn.Layer:
    for name, weight in net.named_parameters():
        if weight.ndim == 2 and name.endswith("weight"):
            weight.set_value(initial_value(name, weight.shape[::-1]).T.copy())
        elif not name.endswith(("_mean", "_variance")):
            weight.set_value(initial_value(name, weight.shape))
    return net


def train(model: str, mode: str = "eager") -> Step:
    return training(build(model), batches(model), mode)


def training(net: nn.Layer, examples: list[tuple[Any, Any]], mode: str) -> Step:
    optimizer = paddle.optimizer.Adam(workloads.LEARNING_RATE, parameters=net.parameters())
    data = itertools.cycle([(paddle.to_tensor(x), paddle.to_tensor(y)) for x, y in examples])

    def loss_of(inputs: Any, labels: Any) -> Any:
        return nn.functional.cross_entropy(net(inputs), labels)

    forward = loss_of if mode == "eager" else paddle.jit.to_static(loss_of, full_graph=True)
    if mode == "bfloat16":
        forward = paddle.amp.auto_cast(dtype="bfloat16")(forward)

    def step() -> Any:
        loss = forward(*next(data))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss.detach()

    return step


def predicting(program: str, weights: str, shape: tuple[int, ...], mode: str) -> Step:
    return functools.partial(
        engines.in_paddle(paddle.inference, program, weights, bfloat16=mode == "bfloat16"), normal(*shape)
    )


def serve(model: str, mode: str) -> Step:
    shape = workloads.SERVED[model][0]
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(build(model).eval(), f"{folder}/model", [paddle.static.InputSpec(shape)])
        gc.collect()  # a server would not hold the layer too
        return predicting(f"{folder}/model.json", f"{folder}/model.pdiparams", shape, mode)


def ocr(model: str, mode: str) -> Step:
    prefix = f"{workloads.OCR_FOLDER}/{model}/inference"
    return predicting(f"{prefix}.pdmodel", f"{prefix}.pdiparams", workloads.OCR[model][0], mode)


def executing(build_fetch: Callable[[], Any], feed: dict[str, Any]) -> Step:
    main, startup = paddle.static.Program(), paddle.static.Program()
    paddle.enable_static()
    with paddle.static.program_guard(main, startup):
        fetch = build_fetch()
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(startup)
    return lambda: executor.run(main, feed=feed, fetch_list=[fetch], use_program_cache=True)[0]


def static_run() -> Step:
    """Two small layers and a softmax, so that the time is the executor's own."""

    def probabilities() -> Any:
        x = paddle.static.data("x", [-1, 16])
        for inputs, outputs, activation in [(16, 32, "relu"), (32, 4, "softmax")]:
            start = nn.initializer.Assign(initial_value("weight", [outputs, inputs]).T.copy())
            x = paddle.static.nn.fc(x, outputs, weight_attr=paddle.ParamAttr(initializer=start), activation=activation)
        return x

    return executing(probabilities, {"x": normal(4, 16)})


def static_loop() -> Step:
    def looped() -> Any:
        x, passes = paddle.static.data("x", [4]), paddle.static.data("passes", [1], "int64")
        start = [paddle.zeros([1], "int64"), x]
        return paddle.static.nn.while_loop(lambda i, y: i < passes, lambda i, y: [i + 1, y * 0.999 + x], start)[1]

    return executing(looped, {"x": normal(4), "passes": np.array([workloads.STATIC_LOOP_PASSES])})
