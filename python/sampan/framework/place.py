"""Where tensors live."""

from __future__ import annotations

import re
from typing import Any, TypeAlias

__all__ = [
    "CPUPlace",
    "CUDAPinnedPlace",
    "CUDAPlace",
    "CustomPlace",
    "IPUPlace",
    "XPUPlace",
    "get_device",
    "is_compiled_with_cuda",
    "set_device",
]


class Place:
    """A device that can hold tensors."""

    def __init__(self) -> None:
        self._name = "cpu"

    def is_cpu_place(self) -> bool:
        return self._name == "cpu"

    def is_gpu_place(self) -> bool:
        return self._name.startswith("gpu")

    def is_cuda_pinned_place(self) -> bool:
        return False

    def is_custom_place(self) -> bool:
        return False

    def is_xpu_place(self) -> bool:
        return False

    def _equals(self, other: Place) -> bool:
        return self == other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)

    def __repr__(self) -> str:
        return f"Place({self._name})"


class CPUPlace(Place):
    """The host's processor and memory."""


class CUDAPlace(Place):
    """A GPU. This build has no GPU support, so asking for one raises ``ValueError``."""

    def __init__(self, id: int, /) -> None:
        raise ValueError(f"cannot use gpu:{id}: this build of Sampan runs on the CPU only.")


class CUDAPinnedPlace(Place):
    """Host memory that a GPU can read. This build has no GPU support, so asking for it raises ``RuntimeError``."""

    def __init__(self) -> None:
        raise RuntimeError("(PermissionDenied) cannot use pinned memory: this build of Sampan runs on the CPU only.")


class _ForeignPlace(Place):
    def __init__(self, *which: object) -> None:
        raise ValueError(f"(InvalidArgument) Sampan does not run on any {type(self).__name__}.")


class CustomPlace(_ForeignPlace):
    """A plug-in device. It is here for ``isinstance``: asking for one raises ``ValueError``."""


class IPUPlace(_ForeignPlace):
    """A Graphcore processor. It is here for ``isinstance``: asking for one raises ``ValueError``."""

    def __init__(self) -> None:
        super().__init__()


class XPUPlace(_ForeignPlace):
    """A Kunlunxin processor. It is here for ``isinstance``: asking for one raises ``ValueError``."""

    def __init__(self, dev_id: int) -> None:
        super().__init__()


PlaceLike: TypeAlias = Place | str


def check_place(place: PlaceLike | None) -> Place:
    """The place that ``place`` names, or the current one for None. Raises if it cannot be used."""
    if isinstance(place, Place):
        return place
    if place is not None and not isinstance(place, str):
        raise TypeError(f"a place must be a Place or a string, but got {type(place).__name__}.")
    if place is None or re.fullmatch(r"cpu(:0)?", place.lower()):
        return CPUPlace()
    if gpu := re.fullmatch(r"(?:gpu|cuda)(?::(\d+))?", place.lower()):
        return CUDAPlace(int(gpu[1] or 0))
    raise ValueError(f"a device must be 'cpu', 'gpu' or 'gpu:N', but got {place!r}.")


def set_device(device: PlaceLike) -> Place:
    """Choose where new tensors go, and return that place."""
    return check_place(device)


def get_device(input: Any = None) -> Any:
    """The name of the place where new tensors go. For a tensor, the number of its GPU, or -1 on the CPU."""
    return check_place(None)._name if input is None else int(input.place._name.partition(":")[2] or -1)


def is_compiled_with_cuda() -> bool:
    """Whether this build can use NVIDIA GPUs."""
    return False
