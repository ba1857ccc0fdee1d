"""The rows that the benchmark prints."""

import statistics
from collections.abc import Callable
from typing import NamedTuple


class Outcome(NamedTuple):
    ratio: float
    target: float
    missed: bool


def duration_text(seconds: float) -> str:
    scale, unit = (1e9, "ns") if seconds < 1e-6 else (1e6, "us") if seconds < 1e-3 else (1e3, "ms")
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * scale:.4g} {unit}"


def size_text(size: float) -> str:
    return f"{size / 2**20:.1f} MiB"


def print_heading() -> None:
    print(f"{'workload':<23}{'sampan':>10} {'floor':>5}  {'ratio (range)':<19}{'target':<16}peers")


def print_row(
    name: str,
    samples: dict[str, list[float]],
    ratio: str,
    target: str,
    verdict: str,
    floor: float = 0,
    text: Callable[[float], str] = duration_text,
) -> None:
    """Sampan comes first in `samples`. `floor` is the least time that the machine allows, where that is known."""
    (ours, _), *peers = ((statistics.median(values), key) for key, values in samples.items())
    others = ", ".join(f"{key} {text(value)}" for value, key in sorted(peers))
    share = f"{floor / ours:.0%}" if floor else ""
    print(f"{name:<23}{text(ours):>10} {share:>5}  {ratio:<18} {target:<8}{verdict:<8}{others}", flush=True)


def judge(
    name: str,
    samples: dict[str, list[float]],
    target: float,
    floor: float = 0,
    text: Callable[[float], str] = duration_text,
) -> Outcome:
    """Prints the row. Its ratio is the median over the rounds of the best peer's sample divided by Sampan's."""
    ours, *peers = samples.values()
    ratios = [theirs / mine for theirs, mine in zip(min(peers, key=statistics.median), ours, strict=True)]
    ratio = statistics.median(ratios)
    spread = f"{ratio:.2f} ({min(ratios):.2f}-{max(ratios):.2f})"
    print_row(name, samples, spread, f"{target:.3g}", "MISSED" if ratio < target else "met", floor, text)
    return Outcome(ratio, target, ratio < target)
