"""A say in how the tensors that gradients need are kept."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable
from threading import get_ident
from typing import Any

from sampan import _core
from sampan._core import Tensor


class saved_tensors_hooks:
    """A context in which each tensor saved for a gradient is replaced by ``pack_hook(tensor)``.

    ``unpack_hook`` turns that back into a tensor when the gradient needs it. Such a tensor is not checked for writes
    since it was saved.
    """

    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        self.pack_hook = pack_hook
        self.unpack_hook = unpack_hook
        self._outer: defaultdict[int, list[Any]] = defaultdict(list)  # threads may share one object

    def _pack(self, tensor: Tensor) -> Callable[[], Tensor]:
        return functools.partial(self.unpack_hook, self.pack_hook(tensor))

    def __enter__(self) -> None:
        self._outer[get_ident()].append(_core.set_tensor_packer(self._pack))

    def __exit__(self, *exception: object) -> None:
        if outer := self._outer[get_ident()]:
            _core.set_tensor_packer(outer.pop())
