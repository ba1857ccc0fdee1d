"""An optimizer's state, divided among the ranks."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from typing import Any

import sampan
from sampan._core import Tensor
from sampan.distributed import _transfers
from sampan.distributed.collectives import barrier
from sampan.distributed.groups import Group, resolve
from sampan.distributed.objects import gathered
from sampan.distributed.parallel import DataParallel
from sampan.nn import Layer
from sampan.optimizer import Optimizer
from sampan.optimizer._saved_state import MASTER_WEIGHTS

__all__ = ["group_sharded_parallel", "save_group_sharded_model"]


def shard_state(optimizer: Any, group: Group) -> None:
    """Give each parameter to one rank, which alone keeps its state, updates it, and sends it to the others."""
    if group.nranks == 1 or "_sharding_group" in vars(optimizer):
        return
    if type(optimizer).step is not Optimizer.step or type(optimizer)._apply is not Optimizer._apply:
        raise NotImplementedError(f"{type(optimizer).__name__} has a step of its own, so its state cannot be sharded.")
    loads, owners = [0] * group.nranks, dict[Tensor, int]()

    def assign_new_parameters() -> None:
        for param in sorted(optimizer._params(), key=lambda param: -param.size):
            if param not in owners:
                owners[param] = loads.index(min(loads))
                loads[owners[param]] += param.size

    update, finish, load = optimizer._append_optimize_op, optimizer._finish_update, optimizer.set_state_dict

    def update_if_owned(block: Any, pair: tuple[Tensor, Tensor]) -> None:
        if pair[0] not in owners:
            assign_new_parameters()
        if owners[pair[0]] == group.rank:
            update(block, pair)

    def finish_and_share(block: Any, pairs: list[tuple[Tensor, Tensor]]) -> None:
        finish(block, pairs)
        _transfers.broadcast("sharing the weights", group, [(param, owners[param]) for param, _ in pairs]).wait()

    def drop_others_state() -> None:
        for kept in (optimizer._states, optimizer._master_weights):
            for param in [param for param in kept if owners.get(param) != group.rank]:
                del kept[param]

    def load_own_state(state_dict: Mapping[str, Any]) -> None:
        load(state_dict)
        had_state = bool(optimizer._states)
        drop_others_state()
        if had_state and not optimizer._states and loads[group.rank]:
            raise ValueError("This is another rank's shard of the optimizer. Load this rank's own, or the whole state.")

    assign_new_parameters()
    drop_others_state()
    vars(optimizer).update(_append_optimize_op=update_if_owned, _finish_update=finish_and_share, _sharding_group=group)
    vars(optimizer).update(set_state_dict=load_own_state, load_state_dict=load_own_state)


def group_sharded_parallel(
    model: Layer,
    optimizer: Optimizer,
    level: str,
    scaler: Any = None,
    group: Group | None = None,
    offload: bool = False,
    sync_buffers: bool = False,
    buffer_max_size: int = 8388608,
    segment_size: int = 1048576,
    sync_comm: bool = False,
    dp_group: Group | None = None,
    exclude_layer: Any = None,
) -> tuple[Layer, Optimizer, Any]:
    """`DataParallel`, with the optimizer's state divided among the ranks. Its ``state_dict`` is then this rank's part.

    The levels ``"os_g"`` and ``"p_g_os"`` train as ``"os"`` does, and warn that they save no more memory.
    """
    if level not in ("os", "os_g", "p_g_os"):
        raise AssertionError(f"level must be 'os', 'os_g' or 'p_g_os', but is {level!r}.")
    if dp_group is not None and dp_group.nranks > 1:
        raise NotImplementedError("dp_group is not offered. Set dp_degree and sharding_degree in fleet's strategy.")
    if level != "os":
        warnings.warn(f"level={level!r}: only the optimizer's state is sharded, as with 'os'.", stacklevel=2)
    shard_state(optimizer, resolve(group))
    return DataParallel(model, group=group), optimizer, scaler


def save_group_sharded_model(model: Layer, output: str, optimizer: Optimizer | None = None) -> None:
    """Called on every rank, writes ``model.pdmodel`` and the whole optimizer's ``model.pdopt`` in folder ``output``."""
    group = resolve(getattr(model, "group", None))
    states: dict[str, dict[str, Any]] = {"model.pdmodel": model.state_dict()}
    if optimizer is not None:
        parts = gathered(optimizer.state_dict(), group)
        whole: dict[str, Any] = {key: value for part in parts for key, value in part.items()}
        states["model.pdopt"] = whole
        if MASTER_WEIGHTS in whole:
            whole[MASTER_WEIGHTS] = {k: v for part in parts for k, v in part.get(MASTER_WEIGHTS, {}).items()}
    for name, state in states.items() if group.rank == 0 else ():
        sampan.save(state, os.path.join(output, name))
    barrier(group)
