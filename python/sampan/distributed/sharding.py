"""Data parallelism in which each parameter has an owner, so that the other ranks need less memory for it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

import sampan
from sampan import _core
from sampan._core import Tensor
from sampan.distributed._absent_weights import AbsentWeights
from sampan.distributed._owners import Owners, owners_of, skip_steps_together
from sampan.distributed.collectives import barrier
from sampan.distributed.groups import Group, resolve
from sampan.distributed.parallel import DataParallel
from sampan.nn import Layer
from sampan.optimizer import Optimizer

__all__ = ["group_sharded_parallel", "save_group_sharded_model"]


class _Sharded(DataParallel):
    """What `group_sharded_parallel` makes of a model."""

    _absent: AbsentWeights | None = None

    def _shard_weights(self, params: list[Tensor], owners: Owners) -> None:
        self._absent = AbsentWeights(self._layers, params, owners)
        owners.before_step = self._absent.drop_all

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._absent is None or _core.is_tracing() or not _core.grad_enabled():
            return self._layers(*inputs, **kwargs)
        self._absent.drop_all()
        with self._absent.unsaved():
            return self._layers(*inputs, **kwargs)

    def _untrained_state(self) -> list[Tensor]:
        return [x for x in super()._untrained_state() if self._absent is None or x not in self._absent]

    def get_all_parameters(self, convert2cpu: bool = False, with_freeze_param: bool = False) -> None:
        """Called on every rank, gives each all the weights, frozen ones too, until training goes on."""
        if self._absent is not None:
            self._absent.fetch_all()
        if convert2cpu:
            self._layers.to("cpu")

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        if self._absent is not None and not self._absent.are_all_here:
            raise RuntimeError(
                "At the level 'p_g_os' a rank has only some of the weights. Call get_all_parameters() on every rank "
                "first, or use save_group_sharded_model."
            )
        # The parameters themselves will lose their data again.
        state = super().state_dict(*args, **kwargs)
        return state if self._absent is None else type(state)((key, value.detach()) for key, value in state.items())

    @contextlib.contextmanager
    def _loading(self) -> Iterator[None]:
        with contextlib.nullcontext() if self._absent is None else self._absent.writable():
            yield

    def set_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        with self._loading():
            return super().set_state_dict(*args, **kwargs)

    def load_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        with self._loading():
            return super().load_state_dict(*args, **kwargs)

    set_dict = load_dict = set_state_dict


def _large_weights(model: Layer, optimizer: Optimizer, least: int, excluded: Sequence[str | int]) -> list[Tensor]:
    layers = [x for x in model.sublayers(include_self=True) if type(x).__name__ in excluded or id(x) in excluded]
    whole, updated = {param for layer in layers for param in layer.parameters()}, set(optimizer._params())
    candidates = [param for param in model.parameters() if param in updated or param.stop_gradient]
    return [x for x in candidates if x.size >= max(least, 1) and x.is_floating_point() and x not in whole]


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
    exclude_layer: Sequence[str | int] | None = None,
) -> tuple[Layer, Optimizer, Any]:
    """`DataParallel` in which only a parameter's owner keeps its optimizer's state (``level="os"``), its gradient too
    (``"os_g"``), or the weight as well (``"p_g_os"``). The optimizer's ``state_dict`` is then this rank's part.

    A rank holds about ``buffer_max_size`` elements of gradients that it has yet to send. A weight with fewer than
    ``segment_size`` elements stays on all ranks, as do those of the layers whose class name or ``id`` is in
    ``exclude_layer``. A ``scaler`` is made to skip a step on all ranks if it would on any.
    """
    if level not in ("os", "os_g", "p_g_os"):
        raise AssertionError(f"level must be 'os', 'os_g' or 'p_g_os', but is {level!r}.")
    if dp_group is not None and dp_group.nranks > 1:
        raise NotImplementedError("dp_group is not offered. Set dp_degree and sharding_degree in fleet's strategy.")
    if offload and any(param.is_cuda for param in model.parameters()):
        raise NotImplementedError("offload is not offered: an optimizer's state stays on its parameter's card.")
    wrapped = _Sharded(model, group=group)
    if wrapped._reducer is None:
        return wrapped, optimizer, scaler
    owners = owners_of(optimizer, wrapped.group)
    if level != "os":
        owners.expect_only_own_gradients()
        wrapped._reducer.send_to_owners(dict(owners.places), buffer_max_size)
        if scaler is not None:
            skip_steps_together(scaler, wrapped.group)
    if level == "p_g_os":
        owners.assign(params := _large_weights(model, optimizer, segment_size, exclude_layer or ()))
        wrapped._shard_weights(params, owners)
    return wrapped, optimizer, scaler


def save_group_sharded_model(model: Layer, output: str, optimizer: Optimizer | None = None) -> None:
    """Called on every rank, writes ``model.pdmodel`` and the whole optimizer's ``model.pdopt`` in folder ``output``."""
    group = resolve(model.group if isinstance(model, DataParallel) else None)
    if isinstance(model, _Sharded):
        model.get_all_parameters()
    states = {"model.pdmodel": model.state_dict()}
    if optimizer is not None:
        owners = vars(optimizer).get("_owners")
        states["model.pdopt"] = optimizer.state_dict() if owners is None else owners.whole_state()
    for name, state in states.items() if group.rank == 0 else ():
        sampan.save(state, os.path.join(output, name))
    barrier(group)
