"""``raise``, ``try`` and ``with``. A graph can raise, but never catches."""

from __future__ import annotations

import contextlib
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

from sampan._core import TraceError
from sampan.framework.effects import host_call, raise_if
from sampan.jit.dy2static.converters import attributes, text
from sampan.jit.dy2static.converters.placeholders import Message, Shown
from sampan.jit.dy2static.converters.trace import NeedsStopGradient, Trace, Unreachable, active, current, refuse
from sampan.jit.errors import user_frames
from sampan.jit.origins import is_user_file, package_of


def raising(error: Any) -> Any:
    """What a ``raise`` statement raises."""
    trace = active.trace
    if trace is None:
        return error
    trace.raised = error = error() if isinstance(error, type) else error
    if isinstance(error, BaseException) and any(map(text.shows_tensors, error.args)):
        raise_when_run(trace, error)
        raise Unreachable
    return error


def looking_up(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Call a method of a built-in container. Where that finds nothing, eager code finds nothing either."""
    try:
        return function(*arguments, **keywords)
    except LookupError as error:
        current().raised = error
        raise


def _is_unbound(error: Exception) -> bool:
    """Whether a local variable had no value. In a block that was made a function, it is a free one."""
    return isinstance(error, UnboundLocalError) or (isinstance(error, NameError) and "free variable" in str(error))


def is_deliberate(trace: Trace, error: Exception) -> bool:
    """Whether eager code raises this too. Any other exception may come of tracing itself."""
    return (error is trace.raised or _is_unbound(error)) and not isinstance(error, TraceError)


def raise_when_run(trace: Trace, error: BaseException) -> None:
    if any(isinstance(error, caught()) for caught in trace.handlers):
        refuse(
            f"a tensor decides whether {type(error).__name__} is raised, and a graph cannot catch it.",
            "Test the condition with `if` instead of `try`.",
        )
    kind, arguments = type(error), error.args
    if error is not trace.raised:
        kind, trace.may_fail_alone = UnboundLocalError, True
    is_plain = not any(isinstance(member, types.FunctionType) for member in (kind.__init__, kind.__str__))
    is_plain = (
        is_plain and not vars(error) and len(arguments) <= 1 and all(isinstance(a, (str, Message)) for a in arguments)
    )
    parts = text.parts_of(arguments[0] if len(arguments) == 1 else arguments, str) if arguments else []
    if not any(map(text.shows_tensors, arguments)) and not is_plain:
        if not trace.is_for_saving:
            _at_origin(error, lambda: host_call(lambda: _raise(_copy_of(error)), [], []))
            return
        parts = [str(error)]
    if any(isinstance(part, Shown) for part in parts) and not trace.is_for_saving:
        text.use_when_run(parts, lambda message: _raise(kind(message)))
        return
    # A saved model has no Python to format with, and shows such values whole.
    flat = [piece for part in parts for piece in (part.tensors if isinstance(part, Shown) else (part,))]
    _at_origin(error, lambda: raise_if(True, kind, *flat))


def _copy_of(error: BaseException) -> BaseException:
    """Without calling ``__init__``, which may take other arguments than it leaves in ``args``."""
    twin = type(error).__new__(type(error), *error.args)
    twin.args = error.args
    vars(twin).update(vars(error))
    return twin


def _raise(error: BaseException) -> Any:
    raise error


def _at_origin(error: BaseException, add_node: Callable[[], object]) -> None:
    """The exception has left the frames that raised it. The node gets their lines from frames made to look alike."""
    for frame in reversed(user_frames(error.__traceback__)):
        code = _call.__code__.replace(co_filename=frame.file, co_name=frame.function, co_firstlineno=frame.line)
        add_node = types.MethodType(types.FunctionType(code, {}), add_node)
    add_node()


def _call(function: Callable[[], object]) -> object: return function()  # fmt: skip


def _note_failure(trace: Trace, error: BaseException | None) -> None:
    if isinstance(error, (TraceError, NeedsStopGradient)) and trace.failure is None:
        trace.failure = error


@contextlib.contextmanager
def trying(caught: Callable[[], Any]) -> Iterator[None]:
    """Around the body of a ``try``, whose handlers catch the types that ``caught`` gives."""
    trace = active.trace
    if trace is None:
        yield
        return
    trace.handlers.append(caught)
    trace.may_fail_alone = True
    try:
        yield
    except BaseException as error:
        _note_failure(trace, error)
        raise
    finally:
        trace.handlers.remove(caught)


def cleaning_up() -> None:
    """Comes before a ``try`` with code that runs as an exception passes, which a graph that raises would skip."""
    if active.trace is not None and is_user_file(sys._getframe(1).f_code.co_filename):
        active.trace.may_fail_alone = True


class _Managed:
    def __init__(self, trace: Trace, enter: Callable[..., Any], leave: Callable[..., Any]) -> None:
        self._trace, self._enter, self._leave = trace, enter, leave

    def __enter__(self) -> Any:
        return self._enter()

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> Any:
        _note_failure(self._trace, error)
        return self._leave(kind, error, traceback)


def managed(manager: Any) -> Any:
    """What a ``with`` statement enters."""
    trace = active.trace
    if trace is None or not hasattr(type(manager), "__enter__"):
        return manager
    trace.may_fail_alone |= package_of(manager) != "sampan"  # it may swallow an exception
    enter, leave = (attributes.converted_method(manager, name) for name in ("__enter__", "__exit__"))
    return _Managed(trace, enter, leave)
