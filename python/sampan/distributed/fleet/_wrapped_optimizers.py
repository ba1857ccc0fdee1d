"""Paddle's wrappers of optimizers. Sampan adapts an optimizer itself, so calling one of these returns what it is given.

They are classes because trainers ask ``isinstance``, to learn whether they must unwrap.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from sampan._core import Tensor
from sampan.distributed._owners import owners_of
from sampan.distributed.fleet._split_gradients import adapt_optimizer
from sampan.distributed.fleet.base.topology import HybridCommunicateGroup
from sampan.distributed.groups import Group, resolve
from sampan.distributed.parallel import copy_from_first_rank


class DygraphShardingOptimizer:
    """``optimizer``, with its state spread over the sharding group."""

    def __new__(cls, optimizer: Any, hcg: HybridCommunicateGroup) -> Any:
        if hcg._sharding.nranks > 1:
            owners_of(optimizer, hcg._sharding)
        return optimizer


class HybridParallelOptimizer:
    """``optimizer``, with its state sharded and its clipping told of split weights."""

    def __new__(cls, optimizer: Any, hcg: HybridCommunicateGroup, strategy: Any) -> Any:
        if hcg._model.nranks > 1:
            adapt_optimizer(optimizer, hcg._model)
        return DygraphShardingOptimizer(optimizer, hcg)


class GroupShardedOptimizerStage2:
    """``optim``, with its state spread over ``group``. The model's wrapper averages the gradients."""

    def __new__(
        cls,
        params: Iterable[Tensor],
        optim: Any,
        group: Group | None = None,
        offload: bool = False,
        device: str = "gpu",
        pretrain_sync_models: bool = True,
        dp_group: Group | None = None,
    ) -> Any:
        if offload or (dp_group is not None and dp_group.nranks > 1):
            raise NotImplementedError("GroupShardedOptimizerStage2: offload and dp_group are not offered.")
        if (team := resolve(group)).nranks > 1:
            if pretrain_sync_models:
                copy_from_first_rank(params, team)
            owners_of(optim, team)
        return optim
