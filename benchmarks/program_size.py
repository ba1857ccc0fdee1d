"""Shows that building, differentiating, compiling and running a program take time in proportion to its size.

Prints microseconds of processor time for each node of the forward program. Linear stages have level columns.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np

import sampan
from sampan import Tensor, static


def chain(x: Tensor, nodes: int) -> Tensor:
    for _ in range(nodes // 3):
        x = sampan.tanh(x) * 1.001
    return x


def branches(x: Tensor, nodes: int) -> Tensor:
    def branch(x: Tensor) -> Tensor:
        return static.nn.cond(x.sum() > 0, lambda: sampan.tanh(x), lambda: x)  # type: ignore[no-any-return]

    for _ in range(nodes // 5):
        x = branch(x)
    return x


def loop_body(x: Tensor, nodes: int) -> Tensor:
    return static.nn.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, chain(y, nodes)), [0, x])[1]  # type: ignore[no-any-return]


def stage_seconds(model: Callable[[Tensor, int], Tensor], nodes: int) -> list[float]:
    with static.program_guard(static.Program()):
        marks = [time.process_time()]
        x = static.data("x", [4])
        x.stop_gradient = False
        y = model(x, nodes)
        marks.append(time.process_time())
        fetches = [y, *static.gradients(y, x)]
        marks.append(time.process_time())
        for _ in range(2):
            static.Executor().run(feed={"x": np.ones(4, "float32")}, fetch_list=fetches)
            marks.append(time.process_time())
    return list(np.diff(marks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[25_000, 50_000, 100_000, 200_000])
    sizes = parser.parse_args().sizes
    sampan.enable_static()
    print(f"{'program':<10}{'nodes':>8}" + "".join(f"{name:>11}" for name in ("build", "gradient", "first run", "run")))
    for model in (chain, branches, loop_body):
        for nodes in sizes:
            cells = "".join(f"{seconds / nodes * 1e6:11.2f}" for seconds in stage_seconds(model, nodes))
            print(f"{model.__name__:<10}{nodes:8}{cells}", flush=True)


if __name__ == "__main__":
    main()
