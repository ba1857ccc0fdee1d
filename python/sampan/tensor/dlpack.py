"""Sharing memory with other libraries through DLPack and the CUDA array interface."""

from __future__ import annotations

from typing import Any

import numpy as np

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework.dtype import DType, dtype_name
from sampan.framework.place import HOST, CardScope, PlaceLike, check_place
from sampan.tensor.methods import tensor_members

_HOST = (1, 0)  # kDLCPU
_CUDA = 2  # kDLCUDA
# How the protocol names streams.
_NO_STREAM = -1
_DEFAULT_STREAM = 1


def to_dlpack(x: Tensor) -> Any:
    """A DLPack capsule that shares the memory of ``x``."""
    if not isinstance(x, Tensor):
        raise TypeError(f"to_dlpack takes a Tensor, but got {type(x).__name__}.")
    return x.__dlpack__()


def _capsule_of(producer: Any) -> Any:
    """What a GPU's array gives once it has been told the stream that will read it. Anything else stays as it is."""
    kind, card = producer.__dlpack_device__() if hasattr(producer, "__dlpack_device__") else _HOST
    if kind != _CUDA:
        return producer
    stream = _core.current_stream(card).handle or _DEFAULT_STREAM
    try:
        return producer.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        return producer.__dlpack__(stream=stream)


def from_dlpack(dlpack: Any, *, device: PlaceLike | None = None, copy: bool | None = None) -> Tensor:
    """A tensor that shares the memory of a DLPack capsule or of an object with ``__dlpack__``.

    Read-only memory, and that of another device than ``device``, is copied, unless ``copy`` is False, which raises
    ``BufferError``.
    """
    card = None if device is None else check_place(device)._card
    if not hasattr(dlpack, "__dlpack__") and type(dlpack).__name__ != "PyCapsule":
        raise TypeError(f"from_dlpack takes a capsule or an object with __dlpack__, but got {type(dlpack).__name__}.")
    source = _capsule_of(dlpack)
    try:
        shared = _core.share_array(source)
    except TypeError:
        if copy is False:
            raise BufferError("this memory is read-only or cannot be shared, and copy=False forbids a copy.") from None
        own_card = HOST if source is dlpack else dlpack.__dlpack_device__()[1]
        with CardScope(own_card if card is None else card):
            return _core.copy_array(source, None)
    if card is None or card == _core.card_of(shared):
        return _ops.assign(shared) if copy else shared
    if copy is False:
        raise BufferError(f"this memory is on {shared.place}, and copy=False forbids a copy to {device}.")
    return _ops.to_device(shared, card)


def _hand_over(card: int, stream: int | None) -> None:
    """Make the consumer's stream wait for the work so far."""
    if stream == _NO_STREAM:
        return
    if stream is not None and (not isinstance(stream, int) or not 0 < stream < 2**64):
        raise BufferError(f"stream must be None, -1, 1, 2 or the address of a CUDA stream, but is {stream!r}.")
    event = _core.make_event(card, False, False)
    event.record(_core.current_stream(card))
    _core.foreign_stream(card, 0 if stream in (None, _DEFAULT_STREAM) else stream or 0).wait(event)


@tensor_members
class _DLPack(Tensor):
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        own = self.__dlpack_device__()
        wanted = own if dl_device is None else tuple(dl_device)
        if wanted == own:
            exported = _ops.assign(self) if copy else self
        elif wanted == _HOST and copy is not False:
            exported = _ops.to_device(self, HOST)
        else:
            raise BufferError(f"a tensor on {self.place} cannot be exported to the DLPack device {dl_device}.")
        if wanted != _HOST:
            _hand_over(own[1], stream)
        return _core.to_exporter(exported).__dlpack__(max_version=max_version)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """How CuPy and Numba read a tensor on a GPU. One in host memory has no such attribute."""
        card = _core.card_of(self)
        if card == HOST or self._is_traced:
            raise AttributeError("only a tensor with data on a GPU has __cuda_array_interface__.")
        if self.dtype is DType.BFLOAT16 or not self.stop_gradient:
            raise RuntimeError("__cuda_array_interface__ serves neither bfloat16 nor a tensor that needs gradients.")
        _core.to_exporter(self)  # others may write to it from now on
        element = np.dtype(dtype_name(self.dtype))
        return {
            "version": 3,
            "shape": tuple(self.shape),
            "typestr": element.str,
            "strides": None if self.is_contiguous() else tuple(step * element.itemsize for step in self.strides),
            "data": (self.data_ptr() if self._numel() else 0, False),
            "stream": _core.current_stream(card).handle or _DEFAULT_STREAM,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        card = _core.card_of(self)
        return _HOST if card == HOST else (_CUDA, card)
