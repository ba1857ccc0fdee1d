"""The `sampan` command. Each module here adds its subcommands, whose `action` gives the exit status."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from sampan._command import check, models, stand_in


def main(argv: Sequence[str] | None = None) -> int:
    """The exit status is 1 for what cannot be done, and 2 for wrong arguments."""
    parser = argparse.ArgumentParser("sampan", description="Work with exported models, and with this installation.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (models, check, stand_in):
        module.add_commands(commands)
    arguments = parser.parse_args(argv)
    try:
        status: int = arguments.action(arguments)
    except models.MODEL_ERRORS as error:
        print(f"sampan: {error}", file=sys.stderr)
        return 1
    return status
