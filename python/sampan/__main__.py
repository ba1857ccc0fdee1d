"""`python -m sampan`: Python, with Sampan standing in for Paddle.

The process is replaced by a fresh interpreter. So the arguments, `sys.path`, tracebacks and exit status are Python's
own, and a script that sets environment variables before it imports anything is in time.
"""

import os
import sys

from sampan._stand_in import pass_to_child_processes

_USAGE = """\
usage: python -m sampan (script.py | -m module | -c code) [argument ...]
       python -m sampan (inspect | bench | export) MODEL [option ...]
       python -m sampan (check | stand-in --install | stand-in --remove)

Runs Python with `import paddle` giving Sampan, in child processes too. Or runs the `sampan` command."""


def _interpreter_options() -> list[str]:
    """What came between `python` and `-m sampan`, which may also be written `-um sampan` or `-msampan`."""
    *options, last = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1] or [""]
    if last == "sampan" and options:
        last = options.pop() + last
    if not (last.startswith("-") and last.endswith("msampan")):
        return []  # run by another tool
    joined = last.removesuffix("msampan")
    return options if joined == "-" else [*options, joined]


def _main() -> None:
    if sys.argv[1:2] in ([], ["-h"], ["--help"]):
        print(_USAGE, file=sys.stdout if sys.argv[1:] else sys.stderr)
        sys.exit(0 if sys.argv[1:] else 2)
    if sys.argv[1] in ("inspect", "bench", "export", "check", "stand-in") and not os.path.isfile(sys.argv[1]):
        from sampan._command import main

        sys.exit(main())
    if sys.flags.ignore_environment:
        sys.exit("python -m sampan needs PYTHONPATH, which -E and -I ignore. Call sampan.stand_in() instead.")
    pass_to_child_processes()
    os.execv(sys.executable, [sys.executable, *_interpreter_options(), *sys.argv[1:]])


if __name__ == "__main__":
    _main()
