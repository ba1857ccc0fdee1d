"""The ranks as a grid, with an axis for each way of dividing the work."""

from __future__ import annotations

import enum
from collections.abc import Sequence

import numpy as np

from sampan.distributed.groups import Group, get_rank, new_group

AXES = ("dp", "sharding", "mp")  # neighbouring ranks share a model, since they exchange the most


class ParallelMode(enum.IntEnum):
    """The ways of dividing the work."""

    DATA_PARALLEL = 0
    TENSOR_PARALLEL = 1
    PIPELINE_PARALLEL = 2
    SHARDING_PARALLEL = 3
    SEGMENT_PARALLEL = 4


def _own_group(rows: np.ndarray[tuple[int, ...], np.dtype[np.int64]]) -> Group:
    groups = [new_group(row) for row in rows.reshape(-1, rows.shape[-1]).tolist()]
    return next(group for group in groups if group.is_member())


class HybridCommunicateGroup:
    """This rank's groups, in a grid whose axes are in ``order``. Axes that it leaves out come last.

    For each of data, sharding and model parallelism, the methods give the group, this rank's place in it, its size and
    its first rank. There is one stage of a pipeline.
    """

    def __init__(self, dp_degree: int, sharding_degree: int, mp_degree: int, order: Sequence[str] = AXES) -> None:
        degrees = dict(zip(AXES, (dp_degree, sharding_degree, mp_degree), strict=True))
        axes = [axis for axis in dict.fromkeys([*order, *AXES]) if axis in AXES]
        ranks = np.arange(dp_degree * sharding_degree * mp_degree).reshape([degrees[axis] for axis in axes])
        grid = ranks.transpose([axes.index(axis) for axis in AXES])
        self._data, self._sharding, self._model = (_own_group(np.moveaxis(grid, axis, -1)) for axis in range(3))
        self._replicas = _own_group(grid.reshape(-1, mp_degree).T)  # the same weights, and other data

    def get_global_rank(self) -> int:
        return get_rank()

    def get_parallel_mode(self) -> ParallelMode:
        if self._model.nranks > 1:
            return ParallelMode.TENSOR_PARALLEL
        return ParallelMode.SHARDING_PARALLEL if self._sharding.nranks > 1 else ParallelMode.DATA_PARALLEL

    def get_pipe_parallel_world_size(self) -> int:
        return 1

    def get_stage_id(self) -> int:
        return 0

    def get_data_parallel_group(self) -> Group:
        return self._data

    def get_data_parallel_rank(self) -> int:
        return self._data.rank

    def get_data_parallel_world_size(self) -> int:
        return self._data.nranks

    def get_data_parallel_group_src_rank(self) -> int:
        return self._data.ranks[0]

    def get_sharding_parallel_group(self) -> Group:
        return self._sharding

    def get_sharding_parallel_rank(self) -> int:
        return self._sharding.rank

    def get_sharding_parallel_world_size(self) -> int:
        return self._sharding.nranks

    def get_sharding_parallel_group_src_rank(self) -> int:
        return self._sharding.ranks[0]

    def get_model_parallel_group(self) -> Group:
        return self._model

    def get_model_parallel_rank(self) -> int:
        return self._model.rank

    def get_model_parallel_world_size(self) -> int:
        return self._model.nranks

    def get_model_parallel_group_src_rank(self) -> int:
        return self._model.ranks[0]
