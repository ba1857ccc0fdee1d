"""A saved model as a layer."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from sampan import _core
from sampan._core import Tensor
from sampan.framework.model_files import PathLike, find_model
from sampan.framework.parameter import Parameter
from sampan.jit.nest import leaves
from sampan.jit.results import list_elements
from sampan.nn import Layer
from sampan.tensor.conversion import to_tensor


class TranslatedLayer(Layer):
    """What `load` returns. It can be called, fine-tuned and saved again.

    The graph is the one saved, in eval mode: `train` does not bring dropout back.
    """

    def __init__(self, model: _core.Model) -> None:
        super().__init__()
        self._model = model
        self._input_names = [name for name, _, _ in model.inputs]
        self._weight_keys = []
        for number, (name, data, is_parameter, trainable) in enumerate(model.weights):
            if is_parameter:
                key = f"param_{number}"
                self.add_parameter(key, Parameter(data, name=name, trainable=trainable))
            else:
                key = f"buffer_{number}"
                data.name = name
                self.register_buffer(key, data)
            self._weight_keys.append(key)
        self.eval()

    def forward(self, *inputs: Any, **named: Any) -> Any:
        """The saved outputs, flattened: a tensor, or a list if there are several."""
        given = [leaf for leaf in leaves(inputs) if isinstance(leaf, (Tensor, np.ndarray))]
        given += [named.pop(name) for name in self._input_names[len(given) :] if name in named]
        if named or len(given) != len(self._input_names):
            raise ValueError(
                f"the model takes the tensors {self._input_names}, but got {len(given)}, and {list(named)}."
            )
        tensors = [value if isinstance(value, Tensor) else to_tensor(value) for value in given]
        outputs = self._model.call(tensors + [getattr(self, key) for key in self._weight_keys])
        if len(outputs) == 1 and not outputs[0]._is_list:
            return outputs[0]
        return [item for output in outputs for item in (_elements(output) if output._is_list else [output])]


def _elements(items: Tensor) -> list[Tensor]:
    """Those of a list whose length depends on the inputs."""
    return [item if isinstance(item, Tensor) else to_tensor(item) for item in list_elements(items)]


def load(path: PathLike, **configs: str) -> TranslatedLayer:
    """Read the model that `save` wrote under the prefix ``path``.

    With ``model_filename`` and ``params_filename``, ``path`` is the folder that holds those files.
    """
    if unknown := sorted(set(configs) - {"model_filename", "params_filename"}):
        raise ValueError(f"jit.load does not support the options {unknown}.")
    if configs:
        files = configs.get("model_filename", "model.json"), configs.get("params_filename", "model.pdiparams")
        program_path, weights_path = (os.fsencode(os.path.join(path, name)) for name in files)
    else:
        program_path, weights_path = find_model(path)
    if not os.path.exists(program_path):
        raise ValueError(f"there is no saved model at {os.fsdecode(program_path)!r}.")
    return TranslatedLayer(_core.Model(program_path, weights_path))
