"""Trains a hand-built program that has a loop and a branch in it, then saves it and loads it back.

The model refines its hidden state until that settles, so the number of passes depends on the data. Its loss is the
absolute error while that is large, and then the squared error.
"""

import tempfile

import numpy as np
from numpy.typing import NDArray

import sampan as paddle
from sampan import Tensor, static

WIDTH = 32
MOST_PASSES = 8
STEPS = 600


def model(x: Tensor) -> tuple[Tensor, Tensor]:
    """The prediction, and the number of passes that it took."""
    drive = static.nn.fc(x, WIDTH)

    def unsettled(passes: Tensor, state: Tensor, change: Tensor) -> Tensor:
        return (passes < MOST_PASSES) & (change > 0.01)

    def refine(passes: Tensor, state: Tensor, change: Tensor) -> list[Tensor]:
        refined = paddle.tanh(drive + 0.5 * static.nn.fc(state, WIDTH))
        return [passes + 1, refined, (refined - state).abs().mean()]

    start = [paddle.zeros([], "int64"), paddle.zeros_like(drive), paddle.ones([])]
    passes, state, _ = static.nn.while_loop(unsettled, refine, start)
    return static.nn.fc(state, 1), passes


def batch(generator: np.random.Generator, size: int) -> dict[str, NDArray[np.float32]]:
    x = generator.uniform(-2, 2, (size, 2)).astype("float32")
    return {"x": x, "y": np.sin(x[:, :1]) * x[:, 1:]}


def main() -> None:
    paddle.seed(0)
    paddle.enable_static()
    x, y = static.data("x", [None, 2]), static.data("y", [None, 1])
    prediction, passes = model(x)
    error = (prediction - y).abs()
    loss = static.nn.cond(error.mean() > 0.3, error.mean, lambda: (error * error).mean())
    schedule = paddle.optimizer.lr.CosineAnnealingDecay(0.02, STEPS)
    paddle.optimizer.AdamW(schedule, grad_clip=paddle.nn.ClipGradByGlobalNorm(1.0)).minimize(loss)

    executor, generator = static.Executor(), np.random.default_rng(0)
    executor.run(static.default_startup_program())
    for step in range(STEPS):
        value, count = executor.run(feed=batch(generator, 64), fetch_list=[loss, passes])
        schedule.step()
        if step % 100 == 0:
            print(f"step {step}: loss {value:.4f} after {count} passes")

    with tempfile.TemporaryDirectory() as folder:
        static.save_inference_model(f"{folder}/model", [x], [prediction], executor)
        program, (name,), fetches = static.load_inference_model(f"{folder}/model", executor)
    test = batch(generator, 1000)
    (predicted,) = executor.run(program, {name: test["x"]}, fetches)
    print(f"mean error of the saved model: {np.abs(predicted - test['y']).mean():.4f}")


if __name__ == "__main__":
    main()
