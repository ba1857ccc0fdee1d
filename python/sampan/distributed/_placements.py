"""How a tensor would lie along an axis of a mesh. Meshes are not offered, but model files name these as they load."""

from __future__ import annotations

from dataclasses import dataclass


class Placement:
    """The base of `Replicate` and `Shard`."""

    def is_replicated(self) -> bool:
        return isinstance(self, Replicate)

    def is_shard(self, dim: int | None = None) -> bool:
        return isinstance(self, Shard) and dim in (None, self.dim)

    def is_partial(self) -> bool:
        return False


@dataclass(frozen=True)
class Replicate(Placement):
    """Every rank has the whole tensor."""


@dataclass(frozen=True)
class Shard(Placement):
    """Each rank has a part of the axis ``dim``."""

    dim: int

    def get_dim(self) -> int:
        return self.dim
