"""Functions that run before and after a layer's `forward`."""

from __future__ import annotations

import itertools
import weakref
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from sampan.nn.layer.layers import Layer

Hook: TypeAlias = Callable[..., Any]
Hooks: TypeAlias = OrderedDict[int, Hook]

_ids = itertools.count()


class HookRemoveHelper:
    """The handle of a registered hook."""

    def __init__(self, hooks: Hooks, hook_id: int) -> None:
        self._hooks_ref = weakref.ref(hooks)
        self._hook_id = hook_id

    def remove(self) -> None:
        """Unregister the hook. Doing so again has no effect."""
        hooks = self._hooks_ref()
        if hooks is not None:
            hooks.pop(self._hook_id, None)

    def __reduce__(self) -> tuple[Any, ...]:
        # A handle that is copied with its layer removes the copy's hook.
        return HookRemoveHelper, (self._hooks_ref() or OrderedDict(), self._hook_id)


class _WithOptions:
    """A hook with options. One without is stored bare, as code that inspects a layer's hooks expects."""

    def __init__(self, hook: Hook, with_kwargs: bool, always_call: bool) -> None:
        self.hook = hook
        self.with_kwargs = with_kwargs
        self.always_call = always_call

    def __call__(self, *args: Any) -> Any:
        return self.hook(*args)


def add_hook(
    hooks: Hooks, hook: Hook, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
) -> HookRemoveHelper:
    if not callable(hook):
        raise TypeError(f"A hook must be callable, but got {hook!r}.")
    hook_id = next(i for i in _ids if i not in hooks)  # an unpickled layer has ids from another process
    hooks[hook_id] = _WithOptions(hook, with_kwargs, always_call) if with_kwargs or always_call else hook
    hooks.move_to_end(hook_id, last=not prepend)
    return HookRemoveHelper(hooks, hook_id)


def call_with_hooks(layer: Layer, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    # The lists are copies because a hook may remove itself.
    pending = list(layer._forward_post_hooks.values())
    output = None
    try:
        for hook in list(layer._forward_pre_hooks.values()):
            inputs, kwargs = _run_pre_hook(hook, layer, inputs, kwargs)
        output = layer.forward(*inputs, **kwargs)
        pending = list(layer._forward_post_hooks.values())
        while pending:
            output = _run_post_hook(pending.pop(0), layer, inputs, kwargs, output)
    except Exception:
        for hook in pending:
            if isinstance(hook, _WithOptions) and hook.always_call:
                _run_post_hook(hook, layer, inputs, kwargs, output)
        raise
    return output


def _takes_kwargs(hook: Hook) -> bool:
    return isinstance(hook, _WithOptions) and hook.with_kwargs


def _run_pre_hook(
    hook: Hook, layer: Layer, inputs: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    result = hook(layer, inputs, kwargs) if _takes_kwargs(hook) else hook(layer, inputs)
    if result is None:
        return inputs, kwargs
    if not _takes_kwargs(hook):
        return result if isinstance(result, tuple) else (result,), kwargs
    if not (isinstance(result, tuple) and len(result) == 2):
        raise RuntimeError(f"A pre-hook with kwargs must return None or (args, kwargs), but returned {result!r}.")
    return result


def _run_post_hook(hook: Hook, layer: Layer, inputs: tuple[Any, ...], kwargs: dict[str, Any], output: Any) -> Any:
    result = hook(layer, inputs, kwargs, output) if _takes_kwargs(hook) else hook(layer, inputs, output)
    return output if result is None else result
