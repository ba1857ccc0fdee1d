"""Saving a layer or a function as a graph with its weights."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import json
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sampan import _core
from sampan._core import Tensor
from sampan.autograd import enable_grad
from sampan.framework.model_files import PathLike, model_paths
from sampan.framework.nest import leaves
from sampan.framework.parameter import Parameter
from sampan.jit import errors
from sampan.jit.arguments import (
    Arguments,
    checked_input_spec,
    keys_of_inputs,
    leaves_in,
    parameter_names,
    with_leaves_replaced,
)
from sampan.jit.capture import Capture
from sampan.jit.dense import Dense
from sampan.jit.dy2static.converters.placeholders import Partial, Placeholder, Run
from sampan.jit.dy2static.converters.trace import NeedsStopGradient
from sampan.jit.guards import IMMUTABLE
from sampan.jit.static_function import StaticFunction
from sampan.jit.structure import take_apart
from sampan.jit.translated_layer import TranslatedLayer
from sampan.nn import Layer
from sampan.static.input_spec import InputSpec
from sampan.tensor.conversion import to_tensor

# They choose among Paddle's ways of writing the same model. It too saves hooks whatever `with_hook` says.
_NEUTRAL_OPTIONS = {
    *("clip_extra", "combine_params", "skip_forward", "input_names_after_prune", "skip_prune_program", "with_hook"),
}


@contextlib.contextmanager
def _evaluating(function: Any) -> Iterator[None]:
    function = function.dygraph_function if isinstance(function, StaticFunction) else function
    layer = getattr(function, "__self__", function)
    layers = layer.sublayers(include_self=True) if isinstance(layer, Layer) else []
    modes = [sublayer.training for sublayer in layers]
    try:
        for sublayer in layers:
            sublayer.training = False
        yield
    finally:
        for sublayer, mode in zip(layers, modes, strict=True):
            sublayer.training = mode


def _example_call(function: Any, input_spec: Sequence[Any] | None) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if input_spec is None and isinstance(function, StaticFunction):
        input_spec, programs = function._input_spec, function.program_cache.concrete_programs()
        if input_spec is None and programs:
            return programs[-1]._example_call
    if input_spec is None and isinstance(getattr(function, "__self__", None), TranslatedLayer):
        input_spec = [InputSpec(shape, dtype, name) for name, shape, dtype in function.__self__._forward.model.inputs]
    if (specs := checked_input_spec(input_spec)) is None:
        raise ValueError(
            "saving needs to know the model's inputs: pass an input_spec, here or to to_static, or call the converted "
            "model first."
        )
    return tuple(specs), {}


def _as_spec(example: Any) -> Any:
    """Gradients reach every input of a saved model."""
    if not isinstance(example, (Dense, InputSpec)):
        return example
    return InputSpec(example.shape, example.dtype, example.name if isinstance(example, InputSpec) else None)


def _input_names(arguments: Sequence[tuple[str, Any]]) -> list[str]:
    """A spec's own name, or else that of the parameter that it is given to."""
    names = []
    for base, argument in arguments:
        found = [leaf for leaf in leaves_in(argument) if isinstance(leaf, InputSpec)]
        names += [spec.name or (base if spec is argument else f"{base}_{i}") for i, spec in enumerate(found)]
    if len(set(names)) != len(names):
        raise ValueError(f"the inputs need different names, but have {names}.")
    return names


def _outputs(value: Any) -> Iterator[Tensor]:
    """The tensors and numbers of a result, in order."""
    if type(value) is Partial:  # a run in which it is None has no output to give, and raises
        yield from _outputs(value.load())
    elif isinstance(value, Placeholder):
        yield value.columns[0] if type(value) is Run and len(value.columns) == 1 else value.refuse()
    elif isinstance(value, Dense) and not value._is_weak:
        yield value
    elif isinstance(value, (Dense, int, float, complex, np.ndarray, np.number, np.bool_)):
        yield to_tensor(value)
    elif not isinstance(value, Layer) and (parts := take_apart(value)) is not None:
        fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else None
        for part in parts[1] if fields is None else [getattr(value, field.name) for field in fields]:
            yield from _outputs(part)
    elif not isinstance(value, IMMUTABLE):
        raise TypeError(f"a saved model returns tensors, but this one returns a {type(value).__name__}.")


def _trace(function: Any, arguments: Arguments) -> tuple[_core.Tracer, list[Tensor]]:
    flags: dict[int, bool] = {}
    while True:
        capture = Capture(arguments, is_for_saving=True)
        try:
            with capture.tracing(function, flags) as result:
                outputs = list(_outputs(result))
            return capture.tracer, outputs
        except NeedsStopGradient as needed:
            flags[needed.position] = needed.value
        except ValueError as error:
            # Code that writes to an input can only be meant for inputs that are no leaves of a gradient.
            if "inplace strategy" not in str(error) or len(flags) == len(arguments.specs):
                raise
            flags = dict.fromkeys(range(len(arguments.specs)), True) | flags


