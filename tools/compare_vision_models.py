"""Holds each of vision.models to PaddlePaddle's, on Paddle's own initial weights. Takes some minutes.

    python tools/compare_vision_models.py --reference PYTHON_WITH_PADDLE [-k WORD]

Keys, shapes and the spread of the initial values must agree. Errors are relative, in the Euclidean norm, against
Paddle's float64 results. Ours in float64 shows that the function is the same; in float32, that it rounds no worse.
"""

from __future__ import annotations

import argparse
import gc
import importlib
import json
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]

IMAGE_SIZES = {"LeNet": 28, "alexnet": 224, "googlenet": 224, "inception_v3": 107, "vgg": 32}
SAMPLES_PER_GRADIENT = 512
# Paddle holds constants such as a norm's epsilon in float32, whatever the dtype.
FLOAT64_LIMIT = 1e-5
FLOAT32_FLOOR = 1e-4
# On either side, rounding now and then takes an activation across zero, which moves the gradients by a hundredth.
# That depends on the weights, as a fault would not, so a model may have several draws of weights.
DRAWS = 5
OTHER_FORMS: dict[str, list[dict[str, Any]]] = {
    "LeNet": [{"num_classes": 0}],
    "alexnet": [{"num_classes": 0}],
    "densenet121": [{"num_classes": 0, "bn_size": 2, "dropout": 0.25}],
    "googlenet": [{"num_classes": 0}, {"num_classes": 0, "with_pool": False}],
    "mobilenet_v1": [{"scale": 0.75, "num_classes": 0}],
    "mobilenet_v2": [{"scale": 0.35}, {"scale": 1.3, "num_classes": 0, "with_pool": False}],
    "mobilenet_v3_large": [{"scale": 0.75}],
    "mobilenet_v3_small": [{"scale": 0.35}, {"scale": 1.25, "num_classes": 0}],
    "resnet18": [{"num_classes": 0, "with_pool": False}],
    "squeezenet1_1": [{"with_pool": False}],
    "vgg11": [{"batch_norm": True, "num_classes": 0}],
}


def cases(paddle: Any, word: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for name in sorted(paddle.vision.models.__all__):
        if (name[0].islower() or name == "LeNet") and word in name:
            yield from ((name, options) for options in [{}, *OTHER_FORMS.get(name, [])])


def describe(model: Any) -> dict[str, tuple[list[int], float]]:
    return {key: (list(value.shape), float(value.numpy().std())) for key, value in model.state_dict().items()}


def run(paddle: Any, model: Any, name: str, dtype: str) -> dict[str, Array]:
    """Norms use the batch's statistics, as in training. Dropout, being random, is off."""
    model.to(dtype=dtype)
    for layer in model.sublayers():
        layer.training = not isinstance(layer, paddle.nn.Dropout)
    random = np.random.default_rng(0)
    size = next((size for prefix, size in IMAGE_SIZES.items() if name.startswith(prefix)), 64)
    shape = (1 if size == 224 else 2, 1 if name == "LeNet" else 3, size, size)
    image = paddle.to_tensor(random.standard_normal(shape, np.float32).astype(dtype), stop_gradient=False)
    outputs = model(image)
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    loss: Any = sum((out * paddle.to_tensor(random.standard_normal(out.shape).astype(dtype))).sum() for out in outputs)
    loss.backward()
    gradients = []
    for leaf in [image, *(parameter for parameter in model.parameters() if not parameter.stop_gradient)]:
        flat = leaf.grad.numpy().ravel()
        gradients.append(flat[np.linspace(0, flat.size - 1, min(flat.size, SAMPLES_PER_GRADIENT), dtype=int)])
        leaf.clear_gradient(False)
    return {"output": np.concatenate([out.numpy().ravel() for out in outputs]), "gradient": np.concatenate(gradients)}


def record(folder: Path) -> None:
    """Runs under the reference. Each line read names a case, which it leaves in `folder`, and answers with a line."""
    paddle = importlib.import_module("paddle")
    paddle.seed(0)
    for name, options in map(json.loads, sys.stdin):
        model = getattr(paddle.vision.models, name)(**options)
        paddle.save(model.state_dict(), str(folder / "weights.pdparams"))
        facts = (describe(model), run(paddle, model, name, "float32"), run(paddle, model, name, "float64"))
        (folder / "facts").write_bytes(pickle.dumps(facts))
        del model
        gc.collect()
        print(flush=True)


def error(got: Array, want: Array) -> float:
    return float(np.linalg.norm(got - want) / np.linalg.norm(want)) if got.shape == want.shape else np.inf


def compare(sampan: Any, name: str, options: dict[str, Any], folder: Path) -> bool:
    theirs, single, double = pickle.loads((folder / "facts").read_bytes())
    model = getattr(sampan.vision.models, name)(**options)
    ours = describe(model)
    label = f"{name} {options or ''}"
    if [(key, ours[key][0]) for key in ours] != [(key, theirs[key][0]) for key in theirs]:
        print(f"{label}: FAILS: other keys or shapes")
        return False
    faults = [
        f"{key} starts with a spread of {ours[key][1]:.3g}, not {spread:.3g}"
        for key, (shape, spread) in theirs.items()
        if abs(ours[key][1] - spread) > spread * (0.01 + 5 / np.sqrt(np.prod(shape)))
    ]
    model.set_state_dict(sampan.load(str(folder / "weights.pdparams")))
    our_single, our_double = (run(sampan, model, name, dtype) for dtype in ("float32", "float64"))
    for kind, truth in double.items():
        exact, rounded, their_rounded = (error(side[kind], truth) for side in (our_double, our_single, single))
        label += f" | {kind}: float64 {exact:.0e}, float32 {rounded:.0e} (Paddle {their_rounded:.0e})"
        if not (exact <= FLOAT64_LIMIT and rounded <= max(4 * their_rounded, FLOAT32_FLOOR)):
            faults.append(f"the {kind} differs")
    print(label + (f" | FAILS: {'; '.join(faults[:4])}" if faults else ""), flush=True)
    return not faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--reference", required=True, help="an interpreter that has paddlepaddle")
    parser.add_argument("-k", default="", help="only the models with this in their name")
    parser.add_argument("--record", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.record:
        return record(arguments.record)

    sampan = importlib.import_module("sampan")
    passed = []
    with tempfile.TemporaryDirectory() as folder:
        command = [arguments.reference, "-I", "-Wignore", __file__, *sys.argv[1:], "--record", folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as reference:
            assert reference.stdin and reference.stdout
            for name, options in cases(sampan, arguments.k):
                for _ in range(DRAWS):
                    reference.stdin.write(json.dumps([name, options]).encode() + b"\n")
                    if not reference.stdout.readline():
                        sys.exit(f"The reference stopped at {name}.")
                    if agrees := compare(sampan, name, options, Path(folder)):
                        break
                passed.append(agrees)
    print(f"{sum(passed)} of {len(passed)} agree")
    sys.exit(not (passed and all(passed)))


if __name__ == "__main__":
    main()
