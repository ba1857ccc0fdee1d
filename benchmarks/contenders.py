"""The processes in which frameworks run. A contender is named `framework` or `framework:mode`."""

import argparse
import contextlib
import importlib.util
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workloads import Workload


class Worker:
    """A framework's process. It is stopped between requests, since idle thread pools spin and would slow the next."""

    def __init__(self, name: str, python: str, stack: contextlib.ExitStack, prefix: str = "with") -> None:
        self.name = name
        script = str(Path(__file__).with_name("worker.py"))
        arguments = ["-m", "sampan", script, f"{prefix}_paddle"] if name == "sampan" else [script, f"{prefix}_{name}"]
        self._command, self._stack = [python, *arguments], stack
        self.version = self._start()

    def _start(self) -> str:
        self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._stack.enter_context(self._process)
        self._stack.callback(self._process.kill)
        library, version = self._reply()
        if library != self.name:
            sys.exit(f"{self._command[0]} gave {library} when asked for {self.name}")
        return str(version)

    def _reply(self) -> Any:
        assert self._process.stdout is not None
        if not (line := self._process.stdout.readline()):
            raise ChildProcessError(f"the process for {self.name} ended with status {self._process.wait()}")
        self._process.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def _ask(self, *request: object) -> Any:
        self._process.send_signal(signal.SIGCONT)
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return self._reply()

    def prepare(self, workload: str, mode: str) -> tuple[NDArray[Any] | None, dict[str, Any]]:
        """The first results, or None if the framework failed, and what they cost."""
        with tempfile.TemporaryDirectory() as folder:
            try:
                costs = self._ask("prepare", workload, mode, f"{folder}/result.npy")
            except ChildProcessError as crash:
                costs = {"error": str(crash)}
                self._start()
            return None if "error" in costs else np.load(f"{folder}/result.npy"), costs

    def time(self, mode: str, duration: float) -> float:
        return float(self._ask("time", mode, duration))


def prepare_all(
    name: str, workload: Workload, peers: Iterable[str], worker_of: Callable[[str], Worker]
) -> tuple[dict[str, Worker], dict[str, dict[str, Any]]]:
    """The process and the costs of each contender that runs the workload, Sampan first. All must agree."""
    workers = {workload.ours: worker_of(workload.ours)}
    ours, our_costs = workers[workload.ours].prepare(name, mode_of(workload.ours))
    if ours is None:
        sys.exit(f"{name}: {our_costs['error']}")
    costs = {workload.ours: our_costs}
    for peer in peers:
        worker = worker_of(peer)
        theirs, their_costs = worker.prepare(name, mode_of(peer))
        if theirs is None:
            print(f"{name}: {peer} fails with {their_costs['error'].splitlines()[0][:200]}")
            continue
        bound, message = workload.tolerance * np.abs(theirs).max(), f"{name}: Sampan and {peer} disagree"
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=bound, equal_nan=False, err_msg=message)
        workers[peer], costs[peer] = worker, their_costs
    return workers, costs


def time_in_turns(workers: Mapping[str, Worker], rounds: int, duration: float) -> dict[str, list[float]]:
    """Each contender's time in each round. Another one goes first each time."""
    order = list(workers)
    times: dict[str, list[float]] = {key: [] for key in order}
    for _ in range(rounds):
        for key in order:
            times[key].append(workers[key].time(mode_of(key), duration))
        order.append(order.pop(0))
    return times


def add_interpreter_option(parser: argparse.ArgumentParser, peer: str) -> None:
    variable = f"SAMPAN_BENCH_{peer.upper()}"
    parser.add_argument(
        f"--{peer}",
        metavar="PYTHON",
        default=os.environ.get(variable) or (sys.executable if importlib.util.find_spec(peer) else None),
        help=f"an interpreter that has {peer} (default: ${variable}, or this one if it does)",
    )


def framework_of(contender: str) -> str:
    return contender.partition(":")[0]


def mode_of(contender: str) -> str:
    return contender.partition(":")[2]
