"""Mixed precision in a `Model`."""

from __future__ import annotations

import contextlib
import inspect
from typing import Any

from sampan import amp
from sampan._core import Tensor
from sampan.nn import Layer
from sampan.tensor._precision import widened

_CAST_OPTIONS = ("level", "dtype", "custom_white_list", "custom_black_list", "use_promote")
_SCALER_OPTIONS = tuple(inspect.signature(amp.GradScaler).parameters)


class Precision:
    """What the ``amp_configs`` of `Model.prepare` ask for. At level "O0" everything passes through."""

    def __init__(self, configs: str | dict[str, Any] | None) -> None:
        options: dict[str, Any] = {"level": configs} if isinstance(configs, str) else configs or {"level": "O0"}
        self._level = options.get("level", "O1")
        if self._level not in ("O0", "O1", "O2"):
            raise ValueError(f"The level of amp_configs must be 'O0', 'O1' or 'O2', but is {self._level!r}.")
        if self._level != "O0" and (unknown := [key for key in options if key not in _CAST_OPTIONS + _SCALER_OPTIONS]):
            raise ValueError(f"amp_configs takes {[*_CAST_OPTIONS, *_SCALER_OPTIONS]}, but has {unknown}.")
        self._casting = {key: options[key] for key in _CAST_OPTIONS if key in options}
        scaling = {key: options[key] for key in _SCALER_OPTIONS if key in options}
        self.scaler = amp.GradScaler(False) if self._level == "O0" else amp.GradScaler(**scaling)

    def decorate(self, network: Layer, optimizer: Any) -> None:
        if self._level == "O2":
            amp.decorate(network, optimizer, "O2", self._casting.get("dtype", "float16"))

    def _casts(self, training: bool) -> bool:
        # At "O2" the weights are halves, which float32 inputs meet only by a cast.
        return self._level == "O2" or (self._level == "O1" and training)

    def casting(self, training: bool = False) -> contextlib.AbstractContextManager[None]:
        """The context in which to call the network."""
        return amp.auto_cast(**self._casting) if self._casts(training) else contextlib.nullcontext()

    def restored(self, outputs: list[Any], training: bool) -> list[Any]:
        """The network's outputs in float32 again, which is what the loss, the metrics and the caller expect."""
        if not self._casts(training):
            return outputs
        return [widened(output) if isinstance(output, Tensor) else output for output in outputs]
