"""`sampan inspect`, `bench` and `export`, which take a saved model."""

from __future__ import annotations

import argparse
import collections
import math
import os
import re
import resource
import statistics
import sys
import time
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from sampan import _core
from sampan.framework.dtype import DType
from sampan.framework.model_files import find_model
from sampan.tensor.conversion import to_tensor

_Port: TypeAlias = tuple[str, list[int], DType]
MODEL_ERRORS = (ValueError, RuntimeError, OSError, TypeError, IndexError, MemoryError, ImportError, ZeroDivisionError)
_OPERATORS_SHOWN = 10


def _print(line: str) -> None:
    """Names come from the file, and must not reach the terminal as control codes."""
    print("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line))


def _dtype_name(dtype: DType) -> str:
    return str(dtype).rpartition(".")[2]


def _print_ports(role: str, ports: Sequence[_Port]) -> None:
    for name, shape, dtype in ports:
        _print(f"{role:10}{name}: {_dtype_name(dtype)}{shape}")


def _megabytes(count: float) -> str:
    return f"{count / 1e6:.2f} MB"


def _inspect(arguments: argparse.Namespace) -> int:
    paths = find_model(arguments.model)
    summary = _core.summarize_program(paths[0])
    _print(f"program   {os.fsdecode(paths[0])}")
    _print(f"format    {summary['format']}")
    _print_ports("input", summary["inputs"])
    _print_ports("output", summary["outputs"])
    elements = sum(math.prod(shape) for _, shape, _ in summary["weights"])
    _print(f"weights   {len(summary['weights'])} tensors, {elements:,} elements")
    _print(f"size      {_megabytes(sum(os.path.getsize(path) for path in paths if os.path.isfile(path)))}")
    operators = collections.Counter(summary["operators"])
    _print(f"operators {operators.total()}")
    for name, count in operators.most_common():
        _print(f"{count:9} {name}{'  (missing)' if name in summary['missing'] else ''}")
    try:
        _core.Model(*paths)
    except MODEL_ERRORS as error:
        _print(f"runnable  no: {error}")
        return 1
    _print("runnable  yes")
    return 0


def _shape(text: str) -> tuple[str | None, list[int]]:
    name, _, sizes = text.rpartition("=")
    if not re.fullmatch(r"[\[(]?[\d,xX\s]*[\])]?", sizes):
        raise argparse.ArgumentTypeError(f"{text!r} is not a shape such as 1,3,224,224 or image=1x3x224x224")
    return name or None, [int(size) for size in re.findall(r"\d+", sizes)]


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def _sample_inputs(ports: Sequence[_Port], shapes: Sequence[tuple[str | None, list[int]]]) -> list[_core.Tensor]:
    names = [name for name, _, _ in ports]
    given = {name: shape for name, shape in shapes if name is not None}
    unnamed = [shape for name, shape in shapes if name is None]
    rest = [name for name in names if name not in given]
    if set(given) - set(names) or len(unnamed) > len(rest):
        raise ValueError(f"the shapes given do not go with the model's inputs, which are {names}.")
    given.update(zip(rest, unnamed, strict=False))
    inputs = []
    for name, declared, dtype in ports:
        shape = given.get(name, declared)
        if -1 in shape:
            raise ValueError(f"the input {name!r} has the shape {declared}; give its sizes with --shape.")
        # Integers come out as 0, which is valid as any index.
        inputs.append(to_tensor(np.random.default_rng(0).random(shape, "float32")).astype(dtype))
    return inputs


def _print_costliest(runs: Sequence[tuple[Any, ...]], repeats: int) -> None:
    costs: collections.Counter[str] = collections.Counter()
    calls = collections.Counter(name for name, *_ in runs)
    for name, start, end, *_ in runs:
        costs[name] += end - start
    print()
    _print(f"{'operator':24}{'calls':>6}{'ms':>10}{'share':>8}")
    for name, cost in costs.most_common(_OPERATORS_SHOWN):
        _print(f"{name:24}{calls[name] // repeats:6}{cost / repeats / 1e6:10.3f}{cost / max(costs.total(), 1):8.1%}")


def _bench(arguments: argparse.Namespace) -> int:
    start = time.perf_counter()
    model = _core.Model(*find_model(arguments.model))
    loading = time.perf_counter() - start
    inputs = _sample_inputs(model.inputs, arguments.shape)
    threads = min(arguments.threads or _core.thread_count(), _core.thread_count())

    def milliseconds() -> float:
        start = time.perf_counter()
        model.run(inputs, threads)
        return (time.perf_counter() - start) * 1e3

    first = milliseconds()
    times = [milliseconds() for _ in range(arguments.runs)]
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    _print_ports(
        "input", [(name, list(x.shape), x.dtype) for (name, _, _), x in zip(model.inputs, inputs, strict=True)]
    )
    _print(f"threads   {threads}")
    _print(f"load      {loading * 1e3:.3f} ms, and {first:.3f} ms for the first run")
    spread = f"the median of {len(times)} from {min(times):.3f} to {max(times):.3f}"
    _print(f"latency   {statistics.median(times):.3f} ms, {spread}")
    tensors = _core.memory_statistics()["peak_live_bytes"]
    _print(f"memory    {_megabytes(tensors)} of tensors at the peak, {_megabytes(resident)} for the process")

    repeats = min(arguments.runs, 5)
    _core.record_kernels(True, False)
    try:
        for _ in range(repeats):
            milliseconds()
    finally:
        _core.record_kernels(False, False)
    _print_costliest(_core.take_kernel_runs(), repeats)
    return 0


def _export(arguments: argparse.Namespace) -> int:
    from sampan.onnx._export import write_model

    paths = find_model(arguments.model)
    if os.path.realpath(os.fsencode(arguments.onnx)) in map(os.path.realpath, paths):
        raise ValueError(f"{arguments.onnx} is one of the model's own files.")
    write_model(_core.Model(*paths), arguments.onnx, arguments.opset)
    return 0


def add_commands(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    def add(name: str, action: Any, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.add_argument("model", metavar="MODEL", help="a .json or .pdmodel file, its prefix, or its folder")
        command.set_defaults(action=action)
        return command

    add("inspect", _inspect, "print inputs, outputs, operators, size and whether Sampan can run it")
    bench = add("bench", _bench, "print latency, peak memory and the costliest operators")
    bench.add_argument(
        "--shape",
        type=_shape,
        nargs="+",
        action="extend",
        default=[],
        metavar="[NAME=]SIZES",
        help="an input's shape, such as 1,3,224,224; those without a name go to the inputs in order",
    )
    bench.add_argument("--threads", type=_positive, help="default: all that the process may use")
    bench.add_argument("--runs", type=_positive, default=20, help="default: 20")
    export = add("export", _export, "write it as ONNX")
    export.add_argument("--onnx", required=True, metavar="OUT", help="the file to write")
    export.add_argument("--opset", type=_positive, default=18, help="default: 18")
