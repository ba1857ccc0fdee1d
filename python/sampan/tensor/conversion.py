"""Tensors from and to other data, and copies of them."""

from __future__ import annotations

from typing import Any

import numpy as np

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.framework import dtype as dtypes
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import DType, DTypeLike, as_dtype
from sampan.framework.place import CardScope, PlaceLike, check_place, moved, on_card
from sampan.tensor._twins import update
from sampan.tensor.methods import tensor_members, tensor_method

__all__ = ["assign", "cast", "cast_", "clone", "is_tensor", "to_tensor", "tolist"]

_MAX_RANK = 32


def _from_array(array: np.ndarray[Any, Any], dtype: DType | None) -> Tensor:
    if array.dtype.kind == "V" and array.dtype.name == "bfloat16":
        array = array.view(np.uint16)
    elif array.dtype.kind == "u" and array.itemsize > 1 and dtype is not None:
        # Asked for another dtype, unsigned integers are numbers and not the bits of a bfloat16.
        is_bits = array.itemsize == 2 and dtype is dtypes.bfloat16
        array = array if is_bits else array.astype(np.int64 if dtypes.is_integer(dtype) else np.float64)
    if array.dtype.kind not in "biufc" or array.dtype.char in "gG" or (array.dtype.kind == "u" and array.itemsize > 2):
        raise ValueError(f"a tensor cannot be made from elements of dtype {array.dtype}.")
    if not (array.dtype.isnative and array.flags.aligned and array.flags.c_contiguous):
        array = np.array(array, array.dtype.newbyteorder("="), order="C")
    return _core.copy_array(array, dtype)


def holds_tensor(data: object, depth: int = 0) -> bool:
    if not isinstance(data, (list, tuple)):
        return isinstance(data, Tensor)
    if depth == _MAX_RANK:
        raise ValueError(f"a tensor has at most {_MAX_RANK} dimensions, but the data is nested deeper.")
    return any(holds_tensor(item, depth + 1) for item in data)


def _stack_nested(data: Any, dtype: DType) -> Tensor:
    if isinstance(data, (list, tuple)) and holds_tensor(data):
        return _ops.stack([_stack_nested(item, dtype) for item in data], 0)
    return to_tensor(data, dtype)


def _leaves(data: Any) -> list[Any]:
    return [leaf for item in data for leaf in _leaves(item)] if isinstance(data, (list, tuple)) else [data]


def _literal_dtype(dtype: DType) -> DType:
    """The dtype that Python numbers of this kind get."""
    default = _core.default_dtype()
    if dtypes.is_complex(dtype):
        return dtypes.complex128 if default is dtypes.float64 else dtypes.complex64
    return default if dtypes.is_floating(dtype) else dtype


def _first_item(data: Any) -> Any:
    for _ in range(_MAX_RANK):
        if not isinstance(data, (list, tuple)) or not data:
            break
        data = data[0]
    return data


def _listed_dtype(common: np.dtype[Any]) -> DType:
    dtype = as_dtype(common)
    return dtypes.int64 if dtype is dtypes.int32 else _literal_dtype(dtype)


def _common_dtype(data: Any) -> DType:
    """Listed tensors keep the dtype that they have in common; among numbers, they count as numbers."""
    leaves = _leaves(data)
    kinds = {leaf.dtype if isinstance(leaf, Tensor) else as_dtype(np.asarray(leaf).dtype) for leaf in leaves}
    common = np.result_type(*("float32" if kind is dtypes.bfloat16 else dtypes.dtype_name(kind) for kind in kinds))
    if not all(isinstance(leaf, Tensor) and not leaf._is_weak for leaf in leaves):
        return _listed_dtype(common)
    return kinds.pop() if len(kinds) == 1 else as_dtype(common)


def _from_python(data: Any, dtype: DType | None) -> Tensor:
    # Eagerly, NumPy can read a tensor that comes later, which spares a long list of numbers the search.
    if (_core.is_tracing() or isinstance(_first_item(data), Tensor)) and holds_tensor(data):
        return _stack_nested(data, dtype or _common_dtype(data))
    array = np.array(data)
    if dtype is None and array.dtype.kind in "ifc":
        dtype = _listed_dtype(array.dtype)
    return _from_array(array, dtype)


