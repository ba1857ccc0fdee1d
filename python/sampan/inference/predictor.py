"""Running a saved model."""

from __future__ import annotations

import os
from collections.abc import Sequence

from sampan import _core
from sampan.inference.config import Config
from sampan.inference.handle import Tensor


def _handle(handles: dict[str, Tensor], name: str, role: str) -> Tensor:
    if name not in handles:
        raise RuntimeError(f"the model has no {role} named {name!r}; it has {list(handles)}.")
    return handles[name]


class Predictor:
    """A loaded model. Any number of threads may share one, and each gets the answer to its own inputs."""

    def __init__(self, model: _core.Model, threads: int) -> None:
        self._model = model
        self._threads = threads
        self._inputs = {described[0]: Tensor(*described) for described in model.inputs}
        self._outputs = {described[0]: Tensor(*described) for described in model.outputs}

    def get_input_names(self) -> list[str]:
        return list(self._inputs)

    def get_output_names(self) -> list[str]:
        return list(self._outputs)

    def get_input_handle(self, name: str) -> Tensor:
        return _handle(self._inputs, name, "input")

    def get_output_handle(self, name: str) -> Tensor:
        return _handle(self._outputs, name, "output")

    def run(self, inputs: Sequence[_core.Tensor] | None = None) -> list[_core.Tensor] | bool:
        """Run on the handles' data and return True, or on ``inputs`` and return the outputs."""
        if inputs is not None:
            if not isinstance(inputs, (list, tuple)) or not all(isinstance(item, _core.Tensor) for item in inputs):
                raise TypeError(f"run takes a list of Tensors, but got {inputs!r:.80}.")
            return self._model.run(inputs, self._threads)
        for handle in self._outputs.values():
            handle._set(None)  # a run that fails leaves no earlier answer to be read
        results = self._model.run([handle._get() for handle in self._inputs.values()], self._threads)
        for handle, result in zip(self._outputs.values(), results, strict=True):
            handle._set(result)
        return True

    def clone(self) -> Predictor:
        """Another predictor, with handles of its own and the same weights in memory."""
        return Predictor(self._model, self._threads)


def create_predictor(config: Config) -> Predictor:
    """Load the model that ``config`` names."""
    if not isinstance(config, Config):
        raise TypeError(f"create_predictor takes a Config, but got {type(config).__name__}.")
    model = _core.Model(os.fsencode(config.prog_file()), os.fsencode(config.params_file()))
    return Predictor(model, config._threads)
