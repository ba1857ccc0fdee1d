"""The best path of a linear-chain conditional random field."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor
from sampan.nn import Layer


def viterbi_decode(
    potentials: Tensor,
    transition_params: Tensor,
    lengths: Tensor,
    include_bos_eos_tag: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The score and the tags of the best path through each row of ``potentials``, which is ``[batch, steps, tags]``.

    A path scores its potentials plus ``transition_params[from, to]`` for each step. With ``include_bos_eos_tag``, the
    last row of those also scores its first tag, and the row before that its last. Paths are padded with zeros to the
    longest of ``lengths``.
    """
    return _ops.viterbi_decode(potentials, transition_params, lengths, include_bos_eos_tag)


class ViterbiDecoder(Layer):
    """``viterbi_decode`` with the given transitions."""

    def __init__(self, transitions: Tensor, include_bos_eos_tag: bool = True, name: str | None = None) -> None:
        super().__init__()
        self.transitions = transitions
        self.include_bos_eos_tag = include_bos_eos_tag
        self.name = name

    def forward(self, potentials: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        return viterbi_decode(potentials, self.transitions, lengths, self.include_bos_eos_tag)
