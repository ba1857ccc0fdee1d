"""A process's rank, and data parallelism over one process. Nothing here communicates, so with several it refuses."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from sampan._core import Tensor
from sampan.distributed import parallel_helper
from sampan.nn import Layer

__all__ = [
    "DataParallel",
    "ParallelEnv",
    "ReduceOp",
    "get_rank",
    "get_world_size",
    "init_parallel_env",
    "is_available",
    "is_initialized",
]


class ReduceOp:
    """The ways to combine values over processes. Libraries name them in signatures, so they need them to import."""

    SUM, MAX, MIN, PROD, AVG = range(5)


class ParallelEnv:
    """What a launcher told this process through the ``PADDLE_*`` environment variables, or else that it is alone."""

    def __init__(self) -> None:
        self.rank = self.local_rank = int(os.environ.get("PADDLE_TRAINER_ID", 0))
        self.world_size = self.nranks = int(os.environ.get("PADDLE_TRAINERS_NUM", 1))
        self.device_id = self.dev_id = int(os.environ.get("FLAGS_selected_gpus", "0").partition(",")[0] or 0)  # noqa: SIM112
        self.device_type = ""
        self.current_endpoint = os.environ.get("PADDLE_CURRENT_ENDPOINT", "")
        self.trainer_endpoints = os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",")
        self.nrings = 1


def _check_no_group(group: object) -> None:
    if group is not None:
        raise ValueError(f"Sampan has no process groups, so group must be None, but is {group!r}.")


def _check_alone(name: str) -> None:
    if (count := get_world_size()) > 1:
        raise NotImplementedError(
            f"{name}: PADDLE_TRAINERS_NUM is {count}, but Sampan does not communicate between processes yet."
        )


def get_rank(group: None = None) -> int:
    """This process's number, from zero."""
    _check_no_group(group)
    return ParallelEnv().rank


def get_world_size(group: None = None) -> int:
    """How many processes train together."""
    _check_no_group(group)
    return ParallelEnv().world_size


def is_available() -> bool:
    """Whether processes can communicate."""
    return False


def is_initialized() -> bool:
    """Whether this process has joined others."""
    return parallel_helper._is_parallel_ctx_initialized()


def init_parallel_env(nccl_config: Any = None) -> None:
    """Do nothing in a process that is alone. Raise ``NotImplementedError`` in one of several."""
    _check_alone("init_parallel_env")


class DataParallel(Layer):
    """Wraps the model of a process that is alone. Its ``state_dict`` is the model's own."""

    def __init__(
        self,
        layers: Layer,
        strategy: Any = None,
        comm_buffer_size: float = 25,
        last_comm_buffer_size: float = 1,
        find_unused_parameters: bool = False,
        group: None = None,
    ) -> None:
        super().__init__(f"{layers.full_name()}_data_parallel")
        _check_no_group(group)
        _check_alone("DataParallel")
        self._layers = layers
        self.find_unused_parameters = find_unused_parameters

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self._layers(*inputs, **kwargs)

    def no_sync(self) -> contextlib.AbstractContextManager[None]:
        """A block whose gradients stay in this process."""
        return contextlib.nullcontext()

    def scale_loss(self, loss: Tensor) -> Tensor:
        """The loss divided by the number of processes."""
        return loss

    def apply_collective_grads(self) -> None:
        """Sum the gradients over the one process, which leaves them as they are."""

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self._layers.state_dict(*args, **kwargs)

    def set_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self._layers.set_state_dict(*args, **kwargs)

    def load_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self._layers.load_state_dict(*args, **kwargs)

    set_dict = load_dict = set_state_dict
