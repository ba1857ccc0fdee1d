"""Running a saved model."""

from __future__ import annotations

import operator
import os
import threading
from collections.abc import Sequence

from sampan import _core, version
from sampan.framework.place import HOST
from sampan.inference.config import Config
from sampan.inference.handle import Tensor


def _handle(handles: Sequence[Tensor], name: str, role: str) -> Tensor:
    for handle in handles:
        if handle._name == name:
            return handle
    raise RuntimeError(f"the model has no {role} named {name!r}; it has {[handle._name for handle in handles]}.")


class Predictor:
    """A loaded model. Any number of threads may share one, and each gets the answer to its own inputs."""

    def __init__(self, config: Config) -> None:
        if not isinstance(config, Config):
            raise TypeError(f"a predictor is made from a Config, but got {type(config).__name__}.")
        program_path, weights_path = config._files()
        model = _core.Model(os.fsencode(program_path), os.fsencode(weights_path))
        if config.use_gpu():
            model.move_to(config.gpu_device_id(), config._precision)
        else:
            model.fix_weights(config._bfloat16)
        _core.release_cached_memory()  # that of the weights as they were in the file
        self._serve(model, config._threads)

    def _serve(self, model: _core.Model, threads: int) -> None:
        self._model = model
        self._threads = threads
        self._inputs = [Tensor(*described) for described in model.inputs]
        self._outputs = [Tensor(*described) for described in model.outputs]

    def get_input_names(self) -> list[str]:
        """In the order in which ``run`` takes a list."""
        return [handle._name for handle in self._inputs]

    def get_output_names(self) -> list[str]:
        """In the order in which ``run`` returns a list."""
        return [handle._name for handle in self._outputs]

    def get_input_handle(self, name: str) -> Tensor:
        """The same handle each time."""
        return _handle(self._inputs, name, "input")

    def get_output_handle(self, name: str) -> Tensor:
        """The same handle each time. It holds the last run's result."""
        return _handle(self._outputs, name, "output")

    def run(self, inputs: Sequence[_core.Tensor] | None = None) -> list[_core.Tensor] | bool:
        """Run on the handles' data and return True, or on ``inputs`` and return the outputs.

        Other Python threads go on meanwhile.
        """
        if inputs is not None:
            if not isinstance(inputs, (list, tuple)) or not all(isinstance(item, _core.Tensor) for item in inputs):
                raise TypeError(f"run takes a list of Tensors, but got {inputs!r:.80}.")
            return self._model.run(inputs, self._threads)
        taken = [handle._mailbox.take() for handle in self._inputs]
        owners = {owner for _, owner in taken}
        owner = owners.pop() if len(owners) == 1 else threading.current_thread()
        for handle in self._outputs:
            handle._mailbox.put(None, owner)  # a run that fails leaves no earlier answer to be read
        results = self._model.run([value for value, _ in taken], self._threads)
        for handle, result in zip(self._outputs, results, strict=True):
            handle._mailbox.put(result, owner)
        return True

    def clone(self) -> Predictor:
        """Another predictor, with handles of its own and the same weights in memory."""
        twin = object.__new__(type(self))
        twin._serve(self._model, self._threads)
        return twin

    def try_shrink_memory(self) -> int:
        """Give the memory that is kept for later runs back to the system, and return how many bytes that was."""
        if (card := self._model.card) == HOST:
            return _core.release_cached_memory()
        before = _core.card_memory(card)["reserved"]
        _core.trim_card(card)
        return _core.release_cached_memory() + max(before - _core.card_memory(card)["reserved"], 0)

    def clear_intermediate_tensor(self) -> None:
        """Does nothing, as a run keeps no intermediate tensors."""


class PredictorPool:
    """``size`` predictors that share one copy of the weights."""

    def __init__(self, config: Config, size: int = 1, /) -> None:
        if operator.index(size) < 1:
            raise ValueError(f"a pool must have at least one predictor, but size is {size}.")
        first = Predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, index: int, /) -> Predictor:
        """Predictor number ``index``, from 0."""
        if not 0 <= index < len(self._predictors):
            raise ValueError(f"the pool has {len(self._predictors)} predictors, so there is no number {index}.")
        return self._predictors[index]


def create_predictor(config: Config) -> Predictor:
    """Load the model that ``config`` names."""
    return Predictor(config)


def get_version() -> str:
    """The version of Paddle whose API this is."""
    return f"version: {version.full_version}\n"
