"""Data parallelism: every rank has the whole model, and a part of each batch."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from sampan._core import Tensor
from sampan.distributed import _reducer, _transfers
from sampan.distributed import parallel_helper as parallel_helper
from sampan.distributed.groups import Group, resolve
from sampan.distributed.groups import ParallelEnv as ParallelEnv
from sampan.distributed.groups import get_rank as get_rank
from sampan.distributed.groups import get_world_size as get_world_size
from sampan.distributed.groups import init_parallel_env as init_parallel_env
from sampan.distributed.objects import gathered
from sampan.nn import Layer

__all__ = ["DataParallel"]


def state_of(layer: Layer) -> list[Tensor]:
    return [*layer.parameters(), *layer.buffers()]


def copy_from_first_rank(tensors: Iterable[Tensor], group: Group) -> None:
    tensors = list(dict.fromkeys(tensors))
    first, *others = gathered([f"{tensor.dtype} {list(tensor.shape)}" for tensor in tensors], group)
    for rank, other in zip(group.ranks[1:], others, strict=True):
        if other != first:
            pairs = zip([*first, "nothing"], [*other, "nothing"], strict=False)
            at, (ours, theirs) = next((at, pair) for at, pair in enumerate(pairs) if pair[0] != pair[1])
            raise ValueError(
                f"The ranks must build the same model, but its tensor {at} is {ours} on rank {group.ranks[0]} and "
                f"{theirs} on rank {rank}."
            )
    _transfers.broadcast("copying the model", group, [(tensor, 0) for tensor in tensors]).wait()


def sync_params_buffers(
    model: Layer,
    comm_group: Group | None = None,
    src_rank: int = 0,
    is_model_parallel: bool = False,
    fuse_params: bool = True,
) -> None:
    """Give all ranks the first one's weights and buffers; with ``is_model_parallel``, only those that are not split."""
    group = resolve(comm_group)
    if src_rank != group.ranks[0]:
        raise NotImplementedError(f"src_rank must be the first of the ranks {group.ranks}, but is {src_rank}.")
    whole = [x for x in state_of(model) if not (is_model_parallel and getattr(x, "is_distributed", False))]
    copy_from_first_rank(whole, group)


class DataParallel(Layer):
    """Copies the first rank's weights and buffers to all, and from then on averages the gradients in each ``backward``.

    Small gradients travel in buckets of up to ``comm_buffer_size`` megabytes, and the last of them in one of
    ``last_comm_buffer_size``. Parameters that a rank did not use are always found, whatever
    ``find_unused_parameters`` says, but one that the model gets later is not averaged until it is wrapped again. Its
    ``state_dict`` is the model's own.
    """

    def __init__(
        self,
        layers: Layer,
        strategy: Any = None,
        comm_buffer_size: float = 25,
        last_comm_buffer_size: float = 1,
        find_unused_parameters: bool = False,
        group: Group | None = None,
    ) -> None:
        if not isinstance(layers, Layer):
            raise TypeError(f"DataParallel wraps a Layer, but got a {type(layers).__name__}.")
        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers = layers
        self.find_unused_parameters = find_unused_parameters
        self.group = resolve(group)
        self._reducer: _reducer.Reducer | None = None
        if not self.group.is_member():
            raise ValueError(f"DataParallel: rank {get_rank()} is not in the group of {self.group.ranks}.")
        if self.group.nranks > 1:
            copy_from_first_rank(state_of(layers), self.group._connect_cards())
            limits = comm_buffer_size * _reducer.MEGABYTE, last_comm_buffer_size * _reducer.MEGABYTE
            self._reducer = _reducer.Reducer(layers.parameters(), self.group, *limits)
            _reducer.follow_backward(self._reducer)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self._layers(*inputs, **kwargs)

    def _untrained_state(self) -> list[Tensor]:
        return [tensor for tensor in state_of(self) if tensor.stop_gradient]

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """A block whose gradients add up in this rank. The next ``backward`` outside it averages the sums."""
        if self._reducer is None:
            yield
            return
        before, self._reducer.is_enabled = self._reducer.is_enabled, False
        try:
            yield
        finally:
            self._reducer.is_enabled = before

    def scale_loss(self, loss: Tensor) -> Tensor:
        """``loss`` itself. Old code calls this, but the gradients are averaged already."""
        return loss

    def apply_collective_grads(self) -> None:
        """Do nothing. Old code calls this, but ``backward`` has averaged the gradients already."""

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self._layers.state_dict(*args, **kwargs)

    def set_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self._layers.set_state_dict(*args, **kwargs)

    def load_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return self._layers.load_state_dict(*args, **kwargs)

    set_dict = load_dict = set_state_dict
