"""Sharing memory with other libraries through DLPack."""

from __future__ import annotations

from typing import Any

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework.place import PlaceLike, check_place
from sampan.tensor.methods import tensor_members

_HOST = (1, 0)  # kDLCPU


def to_dlpack(x: Tensor) -> Any:
    """A DLPack capsule that shares the memory of ``x``."""
    if not isinstance(x, Tensor):
        raise TypeError(f"to_dlpack takes a Tensor, but got {type(x).__name__}.")
    return x.__dlpack__()


def from_dlpack(dlpack: Any, *, device: PlaceLike | None = None, copy: bool | None = None) -> Tensor:
    """A tensor that shares the memory of a DLPack capsule or of an object with ``__dlpack__``.

    Read-only memory is copied, unless ``copy`` is False, which raises ``BufferError``.
    """
    check_place(device)
    if not hasattr(dlpack, "__dlpack__") and type(dlpack).__name__ != "PyCapsule":
        raise TypeError(f"from_dlpack takes a capsule or an object with __dlpack__, but got {type(dlpack).__name__}.")
    try:
        shared = _core.share_array(dlpack)
    except TypeError:
        if copy is False:
            raise BufferError("this memory is read-only or cannot be shared, and copy=False forbids a copy.") from None
        return _core.copy_array(dlpack, None)
    return _ops.assign(shared) if copy else shared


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
        if dl_device is not None and tuple(dl_device) != _HOST:
            raise BufferError(f"a tensor in host memory cannot be exported to the DLPack device {dl_device}.")
        return _core.to_exporter(_ops.assign(self) if copy else self).__dlpack__(max_version=max_version)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _HOST
