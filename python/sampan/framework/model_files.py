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
