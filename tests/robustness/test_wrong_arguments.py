"""`SAMPAN_LONG_TESTS=1` sweeps every case of every row, also as a graph, which takes minutes."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sampan
from tests.ops.spec import Case, OpSpec, rand
from tests.robustness import sweep
from tests.robustness.children import LONG

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")


@pytest.mark.parametrize("options", [["--whole"], ["--whole", "--graph"]] if LONG else [[]])
def test_no_wrong_argument_crashes_or_hangs(options):
    command = [sys.executable, "-m", sweep.__name__, *options]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_sweep_finds_a_crash_and_a_hang(monkeypatch):
    def fragile(x, count=3):
        if x.shape == [0]:
            os.abort()
        if count == 2**62:
            sum(itertools.repeat(0))
        return x

    monkeypatch.setattr(sweep, "PROCESSOR_SECONDS", 0.3)
    calls, faults = sweep.sweep_row(OpSpec(fragile, ref=abs, cases=[Case(rand(2, 3))]), whole=False)
    assert calls > 50
    assert faults == [
        "case 0, fragile: argument 0 of shape [0]: SIGABRT",
        f"case 0, fragile: argument count {2**62}: hangs",
    ]


@pytest.mark.parametrize("call", [sampan.nn.LSTM(2, 2), sampan.zeros_like, lambda x: sampan.bmm(x, x)])
def test_an_array_in_place_of_a_tensor_is_named(call):
    with pytest.raises(TypeError, match="Expected a Tensor, but got .*ndarray"):
        call(np.ones((1, 2, 2), "float32"))


def test_too_many_parts_are_refused():
    with pytest.raises(ValueError, match=f"unbind: cannot cut into {2**40} tensors"):
        sampan.unbind(sampan.zeros([2**40, 0]))
