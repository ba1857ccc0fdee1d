"""Naming and choosing a device."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator

from sampan import _core
from sampan.framework.place import CardScope, CUDAPlace, Place, PlaceLike, check_place, get_device, set_device

__all__ = ["Device", "device", "device_guard", "get_default_device", "set_default_device"]


class Device(str):
    """A device's name, such as ``"cpu"`` or ``"cuda:1"``, whether or not there is such a device."""

    __slots__ = ()

    def __new__(cls, type: PlaceLike | int | None = None, index: int | None = None) -> Device:
        if type is None or isinstance(type, Place):
            type = get_device() if type is None else type._name
            type = "cpu" if type == "gpu_pinned" else type.replace("gpu", "cuda")
        name = f"cuda:{type}" if isinstance(type, int) else type.lower() + ("" if index is None else f":{index}")
        if not re.fullmatch(r"(cpu|gpu|cuda|xpu)(:\d+)?", name):
            raise ValueError(f"a device is named as 'cpu', 'cuda' or 'cuda:N' are, but got {name!r}.")
        return super().__new__(cls, "cpu" if name.startswith("cpu") else name)

    @property
    def type(self) -> str:
        """The part before the colon."""
        return self.partition(":")[0]

    @property
    def index(self) -> int | None:  # type: ignore[override]
        """The number after the colon, if any."""
        return int(self.partition(":")[2]) if ":" in self else None


def get_default_device() -> Device:
    """The device where new tensors go."""
    return Device()


def set_default_device(device: PlaceLike | None = None) -> None:
    """Choose where new tensors go."""
    set_device("cpu" if device is None else device)


@contextlib.contextmanager
def device_guard(device: PlaceLike) -> Iterator[None]:
    """Choose where a block's new tensors go."""
    scoped = _core.exchange_scoped_card(None)
    _core.exchange_scoped_card(scoped)
    if scoped is not None:  # a stream guard or a data loader has chosen for this thread, which outranks `set_device`
        with CardScope((CUDAPlace(device) if isinstance(device, int) else check_place(device))._card):
            yield
        return
    previous = get_device()
    set_device(device)
    try:
        yield
    finally:
        set_device(previous)


def device(device: PlaceLike | None = None) -> contextlib.AbstractContextManager[None]:
    """Choose where a block's new tensors go, unless ``device`` is None."""
    return device_guard(get_device() if device is None else device)
