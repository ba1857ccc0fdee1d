"""The random generators, by device."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sampan.device.cuda import device_count
from sampan.framework import random
from sampan.framework.place import current_gpu

__all__ = [
    "get_cuda_rng_state",
    "get_rng_state",
    "manual_seed",
    "manual_seed_all",
    "set_cuda_rng_state",
    "set_rng_state",
]


def manual_seed(seed: int) -> None:
    """Restart the current device's generator."""
    random.seed(seed)


def manual_seed_all(seed: int) -> None:
    """Restart every device's generator."""
    random.seed(seed)


def get_rng_state(device: str | None = None) -> Any:
    """The state of one device's generator."""
    return random.get_rng_state(device)[0]


def set_rng_state(new_state: Any, device: str | None = None) -> None:
    """Take one device's generator back to a state that ``get_rng_state`` gave."""
    random.set_rng_state([new_state], device)


def get_cuda_rng_state() -> list[Any]:
    """The state of each GPU's generator. All devices share one."""
    return random.get_rng_state() * device_count()


def set_cuda_rng_state(state_list: Sequence[Any]) -> None:
    """Take the GPUs' generators back to what ``get_cuda_rng_state`` gave."""
    if not state_list:  # saved where there was no GPU
        return
    if len(state_list) != device_count():
        raise ValueError(f"set_cuda_rng_state: there are {device_count()} GPUs, but {len(state_list)} states.")
    random.set_rng_state([state_list[current_gpu()]])
