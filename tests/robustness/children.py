"""Tests of a whole process run in a child."""

import inspect
import os
import subprocess
import sys
import textwrap

LONG = os.environ.get("SAMPAN_LONG_TESTS") == "1"


def run_child(tmp_path, function, *arguments, status=0):
    """Runs `function`, which must import what it needs, in a new interpreter. Returns the finished process."""
    script = tmp_path / "child.py"  # a file, so that its functions can be converted
    script.write_text(f"{textwrap.dedent(inspect.getsource(function))}\n{function.__name__}(*{arguments!r})\n")
    result = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert result.returncode == status, result.stdout + result.stderr
    return result
