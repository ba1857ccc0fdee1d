"""Named streams of random numbers, and going back to where all generators once were."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sampan import _core
from sampan.framework.random import set_rng_state

OWN_STREAM = "model_parallel_rng"


class RandomStreams:
    """Each stream goes on from where its last block left it."""

    def __init__(self) -> None:
        self.states_: dict[str, tuple[int, int]] = {}
        self.seeds_: set[int] = set()  # those given to `add`

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update({"seeds_": set(), **state})  # older pickles have none

    def add(self, name: str, seed: int) -> None:
        """Start a stream from ``seed``."""
        if name in self.states_:
            raise ValueError(f"The random stream {name!r} exists already.")
        self.states_[name] = seed, 0
        self.seeds_.add(seed)

    def get_states_tracker(self) -> dict[str, tuple[int, int]]:
        """Where each stream is now."""
        return dict(self.states_)

    def set_states_tracker(self, states: Mapping[str, tuple[int, int]]) -> None:
        """Go back to what `get_states_tracker` gave."""
        self.states_ = dict(states)

    @contextlib.contextmanager
    def rng_state(self, name: str = OWN_STREAM) -> Iterator[None]:
        """A block whose random numbers come from this stream."""
        if name not in self.states_:
            raise ValueError(f"There is no random stream {name!r}, only {list(self.states_)}.")
        outer = _core.random_state()
        _core.set_random_state(*self.states_[name])
        try:
            yield
        finally:
            self.states_[name] = _core.random_state()
            _core.set_random_state(*outer)


streams = RandomStreams()


def get_rng_state_tracker() -> RandomStreams:
    """Within its ``rng_state()`` random numbers differ between ranks, as dropout on a split tensor needs."""
    return streams


class RandomSnapshot:
    """The present state of Sampan's generator, of the named streams, and of NumPy's and Python's global ones."""

    def __init__(self) -> None:
        self._own, self._streams = _core.random_state(), dict(streams.states_)
        self._numpy, self._python = np.random.get_state(legacy=False), random.getstate()

    def _restore(self) -> None:
        _core.set_random_state(*self._own)
        streams.states_ = dict(self._streams)
        np.random.set_state(self._numpy)
        random.setstate(self._python)

    @contextlib.contextmanager
    def replayed(self) -> Iterator[None]:
        """A block that draws what was drawn after the snapshot, and leaves the generators as it found them."""
        outer = RandomSnapshot()
        self._restore()
        try:
            yield
        finally:
            outer._restore()


@contextlib.contextmanager
def switch_rng_state_tracker(
    rng_state: Sequence[Any], tracker: Mapping[str, tuple[int, int]], numpy_state: Any, random_state: Any
) -> Iterator[None]:
    """A block that draws from these states, and leaves the generators as it found them."""
    with RandomSnapshot().replayed():
        set_rng_state(rng_state)
        streams.set_states_tracker(tracker)
        np.random.set_state(numpy_state)
        random.setstate(random_state)
        yield
