"""The models that Paddle exported, and what it computed with them."""

import numpy as np

from sampan import inference

FORMATS = ["json", "pdmodel"]
MODELS = [
    "activations",
    "arithmetic",
    "assorted",
    "control_flow",
    "convolutions",
    "decoding",
    "growing_list",
    "lookups",
    "norms",
    "recurrent",
    "reductions",
    "resizing",
    "sampling",
    "shapes",
    "spread_operands",
    "transformer",
]


def recorded_runs(prefix):
    """The inputs and the outputs of each run."""
    runs = {}
    with np.load(f"{prefix}.npz") as arrays:
        for key, array in arrays.items():
            run, role, _ = key.split("/")
            runs.setdefault(run, {"input": [], "output": []})[role].append(array)
    return [(run["input"], run["output"]) for run in runs.values()]


def assert_outputs(results, expected):
    assert len(results) == len(expected)
    for number, (result, wanted) in enumerate(zip(results, expected, strict=True)):
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype), f"output {number} is {result!r}"
        np.testing.assert_allclose(result, wanted, rtol=1e-4, atol=1e-5, err_msg=f"output {number}")


def predictor_for(*paths):
    return inference.create_predictor(inference.Config(*paths))


def predict(predictor, inputs):
    for name, array in zip(predictor.get_input_names(), inputs, strict=True):
        predictor.get_input_handle(name).copy_from_cpu(array)
    assert predictor.run() is True
    return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]
