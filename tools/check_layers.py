"""Fails if a layer includes a header of one that is built on it, or if any but the bindings includes Python.

Nothing outside the CUDA folder may include a header of that, either.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = ["core", "kernels", "ir", "ops", "autograd", "passes", "formats", "runtime", "bindings"]
CUDA = "kernels/cuda/"
INCLUDE = re.compile(r'\s*#\s*include\s*["<](?:sampan/)?([^">]+)[">]')


def layer_of(header: str) -> str:
    return "bindings" if header == "Python.h" or header.startswith("nanobind/") else header.partition("/")[0]


def faults(root: Path) -> Iterator[str]:
    for base in (root / "include/sampan", root / "src"):
        for path in sorted(path for path in base.rglob("*") if path.suffix in (".h", ".cuh", ".cpp")):
            own = path.relative_to(base).parts[0]
            if own == "sampan.h":  # the whole library, for its users
                own = "runtime"
            if own not in LAYERS:
                yield f"{path}: belongs to no layer"
                continue
            for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
                if not (include := INCLUDE.match(line)):
                    continue
                if ".." in include[1]:
                    yield f"{path}:{number}: name {include[1]} from its layer down"
                elif include[1].startswith(CUDA) and not path.is_relative_to(base / CUDA):
                    yield f"{path}:{number}: a GPU is reached through sampan/core/gpu.h, not {include[1]}"
                elif layer_of(include[1]) in LAYERS[LAYERS.index(own) + 1 :]:
                    yield f"{path}:{number}: {own} cannot depend on {layer_of(include[1])}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).parent.parent)) or None)
