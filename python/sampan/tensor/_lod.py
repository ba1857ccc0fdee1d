"""The offsets of the sequences that a tensor's rows form, which Paddle calls its LoD."""

from __future__ import annotations

from sampan import _core
from sampan._core import Tensor, dims_of
from sampan.tensor.methods import tensor_members


def _offsets_by_rows() -> dict[Tensor, Tensor]:
    from sampan.static.program import default_main_program

    return default_main_program()._offsets


def with_offsets(x: Tensor, offsets: Tensor | None) -> Tensor:
    """``x``, whose sequences now start at ``offsets``. In a program, so do those of all that has its rows."""
    if offsets is not None:
        vars(x)["_offsets"] = offsets
        if _core.is_building_program() and x.ndim > 0 and isinstance(rows := dims_of(x)[0], Tensor):
            _offsets_by_rows()[rows] = offsets
    return x


def offsets_of(x: Tensor) -> Tensor | None:
    offsets: Tensor | None = vars(x).get("_offsets")
    if offsets is None and _core.is_building_program() and x.ndim > 0 and isinstance(rows := dims_of(x)[0], Tensor):
        return _offsets_by_rows().get(rows)
    return offsets


@tensor_members
class _Sequences(Tensor):
    def lod(self) -> list[list[int]]:
        """``[offsets]``: the row at which each sequence starts, and then the end of the last. Empty if it has none."""
        offsets = offsets_of(self)
        return [] if offsets is None else [offsets.tolist()]

    @property
    def lod_level(self) -> int:
        """1 if the rows form sequences, and else 0."""
        return int(offsets_of(self) is not None)
