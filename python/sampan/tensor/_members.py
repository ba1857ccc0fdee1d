"""What a tensor tells of itself, and how it behaves as a Python object."""

from __future__ import annotations

import copy
import itertools
import math
import sys
from collections.abc import Iterator
from typing import Any

from sampan import _core, _ops
from sampan._core import Tensor, dims_of
from sampan.framework.mode import outside_program
from sampan.framework.place import CPUPlace, CUDAPlace, Place, check_place, moved, place_of
from sampan.tensor.conversion import to_tensor
from sampan.tensor.methods import tensor_members

_name_numbers = itertools.count()
_list_item = list.__getitem__


class Size(list[int]):
    """A tensor's shape: a list of sizes."""

    __slots__ = ()

    def numel(self) -> int:
        return math.prod(self)

    # As in Paddle, it stands in for a tuple too, and its parts are sizes again.

    def __getitem__(self, key: Any) -> Any:
        return Size(_list_item(self, key)) if type(key) is slice else _list_item(self, key)

    def __add__(self, other: Any) -> Any:
        return Size([*self, *other]) if isinstance(other, list | tuple) else NotImplemented

    def __radd__(self, other: Any) -> Size:
        return Size([*other, *self]) if isinstance(other, list | tuple) else NotImplemented

    def __eq__(self, other: object) -> bool:
        return list.__eq__(self, list(other) if isinstance(other, tuple) else other)

    def __ne__(self, other: object) -> bool:
        return list.__ne__(self, list(other) if isinstance(other, tuple) else other)

    def __repr__(self) -> str:
        return f"paddle.Size({list(self)})"


class _ElementCount(int):
    """``x.size`` is the number of elements, and ``x.size(dim)`` a size."""

    shape: list[int]

    def __call__(self, dim: int | None = None) -> int | list[int]:
        return self.shape if dim is None else self.shape[dim]

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return int, (int(self),)


def _one_element(x: Tensor, purpose: str) -> Any:
    try:
        return _core.to_number(x, purpose)
    except ValueError as error:
        raise AssertionError(str(error)) from None  # Paddle's type


@outside_program
def _rebuild(
    kind: type[Tensor], array: Any, stop_gradient: bool, attributes: dict[str, Any], place: Place | None = None
) -> Tensor:
    tensor = kind.__new__(kind)
    tensor._become(to_tensor(array, None, place, stop_gradient))
    vars(tensor).update(attributes)
    return tensor


@tensor_members
class _Attributes(Tensor):
    persistable = False

    @property
    def name(self) -> str:
        """A name for messages and saved files."""
        if "name" not in vars(self):
            self.name = f"generated_tensor_{next(_name_numbers)}"
        return str(vars(self)["name"])

    @name.setter
    def name(self, name: str) -> None:
        vars(self)["name"] = name
        if self._is_traced and (programs := sys.modules.get("sampan.static.program")):
            programs.note_name(self)

    @property
    def block(self) -> Any:
        """The block of the static program that made this variable."""
        from sampan.static.program import default_main_program, program_of

        return (program_of(self) or default_main_program()).global_block()

    @property
    def size(self) -> Any:
        """The number of elements."""
        shape = self.shape
        if any(size == -1 for size in shape if isinstance(size, int)):
            return -1
        count = math.prod(shape)
        if isinstance(count, Tensor):
            return count
        counted = _ElementCount(count)
        counted.shape = shape
        return counted

    @property
    def place(self) -> Place:
        """The device that holds the data."""
        return place_of(self)

    @property
    def inplace_version(self) -> int:
        """How many writes that autograd sees the storage has had."""
        return self._inplace_version()

    def dim(self) -> int:
        """The number of axes."""
        return self.ndim

    ndimension = dim

    def cpu(self) -> Tensor:
        """This tensor if it is in ordinary host memory, and else a copy there."""
        return moved(self, CPUPlace())

    def cuda(self, device_id: int | None = None, blocking: bool = True) -> Tensor:
        """This tensor if it is on that GPU, by default the current one, and else a copy there."""
        return moved(self, CUDAPlace(device_id) if isinstance(device_id, int) else check_place(device_id or "gpu"))

    def contiguous(self) -> Tensor:
        """This tensor if its elements lie in row-major order, and else a copy in which they do."""
        return self if self.is_contiguous() else _ops.assign(self)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise AssertionError("len() of a 0-D tensor is not defined.")
        size = dims_of(self)[0]
        return size if isinstance(size, int) else int(_core.to_number(size, "len() of an unknown size"))

    def __iter__(self) -> Iterator[Tensor]:
        if self.ndim == 0:
            raise TypeError("a 0-D tensor cannot be iterated over.")
        return map(self.__getitem__, range(len(self)))

    def __reversed__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, reversed(range(len(self))))

    def __bool__(self) -> bool:
        return bool(_one_element(self, "a Python condition"))

    def __float__(self) -> float:
        return float(_one_element(self, "float()").real)

    def __int__(self) -> int:
        return int(_one_element(self, "int()").real)

    def __complex__(self) -> complex:
        return complex(_one_element(self, "complex()"))

    def __index__(self) -> int:
        if self._is_traced or self.size == 1:
            value = _core.to_number(self, "a Python index")
            if isinstance(value, int):
                return int(value)
        raise TypeError(f"an index must be one integer, but this tensor is {self.dtype} of shape {list(self.shape)}.")

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        twin = memo[id(self)] = _rebuild(type(self), self.numpy(), self.stop_gradient, {}, self.place)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self.numpy(), self.stop_gradient, dict(vars(self)))


_core.register_size_type(Size)
