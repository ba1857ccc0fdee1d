"""Starting jobs from tests, each in a folder of its own, where it must leave no process."""

import contextlib
import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import psutil
import pytest

HERE = Path(__file__).parent
LAUNCH = [sys.executable, "-m", "sampan.distributed.launch", "--nproc_per_node"]
MPIEXEC = [Path(sysconfig.get_path("scripts"), "mpiexec"), "-n", 2, sys.executable]
ON_RANKS = [sys.executable, "-m", "pytest", "-qx", "--tb=short", "-p", "no:cacheprovider", HERE / "on_ranks"]
ON_RANKS += ["--disable-plugin-autoload", f"--confcutdir={HERE / 'on_ranks'}", "-o", "python_files=check_*.py"]


def left_in(folder):
    return [process for process in psutil.process_iter(["cwd"]) if process.info["cwd"] == str(folder)]


def still_running(processes):
    """After a few seconds. One that has ended stays a zombie where nothing adopts orphans, as in some containers."""

    def is_running(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 5
    while (alive := list(filter(is_running, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    for process in alive:
        process.kill()
    return alive


@pytest.fixture
def run(tmp_path):
    def run(*command, **variables):
        variables = {**os.environ, "UCX_TLS": "self,sm", "OPENBLAS_NUM_THREADS": "1", **variables}
        command = list(map(str, command))
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=300)

    yield run
    assert not still_running(left_in(tmp_path))
