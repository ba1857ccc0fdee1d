"""Small exchanges between ranks, of numbers that are not tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sampan.distributed import collectives, groups
from sampan.distributed.objects import gathered

_MODES: dict[str, Callable[..., Any]] = {"sum": np.sum, "min": np.min, "max": np.max}


def _check_world(comm_world: str) -> None:
    if comm_world == "server":
        raise NotImplementedError("comm_world='server': parameter-server mode is not offered.")
    if comm_world not in ("worker", "all"):
        raise ValueError(f"comm_world must be 'worker' or 'all', but is {comm_world!r}.")


class UtilBase:
    """The class of ``fleet.util``. Every rank is a worker, so ``comm_world`` means all of them."""

    def all_reduce(self, input: Any, mode: str = "sum", comm_world: str = "worker") -> np.ndarray[Any, Any]:
        """The ``"sum"``, ``"min"`` or ``"max"`` of the ranks' arrays, element by element."""
        if mode not in _MODES:
            raise ValueError(f"mode must be one of {list(_MODES)}, but is {mode!r}.")
        return np.asarray(_MODES[mode](self.all_gather(np.asarray(input), comm_world), axis=0))

    def all_gather(self, input: Any, comm_world: str = "worker") -> list[Any]:
        """Every rank's ``input``."""
        _check_world(comm_world)
        return gathered(input)

    def barrier(self, comm_world: str = "worker") -> None:
        """Wait for all ranks."""
        _check_world(comm_world)
        collectives.barrier()

    def get_file_shard(self, files: list[str]) -> list[str]:
        """This rank's run of ``files``. Where they do not divide evenly, the first ranks get one more."""
        if not isinstance(files, list):
            raise TypeError(f"files must be a list, but is a {type(files).__name__}.")
        return [files[at] for at in np.array_split(np.arange(len(files)), groups.get_world_size())[groups.get_rank()]]

    def print_on_rank(self, message: str, rank_id: int) -> None:
        """Print ``message`` if this is that rank."""
        if groups.get_rank() == rank_id:
            print(message)
