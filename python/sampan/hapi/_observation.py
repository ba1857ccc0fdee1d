"""Running a network once to see what its layers do."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sampan._core import Tensor
from sampan.autograd import no_grad
from sampan.nn import Layer


def observe(net: Layer, inputs: Sequence[Any], layers: Iterable[Layer], hook: Callable[[Any, Any, Any], None]) -> None:
    """Call `hook` after each call of one of `layers`, in eval mode. The network is left as it was."""
    with contextlib.ExitStack() as undo, no_grad():
        for layer in net.sublayers(include_self=True):
            undo.callback(setattr, layer, "training", layer.training)
            layer.training = False
        for layer in layers:
            undo.callback(layer.register_forward_post_hook(hook).remove)
        net(*inputs)


def shapes_of(value: Any) -> Any:
    if isinstance(value, Tensor):
        return list(value.shape)
    if isinstance(value, dict | list | tuple):
        return [shapes_of(item) for item in (value.values() if isinstance(value, dict) else value)]
    return []