def _weight_describer() -> Callable[[Tensor], tuple[str, bool, bool]]:
    """Gives each tensor a name of its own, which is the same in the graph of each method."""
    taken: set[str] = set()
    named: dict[int, tuple[str, Tensor]] = {}

    def describe(tensor: Tensor) -> tuple[str, bool, bool]:
        if id(tensor) not in named:
            candidates = itertools.chain([tensor.name], (f"{tensor.name}_{n}" for n in itertools.count(1)))
            named[id(tensor)] = next(name for name in candidates if name not in taken), tensor
            taken.add(named[id(tensor)][0])
        return named[id(tensor)][0], isinstance(tensor, Parameter), not tensor.stop_gradient

    return describe


def _selected(outputs: list[Tensor], output_spec: Any) -> list[Tensor]:
    if output_spec is None:
        return outputs
    if not isinstance(output_spec, (list, tuple)):
        raise TypeError(f"output_spec must be a list, but got {type(output_spec).__name__}.")
    if not output_spec or not all(type(i) is int and 0 <= i < len(outputs) for i in output_spec):
        raise ValueError(f"output_spec must list positions among the {len(outputs)} outputs, but is {output_spec}.")
    return [outputs[position] for position in output_spec]


def _methods(layer: Any, is_wanted: Callable[[Any], bool]) -> dict[str, Any]:
    """Some of a layer's, apart from ``forward``."""
    owners = [*reversed(type(layer).__mro__), layer] if isinstance(layer, Layer) else []
    members = {name: member for owner in owners for name, member in vars(owner).items()}
    names = [name for name, member in members.items() if is_wanted(member) and name != "forward"]
    return {name: getattr(layer, name) for name in names}


def _has_inputs(method: StaticFunction) -> bool:
    return method._input_spec is not None or method.get_traced_count() > 0


def _is_property(member: Any) -> bool:
    return callable(member) and getattr(member, "_is_model_property", False) is True


def _property_value(name: str, value: Any) -> Any:
    value = value.tolist() if isinstance(value, (Tensor, np.ndarray, np.generic)) else value
    if not all(isinstance(item, (int, float, str)) for item in leaves(value)):
        raise ValueError(f"the property {name} must be made of numbers and strings, but is {value!r}.")
    return value


class _Graph(NamedTuple):
    tracer: _core.Tracer
    outputs: list[Tensor]
    input_names: list[str]
    input_keys: list[list[str]]  # of each dict among the arguments, in the order in which the graph takes their tensors

    def write(self, path: PathLike, describe: Callable[[Tensor], tuple[str, bool, bool]], structure: Any) -> None:
        program_path, weights_path = model_paths(path)
        os.makedirs(os.path.dirname(program_path) or b".", exist_ok=True)
        output_names = [f"fetch_name_{i}" for i in range(len(self.outputs))]
        structure = {key: value for key, value in {**structure, "input_keys": self.input_keys}.items() if value}
        names = self.input_names, output_names
        _core.save_trace(self.tracer, self.outputs, *names, describe, json.dumps(structure), program_path, weights_path)


def _graph_of(subject: Any, input_spec: Sequence[Any] | None, output_spec: Any = None) -> _Graph:
    function = subject.forward if isinstance(subject, Layer) else subject
    args, kwargs = with_leaves_replaced(_example_call(function, input_spec), _as_spec, [])
    names = parameter_names(function, len(args))
    input_names = _input_names([*zip(names, args, strict=True), *kwargs.items()])
    input_keys = list(keys_of_inputs((*args, *kwargs.values())))
    if not input_keys and isinstance(loaded := getattr(function, "__self__", None), TranslatedLayer):
        input_keys = loaded._forward.input_keys  # its inputs are in the order that it was loaded with
    try:
        with _evaluating(subject), enable_grad():
            tracer, outputs = _trace(subject, Arguments(args, kwargs, names))
    except Exception as error:
        errors.reported(error, errors.definition_of(function))
        raise
    return _Graph(tracer, _selected(outputs, output_spec), input_names, input_keys)


def save(layer: Any, path: PathLike, input_spec: Sequence[Any] | None = None, **configs: Any) -> None:
    """Write a layer, in eval mode, or a function as ``path.json`` and ``path.pdiparams``.

    ``input_spec`` has an `InputSpec` or an example tensor for each tensor argument, and the value itself for any other.
    It can be left out if it was given to `to_static`, or if the converted model has been called. A layer's other
    converted methods whose inputs are known in that way are then saved too, each as ``path.name``.
    ``output_spec`` lists the positions of the flattened outputs to keep.
    """
    output_spec = configs.pop("output_spec", None)
    if unknown := sorted(set(configs) - _NEUTRAL_OPTIONS):
        raise ValueError(f"jit.save does not support the options {unknown}.")
    if not callable(layer):
        raise TypeError(f"jit.save takes a Layer or a function, but got {type(layer).__name__}.")
    model_paths(path)
    methods = _methods(layer, lambda member: isinstance(member, StaticFunction))
    properties = {name: _property_value(name, method()) for name, method in _methods(layer, _is_property).items()}
    main = _graph_of(layer, input_spec, output_spec)
    others = {
        name: _graph_of(method, None) for name, method in methods.items() if input_spec is None and _has_inputs(method)
    }
    describe = _weight_describer()
    for name, graph in others.items():
        graph.write(f"{os.fspath(path)}.{name}", describe, {})
    main.write(path, describe, {"methods": list(others), "properties": properties})
