"""The pair of files that a saved model is."""

from __future__ import annotations

import os
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


def model_paths(prefix: PathLike) -> tuple[bytes, bytes]:
    """The paths of the program and of the weights."""
    prefix = os.fspath(prefix)
    if not os.path.basename(prefix):
        raise ValueError(f"the path must end in a file prefix, as in 'folder/model', but is {prefix!r}.")
    return os.fsencode(f"{prefix}.json"), os.fsencode(f"{prefix}.pdiparams")


_PROGRAM_SUFFIXES = (".json", ".pdmodel")  # where there are both, the first is read


def find_model(path: PathLike) -> tuple[bytes, bytes]:
    """The paths to read for a prefix, a program file, or a folder that holds one model. They need not exist."""
    prefix = os.fspath(path)
    stem, suffix = os.path.splitext(prefix)
    programs = [prefix + suffix for suffix in _PROGRAM_SUFFIXES if os.path.isfile(prefix + suffix)]
    if programs:
        return os.fsencode(programs[0]), os.fsencode(f"{prefix}.pdiparams")
    if os.path.isdir(prefix):
        return find_model(_prefix_in(prefix))
    if suffix.lower() in _PROGRAM_SUFFIXES:
        return os.fsencode(prefix), os.fsencode(f"{stem}.pdiparams")
    return model_paths(prefix)


def _prefix_in(folder: str) -> str:
    names = [os.path.splitext(name) for name in os.listdir(folder) if os.path.isfile(os.path.join(folder, name))]
    stems = {stem for stem, suffix in names if suffix in _PROGRAM_SUFFIXES}
    stems = {stem for stem in stems if (stem, ".pdiparams") in names} or stems  # other JSON may lie beside a model
    if len(stems) != 1:
        raise ValueError(f"the folder {folder!r} must hold one .json or .pdmodel model, but has {sorted(stems)}.")
    return os.path.join(folder, stems.pop())
