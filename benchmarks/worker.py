"""Runs workloads on one framework for `run.py`, which sends a JSON request on each line and gets one back."""

import importlib
import json
import os
import statistics
import sys
import time
import timeit

import numpy as np

from workloads import WORKLOADS, Step


def seconds_per_call(step: Step, duration: float) -> float:
    """The median over batches of calls that fill `duration`, after a quarter as long to warm up."""
    calls, start = 0, time.perf_counter()
    while time.perf_counter() < start + duration / 4:
        step()
        calls += 1
    # With the collector on, as it is in a user's program.
    timer = timeit.Timer(step, setup="import gc; gc.enable()")
    batch = max(calls // 2, 1)
    times: list[float] = []
    while sum(times) < duration:
        times.append(timer.timeit(batch))
    return statistics.median(times) / batch


def main(module_name: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # keeps what a library prints out of the replies

    def reply(value: object) -> None:
        print(json.dumps(value), file=replies, flush=True)

    module = importlib.import_module(module_name)
    reply([module.LIBRARY.__name__, module.LIBRARY.__version__])
    for line in sys.stdin:
        match json.loads(line):
            case ["prepare", name, result_path]:
                workload = WORKLOADS[name]
                step = getattr(module, workload.kind)(**workload.options)
                results = [step() for _ in range(workload.checked_calls)]
                np.save(result_path, [item.numpy() if hasattr(item, "numpy") else item for item in results])
                reply(None)
            case ["time", duration]:
                reply(seconds_per_call(step, duration))


if __name__ == "__main__":
    main(sys.argv[1])
