"""Collectives that have gradients, for layers whose work is spread over ranks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sampan
from sampan import _ops
from sampan._core import Tensor
from sampan.autograd import PyLayer
from sampan.distributed.collectives import ReduceOp, all_gather, all_reduce
from sampan.distributed.groups import Group, resolve
from sampan.nn.functional.norm import channel_axis
from sampan.tensor._precision import widened

_Map = Callable[[Tensor, Group], Tensor]


class _Adjoints(PyLayer):
    """One linear map forwards and another backwards, which gives gradients of every order."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, group: Group, there: _Map, back: _Map) -> Tensor:
        ctx.reverse = group, back, there
        return there(x, group)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return _Adjoints.apply(grad, *ctx.reverse)


def _same(x: Tensor, group: Group) -> Tensor:
    return _ops.assign(x)


def reduced(x: Tensor, group: Group, op: int = ReduceOp.SUM) -> Tensor:
    all_reduce(result := _ops.assign(x.detach()), op, group)
    return result


def _joined(x: Tensor, group: Group) -> Tensor:
    parts: list[Tensor] = []
    all_gather(parts, x, group)
    return sampan.concat(parts, -1)


def _own_part(x: Tensor, group: Group) -> Tensor:
    return sampan.split(x, group.nranks, -1)[group.rank]


def _apply(x: Tensor, group: Group | None, there: _Map, back: _Map) -> Tensor:
    team = resolve(group)
    result: Tensor = x if team.nranks == 1 else _Adjoints.apply(x, team, there, back)
    return result


def enter_ranks(tensor: Tensor, group: Group | None = None, skip_c_identity_dynamic: bool = False) -> Tensor:
    """A tensor that all ranks have and each will use in its own way: the gradients are summed."""
    return _apply(tensor, group, _same, reduced)


def sum_ranks(tensor: Tensor, group: Group | None = None) -> Tensor:
    """The ranks' sum, which all will use in the same way."""
    return _apply(tensor, group, reduced, _same)


def join_columns(tensor: Tensor, group: Group | None = None) -> Tensor:
    """The ranks' tensors side by side, along the last axis."""
    return _apply(tensor, group, _joined, _own_part)


def split_columns(tensor: Tensor, group: Group | None = None) -> Tensor:
    """This rank's part of the last axis."""
    return _apply(tensor, group, _own_part, _joined)


def sync_batch_norm(
    x: Tensor,
    running_mean: Tensor,
    running_variance: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    momentum: float,
    epsilon: float,
    data_format: str,
) -> Tensor:
    """``batch_norm`` in training, on the batches of all ranks, which may differ in size."""
    channels = channel_axis("SyncBatchNorm", data_format) % x.ndim
    axes = [axis for axis in range(x.ndim) if axis != channels]
    shape = [-1 if axis == channels else 1 for axis in range(x.ndim)]
    wide = widened(x)
    sums = wide.sum(axes)
    count = (sampan.numel(x) // sampan.numel(sums)).astype(sums.dtype).reshape([1])
    totals = _apply(sampan.concat([sums, count]), None, reduced, reduced)
    count = totals[-1].detach()
    mean = totals[:-1] / count
    # A second exchange, since the mean of squares less the squared mean would cancel.
    centred = wide - mean.reshape(shape)
    variance = _apply((centred * centred).sum(axes), None, reduced, reduced) / count
    for running, batch in ((running_mean, mean), (running_variance, variance)):
        _ops.set_value_(running, (momentum * running + (1 - momentum) * batch).detach().astype(running.dtype))
    factor = sampan.rsqrt(variance + epsilon)
    out = centred * (factor if weight is None else factor * weight).reshape(shape)
    return _ops.cast(out if bias is None else out + bias.reshape(shape), x.dtype)
