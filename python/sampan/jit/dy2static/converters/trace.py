"""The state of the conversion that this thread is in the middle of."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from sampan import _core
from sampan._core import Tensor, TraceError
from sampan.jit.dy2static.converters.copies import Copies
from sampan.jit.dy2static.converters.scratch import Scratch
from sampan.jit.guards import Guards

# This thread's settings that operators obey: how to read each, how to set it, and its name.
MODES: tuple[tuple[Callable[[], Any], Callable[[Any], object], str], ...] = (
    (_core.grad_enabled, _core.set_grad_enabled, "the gradient mode"),
    (_core.default_dtype, _core.set_default_dtype, "the default dtype"),
    (_core.autocast, _core.set_autocast, "the mode of mixed precision"),
)


class Unreachable(BaseException):
    """Ends the tracing of code that no run gets to, since the graph has raised by then."""


class NeedsStopGradient(BaseException):
    """The code starts by setting ``stop_gradient`` of an argument, which can as well be done before the call."""

    def __init__(self, position: int, value: bool) -> None:
        self.position, self.value = position, value


class Trace:
    def __init__(self, is_for_saving: bool) -> None:
        self.is_for_saving = is_for_saving
        self.guards = Guards()
        # The first reason why the graph is no good. The user's code may catch an exception, but cannot clear this.
        self.failure: BaseException | None = None
        self.copies = Copies()
        self.scratch = Scratch()
        self.depth = 0  # of branches and loops on tensors
        self.handlers: list[Callable[[], Any]] = []  # each gives the types that an enclosing `try` catches
        self.raised: BaseException | None = None  # by the latest `raise` statement
        self.can_run_eagerly = False  # the function, if the trace is refused
        self.can_unroll = False  # a loop is being tried as a graph's, and has another way
        self.prints = False
        self.ran_unseen_code = False  # which may have written to what is outside
        # Whether eager code may go on where the graph raises: under a `try`, or with a value that the graph lacks.
        self.may_fail_alone = False
        self.converted: dict[FunctionType, Any] = {}  # what is called in the place of each
        self.twins: dict[FunctionType, FunctionType | None] = {}
        self.may_lack_number = False  # that Python has, as an integer beyond 64 bits
        self.guesses_sizes = False  # on which a result's rank depends, as in `squeeze`
        # All these are by id, and hold their objects so that no id is used again.
        self.arguments: dict[int, tuple[Tensor, int, type]] = {}  # stand-in, position, class of the real tensor
        self.argument_copies: dict[int, Any] = {}  # of the caller's containers and arrays
        self.asked_for_gradient: dict[int, Tensor] = {}
        self.merged: dict[int, Tensor] = {}  # one tensor in some runs, and another in others
        self.widened: dict[int, Tensor] = {}  # of another Python type in some runs
        self.counters: dict[int, Tensor] = {}  # of a loop's passes, and so never negative
        self.unbounded: dict[int, Tensor] = {}  # integers that come from data, or may grow from pass to pass
        self.negations: dict[int, tuple[Tensor, Tensor]] = {}  # a flag, and the one that it is the opposite of
        self.element_counts: dict[int, tuple[Tensor, Tensor]] = {}  # an unknown `x.size`, and its `x`
        self.spent: dict[int, Any] = {}  # iterators that were read further than some runs read them

    def will_change(self, target: object, what: str = "") -> None:
        """Call before any write to a Python object."""
        if self.guards.is_outside(target):
            refuse(
                f"this changes {self.guards.label(target)}{what}, which lives outside the converted function, and a "
                "graph would not do so again.",
                "Return the value and store it in the caller, or keep it in a tensor that is written in place.",
            )
        # It may be a view of an outside array, whose guard will tell.
        self.ran_unseen_code |= isinstance(target, np.ndarray) and target.base is not None
        if self.copies.is_shared(target):
            refuse(
                f"this changes a {type(target).__name__} that a variable names in some runs only, after a branch or a "
                "loop on a tensor.",
                "Change a copy of it, or change one object in the branches instead of choosing between two. To store "
                "a list and begin another, store a copy, as in `groups.append(list(rows))`.",
            )


class _Active(threading.local):
    trace: Trace | None = None


active = _Active()


def current() -> Trace:
    if active.trace is None:
        raise RuntimeError("a value of a converted function is used after its conversion.")
    return active.trace


@contextlib.contextmanager
def activated(trace: Trace | None) -> Iterator[None]:
    outer, active.trace = active.trace, trace
    try:
        yield
    finally:
        active.trace = outer


@contextlib.contextmanager
def suspended() -> Iterator[None]:
    """A block that runs eagerly."""
    with activated(None), _core.Untraced():
        yield


def fail(error: BaseException) -> NoReturn:
    if active.trace is not None and active.trace.failure is None:
        active.trace.failure = error
    raise error


def refuse(reason: str, way_out: str) -> NoReturn:
    """Give up on valid code that a graph cannot hold."""
    fail(TraceError(f"{reason} {way_out}"))
