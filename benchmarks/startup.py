"""The costs that only show in a fresh process: the import, the first call, and memory."""

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from contenders import Worker, framework_of, mode_of
from table import Outcome, duration_text, judge, print_row, size_text
from workloads import SERVED, TRAINING, WORKLOADS

IMPORT_TARGET_SECONDS = 0.1
ROUNDS = 3


@dataclass(frozen=True)
class Cost:
    workload: str
    part: str  # of what a worker reports
    peer: str
    target: float  # the peer's cost over Sampan's
    text: Callable[[float], str]


TRAINED = {model: f"train-{model}" for model in TRAINING}
MODELS = TRAINED | {model: f"run-{model}" for model in SERVED}
COSTS = {
    **{
        f"first-call-{model}": Cost(workload, "first call", "jax", 10, duration_text)
        for model, workload in (TRAINED | {"loop": "gated-loop"}).items()
    },
    **{f"memory-{model}": Cost(workload, "memory", "torch", 1 / 0.7, size_text) for model, workload in MODELS.items()},
}


def measure(cost: Cost, contender: str, pythons: dict[str, str]) -> float:
    with contextlib.ExitStack() as stack:
        framework = framework_of(contender)
        results, costs = Worker(framework, pythons[framework], stack).prepare(cost.workload, mode_of(contender))
    if results is None:
        sys.exit(f"{cost.workload}: {contender} fails with {costs['error']}")
    return float(costs[cost.part])


def compare_cost(name: str, pythons: dict[str, str], rounds: int) -> Outcome | None:
    cost = COSTS[name]
    contenders = [WORKLOADS[cost.workload].ours, *([cost.peer] if cost.peer in pythons else [])]
    samples = {key: [measure(cost, key, pythons) for _ in range(min(rounds, ROUNDS))] for key in contenders}
    if cost.peer in samples:
        return judge(name, samples, cost.target, text=cost.text)
    print_row(name, samples, "", f"{cost.target:.3g}", f"needs {cost.peer}", text=cost.text)
    return None


def compare_import(rounds: int) -> Outcome:
    times: dict[str, list[float]] = {"sampan": [], "numpy": []}
    for _ in range(3 * rounds):
        for module, samples in times.items():
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", f"import {module}"], check=True)
            samples.append(time.perf_counter() - start)
    extra = statistics.median(times["sampan"]) - statistics.median(times["numpy"])
    missed = extra > IMPORT_TARGET_SECONDS
    print_row("import", times, f"{extra:+.3f} s", f"+{IMPORT_TARGET_SECONDS} s", "MISSED" if missed else "met")
    return Outcome(extra, IMPORT_TARGET_SECONDS, missed)
