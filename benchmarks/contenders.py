"""The processes in which frameworks run. A contender is named `framework` or `framework:mode`."""

import contextlib
import json
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Worker:
    """A framework's process. It is stopped between requests, since idle thread pools spin and would slow the next."""

    def __init__(self, name: str, python: str, stack: contextlib.ExitStack, prefix: str = "with") -> None:
        self.name = name
        script = str(Path(__file__).with_name("worker.py"))
        arguments = ["-m", "sampan", script, f"{prefix}_paddle"] if name == "sampan" else [script, f"{prefix}_{name}"]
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
