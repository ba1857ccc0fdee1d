"""The files from which a `Model` resumes training."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from typing import Any

from sampan.amp import GradScaler
from sampan.framework import checkpoint_files, io
from sampan.nn import Layer


def save(stem: str, network: Layer, optimizer: Any, scaler: GradScaler) -> None:
    files = [(".pdparams", network.state_dict())]
    for suffix, owner in ((".pdopt", optimizer), (".pdscaler", scaler)):
        if owner is not None and (state := owner.state_dict()):
            files.append((suffix, state))
    io.save_checkpoint(stem, files)


def stem_of(path: str | os.PathLike[str]) -> str:
    stem, suffix = os.path.splitext(path)
    return stem if suffix in (".pdparams", ".pdopt", ".pdmodel") else os.fspath(path)


def _misfits(file: str, saved: Mapping[str, Any], state: Mapping[str, Any]) -> dict[str, str]:
    reasons = {}
    for key, tensor in state.items():
        if key not in saved:
            reasons[key] = f"{file} has no {key}."
        elif list(saved[key].shape) != tensor.shape:
            reasons[key] = f"{key} has the shape {list(saved[key].shape)} in the file, not {list(tensor.shape)}."
    return reasons


def load_weights(stem: str, network: Layer, skip_mismatch: bool) -> None:
    file = stem + ".pdparams"
    if not os.path.isfile(file):
        raise AssertionError(f"Model.load: there is no file {file}.")
    saved, state = io.load(file), network.state_dict()
    misfits = _misfits(file, saved, state)
    for reason in misfits.values():
        if not skip_mismatch:
            raise ValueError(reason)
        warnings.warn(f"Skipped: {reason}", stacklevel=4)
    network.set_state_dict({key: state[key] if key in misfits else saved[key] for key in state})


def load_training_state(stem: str, optimizer: Any, scaler: GradScaler) -> None:
    if optimizer is not None and os.path.isfile(checkpoint_files.current(stem + ".pdopt")):
        optimizer.set_state_dict(io.load(stem + ".pdopt"))
    if scaler.is_enable() and os.path.isfile(checkpoint_files.current(stem + ".pdscaler")):
        scaler.load_state_dict(io.load(stem + ".pdscaler"))
