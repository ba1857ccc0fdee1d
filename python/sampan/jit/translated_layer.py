"""A saved model as a layer."""

from __future__ import annotations

import functools
import json
import os
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sampan import _core
from sampan._core import Tensor
from sampan.framework.model_files import PathLike, find_model, model_paths
from sampan.framework.nest import leaves
from sampan.framework.parameter import Parameter
from sampan.framework.place import move_in_place
from sampan.jit.results import list_elements
from sampan.nn import Layer
from sampan.tensor.conversion import to_tensor

_PLAIN = frozenset({Tensor})


class _Method(NamedTuple):
    model: _core.Model
    input_names: list[str]
    input_keys: list[list[str]]
    weight_keys: list[str]

    def __deepcopy__(self, memo: object) -> _Method:
        return self  # a graph never changes


class TranslatedLayer(Layer):
    """What `load` returns. It can be called, fine-tuned and saved again.

    The graph is the one saved, in eval mode: `train` does not bring dropout back.
    """

    def __init__(self, model: _core.Model, methods: dict[str, _core.Model] | None = None) -> None:
        super().__init__()
        self._weight_keys: dict[str, str] = {}  # by the saved name, which the graphs of all methods share
        self._forward = self._adopt(model)
        for name, method in (methods or {}).items():
            setattr(self, name, functools.partial(self._run, self._adopt(method)))
        self.eval()

    def _adopt(self, model: _core.Model) -> _Method:
        keys = []
        for name, data, is_parameter, trainable in model.weights:
            if name not in self._weight_keys:
                move_in_place(data, _core.current_card())
                key = self._weight_keys[name] = f"{'param' if is_parameter else 'buffer'}_{len(self._weight_keys)}"
                if is_parameter:
                    self.add_parameter(key, Parameter(data, name=name, trainable=trainable))
                else:
                    data.name = name
                    self.register_buffer(key, data)
            keys.append(self._weight_keys[name])
        return _Method(model, [name for name, _, _ in model.inputs], _input_keys_of(model), keys)

    def forward(self, *inputs: Any, **named: Any) -> Any:
        """The saved outputs, flattened: a tensor, or a list if there are several."""
        return self._run(self._forward, *inputs, **named)

    def _run(self, method: _Method, /, *inputs: Any, **named: Any) -> Any:
        is_plain = not named and len(inputs) == len(method.input_names) and _PLAIN.issuperset(map(type, inputs))
        tensors = inputs if is_plain else _matched(method, inputs, named)
        outputs = method.model.call([*tensors, *[getattr(self, key) for key in method.weight_keys]])
        if len(outputs) == 1 and not outputs[0]._is_list:
            return outputs[0]
        return [item for output in outputs for item in (_elements(output) if output._is_list else [output])]


def _matched(method: _Method, inputs: tuple[Any, ...], named: dict[str, Any]) -> list[Tensor]:
    """The tensors that the graph takes, from arguments that are nested, named or arrays."""
    values = list(_in_saved_order(inputs, list(method.input_keys)))
    given = [value for value in values if _is_data(value)]
    given += [named.pop(name) for name in method.input_names[len(given) :] if name in named]
    if named or len(given) != len(method.input_names):
        raise ValueError(f"the model takes the tensors {method.input_names}, but got {len(given)}, and {list(named)}.")
    if others := [value for value in values if value is not None and not _is_data(value)]:
        warnings.warn(f"the model reads tensors only, and not {others}: saving fixed all else.", stacklevel=3)
    return [value if isinstance(value, Tensor) else to_tensor(value) for value in given]


def _is_data(value: object) -> bool:
    return isinstance(value, (Tensor, np.ndarray))


def _in_saved_order(value: Any, saved_keys: list[list[str]]) -> Iterator[Any]:
    """The leaves, with a dict's in the order that the model was saved with. Each of ``saved_keys`` serves one dict."""
    if isinstance(value, dict):
        keys = [str(key) for key, item in value.items() if any(map(_is_data, leaves(item)))]
        order = next((saved for saved in saved_keys if set(saved) == set(keys)), None)
        if order is not None:
            saved_keys.remove(order)
        places = {key: place for place, key in enumerate(order or ())}
        value = [value[key] for key in sorted(value, key=lambda key: places.get(str(key), len(places)))]
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from _in_saved_order(item, saved_keys)
    else:
        yield value


def _elements(items: Tensor) -> list[Tensor]:
    """Those of a list whose length depends on the inputs."""
    return [item if isinstance(item, Tensor) else to_tensor(item) for item in list_elements(items)]


def load(path: PathLike, **configs: str | None) -> TranslatedLayer:
    """Read the model that `save` wrote under the prefix ``path``.

    With ``model_filename`` and ``params_filename``, ``path`` is the folder that holds those files.
    """
    if unknown := sorted(set(configs) - {"model_filename", "params_filename"}):
        raise ValueError(f"jit.load does not support the options {unknown}.")
    if any(configs.values()):
        files = configs.get("model_filename") or "model.json", configs.get("params_filename") or "model.pdiparams"
        program_path, weights_path = (os.fsencode(os.path.join(path, name)) for name in files)
    else:
        program_path, weights_path = find_model(path)
    if not os.path.exists(program_path):
        advice = " That is a state dict, which load reads." if os.fspath(path).endswith(".pdparams") else ""
        raise ValueError(f"there is no saved model at {os.fsdecode(program_path)!r}.{advice}")
    model = _core.Model(program_path, weights_path)
    prefix = os.path.splitext(os.fsdecode(program_path))[0]
    return TranslatedLayer(model, {name: _core.Model(*model_paths(f"{prefix}.{name}")) for name in _methods_of(model)})


def _listed_in(model: _core.Model, field: str) -> Any:
    structure = json.loads(model.structure or "null")
    return structure.get(field, []) if isinstance(structure, dict) else []


def _are_strings(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _input_keys_of(model: _core.Model) -> list[list[str]]:
    keys = _listed_in(model, "input_keys")
    if not isinstance(keys, list) or not all(map(_are_strings, keys)):
        raise ValueError(f"the saved model's input_keys must be lists of strings, but are {keys!r}.")
    return keys


def _methods_of(model: _core.Model) -> list[str]:
    names = _listed_in(model, "methods")
    if not _are_strings(names) or not all(name.isidentifier() for name in names):
        raise ValueError(f"the saved model's methods must be a list of names, but are {names!r}.")
    # One that would hide a member of every layer is loaded on its own, from ``path.name``.
    return [name for name in names if not hasattr(TranslatedLayer, name) and not name.startswith("_")]
