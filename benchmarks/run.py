"""Times Sampan and whichever peers are installed, in turn, and prints ratios beside their targets.

Each framework has a process of its own. Results must agree before anything is timed. A ratio is the median over the
rounds of the fastest peer's time divided by Sampan's, so above 1 Sampan is faster.
"""

import argparse
import contextlib
import fnmatch
import importlib.util
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workloads import WORKLOADS

PEERS = ("numpy", "paddle", "torch", "jax", "onnxruntime", "openvino")
NO_REPORTING = {"ORT_DISABLE_TELEMETRY": "1", "OPENVINO_TELEMETRY_OPTOUT": "1"}
THREAD_VARIABLES = (
    "SAMPAN_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "FLAGS_paddle_num_threads",
)
IMPORT_TARGET_SECONDS = 0.1


class Worker:
    """A framework's process. It is stopped between requests, since idle thread pools spin and would slow the next."""

    def __init__(self, name: str, python: str, stack: contextlib.ExitStack) -> None:
        self.name = name
        script = str(Path(__file__).with_name("worker.py"))
        arguments = ["-m", "sampan", script, "with_paddle"] if name == "sampan" else [script, f"with_{name}"]
        self._process = subprocess.Popen([python, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        stack.enter_context(self._process)
        stack.callback(self._process.kill)
        library, self.version = self._reply()
        if library != name:
            sys.exit(f"{python} gave {library} when asked for {name}")

    def _reply(self) -> Any:
        assert self._process.stdout is not None
        if not (line := self._process.stdout.readline()):
            sys.exit(f"the process for {self.name} failed")
        self._process.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def _ask(self, *request: object) -> Any:
        self._process.send_signal(signal.SIGCONT)
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return self._reply()

    def prepare(self, workload: str, mode: str) -> tuple[NDArray[Any] | None, dict[str, Any]]:
        """The first results, or None if the framework failed, and what they cost."""
        with tempfile.TemporaryDirectory() as folder:
            costs = self._ask("prepare", workload, mode, f"{folder}/result.npy")
            return None if "error" in costs else np.load(f"{folder}/result.npy"), costs

    def time(self, mode: str, duration: float) -> float:
        return float(self._ask("time", mode, duration))


def framework_of(contender: str) -> str:
    return contender.partition(":")[0]


def mode_of(contender: str) -> str:
    return contender.partition(":")[2]


def duration_text(seconds: float) -> str:
    scale, unit = (1e9, "ns") if seconds < 1e-6 else (1e6, "us") if seconds < 1e-3 else (1e3, "ms")
    return f"{seconds * scale:.4g} {unit}"


def print_row(name: str, times: dict[str, list[float]], ratio: str, target: str, verdict: str) -> None:
    """Sampan's time comes first in `times`."""
    ours, *peers = ((statistics.median(samples), key) for key, samples in times.items())
    others = ", ".join(f"{key} {duration_text(seconds)}" for seconds, key in sorted(peers))
    print(f"{name:<19}{duration_text(ours[0]):>9}  {ratio:<18} {target:<8}{verdict:<8}{others}", flush=True)


def prepare_all(name: str, workers: dict[str, Worker]) -> dict[str, dict[str, Any]]:
    """The costs of each contender that runs the workload, Sampan first. All must agree."""
    workload = WORKLOADS[name]
    ours, costs = workers["sampan"].prepare(name, mode_of(workload.ours))
    if ours is None:
        sys.exit(f"{name}: {costs['error']}")
    ready = {workload.ours: costs}
    for peer in (peer for peer in workload.peers if framework_of(peer) in workers):
        theirs, costs = workers[framework_of(peer)].prepare(name, mode_of(peer))
        if theirs is None:
            print(f"{name}: {peer} fails with {costs['error'].splitlines()[0][:200]}")
            continue
        message = f"{name}: Sampan and {peer} disagree"
        np.testing.assert_allclose(
            ours, theirs, rtol=0, atol=workload.tolerance * np.abs(theirs).max(), err_msg=message
        )
        ready[peer] = costs
    return ready


def compare(name: str, workers: dict[str, Worker], options: argparse.Namespace) -> bool:
    """Prints the workload's row, and returns whether it missed its target."""
    workload, costs = WORKLOADS[name], prepare_all(name, workers)
    order = list(costs)
    peers = order[1:]
    times: dict[str, list[float]] = {key: [] for key in order}
    for _ in range(options.rounds):
        for key in order:
            times[key].append(workers[framework_of(key)].time(mode_of(key), options.seconds))
        order.append(order.pop(0))

    if not peers:
        print_row(name, times, "", f"{workload.target:g}", f"needs {', '.join(workload.peers)}")
        return False
    fastest = min(peers, key=lambda peer: statistics.median(times[peer]))
    ratios = [theirs / ours for theirs, ours in zip(times[fastest], times[workload.ours], strict=True)]
    ratio = statistics.median(ratios)
    verdict = "MISSED" if ratio < workload.target else "met"
    print_row(name, times, f"{ratio:.2f} ({min(ratios):.2f}-{max(ratios):.2f})", f"{workload.target:g}", verdict)
    if options.details:
        if workload.multiply_adds:
            print(f"    {2e-9 * workload.multiply_adds / statistics.median(times[workload.ours]):.0f} GFLOP/s")
        for key, cost in costs.items():
            spans = ", ".join(f"{part} {duration_text(cost[part])}" for part in ("set-up", "first call"))
            print(f"    {key}: {spans}, {cost['memory'] / 2**20:.0f} MiB more at the peak")
    return ratio < workload.target


def compare_import(rounds: int) -> bool:
    times: dict[str, list[float]] = {"sampan": [], "numpy": []}
    for _ in range(3 * rounds):
        for module, samples in times.items():
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", f"import {module}"], check=True)
            samples.append(time.perf_counter() - start)
    extra = statistics.median(times["sampan"]) - statistics.median(times["numpy"])
    missed = extra > IMPORT_TARGET_SECONDS
    print_row("import", times, f"{extra:+.3f} s", f"+{IMPORT_TARGET_SECONDS} s", "MISSED" if missed else "met")
    return missed


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="such as train, train-mlp, matmul-256 or '*-nt' (default: all)")
    parser.add_argument("--list", action="store_true", help="print the names and stop")
    for peer in PEERS:
        variable = f"SAMPAN_BENCH_{peer.upper()}"
        parser.add_argument(
            f"--{peer}",
            metavar="PYTHON",
            default=os.environ.get(variable) or (sys.executable if importlib.util.find_spec(peer) else None),
            help=f"an interpreter that has {peer} (default: ${variable}, or this one if it does)",
        )
    parser.add_argument("--threads", type=int, default=2, help="for every framework (default: 2)")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    parser.add_argument("--seconds", type=float, default=0.15, help="for one framework in one round (default: 0.15)")
    parser.add_argument(
        "--details",
        action="store_true",
        help="also print set-up times and memory, which mean most for a framework's first mode in its first workload",
    )
    parser.add_argument("--check", action="store_true", help="exit with status 1 if a target is missed")
    options = parser.parse_args()
    if min(options.threads, options.rounds, options.seconds) <= 0:
        parser.error("--threads, --rounds and --seconds must be positive")

    known = [*WORKLOADS, "import"]
    chosen: list[str] = []
    for pattern in options.names or ["*"]:
        matches = fnmatch.filter(known, pattern) or fnmatch.filter(known, f"{pattern}-*")
        if not matches:
            parser.error(f"no workload is named {pattern}; see --list")
        chosen += matches
    options.names = list(dict.fromkeys(chosen))
    return options


def main() -> int:
    options = parse_options()
    if options.list:
        print(*options.names, sep="\n")
        return 0
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(options.threads)), **NO_REPORTING)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that stopped workers are not left behind
    needed = {framework_of(peer) for name in options.names if name in WORKLOADS for peer in WORKLOADS[name].peers}
    pythons = {"sampan": sys.executable} | {peer: getattr(options, peer) for peer in PEERS if peer in needed}

    with contextlib.ExitStack() as stack:
        workers = {name: Worker(name, python, stack) for name, python in pythons.items() if python}
        versions = [f"{name} {worker.version}" for name, worker in workers.items() if name != "sampan"]
        print(f"{options.threads} threads, {options.rounds} rounds; peers: {', '.join(versions) or 'none'}")
        print(f"{'workload':<19}{'sampan':>9}  {'ratio (range)':<19}{'target':<16}peers")
        missed = [
            compare(name, workers, options) if name in WORKLOADS else compare_import(options.rounds)
            for name in options.names
        ]
    return 1 if options.check and any(missed) else 0


if __name__ == "__main__":
    sys.exit(main())
