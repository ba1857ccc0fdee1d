"""Fails if code built for a wider instruction set could be linked into code that runs on every processor.

The linker keeps one copy of each inline function or template instance. If an AVX object file defines one whose name
does not mention its instruction set, that may be the copy, and older processors die of an illegal instruction.

usage: check_instruction_sets.py BUILD_FOLDER
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path


def shared_functions(object_file: Path, isa: str) -> list[str]:
    listing = subprocess.check_output(["nm", "--demangle", "--defined-only", object_file], text=True)
    names = re.findall(r"^\w+ W (.*)$", listing, re.MULTILINE)
    # Clang's helper only calls std::terminate.
    return [name for name in names if f"::{isa}::" not in name and name != "__clang_call_terminate"]


def faults(build: Path) -> Iterator[str]:
    found = set()
    for entry in json.loads((build / "compile_commands.json").read_text("utf-8")):
        if match := re.search(r"-DSAMPAN_ISA=(\w+)", entry["command"]):
            found.add(isa := match[1])
            for name in shared_functions(Path(entry["directory"], entry["output"]), isa) if isa != "baseline" else ():
                yield f"{entry['file']}, built for {isa}, defines {name}"
    if not found:
        yield f"{build} has no code that is built per instruction set"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
