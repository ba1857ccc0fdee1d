"""The methods that give a tensor another dtype or place."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework.dtype import DType, DTypeLike, as_dtype, dtype_name
from sampan.framework.place import CUDAPinnedPlace, Place, PlaceLike, check_place, is_compiled_with_cuda, moved
from sampan.tensor._twins import method_named
from sampan.tensor.methods import tensor_members

_OTHER_NAMES = {
    "byte": DType.UINT8,
    "char": DType.INT8,
    "short": DType.INT16,
    "int": DType.INT32,
    "long": DType.INT64,
    "half": DType.FLOAT16,
    "float": DType.FLOAT32,
    "double": DType.FLOAT64,
    "cfloat": DType.COMPLEX64,
    "cdouble": DType.COMPLEX128,
}
_TO_KEYWORDS = ("device", "dtype", "other", "blocking", "non_blocking", "copy")


def _names_a_place(value: object) -> bool:
    if not isinstance(value, str):
        return value is None or isinstance(value, Place)
    try:
        as_dtype(value)
    except TypeError:
        return True
    return False


def _parameters_of_to(first: object) -> tuple[str, ...]:
    if isinstance(first, Tensor):
        return "other", "blocking", "copy"
    return ("device", "dtype", "blocking", "copy") if _names_a_place(first) else ("dtype", "blocking", "copy")


@tensor_members
class _Casts(Tensor):
    def to(self, *args: Any, **kwargs: Any) -> Tensor:
        """This tensor in another dtype or place: ``to(dtype)``, ``to(device, dtype=None)`` or ``to(other)``.

        It is the tensor itself if nothing changes, unless ``copy`` is set. Whatever ``blocking`` says,
        both tensors can be used as soon as it returns.
        """
        names = _parameters_of_to(args[0]) if args else ()
        given = dict(zip(names, args, strict=False))
        if not (args or kwargs) or len(args) > len(names) or kwargs.keys() - (set(_TO_KEYWORDS) - given.keys()):
            raise TypeError(
                f"to() takes a dtype, a device and a dtype, or a tensor, and the keywords {_TO_KEYWORDS}, but got "
                f"{args} and {kwargs}."
            )
        given.update(kwargs)
        other = given.get("other")
        device, dtype = (given.get("device"), given.get("dtype")) if other is None else (other.place, other.dtype)
        return self._to(device, dtype, copy_tensor=given.get("copy"))

    def _to(
        self,
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        blocking: bool | None = None,
        copy_tensor: bool | None = None,
    ) -> Tensor:
        result = self if dtype is None else self.astype(dtype)
        result = result if device is None else moved(result, check_place(device))
        return _ops.assign(self) if copy_tensor and result is self else result

    def _copy_to(self, place: PlaceLike, blocking: bool = True) -> Tensor:
        detached = _ops.detach(self)
        result = moved(detached, check_place(place))
        return _ops.assign(result) if result is detached else result

    def type_as(self, other: Tensor) -> Tensor:
        """``astype`` with the dtype of ``other``."""
        return self.astype(other.dtype)

    def pin_memory(self, blocking: bool = True) -> Tensor:
        """This tensor in pinned host memory. In a process with no GPU to gain from that, it is the tensor itself."""
        if not is_compiled_with_cuda():
            return self
        try:
            _core.require_card(0)
        except RuntimeError:  # a forked worker
            return self
        return moved(self, CUDAPinnedPlace())


def _cast_method(name: str, dtype: DType) -> Callable[[Tensor], Tensor]:
    def method(self: Tensor) -> Tensor:
        return self.astype(dtype)

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f'``astype("{dtype_name(dtype)}")``.'
    return method


for _name, _dtype in {**{dtype_name(member): member for member in DType}, **_OTHER_NAMES}.items():
    method_named(_name, _cast_method(_name, _dtype))
