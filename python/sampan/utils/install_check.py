"""Checks of the installation."""

from __future__ import annotations

import re

import sampan
from sampan import _core, version
from sampan._core import Tensor
from sampan.autograd import enable_grad

__all__ = ["require_version", "run_check"]


def _numbers(name: str, text: str) -> list[int]:
    if not isinstance(text, str):
        raise TypeError(f"require_version: {name} must be a string, but got {type(text).__name__}.")
    if not re.fullmatch(r"\d+(\.\d+){0,3}", text):
        raise ValueError(f"require_version: {name} must be up to four numbers with dots between, but is {text!r}.")
    return [*map(int, text.split(".")), 0, 0, 0][:4]


def require_version(min_version: str, max_version: str | None = None) -> None:
    """Raise ``RuntimeError`` unless the version of Paddle's API on offer is within these bounds."""
    offered, lowest = _numbers("the version", version.full_version), _numbers("min_version", min_version)
    highest = offered if max_version is None else _numbers("max_version", max_version)
    if not lowest <= offered <= highest:
        wanted = f"{min_version} or later" if max_version is None else f"{min_version} to {max_version}"
        raise RuntimeError(f"VersionError: Paddle {wanted} is required, but Sampan offers {version.full_version}.")


def run_check() -> None:
    """Differentiate a small function on the current device, eagerly and as a graph. Say that it worked, or raise."""
    from sampan.jit import to_static

    def loss(x: Tensor) -> Tensor:
        return sampan.sum(x @ x)

    for mode, function in (("eagerly", loss), ("as a graph", to_static(loss))):
        x = sampan.to_tensor([[1.0, 2.0], [3.0, 4.0]], stop_gradient=False)
        with enable_grad():
            value = function(x)
            value.backward()
        if x.grad is None or (value.item(), x.grad.tolist()) != (54, [[7, 11], [9, 13]]):
            raise RuntimeError(f"Sampan computes wrongly {mode}: it gave {value} with the gradient {x.grad}.")
    cpu = f"{_core.thread_count()} threads of a CPU with {_core.active_isa()}"
    print(f"Sampan works, on {sampan.get_device() if x.is_cuda else cpu}.")
