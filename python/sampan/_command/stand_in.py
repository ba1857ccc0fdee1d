"""`sampan stand-in`: makes `import paddle` give Sampan throughout an environment.

It writes one `.pth` file, which names a folder and runs no code. That folder comes after the installed packages, so a
Paddle that is installed later wins; and once Sampan is uninstalled, Python passes over the line.
"""

from __future__ import annotations

import argparse
import os
import site
import sys
import sysconfig
from importlib.machinery import PathFinder
from pathlib import Path

from sampan._stand_in import FOLDER
from sampan.framework.atomic_file import replacing


def _path_file() -> Path:
    user_site = site.getusersitepackages()
    is_users = site.ENABLE_USER_SITE and Path(FOLDER).is_relative_to(user_site)
    return Path(user_site if is_users else sysconfig.get_path("purelib"), "sampan-stand-in.pth")


def is_installed() -> bool:
    return _path_file().is_file()


def _real_paddle() -> str | None:
    """Where it is. A folder without `__init__.py`, such as uninstalling Paddle leaves behind, does not count."""
    spec = PathFinder.find_spec("paddle", [entry for entry in sys.path if Path(entry).name != Path(FOLDER).name])
    return spec.origin if spec else None


def _install() -> None:
    if found := _real_paddle():
        raise RuntimeError(
            f"Sampan cannot stand in here, because Paddle is installed at {os.path.dirname(found)}. Uninstall it, or "
            "start programs with `python -m sampan`, which leaves it untouched."
        )
    file, folder = _path_file(), Path(FOLDER)
    if folder.is_relative_to(file.parent):
        folder = folder.relative_to(file.parent)  # so that the environment can be moved
    with replacing(file) as stream:
        stream.write(os.fsencode(folder) + b"\n")
    print(f"Wrote {file}: `import paddle` now gives Sampan in this environment.")


def _remove() -> None:
    if is_installed():
        _path_file().unlink()
        print(f"Removed {_path_file()}.")
    else:
        print("Sampan does not stand in for Paddle in this environment.")


def _run(arguments: argparse.Namespace) -> int:
    (_install if arguments.install else _remove)()
    return 0


def add_commands(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "make `import paddle` give Sampan in every program of this environment"
    command = commands.add_parser("stand-in", help=summary, description=summary)
    choice = command.add_mutually_exclusive_group(required=True)
    choice.add_argument("--install", action="store_true", help="refused where Paddle itself is installed")
    choice.add_argument("--remove", action="store_true", help="undo --install")
    command.set_defaults(action=_run)
