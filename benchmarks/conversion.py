"""Measures what conversion costs, and prints it beside the targets. Each first call is made in a fresh process."""

import argparse
import multiprocessing
import statistics
import sys
import time
import timeit

import sampan
from sampan import Tensor, jit
from sampan.vision.models import resnet50

FIRST_CALL_TARGET_SECONDS = 0.3
CACHED_CALL_TARGET_OPERATORS = 5


def first_call_excess(training: bool) -> float:
    net = jit.to_static(resnet50().train(training), full_graph=True)
    image, marks = sampan.rand([1, 3, 224, 224]), []
    with sampan.set_grad_enabled(training):
        for _ in range(2):
            marks.append(time.perf_counter())
            net(image)
        marks.append(time.perf_counter())
    return (marks[1] - marks[0]) - (marks[2] - marks[1])


def double(x: Tensor) -> Tensor:
    return x + x


def cached_call_ratio() -> float:
    names = {"x": sampan.ones([4]), "converted": jit.to_static(double, full_graph=True)}
    cached, eager = (
        min(timeit.repeat(text, number=5000, repeat=9, globals=names)) for text in ("converted(x)", "x + x")
    )
    return cached / eager


def report(name: str, samples: list[float], target: float, unit: str) -> bool:
    median = statistics.median(samples)
    verdict = "MISSED" if median > target else "met"
    print(f"{name:<36}{median:5.2f} {unit} ({min(samples):.2f}-{max(samples):.2f}), target {target}: {verdict}")
    return median > target


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    parser.add_argument("--check", action="store_true", help="exit with status 1 if a target is missed")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be positive")
    missed = []
    for mode, training in (("inference", False), ("training", True)):
        excesses = []
        for _ in range(options.rounds):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                excesses.append(pool.apply(first_call_excess, (training,)))
        missed.append(report(f"ResNet-50 {mode}, first call", excesses, FIRST_CALL_TARGET_SECONDS, "s more"))
    ratios = [cached_call_ratio() for _ in range(options.rounds)]
    missed.append(report("cached call of one operator", ratios, CACHED_CALL_TARGET_OPERATORS, "operators"))
    return 1 if options.check and any(missed) else 0


if __name__ == "__main__":
    sys.exit(main())
