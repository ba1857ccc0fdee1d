"""Collective training, set up from one strategy."""

from __future__ import annotations

import os
from typing import Any

import sampan
from sampan.distributed import groups
from sampan.distributed._owners import skip_steps_together
from sampan.distributed.collectives import barrier
from sampan.distributed.fleet._one_stage import PipelineLayer, PipelineParallel
from sampan.distributed.fleet._wrapped_optimizers import HybridParallelOptimizer
from sampan.distributed.fleet.base.distributed_strategy import DistributedStrategy
from sampan.distributed.fleet.base.role_maker import PaddleCloudRoleMaker, check_collective
from sampan.distributed.fleet.base.topology import AXES, HybridCommunicateGroup
from sampan.distributed.fleet.base.util_factory import UtilBase
from sampan.distributed.parallel import DataParallel, sync_params_buffers
from sampan.nn import Layer


class _NotInitialized(AttributeError, AssertionError):
    """Libraries catch the first, as Paddle raises it, to learn that a run is not parallel."""


class Fleet:
    """The functions of the ``fleet`` module are the methods of one of these."""

    def __init__(self) -> None:
        self.util = UtilBase()
        self._strategy = DistributedStrategy()
        self._grid: HybridCommunicateGroup | None = None

    def init(
        self,
        role_maker: PaddleCloudRoleMaker | None = None,
        is_collective: bool = False,
        strategy: DistributedStrategy | None = None,
        log_level: int | str = "INFO",
    ) -> Fleet:
        """Join the other ranks, and divide them as ``strategy.hybrid_configs`` says."""
        check_collective(is_collective or role_maker is not None)
        strategy = strategy or DistributedStrategy()
        degrees, size = strategy.hybrid_configs, groups.get_world_size()
        for name, degree in degrees.items():
            if name.endswith("_degree") and name.removesuffix("_degree") not in ("dp", "mp", "sharding") and degree > 1:
                raise NotImplementedError(f"{name} is {degree}, but only dp, mp and sharding degrees are offered.")
        model, shards = (max(degrees[name], 1) for name in ("mp_degree", "sharding_degree"))
        data = degrees["dp_degree"] if degrees["dp_degree"] > 1 else size // (model * shards)
        if data * model * shards != size:
            raise ValueError(f"The degrees in {degrees} do not multiply to the number of ranks, {size}.")
        groups.init_parallel_env()
        self._strategy, self._grid = strategy, HybridCommunicateGroup(data, shards, model, degrees.get("order", AXES))
        if model > 1:
            from sampan.distributed.fleet.meta_parallel import model_parallel_random_seed

            seed = strategy.tensor_parallel_configs["tensor_init_seed"]
            model_parallel_random_seed(None if seed == -1 else seed)
        return self

    def get_hybrid_communicate_group(self) -> HybridCommunicateGroup:
        """This rank's groups."""
        if self._grid is None:
            raise _NotInitialized("Call fleet.init(is_collective=True) first.")
        return self._grid

    def distributed_model(self, model: Layer) -> Layer:
        """``model`` under `DataParallel`, among the ranks that hold the same part of it."""
        grid, strategy = self.get_hybrid_communicate_group(), self._strategy
        if isinstance(model, PipelineLayer):
            return PipelineParallel(model, grid, strategy)
        sync_params_buffers(model, grid._model, grid._model.ranks[0], is_model_parallel=True)
        sizes = strategy.fuse_grad_size_in_MB, strategy.last_comm_group_size_MB
        return DataParallel(model, None, *sizes, strategy.find_unused_parameters, grid._replicas)

    def distributed_optimizer(self, optimizer: Any, strategy: DistributedStrategy | None = None) -> Any:
        """``optimizer`` itself, with its state sharded and its clipping told of split weights."""
        grid = self.get_hybrid_communicate_group()
        if groups.get_world_size() > 1 and not sampan.in_dynamic_mode():
            raise NotImplementedError("fleet does not train hand-built static programs. Use dynamic mode or to_static.")
        if strategy is not None and strategy.hybrid_configs != self._strategy.hybrid_configs:
            raise ValueError("The strategy's hybrid_configs differ from those that fleet.init was given.")
        return HybridParallelOptimizer(optimizer, grid, self._strategy)

    def distributed_scaler(self, scaler: Any) -> Any:
        """``scaler`` itself, made to skip a step on all ranks if it would on any."""
        skip_steps_together(scaler, groups.resolve(None))
        return scaler

    def worker_index(self) -> int:
        """This process's rank."""
        return groups.get_rank()

    def worker_num(self) -> int:
        """The number of ranks."""
        return groups.get_world_size()

    rank, nranks, world_size = worker_index, worker_num, worker_num

    def local_rank(self) -> int:
        """This process's place among the ranks of its host."""
        self.get_hybrid_communicate_group()
        return int(os.environ.get("PADDLE_LOCAL_RANK", 0))

    def is_first_worker(self) -> bool:
        """Whether this is rank 0."""
        return groups.get_rank() == 0

    def is_worker(self) -> bool:
        """True: in collective mode every rank is a worker."""
        return True

    def is_server(self) -> bool:
        """False: collective mode has no servers."""
        return False

    def barrier_worker(self) -> None:
        """Wait for all ranks."""
        barrier()


fleet = Fleet()
