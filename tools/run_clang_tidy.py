"""Runs clang-tidy on the files in src/, once each although some are built for several instruction sets.

usage: run_clang_tidy.py BUILD_FOLDER [FILE ...]
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main(build: str, *chosen: str) -> int:
    sources = Path(__file__).resolve().parent.parent / "src"
    database = json.loads(Path(build, "compile_commands.json").read_text("utf-8"))
    # Clang cannot read GCC's precompiled headers, and without them a missing include shows.
    for entry in database:
        entry["command"] = re.sub(r"(-Xclang )?-include(-pch)? (-Xclang )?\S*cmake_pch\S*", "", entry["command"])
    entries = {Path(entry["file"]).resolve(): entry for entry in database}
    files = [Path(name).resolve() for name in chosen] or [path for path in entries if path.is_relative_to(sources)]

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(entries.values())))

        def passes(path: Path) -> bool:
            # The commands may be GCC's, with options that Clang does not know.
            command = ["clang-tidy", "--quiet", "-p", folder, "--extra-arg=-w", "--extra-arg=-Qunused-arguments"]
            done = subprocess.run([*command, path], capture_output=True, text=True)
            if done.returncode != 0:
                print(done.stdout or done.stderr, flush=True)
            return done.returncode == 0

        failures = list(pool.map(passes, files)).count(False)
    print(f"clang-tidy: {failures} of {len(files)} files have findings")
    return 1 if failures or not files else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
