"""Layers whose weights are split among the ranks of a model-parallel group, which all see the same batch."""

from __future__ import annotations

import contextlib
import random
from typing import Any

import sampan
from sampan import _core
from sampan._core import Tensor
from sampan.distributed._differentiable import enter_ranks, join_columns, reduced, split_columns, sum_ranks
from sampan.distributed._transfers import ReduceOp
from sampan.distributed.fleet._fleet import fleet
from sampan.distributed.fleet._random_streams import OWN_STREAM, RandomStreams, get_rng_state_tracker, streams
from sampan.distributed.groups import Group, get_rank
from sampan.distributed.objects import gathered
from sampan.nn import Layer, functional
from sampan.tensor._precision import widened

__all__ = [
    "ColumnParallelLinear",
    "ParallelCrossEntropy",
    "RowParallelLinear",
    "VocabParallelEmbedding",
    "get_rng_state_tracker",
    "model_parallel_random_seed",
]

_RandomStreams = RandomStreams  # its name in older pickles


def model_parallel_random_seed(seed: int | None = None) -> None:
    """Give the ranks of a model-parallel group one shared random stream, and one each of their own."""
    group = fleet.get_hybrid_communicate_group().get_model_parallel_group()
    shared = gathered(_core.random_state()[0] if seed is None else seed, group)[0]
    streams.states_[OWN_STREAM] = random.Random(f"{shared} {get_rank()}").getrandbits(63), 0
    sampan.seed(shared)


class _Split(Layer):
    def __init__(self, mp_group: Group | None) -> None:
        super().__init__()
        self.model_parallel_group = mp_group or fleet.get_hybrid_communicate_group().get_model_parallel_group()
        self.world_size, self.rank = self.model_parallel_group.nranks, self.model_parallel_group.rank
        self.is_mp = self.world_size > 1

    def _is_mine(self, index: Tensor, per_rank: int) -> Tensor:
        """An index outside the whole stays outside the first or last rank's part, where it is an error."""
        return sampan.clip(index // per_rank, 0, self.world_size - 1) == self.rank

    def _part(self, shape: list[int], axis: int, attr: Any, is_bias: bool = False) -> Any:
        if shape[axis] % self.world_size:
            raise AssertionError(
                f"{type(self).__name__}: {self.world_size} ranks cannot share a size of {shape[axis]}."
            )
        shape[axis] //= self.world_size
        with streams.rng_state() if OWN_STREAM in streams.states_ else contextlib.nullcontext():
            param: Any = self.create_parameter(shape, attr, is_bias=is_bias)
        param.is_distributed, param.split_axis = self.is_mp, axis
        return param


class ColumnParallelLinear(_Split):
    """``Linear``, each rank having some of the outputs. Without ``gather_output`` it returns only those."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        has_bias: bool | None = None,
        gather_output: bool = True,
        fuse_matmul_bias: bool = False,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(mp_group)
        self.gather_output = gather_output
        self.weight = self._part([in_features, out_features], 1, weight_attr)
        self.bias = self._part([out_features], 0, None, is_bias=True) if has_bias else None

    def forward(self, x: Tensor) -> Tensor:
        out = functional.linear(enter_ranks(x, self.model_parallel_group), self.weight, self.bias)
        return join_columns(out, self.model_parallel_group) if self.gather_output else out


class RowParallelLinear(_Split):
    """``Linear``, each rank having some of the inputs. With ``input_is_parallel`` it is given only those."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        has_bias: bool = True,
        input_is_parallel: bool = False,
        fuse_matmul_bias: bool = False,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(mp_group)
        self.input_is_parallel = input_is_parallel
        self.weight = self._part([in_features, out_features], 0, weight_attr)
        self.bias = self.create_parameter([out_features], is_bias=True) if has_bias else None

    def forward(self, x: Tensor) -> Tensor:
        part = x if self.input_is_parallel else split_columns(x, self.model_parallel_group)
        out = sum_ranks(functional.linear(part, self.weight), self.model_parallel_group)
        return out if self.bias is None else out + self.bias


class VocabParallelEmbedding(_Split):
    """``Embedding``, each rank having a run of the rows."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        weight_attr: Any = None,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(mp_group)
        self.weight = self._part([num_embeddings, embedding_dim], 0, weight_attr)
        self.num_embeddings, self._rows = num_embeddings, num_embeddings // self.world_size
        self.vocab_start_index = self.rank * self._rows

    def forward(self, x: Tensor) -> Tensor:
        is_mine = self._is_mine(x, self._rows)
        rows = functional.embedding((x - self.vocab_start_index) * is_mine.astype(x.dtype), self.weight)
        return sum_ranks(rows * is_mine.unsqueeze(-1).astype(rows.dtype), self.model_parallel_group)


class ParallelCrossEntropy(_Split):
    """Softmax cross-entropy, each rank having a run of the classes. Each loss comes in a last axis of size 1."""

    def __init__(self, mp_group: Group | None = None, name: str | None = None, ignore_index: int = -100) -> None:
        super().__init__(mp_group)
        self.ignore_index = ignore_index

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        group, classes, logits = self.model_parallel_group, input.shape[-1], widened(input)
        label = label if label.ndim == input.ndim else label.unsqueeze(-1)
        is_counted = label != self.ignore_index
        is_mine = self._is_mine(label, classes) & is_counted
        shifted = logits - reduced(logits.max(-1, keepdim=True), group, ReduceOp.MAX)
        own = (label - self.rank * classes) * is_mine.astype(label.dtype)
        # A negative index would count from the end.
        picked = sampan.take_along_axis(shifted, sampan.where(own < 0, classes, own), -1, broadcast=False)
        parts = [shifted.exp().sum(-1, keepdim=True), sampan.where(is_mine, picked, 0.0)]
        total, right = sum_ranks(sampan.stack(parts), group).unbind()
        loss: Tensor = sampan.where(is_counted, total.log() - right, 0.0).astype(input.dtype)
        return loss
