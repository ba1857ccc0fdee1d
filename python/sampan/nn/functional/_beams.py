"""Reading sequences out of a beam search."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.dtype import int64
from sampan.nn._stepping import run_steps
from sampan.tensor._sizes import Size, is_exactly, may_match

__all__ = ["gather_tree"]


def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    """The whole sequence of each final beam. Both arguments are ``[steps, batch, beams]``.

    ``ids`` holds the token that a beam took in a step, and ``parents`` the beam of the step before that it extended.
    """
    if ids.ndim != 3 or not may_match(ids, parents):
        raise ValueError(f"gather_tree: ids and parents must be 3-D and alike, but are {ids.shape}, {parents.shape}.")
    steps, batch, beams = ids._dims
    if is_exactly(steps, 0):
        return _ops.assign(ids)

    def step_back(number: Size, beam: Tensor) -> tuple[Tensor, Tensor, Tensor | bool]:
        token, parent = (_ops.take_along_axis(_ops.select(x, 0, steps - 1 - number), beam, 1) for x in (ids, parents))
        return token, parent.astype(int64), number + 1 < steps

    tokens, _ = run_steps(step_back, _ops.expand(_ops.arange(0, beams, 1, int64), [batch, beams]))
    return _ops.flip(tokens, [0])
