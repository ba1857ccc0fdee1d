"""The part of a program that leads from some feeds to some fetches: as a program, as files, and as bytes."""

from __future__ import annotations

import io
import json
import os
import tempfile
from collections.abc import Sequence
from typing import Any

from sampan import _core
from sampan._core import Tensor
from sampan.autograd import enable_grad
from sampan.framework.io import load, save
from sampan.framework.mode import at_build_time, mode_guard
from sampan.framework.model_files import PathLike, model_paths
from sampan.framework.parameter import Parameter
from sampan.static.compiler import as_program
from sampan.static.declarations import describe
from sampan.static.executor import Executor
from sampan.static.io import load_from_file, save_to_file
from sampan.static.program import Program, program_guard, program_of
from sampan.static.scope import global_scope
from sampan.static.variables import OFFSETS_SUFFIX, data, declare

_Variables = Tensor | Sequence[Tensor]

# They choose among Paddle's ways of writing the same model.
_NEUTRAL_OPTIONS = {"clip_extra", "legacy_format", "skip_prune_program", "separate_parameters", "readable"}


def _variables(name: str, given: Any) -> list[Tensor]:
    variables = list(given) if isinstance(given, (list, tuple)) else [given]
    if not all(isinstance(variable, Tensor) for variable in variables):
        raise ValueError(f"{name} must be a variable or a list of them, but is {given!r}.")
    return variables


class _Inference:
    """What the fetches need, in evaluation form."""

    def __init__(self, feed_vars: _Variables, fetch_vars: _Variables, options: dict[str, Any]) -> None:
        if unknown := sorted(options.keys() - _NEUTRAL_OPTIONS - {"program"}):
            raise ValueError(f"the options {unknown} are not supported.")
        feeds, self.fetches = _variables("feed_vars", feed_vars), _variables("fetch_vars", fetch_vars)
        if not self.fetches:
            raise ValueError("fetch_vars must not be empty.")
        source = as_program(options.get("program") or program_of(self.fetches[0]))
        self._program = program = source.clone(for_test=True)
        self.feeds = []
        for feed in feeds:
            if program._variable(feed) is not program._feeds.get(feed.name):
                raise ValueError(f"feed_vars must come from static.data, but one is {describe(feed)}.")
            names = feed.name, feed.name + OFFSETS_SUFFIX
            self.feeds += [program._feeds[name] for name in names if name in program._feeds]
        self._run = _core.ProgramRun(program._tracer, [program._variable(fetch) for fetch in self.fetches], True)
        inputs = program._inputs()
        self._inputs = [inputs[position] for position in self._run.inputs]
        self.weights = [tensor for tensor in self._inputs if not tensor._is_traced]
        available = {*self.weights, *self.feeds}
        if absent := [tensor for tensor in self._inputs if tensor not in available]:
            raise ValueError(f"fetch_vars need {describe(absent[0])}, which is not among feed_vars.")

    def record(self, values: dict[Tensor, Tensor]) -> list[Tensor]:
        """Add it to the graph being built, with these values for its feeds and weights."""
        with enable_grad():
            return self._run.record([values[tensor] for tensor in self._inputs])

    def write(self, paths: tuple[bytes, bytes], arguments: list[Tensor], structure: dict[str, Any]) -> None:
        """Save it as a function of ``arguments``, with the values that all other weights have in the scope."""
        held = {weight: global_scope()._value_of(weight) for weight in set(self.weights) - set(arguments)}
        about = {
            value: (weight.name, isinstance(weight, Parameter), not weight.stop_gradient)
            for weight, value in held.items()
        }
        with _core.Tracer() as tracer:
            outputs = self.record(held | {item: tracer.add_input(item.shape, item.dtype, False) for item in arguments})
        names = [argument.name for argument in arguments]
        fetch_names = [f"fetch_name_{number}" for number in range(len(outputs))]
        _core.save_trace(tracer, outputs, names, fetch_names, about.__getitem__, json.dumps(structure), *paths)


