"""Fails unless the program built from examples/cpp serves a model as NumPy computes it.

usage: check_cpp_example.py CLASSIFY
"""

import subprocess
import sys
import tempfile

import numpy as np

import sampan

if __name__ == "__main__":
    layer = sampan.nn.Linear(4, 3)
    inputs = np.random.default_rng(0).normal(size=(6, 4))
    with tempfile.TemporaryDirectory() as folder:
        sampan.jit.save(layer, f"{folder}/net", [sampan.static.InputSpec([None, 4])])
        command = [sys.argv[1], f"{folder}/net.json", f"{folder}/net.pdiparams", "2", "4"]
        printed = subprocess.check_output(command, input=" ".join(map(str, inputs.flat)), text=True)
    scores = np.exp(inputs @ layer.weight.numpy())  # the bias starts as zero
    expected = np.stack([scores.argmax(1), scores.max(1) / scores.sum(1)], 1)
    np.testing.assert_allclose(np.loadtxt(printed.splitlines()), expected, atol=1e-5)
