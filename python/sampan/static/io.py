"""Saving and loading the values of a program's variables."""

from __future__ import annotations

import os
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sampan import _core
from sampan._core import Tensor
from sampan.framework import checkpoint_files, io
from sampan.framework.atomic_file import replacing
from sampan.framework.model_files import PathLike
from sampan.framework.parameter import Parameter
from sampan.static.compiler import CompiledProgram, as_program
from sampan.static.declarations import describe
from sampan.static.executor import Executor
from sampan.static.program import Program
from sampan.static.scope import global_scope

_AnyProgram = Program | CompiledProgram
_SUFFIXES = {"param": ".pdparams", "opt": ".pdopt"}


def is_persistable(var: Tensor) -> bool:
    """Whether ``var`` is part of its program's saved state."""
    return var.persistable


def _prefix_of(model_path: PathLike) -> str:
    path = os.fspath(model_path)
    if not os.path.basename(path):
        raise ValueError(f"the path must end in a file prefix, as in 'folder/model', but is {path!r}.")
    stem, suffix = os.path.splitext(path)
    return stem if suffix in _SUFFIXES.values() else path


def save(program: _AnyProgram, model_path: PathLike, protocol: int = 4, **configs: Any) -> None:
    """Write the parameters to ``model_path.pdparams``, and the other persistable variables to ``.pdopt``."""
    states = {suffix: as_program(program).state_dict(part) for part, suffix in _SUFFIXES.items()}
    files = ((suffix, {name: tensor.numpy() for name, tensor in state.items()}) for suffix, state in states.items())
    io.save_checkpoint(_prefix_of(model_path), files, protocol, **configs)


def load_program_state(model_path: PathLike, var_list: Sequence[Tensor] | None = None) -> dict[str, Any]:
    """The arrays that `save` wrote, by name: all, or those of ``var_list``.

    A folder is read as `save_vars` leaves it, with a file for each variable.
    """
    wanted = None if var_list is None else {variable.name for variable in var_list}
    if os.path.isdir(model_path) and not os.path.exists(f"{os.fspath(model_path)}.pdparams"):
        names = sorted(os.listdir(model_path) if wanted is None else wanted)
        return {name: _read_values(os.path.join(model_path, name), 1)[0].numpy() for name in names}
    prefix = _prefix_of(model_path)
    state = io.load(f"{prefix}.pdparams", return_numpy=True, keep_name_table=True)
    if os.path.exists(checkpoint_files.current(f"{prefix}.pdopt")):
        state |= io.load(f"{prefix}.pdopt", return_numpy=True)
    names_by_key = state.pop("StructuredToParameterName@@", {})  # as a layer's state dict has
    state = {names_by_key.get(key, key): value for key, value in state.items()}
    return {name: value for name, value in state.items() if wanted is None or name in wanted}


def set_program_state(program: _AnyProgram, state_dict: Mapping[str, Any]) -> None:
    """`Program.set_state_dict`, with a warning for names that the program does not have."""
    if unused := as_program(program).set_state_dict(state_dict):
        warnings.warn(f"the program has no variables named {unused}, so those values were not set.", stacklevel=2)


def load(
    program: _AnyProgram,
    model_path: PathLike,
    executor: Executor | None = None,
    var_list: Sequence[Tensor] | None = None,
) -> None:
    """Give the program's variables, or those of ``var_list``, the values that `save` wrote.

    Nothing changes if a parameter is missing or has another shape or dtype. Other variables may be missing.
    """
    program = as_program(program)
    state = load_program_state(model_path, var_list)
    for variable in program._persistables() if var_list is None else var_list:
        if variable.name not in state and (var_list is not None or isinstance(variable, Parameter)):
            raise ValueError(f"{os.fspath(model_path)!r} has no value for {describe(variable)}.")
    program.set_state_dict(state)


def _read_values(path: str, count: int) -> list[Tensor]:
    tensors = _core.read_weights(os.fsencode(path))
    if len(tensors) != count:
        raise ValueError(f"{path!r} holds {len(tensors)} tensors, but {count} were expected.")
    return tensors


def _files_of(
    dirname: PathLike,
    program: _AnyProgram | None,
    variables: Sequence[Tensor] | None,
    predicate: Callable[[Tensor], bool] | None,
    filename: str | None,
) -> dict[str, list[Tensor]]:
    if variables is None:
        variables = list(filter(predicate or is_persistable, as_program(program)._persistables()))
    if filename is not None:
        return {os.path.join(dirname, filename): sorted(variables, key=lambda variable: variable.name)}
    if unfit := [variable.name for variable in variables if os.path.basename(variable.name) != variable.name]:
        raise ValueError(f"the names {unfit} cannot be those of files; give a filename for all the variables.")
    return {os.path.join(dirname, variable.name): [variable] for variable in variables}


def save_vars(
    executor: Executor,
    dirname: PathLike,
    main_program: _AnyProgram | None = None,
    vars: Sequence[Tensor] | None = None,
    predicate: Callable[[Tensor], bool] | None = None,
    filename: str | None = None,
) -> None:
    """Write ``vars``, or else those that ``predicate`` accepts, in Paddle's binary form: a file each, or one."""
    os.makedirs(dirname, exist_ok=True)
    for path, variables in _files_of(dirname, main_program, vars, predicate, filename).items():
        with tempfile.TemporaryDirectory(dir=dirname) as folder:
            partial = os.path.join(folder, "values")
            values = [global_scope()._value_of(variable) for variable in variables]
            _core.write_weights(values, os.fsencode(partial), os.fsencode(path))
            os.replace(partial, path)


def load_vars(
    executor: Executor,
    dirname: PathLike,
    main_program: _AnyProgram | None = None,
    vars: Sequence[Tensor] | None = None,
    predicate: Callable[[Tensor], bool] | None = None,
    filename: str | None = None,
) -> None:
    """Read what `save_vars` wrote, given the same arguments."""
    values: dict[Tensor, Tensor] = {}
    for path, variables in _files_of(dirname, main_program, vars, predicate, filename).items():
        values.update(zip(variables, _read_values(path, len(variables)), strict=True))
    global_scope()._set_values(values)


def save_to_file(path: PathLike, content: bytes) -> None:
    """Replace a file's contents, once the new ones are whole."""
    if not isinstance(content, bytes):
        raise ValueError(f"save_to_file: content must be bytes, but is a {type(content).__name__}.")
    with replacing(path) as file:
        file.write(content)


def load_from_file(path: PathLike) -> bytes:
    """A file's contents."""
    with open(path, "rb") as file:
        return file.read()
