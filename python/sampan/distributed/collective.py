"""Paddle's inner names for groups, and for the collectives that have gradients."""

from __future__ import annotations

from sampan._core import Tensor
from sampan.distributed import _differentiable
from sampan.distributed.collectives import *  # noqa: F403
from sampan.distributed.groups import *  # noqa: F403
from sampan.distributed.groups import Group, resolve

_c_identity = _differentiable.enter_ranks
_c_concat = _differentiable.join_columns
_c_split = _differentiable.split_columns


def _get_global_group() -> Group:
    return resolve(None)


def _get_reduce_op(reduce_op: int, func_name: str | None = None) -> int:
    """``reduce_op`` itself, since the collectives have no inner kind of it."""
    return reduce_op


def _mp_allreduce(
    tensor: Tensor,
    op: int = 0,
    group: Group | None = None,
    use_calc_stream: bool = True,
    use_model_parallel: bool = True,
    skip_c_identity_dynamic: bool = False,
) -> Tensor:
    if op != 0:
        raise ValueError(f"_mp_allreduce only sums, but op is {op!r}.")
    return _differentiable.sum_ranks(tensor, group)
