"""Splitting the first axis, the sequence, among the ranks of the model-parallel group."""

from __future__ import annotations

from sampan._core import Tensor
from sampan.distributed._differentiable import enter_ranks, join_columns, split_columns, sum_ranks
from sampan.distributed.fleet._fleet import fleet
from sampan.distributed.groups import Group

__all__ = ["AllGatherOp", "GatherOp", "ReduceScatterOp", "ScatterOp"]


def _group() -> Group:
    return fleet.get_hybrid_communicate_group().get_model_parallel_group()


class ScatterOp:
    @staticmethod
    def apply(input: Tensor) -> Tensor:
        """This rank's rows of a tensor that all have."""
        return split_columns(input.moveaxis(0, -1), _group()).moveaxis(-1, 0)


class GatherOp:
    @staticmethod
    def apply(input: Tensor) -> Tensor:
        """The rows of all ranks, which all will use in the same way."""
        return join_columns(input.moveaxis(0, -1), _group()).moveaxis(-1, 0)


class AllGatherOp:
    @staticmethod
    def apply(input: Tensor) -> Tensor:
        """The rows of all ranks, which each will use in its own way: the gradients are summed."""
        return enter_ranks(GatherOp.apply(input), _group())


class ReduceScatterOp:
    @staticmethod
    def apply(input: Tensor) -> Tensor:
        """This rank's rows of the ranks' sum."""
        return ScatterOp.apply(sum_ranks(input, _group()))
