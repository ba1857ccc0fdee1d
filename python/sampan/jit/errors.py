"""Errors of converted functions, told in terms of the user's code."""

from __future__ import annotations

import inspect
import linecache
import os
import re
import traceback
from types import FunctionType, TracebackType
from typing import Any, NamedTuple, TypeVar

from sampan.jit.origins import is_user_file

_HEADING = "In user code:"
_FRAME = re.compile(r'^  File "(.*)", line (\d+), in (.*)$', re.MULTILINE)

_Error = TypeVar("_Error", bound=BaseException)


class Frame(NamedTuple):
    file: str
    line: int
    function: str

    def source(self) -> str:
        return linecache.getline(self.file, self.line).strip()

    def __str__(self) -> str:
        return f'File "{self.file}", line {self.line}, in {self.function}'


class _Reported(str):
    """An exception's message. It equals what it was, and shows the report."""

    report: str

    def __str__(self) -> str:
        return self.report

    __repr__ = __str__  # which a KeyError shows


def _as_written(frames: list[Frame]) -> list[Frame]:
    """A block that conversion made a function of has a frame of its own. The user wrote one function."""
    written: list[Frame] = []
    for frame in frames:
        outer = written[-1] if written else None
        is_inline = frame.function in ("<lambda>", "<listcomp>") and outer is not None and frame.line >= outer.line
        if outer is not None and outer.file == frame.file and (frame.function.startswith("_jst_") or is_inline):
            written[-1] = frame._replace(function=outer.function)
        else:
            written.append(frame)
    return written


def _frames(link: TracebackType | None) -> list[Frame]:
    return [Frame(frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in traceback.walk_tb(link)]


def user_frames(link: TracebackType | None) -> list[Frame]:
    return _as_written([frame for frame in _frames(link) if is_user_file(frame.file)])


def _split(error: BaseException) -> tuple[str, list[Frame]]:
    """The message, and the frames that made the operator which failed as a graph ran."""
    message = error.args[0] if len(error.args) == 1 and isinstance(error.args[0], str) else ""
    message, heading, stack = str.__str__(message).partition(f"\n{_HEADING}\n")
    frames = [Frame(file, int(line), function) for file, line, function in _FRAME.findall(stack)]
    return message.rstrip("\n") if heading else message, [frame for frame in frames if is_user_file(frame.file)]


def where(error: BaseException) -> Frame | None:
    """The user's line that an error came from."""
    frames = user_frames(error.__traceback__)
    return frames[-1] if frames else None


def definition_of(function: Any) -> Frame | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return None if code is None else Frame(code.co_filename, code.co_firstlineno, code.co_name)


def _format(frames: list[Frame]) -> str:
    lines = [_HEADING]
    for frame in frames:
        lines += [f"  {frame}", *([f"    {source}"] if (source := frame.source()) else [])]
        if source and frame is next(f for f in reversed(frames) if is_user_file(f.file)):
            lines.append(f"    {'~' * len(source)} <--- HERE")
    return "\n".join(lines)


def _only_user_frames(link: TracebackType | None) -> TracebackType | None:
    links = []
    while link is not None:
        links.append(link)
        link = link.tb_next
    for old in reversed(links):
        if is_user_file(old.tb_frame.f_code.co_filename):
            link = TracebackType(link, old.tb_frame, old.tb_lasti, old.tb_lineno)
    return link


def reported(error: _Error, definition: Frame | None = None) -> _Error:
    """The same exception, with the user's frames in its message. ``definition`` is shown if there are no others."""
    notes = getattr(error, "__notes__", ())
    is_done = any(isinstance(argument, _Reported) for argument in error.args) or any(_HEADING in n for n in notes)
    if is_done or os.environ.get("TRANSLATOR_DISABLE_NEW_ERROR") == "1":
        return error
    is_simplified = os.environ.get("TRANSLATOR_SIMPLIFY_NEW_ERROR") != "0"
    message, made_by = _split(error)
    frames = user_frames(error.__traceback__) if is_simplified else _frames(error.__traceback__)
    frames += _as_written(made_by)
    if not any(is_user_file(frame.file) for frame in frames):
        if definition is None or not is_user_file(definition.file):
            return error
        frames.append(definition)
    report = _format(frames)
    shows_its_argument = len(error.args) == 1 and isinstance(error.args[0], str)
    is_builtin_text = not isinstance(type(error).__str__, FunctionType) and not isinstance(
        error, (OSError, ImportError)
    )
    if is_builtin_text and (shows_its_argument or not error.args):
        shown = _Reported(message)
        shown.report = f"{message!r}\n\n{report}" if isinstance(error, KeyError) else f"{message}\n\n{report}"
        error.args = (shown,)
    else:
        vars(error)["__notes__"] = [*notes, report]
    return error.with_traceback(_only_user_frames(error.__traceback__)) if is_simplified else error
