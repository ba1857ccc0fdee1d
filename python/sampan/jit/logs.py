"""What conversion tells of itself, through the logger ``sampan.jit``."""

from __future__ import annotations

import ast
import dataclasses
import logging
import os
import sys
from types import CodeType

CONVERSIONS, CALLS, DETAILS = 1, 2, 3
ALL_REWRITERS = 100

_logger = logging.getLogger("sampan.jit")


@dataclasses.dataclass
class _Setting:
    """A level that its function sets, or else the environment."""

    variable: str
    level: int | None = None
    also_to_stdout: bool = False

    def get(self) -> int:
        if self.level is not None:
            return self.level
        text = os.environ.get(self.variable) or "0"
        try:
            return int(text)
        except ValueError:
            raise ValueError(f"{self.variable} must be an integer, but is {text!r}.") from None

    def set(self, level: int | None, also_to_stdout: bool) -> None:
        if level is not None and not isinstance(level, int):
            raise TypeError(f"level must be an integer, but is {level!r}.")
        self.level, self.also_to_stdout = level, also_to_stdout

    def write(self, message: str) -> None:
        if not _logger.hasHandlers():
            _logger.addHandler(logging.StreamHandler())
        if _logger.level == logging.NOTSET:
            _logger.setLevel(logging.INFO)
        _logger.info(message)
        if self.also_to_stdout:
            print(message, file=sys.stdout)


verbosity_setting = _Setting("TRANSLATOR_VERBOSITY")
code_level_setting = _Setting("TRANSLATOR_CODE_LEVEL")
verbosity = verbosity_setting.get


def log(level: int, message: str) -> None:
    if verbosity() >= level:
        verbosity_setting.write(message)


class RewriteLog:
    """Follows a tree through the rewriters."""

    def __init__(self, code: CodeType, tree: ast.AST, steps: int) -> None:
        self._title = f"{code.co_name} ({code.co_filename}, line {code.co_firstlineno})"
        self._tree, self._steps, self._done = tree, steps, 0
        if verbosity() >= CONVERSIONS:
            log(CONVERSIONS, f"Converting {self._title}:\n{self._text()}")

    def _text(self) -> str:
        return ast.unparse(ast.fix_missing_locations(self._tree))

    def note_step(self, rewriter: str) -> None:
        self._done += 1
        is_last = self._done == self._steps
        is_asked_for = self._done == min(code_level_setting.get(), self._steps)
        if is_asked_for or verbosity() >= (CONVERSIONS if is_last else DETAILS):
            step = "all rewriters" if is_last else f"rewriter {self._done} ({rewriter})"
            setting = code_level_setting if is_asked_for else verbosity_setting
            setting.write(f"{self._title} after {step}:\n{self._text()}")
