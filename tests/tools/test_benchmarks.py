import re
import subprocess
import sys
from pathlib import Path

RUNNER = Path(__file__).parents[2] / "benchmarks" / "run.py"


def test_every_kind_of_workload_runs():
    names = ["matmul-100-tn", "train-mlp", "eager-lenet", "chain", "add", "static-run", "static-loop"]
    names += ["memory-mlp", "first-call-loop", "import"]
    command = [sys.executable, RUNNER, "--rounds=1", "--seconds=0.001", "--paddle=", "--torch=", "--jax=", *names]
    rows = subprocess.check_output(command, text=True, timeout=120).splitlines()[2:]
    assert [row.split()[0] for row in rows] == names
    assert re.search(r"\d\.\d\d \(.*\) +0.9 +\w+ +numpy \d", rows[0])
    assert rows[2].endswith("needs paddle, torch")


def test_the_gpu_benchmark_can_be_rehearsed():
    names = ["train-mlp", "train-encoder-2"]
    options = ["--rehearse", "--rounds=1", "--seconds=0.001", "--torch=", "--jax="]
    rows = subprocess.check_output(
        [sys.executable, RUNNER.with_name("gpu.py"), *options, *names], text=True, timeout=120
    )
    assert [row.split()[0] for row in rows.splitlines()[2:]] == ["train-mlp", "first", "train-encoder-2", "first"]
