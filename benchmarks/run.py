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

PEERS = ("numpy", "paddle", "torch")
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

    def prepare(self, workload: str) -> NDArray[Any]:
        with tempfile.TemporaryDirectory() as folder:
            self._ask("prepare", workload, f"{folder}/result.npy")
            return np.asarray(np.load(f"{folder}/result.npy"))

    def time(self, duration: float) -> float:
        return float(self._ask("time", duration))


def duration_text(seconds: float) -> str:
    scale, unit = (1e9, "ns") if seconds < 1e-6 else (1e6, "us") if seconds < 1e-3 else (1e3, "ms")
    return f"{seconds * scale:.4g} {unit}"


def print_row(name: str, times: dict[str, list[float]], ratio: str, target: str, verdict: str) -> None:
    cells = [duration_text(statistics.median(times[key])) if key in times else "" for key in ("sampan", *PEERS)]
    print(f"{name:<16}{''.join(f'{cell:>11}' for cell in cells)}  {ratio:<19}{target:<8}{verdict}", flush=True)


def compare(name: str, workers: dict[str, Worker], rounds: int, duration: float) -> bool:
    """Prints the workload's row, and returns whether it missed its target."""
    workload = WORKLOADS[name]
    peers = [peer for peer in workload.peers if peer in workers]
    ours = workers["sampan"].prepare(name)
    for peer in peers:
        theirs = workers[peer].prepare(name)
        message = f"{name}: Sampan and {peer} disagree"
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=5e-4 * np.abs(theirs).max(), err_msg=message)

    order = ["sampan", *peers]
    times: dict[str, list[float]] = {key: [] for key in order}
    for _ in range(rounds):
        for key in order:
            times[key].append(workers[key].time(duration))
        order.append(order.pop(0))

    absent = ", ".join(peer for peer in workload.peers if peer not in peers)
    if not peers:
        print_row(name, times, "", f"{workload.target:g}", f"needs {absent}")
        return False
    fastest = min(peers, key=lambda peer: statistics.median(times[peer]))
    ratios = [theirs / ours for theirs, ours in zip(times[fastest], times["sampan"], strict=True)]
    ratio = statistics.median(ratios)
    verdict = ("MISSED" if ratio < workload.target else "met") + (f", without {absent}" if absent else "")
    print_row(name, times, f"{ratio:.2f} ({min(ratios):.2f}-{max(ratios):.2f})", f"{workload.target:g}", verdict)
    return ratio < workload.target


def compare_import(rounds: int) -> bool:
    times: dict[str, list[float]] = {"numpy": [], "sampan": []}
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
    parser.add_argument("names", nargs="*", help="such as mlp, matmul, matmul-256 or '*-nt' (default: all)")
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
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(options.threads)))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that stopped workers are not left behind
    needed = {peer for name in options.names if name in WORKLOADS for peer in WORKLOADS[name].peers}
    pythons = {"sampan": sys.executable} | {peer: getattr(options, peer) for peer in PEERS if peer in needed}

    with contextlib.ExitStack() as stack:
        workers = {name: Worker(name, python, stack) for name, python in pythons.items() if python}
        versions = [f"{name} {worker.version}" for name, worker in workers.items() if name != "sampan"]
        print(f"{options.threads} threads, {options.rounds} rounds; peers: {', '.join(versions) or 'none'}")
        print(f"{'workload':<16}{''.join(f'{key:>11}' for key in ('sampan', *PEERS))}  {'ratio (range)':<19}target")
        missed = [
            compare(name, workers, options.rounds, options.seconds)
            if name in WORKLOADS
            else compare_import(options.rounds)
            for name in options.names
        ]
    return 1 if options.check and any(missed) else 0


if __name__ == "__main__":
    sys.exit(main())
