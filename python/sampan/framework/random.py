"""The state of the random generator: a seed, and how many Philox streams have been taken since it was set."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import NamedTuple

from sampan import _core
from sampan.framework.place import PlaceLike, check_place

__all__ = ["Generator", "get_rng_state", "manual_seed", "seed", "set_rng_state"]


class _GeneratorState(NamedTuple):
    seed: int
    offset: int

    def current_seed(self) -> int:
        return self.seed


class _Generator:
    """A handle on the one generator."""

    def manual_seed(self, seed: int) -> _Generator:
        if not 0 <= seed < 2**64:
            raise TypeError(f"seed must be an integer in [0, 2**64), but is {seed}.")
        _core.set_random_state(operator.index(seed), 0)
        return self

    def initial_seed(self) -> int:
        return self.get_state().seed

    def get_state(self) -> _GeneratorState:
        return _GeneratorState(*_core.random_state())

    def set_state(self, state: _GeneratorState) -> None:
        _core.set_random_state(*state)


_GENERATOR = _Generator()


def seed(seed: int) -> _Generator:
    """Restart the generator from ``seed``, and return it. What follows is the same for any number of threads."""
    return _GENERATOR.manual_seed(int(seed))


manual_seed = seed


def initial_seed() -> int:
    """The seed that the generator last started from."""
    return _GENERATOR.initial_seed()


def Generator(device: PlaceLike | None = None) -> _Generator:
    """The generator that ``device`` draws from. As in Paddle, it is the shared one and not a new one."""
    check_place(device)
    return _GENERATOR


def get_rng_state(device: str | None = None) -> list[_GeneratorState]:
    """The generator's state, in a list with an item for each device. It can be pickled."""
    check_place(device)
    return [_GENERATOR.get_state()]


def set_rng_state(state_list: Sequence[_GeneratorState], device: str | None = None) -> None:
    """Go back to a state that ``get_rng_state`` gave."""
    check_place(device)
    if len(state_list) != 1:
        raise ValueError(f"set_rng_state: the CPU has one generator, but {len(state_list)} states were given.")
    _GENERATOR.set_state(state_list[0])


def _manual_program_seed(seed: int) -> None:
    from sampan.static import default_main_program, default_startup_program

    default_main_program().random_seed = default_startup_program().random_seed = seed