def to_tensor(
    data: Any, dtype: DTypeLike | None = None, place: PlaceLike | None = None, stop_gradient: bool = True
) -> Tensor:
    """A new tensor with a copy of ``data``: a number, nested lists of numbers, an array or a tensor.

    Python ints become int64 and Python floats the default dtype; an array or a tensor keeps its own. By default the
    result is on the current device.
    """
    if place is not None:
        chosen = check_place(place)
        with CardScope(chosen._card):
            tensor = to_tensor(data, dtype)
        tensor = moved(tensor, chosen) if isinstance(data, Tensor) or not tensor._is_traced else tensor
        if not stop_gradient:
            tensor.stop_gradient = False
        return tensor
    wanted = None if dtype is None else as_dtype(dtype)
    if isinstance(data, (np.ndarray, np.generic)):
        tensor = _from_array(np.asarray(data), wanted)
    elif isinstance(data, Tensor):
        tensor = _ops.cast(_ops.detach(data), wanted or (_literal_dtype(data.dtype) if data._is_weak else data.dtype))
        if not tensor._is_traced:
            tensor = on_card(tensor, _core.current_card())
    elif isinstance(data, (int, float, complex, list, tuple, range)):
        tensor = _from_python(data, wanted)
    elif hasattr(data, "__array__"):
        tensor = _from_array(np.asarray(data), wanted)
    else:
        raise TypeError(f"a tensor is made from a number, list, tuple, array or Tensor, but got {type(data).__name__}.")
    if not stop_gradient:
        tensor.stop_gradient = False
    return tensor


@tensor_method
@aliases(x="obj")
def is_tensor(x: object) -> bool:
    """Whether ``x`` is a Tensor, dense or sparse."""
    return isinstance(x, Tensor) or hasattr(type(x), "_passes_for_tensor")


@tensor_method
def cast(x: Tensor, dtype: DTypeLike) -> Tensor:
    """``x`` with its elements converted to ``dtype``."""
    return _ops.cast(x, dtype)


@tensor_method
def cast_(x: Tensor, dtype: DTypeLike) -> Tensor:
    """Make ``x`` itself a tensor of ``dtype``, and return it."""
    return x if as_dtype(dtype) == x.dtype else update(x, lambda old: _ops.cast(old, dtype))


@tensor_method
def tolist(x: Tensor) -> Any:
    """The elements as nested lists of Python numbers."""
    return x._numbers().tolist()


@tensor_method
@aliases(x="input")
def clone(x: Tensor, name: str | None = None) -> Tensor:
    """A copy of ``x``, through which gradients flow."""
    return _ops.assign(x)


def assign(x: Any, output: Tensor | None = None) -> Tensor:
    """A copy of ``x``, a tensor or what `to_tensor` takes. Given ``output``, the copy is written there."""
    if not holds_tensor(x) and not isinstance(x, np.ndarray):
        x = np.atleast_1d(x)  # through NumPy, floats keep 64 bits, as in Paddle
    source = x if isinstance(x, Tensor) else to_tensor(x)
    return _ops.assign(source) if output is None else write_out(source, output)


def _as_operand(value: object) -> object:
    if isinstance(value, np.generic) and value.dtype.kind in "biufc":
        return complex(value) if value.dtype.kind == "c" else float(value) if value.dtype.kind == "f" else value.item()
    if not isinstance(value, np.ndarray):
        return None
    return to_tensor(value, None, "cpu" if _core.gpu_in_use() else None)  # so that the other operands decide


