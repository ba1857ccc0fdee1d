"""Rewrites the table in docs/compatibility.md of how many of Paddle's public names each namespace has.

    python tools/write_coverage.py --reference PYTHON_WITH_PADDLE

Public names are those in a module's `__all__`, and for `Tensor`, those without a leading underscore.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

import sampan
from sampan.framework.dtype import RefusedDType

PAGE = Path(__file__).parent.parent / "docs/compatibility.md"
TABLE = re.compile(r"^\| namespace \|.*\n(\|.*\n)+", re.MULTILINE)
NAMESPACES = """
    paddle Tensor amp amp.debugging audio audio.features audio.functional autograd callbacks device device.cuda
    distributed distribution fft geometric hub incubate incubate.autograd incubate.nn incubate.nn.functional inference
    io jit linalg metric nn nn.functional nn.initializer nn.utils onnx optimizer optimizer.lr profiler regularizer
    signal sparse sparse.nn sparse.nn.functional static static.nn sysconfig text utils vision vision.datasets
    vision.models vision.ops vision.transforms
"""
MOST_NAMES_LISTED = 16
# Runs under the reference, with the namespaces as its arguments.
QUERY = """
import importlib, json, sys, paddle
def names(path):
    if path == "Tensor":
        return [name for name in dir(paddle.Tensor) if name[0] != "_"]
    return importlib.import_module(path if path == "paddle" else "paddle." + path).__all__
print(json.dumps({path: sorted(set(names(path))) for path in sys.argv[1:]}))
"""


def is_offered(path: str, name: str) -> bool:
    found: object = sampan
    for part in [*([] if path == "paddle" else path.split(".")), name]:
        if not hasattr(found, part):
            return False
        found = getattr(found, part)
    return not isinstance(found, RefusedDType)


def table(names: dict[str, list[str]]) -> str:
    rows = ["| namespace | offered | missing |", "| --- | --- | --- |"]
    for path, wanted in names.items():
        missing = [f"`{name}`" for name in wanted if not is_offered(path, name)]
        if len(missing) > MOST_NAMES_LISTED:
            missing[MOST_NAMES_LISTED:] = [f"and {len(missing) - MOST_NAMES_LISTED} more"]
        count = sum(is_offered(path, name) for name in wanted)
        rows.append(f"| `{path}` | {count} of {len(wanted)} | {', '.join(missing)} |")
    return "\n".join(rows) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--reference", required=True, help="an interpreter that has paddlepaddle")
    answer = subprocess.check_output([parser.parse_args().reference, "-IWignore", "-c", QUERY, *NAMESPACES.split()])
    rows = table(json.loads(answer.splitlines()[-1]))
    page, count = TABLE.subn(lambda _: rows, PAGE.read_text("utf-8"))
    if count != 1:
        sys.exit(f"{PAGE} must have one table whose first column is `namespace`, but has {count}.")
    PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
