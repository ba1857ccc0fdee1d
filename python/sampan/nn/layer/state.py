"""Copying a state dict into a layer's tensors."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

import sampan
from sampan._core import Tensor
from sampan.framework.mode import outside_program

_with_data = outside_program(sampan.to_tensor)


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


def match_state(
    targets: Mapping[str, Tensor], state_dict: Mapping[str, Any]
) -> tuple[dict[str, Tensor], IncompatibleKeys]:
    """Find each target's new value, writing nothing, so that a bad entry cannot leave a model half loaded."""
    if isinstance(state_dict, str | os.PathLike):
        raise TypeError(f"The state must be a dict, but is the path {state_dict!r}. Read it with load first.")
    values: dict[str, Tensor] = {}
    for key, target in targets.items():
        value = state_dict.get(key)
        if value is None:
            warnings.warn(f"Skip loading for {key}. {key} is not found in the provided dict.", stacklevel=3)
        elif not isinstance(value, Tensor | np.ndarray | np.generic):
            raise AssertionError(f"The state of {key} must be a Tensor or an array, but is {type(value).__name__}.")
        elif list(value.shape) != list(target.shape):
            warnings.warn(
                f"Skip loading for {key}. {key} receives a shape {list(value.shape)}, "
                f"but the expected shape is {list(target.shape)}.",
                stacklevel=3,
            )
        else:
            values[key] = value if isinstance(value, Tensor) else _with_data(np.asarray(value))
    missing = [key for key in targets if key not in values]
    return values, IncompatibleKeys(missing, [key for key in state_dict if key not in values])


def write_state(targets: Mapping[str, Tensor], values: Mapping[str, Tensor]) -> None:
    for key, value in values.items():
        if value.dtype != targets[key].dtype:
            raise AssertionError(f"The dtype of {key} is {targets[key].dtype}, but the state given has {value.dtype}.")
    for key, value in values.items():
        targets[key].set_value(value)