def _initial_data(args: tuple[Any, ...], zero_copy: bool) -> Tensor:
    data = args[0] if len(args) == 1 else None
    if isinstance(data, Tensor):
        return _ops.detach(data)
    if isinstance(data, np.ndarray):
        return _core.share_array(data) if zero_copy else to_tensor(data)
    if isinstance(data, (list, tuple)):
        return to_tensor(data, dtypes.float32)
    if not all(isinstance(size, (int, np.integer)) for size in args):
        kinds = ", ".join(type(item).__name__ for item in args)
        raise TypeError(f"Tensor() takes a Tensor, an array, a list or sizes, but got {kinds}.")
    return _ops.full(list(args) or [0], 0, dtypes.float32)


@tensor_members
class _Conversion(Tensor):
    __array_priority__ = 100  # so that `array + tensor` is the tensor's to compute

    def __init__(
        self,
        *args: Any,
        value: Any = None,
        place: PlaceLike | None = None,
        device: PlaceLike | None = None,
        name: str | None = None,
        persistable: bool = False,
        stop_gradient: bool = True,
        zero_copy: bool = False,
    ) -> None:
        """Share a tensor's data, copy an array's, make floats of a list, or make zeros of the given sizes.

        With ``zero_copy`` an array's data is shared too.
        """
        given = args if value is None else (value, *args)
        if place is None and device is None:
            self._become(_initial_data(given, zero_copy))
        else:
            chosen = check_place(device if place is None else place)
            with CardScope(chosen._card):
                self._become(moved(_initial_data(given, zero_copy), chosen))
        if not stop_gradient:
            self.stop_gradient = False
        if persistable:
            self.persistable = True
        if name is not None:
            self.name = name

    def numpy(self) -> np.ndarray[Any, Any]:
        """A copy as a NumPy array. bfloat16 comes as its bits, in uint16."""
        return _core.to_numpy(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("a Tensor becomes an array only by a copy; use np.from_dlpack to share its memory.")
        return self.numpy() if dtype is None else self._numbers().astype(dtype, copy=False)

    def _numbers(self) -> np.ndarray[Any, Any]:
        return (_ops.cast(self, dtypes.float32) if self.dtype is dtypes.bfloat16 else self).numpy()

    def item(self, *args: int) -> Any:
        """One element as a Python number: the only one, or the one at a flat index or at an index for each axis."""
        if not args:
            return _core.to_number(self, "item()")
        try:
            return self._numbers().item(*args)
        except IndexError as error:
            raise ValueError(f"item{args} does not fit the shape {list(self.shape)}: {error}.") from None

    def astype(self, dtype: DTypeLike) -> Tensor:
        """This tensor if it has that dtype, and else a converted copy."""
        wanted = as_dtype(dtype)
        return self if wanted is self.dtype and not self._is_weak else _ops.cast(self, wanted)

    def detach(self) -> Tensor:
        """A tensor that shares this one's data, and through which no gradient flows."""
        return _ops.detach(self)

    def set_value(self, value: Any) -> None:
        """Overwrite the elements with those of a tensor or an array of this shape and dtype, unseen by autograd."""
        # The exception types are Paddle's.
        if not isinstance(value, (Tensor, np.ndarray)):
            raise AssertionError(f"set_value takes a Tensor or an array, but got {type(value).__name__}.")
        if _core.is_building_program() and not self._is_traced:
            from sampan.static.variables import value_now

            # As in Paddle this happens now, and not in each run, unless the value is known only then.
            known = value_now(value) if isinstance(value, Tensor) and value._is_traced else value
            if known is not None:
                with _core.Untraced():
                    return self.set_value(known)
        source = value if isinstance(value, Tensor) else to_tensor(value, place=self.place)
        if source.dtype is not self.dtype:
            raise AssertionError(f"set_value: {self.name} has dtype {self.dtype}, but the value has {source.dtype}.")
        try:
            _ops.set_value_(self, source)
        except ValueError as error:
            raise AssertionError(f"{self.name}: {error}") from None

    def _replace_data(self, other: Tensor) -> None:
        """Take the data of ``other``, of any shape and dtype, and stay the same object."""
        stop_gradient = self.stop_gradient
        self._become(_ops.detach(other))
        self.stop_gradient = stop_gradient


_core.register_operand_converter(_as_operand)
