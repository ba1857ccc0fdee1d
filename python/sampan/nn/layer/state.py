"""A layer's tensors as a state dict, and back."""

from __future__ import annotations

import os
import warnings
from collections import OrderedDict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import sampan
from sampan._core import Tensor
from sampan.framework.mode import outside_program

if TYPE_CHECKING:
    from sampan.nn.layer.layers import Layer

_with_data = outside_program(sampan.to_tensor)


class IncompatibleKeys(NamedTuple):
    """The layer's keys that were not loaded, and the given ones that were not used."""

    missing_keys: list[str]
    unexpected_keys: list[str]


def collect_state(
    layer: Layer,
    destination: dict[str, Tensor] | None = None,
    include_sublayers: bool = True,
    prefix: str = "",
    use_hook: bool = False,
    keep_vars: bool = True,
    all_buffers: bool = False,
) -> dict[str, Tensor]:
    state = OrderedDict() if destination is None else destination
    skipped = () if all_buffers else layer._non_persistable_buffer_names_set
    buffers = [item for item in layer._buffers.items() if item[0] not in skipped]
    for name, tensor in (*layer._parameters.items(), *buffers):
        if tensor is not None:
            state[prefix + name] = tensor if keep_vars else tensor.detach()
    for name, child in layer._sub_layers.items() if include_sublayers else ():
        if child is not None:
            state.update(collect_state(child, None, True, f"{prefix}{name}.", use_hook, keep_vars, all_buffers))
    for hook in layer._state_dict_hooks.values() if use_hook else ():
        if (result := hook(state)) is not None:
            state = result
    return state


def _match(targets: Mapping[str, Tensor], state_dict: Mapping[str, Any]) -> tuple[dict[str, Tensor], IncompatibleKeys]:
    """Find each target's new value, writing nothing, so that a bad entry cannot leave a model half loaded."""
    if isinstance(state_dict, str | os.PathLike):
        raise TypeError(f"The state must be a dict, but is the path {state_dict!r}. Read it with load first.")
    values: dict[str, Tensor] = {}
    for key, target in targets.items():
        value = state_dict.get(key)
        if value is None:
            warnings.warn(f"Skip loading for {key}. {key} is not found in the provided dict.", stacklevel=4)
        elif not isinstance(value, Tensor | np.ndarray | np.generic):
            raise AssertionError(f"The state of {key} must be a Tensor or an array, but is {type(value).__name__}.")
        elif list(value.shape) != list(target.shape):
            warnings.warn(
                f"Skip loading for {key}. {key} receives a shape {list(value.shape)}, "
                f"but the expected shape is {list(target.shape)}.",
                stacklevel=4,
            )
        else:
            values[key] = value if isinstance(value, Tensor) else _with_data(np.asarray(value))
    missing = [key for key in targets if key not in values]
    return values, IncompatibleKeys(missing, [key for key in state_dict if key not in values])


def _write(targets: Mapping[str, Tensor], values: Mapping[str, Tensor]) -> None:
    for key, value in values.items():
        if value.dtype != targets[key].dtype:
            raise AssertionError(f"The dtype of {key} is {targets[key].dtype}, but the state given has {value.dtype}.")
    for key, value in values.items():
        targets[key].set_value(value)


def set_state(layer: Layer, state_dict: Mapping[str, Any], by_path: bool) -> tuple[list[str], list[str]]:
    targets = collect_state(layer)
    if not by_path:
        targets = {tensor.name: tensor for tensor in targets.values()}
    values, keys = _match(targets, state_dict)
    _write(targets, values)
    return keys.missing_keys, keys.unexpected_keys


def load_state(layer: Layer, state_dict: Mapping[str, Any], strict: bool, assign: bool) -> IncompatibleKeys:
    targets = collect_state(layer)
    values, keys = _match(targets, state_dict)
    if strict and any(keys):
        raise RuntimeError(
            f"Cannot load the state of {type(layer).__name__}. "
            f"Missing key(s): {keys.missing_keys}. Unexpected key(s): {keys.unexpected_keys}."
        )
    if assign:
        for key, value in values.items():
            targets[key]._replace_data(value.detach())
    else:
        _write(targets, values)
    return keys
