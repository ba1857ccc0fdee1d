"""What training scripts import whether or not they have peers."""

from __future__ import annotations

from collections.abc import Iterable

from sampan._core import Tensor
from sampan.distributed.parallel import _check_alone, _check_no_group

__all__ = ["fused_allreduce_gradients"]


def fused_allreduce_gradients(parameter_list: Iterable[Tensor], hcg: None) -> None:
    """Average the gradients over the one process, which leaves them as they are. With several, raise."""
    _check_no_group(hcg)
    _check_alone("fused_allreduce_gradients")
