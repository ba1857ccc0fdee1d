"""Writing a layer as an ONNX model."""

from __future__ import annotations

import importlib.util
import os
import tempfile
import warnings
from collections.abc import Sequence
from typing import Any

from sampan import _core, jit
from sampan.framework.model_files import PathLike, model_paths

_PADDLES_DEFAULT_OPSET = 9


def write_model(model: _core.Model, path: str, opset_version: int = _PADDLES_DEFAULT_OPSET) -> None:
    """Write a loaded model to the file ``path``."""
    if importlib.util.find_spec("onnx") is None:
        raise ImportError('writing ONNX needs the onnx package: pip install "sampan[onnx]"')
    import onnx

    from sampan.onnx import _convert

    newest = onnx.defs.onnx_opset_version()
    if not isinstance(opset_version, int) or not 1 <= opset_version <= newest:
        raise ValueError(f"opset_version must be an integer from 1 to {newest}, but is {opset_version!r}.")
    if _PADDLES_DEFAULT_OPSET != opset_version < _convert.OPSET:
        warnings.warn(
            f"opset {_convert.OPSET}, the oldest that Sampan has, is written for {opset_version}.", stacklevel=3
        )
    _convert.write(model, path, max(opset_version, _convert.OPSET))


def export(
    layer: Any, path: PathLike, input_spec: Sequence[Any] | None = None, opset_version: int = 9, **configs: Any
) -> None:
    """Write a layer, in eval mode, or a function as ``path.onnx``, with its branches and loops.

    ``input_spec`` and ``configs`` are as for `jit.save`. ``opset_version`` is a lower bound: the file has at least 18.

    Raises:
        NotImplementedError: with the list of all operators in the graph that have no translation.
    """
    model_paths(path)  # refuses a path without a file prefix
    target = os.fspath(path)
    with tempfile.TemporaryDirectory() as folder:
        prefix = os.path.join(folder, "model")
        jit.save(layer, prefix, input_spec, **configs)
        model = _core.Model(*model_paths(prefix))
    write_model(model, target if target.endswith(".onnx") else f"{target}.onnx", opset_version)
