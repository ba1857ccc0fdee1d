"""A call whose saved tensors are dropped, and made again by a second run."""

from __future__ import annotations

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sampan import _core
from sampan._core import Tensor
from sampan.amp.auto_cast import under_policy
from sampan.autograd import enable_grad, saved_tensors_hooks
from sampan.distributed.fleet._random_streams import RandomSnapshot
from sampan.distributed.fleet._random_streams import switch_rng_state_tracker as switch_rng_state_tracker
from sampan.utils.layers_utils import flatten

__all__ = ["recompute", "recompute_sequential"]


class _Slot:
    """The place of one saved tensor, which is filled only from a second run until the gradient takes it."""

    def __init__(self, version: int) -> None:
        self.version = version
        self.tensor: Tensor | None = None


class _Segment:
    def __init__(self, call: Callable[[], Any], arguments: Any, preserve_rng_state: bool) -> None:
        self._call = call
        self._inputs = [(item, item._inplace_version()) for item in flatten(arguments) if isinstance(item, Tensor)]
        self._same_draws = RandomSnapshot().replayed if preserve_rng_state else contextlib.nullcontext
        self._policy = _core.autocast()
        self._slots: list[weakref.ref[_Slot]] = []

    def pack(self, tensor: Tensor) -> _Slot:
        slot = _Slot(tensor._inplace_version())
        self._slots.append(weakref.ref(slot))
        return slot

    def unpack(self, slot: _Slot) -> Tensor:
        if slot.tensor is None:
            self._run_again()
        tensor, slot.tensor = slot.tensor, None
        if tensor is None or tensor._inplace_version() != slot.version:
            raise RuntimeError("recompute: a tensor that the gradient needs has been modified by an inplace operation.")
        return tensor

    def _run_again(self) -> None:
        if any(tensor._inplace_version() != version for tensor, version in self._inputs):
            raise RuntimeError("recompute: an argument has been modified by an inplace operation. Pass a clone of it.")
        saved: list[Tensor] = []

        def keep(tensor: Tensor) -> Tensor:
            saved.append(tensor)
            return tensor

        # A function that takes gradients itself unpacks what it has just saved.
        with self._same_draws(), enable_grad(), under_policy(self._policy), saved_tensors_hooks(keep, lambda x: x):
            self._call()
        if len(saved) < len(self._slots):
            raise RuntimeError(
                f"recompute: the function saved {len(self._slots)} tensors for its gradient, but {len(saved)} when it "
                "ran again. It must do the same both times."
            )
        for reference, tensor in zip(self._slots, saved, strict=False):
            if (slot := reference()) is not None:
                slot.tensor = tensor


def check_recompute_necessary(inputs: Iterable[Any]) -> None:
    """Do nothing. Paddle warns here if all arguments stop gradients, which `recompute` serves like any others."""


def recompute(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """``function(*args, **kwargs)``, keeping only its arguments for the gradient, which runs it a second time.

    That run has the same `auto_cast` and, unless ``preserve_rng_state=False``, the same random numbers, NumPy's and
    Python's too. ``use_reentrant`` chooses between two methods in Paddle, and changes no result. In a graph it is a
    plain call.
    """
    preserve_rng_state = kwargs.pop("preserve_rng_state", True)
    kwargs.pop("use_reentrant", None)
    if _core.is_tracing() or not _core.grad_enabled():
        return function(*args, **kwargs)
    call = functools.partial(function, *args, **kwargs)
    segment = _Segment(call, [args, list(kwargs.values())], preserve_rng_state)
    with saved_tensors_hooks(segment.pack, segment.unpack):
        return call()


def recompute_sequential(
    ctx: Mapping[str, Any], functions: Iterable[Callable[..., Any]], *args: Any, **kwargs: Any
) -> Any:
    """Call ``functions`` in turn, in ``ctx["segments"]`` parts, and `recompute` all parts but the last."""
    steps, segments = list(functions), ctx.get("segments", 1)
    if not 1 <= segments <= len(steps):
        raise ValueError(f"recompute_sequential: {len(steps)} functions cannot make {segments} segments.")
    size = len(steps) // segments

    def run(part: list[Callable[..., Any]], *inputs: Any) -> Any:
        return functools.reduce(lambda x, step: step(x), part[1:], part[0](*inputs))

    for first in range(0, size * (segments - 1), size):
        part = functools.partial(run, steps[first : first + size])
        args = (recompute(part, *args, preserve_rng_state=ctx.get("preserve_rng_state", True), **kwargs),)
    return run(steps[size * (segments - 1) :], *args)
