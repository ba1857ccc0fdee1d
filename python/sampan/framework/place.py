"""Where tensors live."""

from __future__ import annotations

import operator
import re
import sys
from typing import Any, TypeAlias

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework import job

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


HOST = -1  # in place of a card's number

_core.set_package_folders([folder for folder in sys.path if isinstance(folder, str) and folder.isprintable()])


class Place:
    """A device that can hold tensors."""

    _card = HOST

    def __init__(self) -> None:
        self._name = "cpu"

    def is_cpu_place(self) -> bool:
        return self._name == "cpu"

    def is_gpu_place(self) -> bool:
        return self._card != HOST

    def is_cuda_pinned_place(self) -> bool:
        return self._name == "gpu_pinned"

    def gpu_device_id(self) -> int:
        return max(self._card, 0)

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
    """A GPU. Asking for one that cannot be used raises ``ValueError``, which says what is missing."""

    def __init__(self, id: int, /) -> None:
        self._card = operator.index(id)
        if not 0 <= self._card < 2**15:
            raise ValueError(f"a GPU's number counts from 0, but is {id}.")
        _core.require_card(self._card)
        if missing := _core.missing_gpu_libraries():
            raise ValueError(f"cannot use gpu:{self._card}: {missing}")
        self._name = f"gpu:{self._card}"

    def get_device_id(self) -> int:
        """The number of the card."""
        return self._card


class CUDAPinnedPlace(Place):
    """Host memory that GPUs copy to and from at full speed. Without a GPU, asking for it raises ``RuntimeError``."""

    def __init__(self) -> None:
        try:
            _core.require_card(0)
        except ValueError as error:
            raise RuntimeError(f"(PermissionDenied) pinned memory needs a GPU: {error}") from None
        self._name = "gpu_pinned"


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


def place_of_card(card: int) -> Place:
    return CPUPlace() if card == HOST else CUDAPlace(card)


def place_of(tensor: Tensor) -> Place:
    return CUDAPinnedPlace() if _core.is_pinned(tensor) else place_of_card(_core.card_of(tensor))


def current_gpu() -> int:
    """The card that "gpu" means: the current one, or else this rank's, which is the first if it is alone."""
    return card if (card := _core.current_card()) != HOST else job.own_card(_core.card_count)


def check_place(place: PlaceLike | None) -> Place:
    """The place that ``place`` names, or the current one for None. Raises if it cannot be used."""
    if isinstance(place, Place):
        return place
    if place is None:
        return place_of_card(_core.current_card())
    if not isinstance(place, str):
        raise TypeError(f"a place must be a Place or a string, but got {type(place).__name__}.")
    if re.fullmatch(r"cpu(:0)?", place.lower()):
        return CPUPlace()
    if place.lower() == "gpu_pinned":
        return CUDAPinnedPlace()
    if gpu := re.fullmatch(r"(?:gpu|cuda)(?::(\d+))?", place.lower()):
        return CUDAPlace(int(gpu[1]) if gpu[1] else current_gpu())
    raise ValueError(f"a device must be 'cpu', 'gpu' or 'gpu:N', but got {place!r}.")


class CardScope:
    """For the length of a block, this thread's new tensors go to that card, or to the host."""

    def __init__(self, card: int) -> None:
        self._card = card

    def __enter__(self) -> None:
        self._outer = _core.exchange_scoped_card(self._card)

    def __exit__(self, *exception: object) -> None:
        _core.exchange_scoped_card(self._outer)


def on_card(tensor: Tensor, card: int) -> Tensor:
    """``tensor`` if it is there, and else a copy through which gradients flow."""
    return tensor if _core.card_of(tensor) == card else _ops.to_device(tensor, card)


def moved(tensor: Tensor, place: Place) -> Tensor:
    """The same for any place. Pinned memory counts as a place of its own, and a copy there starts no history."""
    if place.is_cuda_pinned_place() and not tensor._is_traced:
        if _core.is_pinned(tensor):
            return tensor
        pinned = _core.pinned_copy(tensor)
        pinned.stop_gradient = tensor.stop_gradient
        return pinned
    return _ops.to_device(tensor, place._card) if _core.is_pinned(tensor) else on_card(tensor, place._card)


def move_in_place(tensor: Tensor, card: int) -> None:
    """Give a parameter or a buffer, and its gradient, their data on that card. It stays the same object."""
    if _core.card_of(tensor) == card:
        return
    grad = tensor._stored_grad if tensor.is_leaf else None
    _core.share_data(tensor, _ops.to_device(_ops.detach(tensor), card))
    if grad is not None:
        tensor.grad = on_card(grad, card)


def set_device(device: PlaceLike | int) -> Place:
    """Choose where new tensors go, in every thread, and return that place. A number is that of a GPU."""
    place = CUDAPlace(device) if type(device) is int else check_place(device)  # type: ignore[arg-type]
    _core.set_current_card(place._card)
    return place


def get_device(input: Any = None) -> Any:
    """The name of the place where new tensors go. For a tensor, the number of its GPU, or -1 on the CPU."""
    return check_place(None)._name if input is None else input.place._card


def is_compiled_with_cuda() -> bool:
    """Whether this machine has all that computing on a GPU takes: a card, the driver and NVIDIA's libraries.

    One build serves machines with and without, so this answers what callers go on to assume.
    """
    return _core.card_count() > 0 and not _core.missing_gpu_libraries()