def normalize_program(program: Program, feed_vars: _Variables, fetch_vars: _Variables, **kwargs: Any) -> Program:
    """A program with only what ``fetch_vars`` need, in evaluation form. Its fetches keep their names."""
    part = _Inference(feed_vars, fetch_vars, {**kwargs, "program": program})
    names = [fetch.name for fetch in part.fetches]
    normalized = Program()
    with mode_guard(True), program_guard(normalized):
        feeds = {feed: data(feed.name, feed.shape, feed.dtype) for feed in part.feeds}
        for output, name in zip(part.record(feeds | {item: item for item in part.weights}), names, strict=True):
            output.name = name
    return normalized


def save_inference_model(
    path_prefix: PathLike, feed_vars: _Variables, fetch_vars: _Variables, executor: Executor, **kwargs: Any
) -> None:
    """Write what ``fetch_vars`` need, in evaluation form, as ``path_prefix.json`` and ``path_prefix.pdiparams``.

    `load_inference_model`, ``jit.load`` and the predictor all read the pair.
    """
    paths = model_paths(path_prefix)
    part = _Inference(feed_vars, fetch_vars, kwargs)
    os.makedirs(os.path.dirname(paths[0]) or b".", exist_ok=True)
    part.write(paths, part.feeds, {})


def _program_from(model: _core.Model, parameter_count: int = 0) -> tuple[Program, list[str], list[Tensor]]:
    """The last ``parameter_count`` inputs become parameters that have no value yet."""
    program, startup = Program(), Program()
    feeds = model.inputs[: len(model.inputs) - parameter_count]
    with mode_guard(True), program_guard(program, startup), enable_grad():
        arguments = [data(name, shape, dtype) for name, shape, dtype in feeds]
        with at_build_time():
            for name, shape, dtype in model.inputs[len(feeds) :]:
                arguments.append(declare(Parameter(shape, dtype, name=name)))
            for name, value, is_parameter, trainable in model.weights:
                weight = Parameter(value, name=name, trainable=trainable) if is_parameter else value
                weight.name = name
                arguments.append(declare(weight))
                program._declared[name].value_for(global_scope())
        fetches = model.call(arguments)
        for fetch, (name, _, _) in zip(fetches, model.outputs, strict=True):
            fetch.name = name
    return program, [name for name, _, _ in feeds if not name.endswith(OFFSETS_SUFFIX)], fetches


def load_inference_model(path_prefix: PathLike, executor: Executor, **kwargs: str | None) -> list[Any]:
    """``[program, names of its feeds, its fetches]`` of a saved model, whose weights go into the scope by name.

    With ``model_filename`` and ``params_filename``, ``path_prefix`` is the folder that holds those files.
    """
    from sampan import jit

    with at_build_time():
        layer = jit.load(path_prefix, **kwargs)
    return list(_program_from(layer._forward.model))


def serialize_program(feed_vars: _Variables, fetch_vars: _Variables, **kwargs: Any) -> bytes:
    """What ``fetch_vars`` need, in evaluation form and without the values of its weights."""
    part = _Inference(feed_vars, fetch_vars, kwargs)
    with tempfile.TemporaryDirectory() as folder:
        paths = model_paths(os.path.join(folder, "model"))
        part.write(paths, part.feeds + part.weights, {"parameter_inputs": len(part.weights)})
        return load_from_file(os.fsdecode(paths[0]))


def deserialize_program(data: bytes) -> Program:
    """The program that `serialize_program` gave. Its fetches are named ``fetch_name_0`` and so on."""
    with tempfile.TemporaryDirectory() as folder:
        paths = model_paths(os.path.join(folder, "model"))
        save_to_file(os.fsdecode(paths[0]), data)
        model = _core.Model(*paths)
    return _program_from(model, json.loads(model.structure).get("parameter_inputs", 0))[0]


def serialize_persistables(feed_vars: _Variables, fetch_vars: _Variables, executor: Executor, **kwargs: Any) -> bytes:
    """The values that `serialize_program` leaves out."""
    weights = _Inference(feed_vars, fetch_vars, kwargs).weights
    save({weight.name: global_scope()._value_of(weight).numpy() for weight in weights}, buffer := io.BytesIO())
    return buffer.getvalue()


def deserialize_persistables(program: Program, data: bytes, executor: Executor) -> Program:
    """Give the variables of ``program`` the values that `serialize_persistables` gave, and return it."""
    program = as_program(program)
    program.set_state_dict(load(io.BytesIO(data), return_numpy=True))
    return program
