"""The members of ``Tensor`` that tell how its data is held, or that change the data unseen by autograd."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework.dtype import item_size
from sampan.tensor._sizes import axis_position, may_match
from sampan.tensor.methods import tensor_members


class VarType(enum.Enum):
    """How a value is stored."""

    DENSE_TENSOR = 7


def _check_constant(function: str, x: Tensor) -> None:
    if not x.stop_gradient:
        raise RuntimeError(f"{function} cannot be used on a tensor that needs gradients; detach it first.")


@tensor_members
class _Storage(Tensor):
    layout = "NCHW"
    type = VarType.DENSE_TENSOR

    @property
    def data(self) -> Tensor:
        """``detach()``. Assigning a tensor shares its data, and keeps this one's gradient, hooks and history."""
        return _ops.detach(self)

    @data.setter
    def data(self, other: Tensor) -> None:
        if not isinstance(other, Tensor):
            raise TypeError(f"data must be set to a Tensor, but got {type(other).__name__}.")
        _core.share_data(self, other)

    def copy_(self, src: Tensor, blocking: bool = True, *, non_blocking: bool = False) -> Tensor:
        """Take a copy of the elements of ``src``, and its shape too, unseen by autograd."""
        if not isinstance(src, Tensor):
            raise ValueError(f"(InvalidArgument) copy_: the source must be a Tensor, but got {type(src).__name__}.")
        if src.dtype != self.dtype:
            raise RuntimeError(f"copy_: this tensor has dtype {self.dtype}, but the source has {src.dtype}.")
        if may_match(self, src):
            return _ops.set_value_(self, src)
        self.data = _ops.assign(_ops.detach(src))
        return self

    def detach_(self) -> Tensor:
        """Cut this tensor off from its history, and stop gradients at it."""
        self._become(_ops.detach(self))
        return self

    def reconstruct_from_(self, other: Tensor, /) -> None:
        """Become ``other`` in data and ``stop_gradient``."""
        self._become(_ops.detach(other) if other.stop_gradient else _ops.unsqueeze(other, []))

    def apply(self, func: Callable[[Tensor], Tensor]) -> Tensor:
        """``func(self)``, for a tensor that needs no gradient."""
        _check_constant("apply", self)
        return func(self)

    def apply_(self, func: Callable[[Tensor], Tensor]) -> Tensor:
        """``apply``, with this tensor becoming the result."""
        _check_constant("apply_", self)
        self._replace_data(func(self))
        return self

    @property
    def requires_grad(self) -> bool:
        """The opposite of ``stop_gradient``."""
        return not self.stop_gradient

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        if not isinstance(value, bool):
            raise TypeError(f"requires_grad must be a bool, but got {type(value).__name__}.")
        self.stop_gradient = not value

    def requires_grad_(self, requires_grad: bool = True) -> Tensor:
        """Set ``requires_grad``, and return this tensor."""
        self.requires_grad = requires_grad
        return self

    def gradient(self) -> np.ndarray[Any, Any] | None:
        """``grad`` as an array, or None."""
        return None if self.grad is None else self.grad.numpy()

    def element_size(self) -> int:
        """The bytes that one element takes."""
        return item_size(self.dtype)

    itemsize = property(element_size)

    @property
    def offset(self) -> int:
        """How many bytes after the start of its memory the first element lies."""
        return _core.storage_offset(self) * item_size(self.dtype)

    def get_strides(self) -> list[int]:
        """The same as ``strides``."""
        return self.strides

    def stride(self, dim: int | None = None, /) -> Any:
        """The step in elements along ``dim``, or a list of all of them."""
        return self.strides if dim is None else self.strides[axis_position("stride", dim, self.ndim)]

    @property
    def device(self) -> str:
        """The name of ``place``, such as ``"cpu"``."""
        from sampan.device import Device

        return Device(self.place)

    @property
    def is_cuda(self) -> bool:
        """Whether the data is on a GPU."""
        return bool(self.place.is_gpu_place())

    def get_device(self) -> int:
        """The number of the GPU that holds the data, or -1 for host memory."""
        return int(self.place.gpu_device_id()) if self.is_cuda else -1

    def is_dense(self) -> bool:
        """Whether every element is stored, as opposed to a sparse tensor's."""
        return True

    def is_dist(self) -> bool:
        """Whether the tensor is spread over several processes."""
        return False

    def is_selected_rows(self) -> bool:
        """Whether only some rows are stored. Sampan's gradients are always dense."""
        return False

    def is_same_shape(self, y: Tensor, /) -> bool:
        """Whether the two have one shape."""
        return bool(self.shape == y.shape)

    def value(self) -> Tensor:
        """This tensor, which older code passes through to reach ``get_tensor``."""
        return self

    def get_tensor(self) -> Any:
        """The data as a ``DenseTensor``, whose ``set`` writes to this tensor."""
        from sampan.static.dense_tensor import HeldTensor

        return HeldTensor(self)

    # Private in Paddle, but its model libraries call them.

    def _is_initialized(self) -> bool:
        return True

    def _numel(self) -> int:
        return math.prod(self.shape)

    def _slice(self, begin_idx: int, end_idx: int) -> Tensor:
        return _ops.detach(self)[begin_idx:end_idx]

    def _grad_ivar(self) -> Tensor | None:
        return self.grad

    def _share_buffer_to(self, other: Tensor) -> None:
        _core.share_data(other, _ops.reshape(self, other.shape) if other._numel() == self._numel() else self)

    def _md5sum(self) -> str:
        import hashlib  # slow to import

        return hashlib.md5(self.numpy().tobytes(), usedforsecurity=False).hexdigest()
