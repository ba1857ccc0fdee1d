"""Saving a layer or a function as a graph with its weights."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import json
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sampan import _core
from sampan._core import Tensor
from sampan.autograd import enable_grad
from sampan.framework.model_files import PathLike, model_paths
from sampan.framework.parameter import Parameter
from sampan.jit.nest import leaves, map_leaves
from sampan.jit.static_function import StaticFunction
from sampan.nn import Layer
from sampan.static.input_spec import InputSpec
from sampan.tensor.conversion import to_tensor

# They choose among Paddle's ways of writing the same model.
_NEUTRAL_OPTIONS = {"clip_extra", "combine_params", "skip_forward", "input_names_after_prune", "skip_prune_program"}


@contextlib.contextmanager
def _evaluating(layer: object) -> Iterator[None]:
    layers = layer.sublayers(include_self=True) if isinstance(layer, Layer) else []
    modes = [sublayer.training for sublayer in layers]
    try:
        for sublayer in layers:
            sublayer.training = False
        yield
    finally:
        for sublayer, mode in zip(layers, modes, strict=True):
            sublayer.training = mode


def _input_names(function: Callable[..., Any], specs: Sequence[Any]) -> list[str]:
    """A spec's own name, or else that of the parameter that it is given to."""
    parameters = inspect.signature(function).parameters.values()
    positional = [item.name for item in parameters if item.kind in (item.POSITIONAL_ONLY, item.POSITIONAL_OR_KEYWORD)]
    names = []
    for position, argument in enumerate(specs):
        base = positional[position] if position < len(positional) else f"input_{position}"
        found = [leaf for leaf in leaves(argument) if isinstance(leaf, InputSpec)]
        names += [spec.name or (base if spec is argument else f"{base}_{i}") for i, spec in enumerate(found)]
    if len(set(names)) != len(names):
        raise ValueError(f"the inputs need different names, but have {names}.")
    return names


def _weight_describer() -> Callable[[Tensor], tuple[str, bool, bool]]:
    taken: set[str] = set()

    def describe(tensor: Tensor) -> tuple[str, bool, bool]:
        candidates = itertools.chain([tensor.name], (f"{tensor.name}_{n}" for n in itertools.count(1)))
        name = next(name for name in candidates if name not in taken)
        taken.add(name)
        return name, isinstance(tensor, Parameter), not tensor.stop_gradient

    return describe


def save(layer: Any, path: PathLike, input_spec: Sequence[Any] | None = None, **configs: Any) -> None:
    """Write a layer, in eval mode, or a function as ``path.json`` and ``path.pdiparams``.

    ``input_spec`` has an `InputSpec` or an example tensor for each tensor argument, and the value itself for any other.
    It can be left out if it was given to `to_static`.
    """
    if unknown := sorted(set(configs) - _NEUTRAL_OPTIONS):
        raise ValueError(f"jit.save does not support the options {unknown}.")
    if not callable(layer):
        raise TypeError(f"jit.save takes a Layer or a function, but got {type(layer).__name__}.")
    program_path, weights_path = model_paths(path)
    function = layer.forward if isinstance(layer, Layer) else layer
    if input_spec is None and isinstance(function, StaticFunction):
        input_spec = function._input_spec
    if input_spec is None:
        raise ValueError("jit.save needs an input_spec, here or in to_static, to know the model's inputs.")
    specs = map_leaves(lambda x: InputSpec(x.shape, x.dtype) if isinstance(x, Tensor) else x, list(input_spec))

    with _evaluating(layer), enable_grad(), _core.Tracer() as tracer:
        result = layer(
            *map_leaves(lambda x: tracer.add_input(x.shape, x.dtype, False) if isinstance(x, InputSpec) else x, specs)
        )
        outputs = [
            to_tensor(x) if not isinstance(x, Tensor) or x._is_weak else x for x in leaves(result) if x is not None
        ]
    os.makedirs(os.path.dirname(program_path) or b".", exist_ok=True)
    _core.save_trace(
        tracer,
        outputs,
        _input_names(function, specs),
        [f"fetch_name_{i}" for i in range(len(outputs))],
        _weight_describer(),
        json.dumps({}),
        program_path,
        weights_path,
    )
