"""Runs workloads on one framework for `run.py`, which sends a JSON request on each line and gets one back."""

import importlib
import json
import os
import statistics
import sys
import time
import timeit
from types import ModuleType

import numpy as np

import resident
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


def prepare(module: ModuleType, name: str, mode: str, result_path: str) -> tuple[Step, dict[str, float]]:
    """Sets the workload up and saves its first results. The memory that it adds only counts in a fresh process."""
    if hasattr(module.LIBRARY, "disable_static"):  # Paddle's executor needs static mode to stay on while it is timed
        module.LIBRARY.disable_static()
    resident.reset_peak()
    workload, before, start = getattr(module, "WORKLOADS", WORKLOADS)[name], resident.peak(), time.perf_counter()
    step = getattr(module, workload.kind)(**workload.options, **({"mode": mode} if mode else {}))
    ready = time.perf_counter()
    results = [step()]
    costs = {"set-up": ready - start, "first call": time.perf_counter() - ready}
    results += [step() for _ in range(workload.checked_calls - 1)]
    costs["memory"] = resident.peak() - before
    np.save(result_path, [item.numpy() if hasattr(item, "numpy") else item for item in results])
    return step, costs


def main(module_name: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # keeps what a library prints out of the replies

    def reply(value: object) -> None:
        print(json.dumps(value), file=replies, flush=True)

    module = importlib.import_module(module_name)
    reply([module.LIBRARY.__name__, module.LIBRARY.__version__])
    steps: dict[str, Step] = {}
    for line in sys.stdin:
        match json.loads(line):
            case ["prepare", name, mode, result_path]:
                try:
                    steps[mode], costs = prepare(module, name, mode, result_path)
                    reply(costs)
                except Exception as error:
                    reply({"error": f"{type(error).__name__}: {error}"})
            case ["time", mode, duration]:
                reply(seconds_per_call(steps[mode], duration))


if __name__ == "__main__":
    main(sys.argv[1])
