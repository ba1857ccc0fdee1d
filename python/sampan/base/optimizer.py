"""The commonest optimizers, with the arguments that they had in Paddle 2.0."""

from __future__ import annotations

from typing import Any

from sampan import optimizer

__all__ = ["SGD", "Adam", "AdamOptimizer", "Momentum", "MomentumOptimizer", "SGDOptimizer"]


def _renamed(settings: dict[str, Any]) -> dict[str, Any]:
    names = {"parameter_list": "parameters", "regularization": "weight_decay"}
    return {names.get(key, key): value for key, value in settings.items()}


class SGDOptimizer(optimizer.SGD):
    """`SGD`, which takes ``parameter_list`` and ``regularization``."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **_renamed(settings))


class MomentumOptimizer(optimizer.Momentum):
    """`Momentum`, which takes ``parameter_list`` and ``regularization``."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **_renamed(settings))


class AdamOptimizer(optimizer.Adam):
    """`Adam`, which takes ``parameter_list`` and ``regularization``."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **_renamed(settings))


SGD, Momentum, Adam = SGDOptimizer, MomentumOptimizer, AdamOptimizer
