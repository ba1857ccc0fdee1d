"""Weights that only their owner keeps. The other ranks borrow one while its layer runs, and again for the gradient."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator

import sampan
from sampan import _core, _ops
from sampan._core import Tensor
from sampan.distributed import _transfers
from sampan.distributed._owners import Owners
from sampan.distributed._transfers import ReduceOp
from sampan.nn import Layer

_Unpack = Callable[[], Tensor]


def _paths(layer: Layer, above: tuple[Layer, ...] = ()) -> Iterator[tuple[Tensor, tuple[Layer, ...]]]:
    """Each parameter, once for every way to it, with the layers on that way that can be called."""
    path = above if type(layer).forward is Layer.forward and above else (*above, layer)
    yield from ((param, path) for param in layer.parameters(include_sublayers=False))
    for child in layer._sub_layers.values():
        if child is not None and child not in path:
            yield from _paths(child, path)


def _users(model: Layer, params: Iterable[Tensor]) -> dict[Layer, list[Tensor]]:
    """A weight is borrowed by the innermost layer that holds all who share it."""
    ways: dict[Tensor, list[tuple[Layer, ...]]] = {param: [] for param in params}
    for param, path in _paths(model):
        ways.get(param, []).append(path)
    users: dict[Layer, list[Tensor]] = {}
    for param, paths in ways.items():
        common = [layer for layer in paths[0] if all(layer in path for path in paths)]
        users.setdefault(common[-1], []).append(param)
    return users


def _memory_of(tensor: Tensor) -> int:
    return int(tensor.data_ptr() - _core.storage_offset(tensor) * tensor.element_size())


class AbsentWeights:
    """Between uses, such a weight holds one NaN on all ranks but its owner."""

    def __init__(self, model: Layer, params: list[Tensor], owners: Owners) -> None:
        self._owners, self._numbers = owners, {param: number for number, param in enumerate(params)}
        self._names: dict[Tensor, str] = {param: name for name, param in model.named_parameters()}
        self._borrowers = dict.fromkeys(params, 0)
        self._by_memory: dict[int, Tensor] = {}
        self.are_all_here = True
        owners.kept_by_owner.update(params)
        for layer, used in _users(model, params).items():
            layer.register_forward_pre_hook(functools.partial(self._borrow, used), prepend=True)
            layer.register_forward_post_hook(functools.partial(self._give_back, used), always_call=True)
        for param in params:
            if owners.is_mine(param):  # in memory of its own, laid out as the borrowed copies will be
                self._set(param, _ops.assign(param.detach()))
        self.drop_all()

    def __contains__(self, param: Tensor) -> bool:
        return param in self._numbers

    def __deepcopy__(self, memo: dict[int, object]) -> None:
        raise TypeError("A model whose weights are sharded cannot be copied. Copy it before group_sharded_parallel.")

    def _set(self, param: Tensor, data: Tensor) -> None:
        if self._by_memory.get(before := _memory_of(param)) is param:
            del self._by_memory[before]
        _core.share_data(param, data)
        self._by_memory[_memory_of(param)] = param

    def _drop(self, param: Tensor) -> None:
        if not self._owners.is_mine(param):
            nan = sampan.full([1], float("nan"), param.dtype, device=param.place)
            self._set(param, _ops.as_strided(nan, param.shape, [0] * param.ndim, 0))

    def _fetched(self, params: list[Tensor]) -> list[Tensor]:
        owners, first = self._owners, self._numbers[params[0]]
        most, least = _transfers.combine_numbers("borrowing weights", owners.group, ReduceOp.MAX, [first, -first])
        if most != -least:
            raise RuntimeError(
                f"This rank needs {self._names[params[0]]} while another needs some other weight. At the level "
                "'p_g_os', all ranks must call the same layers in the same order."
            )
        copies = [param.detach() if owners.is_mine(param) else sampan.empty_like(param.detach()) for param in params]
        parts = [(copy, owners.places[param]) for copy, param in zip(copies, params, strict=True)]
        _transfers.broadcast("borrowing weights", owners.group, parts).wait()
        return copies

    def _fetch(self, params: list[Tensor]) -> None:
        for param, copy in zip(params, self._fetched(params) if params else (), strict=True):
            self._set(param, copy)

    def _borrow(self, params: list[Tensor], *_: object) -> None:
        if _core.is_tracing():
            if self.are_all_here:
                return
            raise _core.TraceError("a graph cannot borrow sharded weights. Call get_all_parameters() first.")
        for param in params:
            self._borrowers[param] += 1
        self._fetch([] if self.are_all_here else [param for param in params if self._borrowers[param] == 1])

    def _give_back(self, params: list[Tensor], *_: object) -> None:
        for param in () if _core.is_tracing() else params:
            self._borrowers[param] -= 1
            if not self._borrowers[param] and not self.are_all_here:
                self._drop(param)

    def fetch_all(self) -> None:
        """Until `drop_all`, which must come before the owners change them."""
        if not self.are_all_here:
            self._fetch(list(self._numbers))
            self.are_all_here = True

    def drop_all(self) -> None:
        if self.are_all_here:
            self.are_all_here = False
            for param in self._numbers:
                self._drop(param)

    @contextlib.contextmanager
    def writable(self) -> Iterator[None]:
        """A block that loads weights, of which each rank then keeps its own."""
        others = [] if self.are_all_here else [param for param in self._numbers if not self._owners.is_mine(param)]
        for param in others:
            self._set(param, sampan.empty_like(param.detach()))
        try:
            yield
        finally:
            for param in others:
                self._drop(param)

    @contextlib.contextmanager
    def unsaved(self) -> Iterator[None]:
        """A block in which the tape remembers where to get a weight, and not the weight."""

        def pack(tensor: Tensor) -> _Unpack:
            param = self._by_memory.get(_memory_of(tensor))
            if param is not None and not self._borrowers[param]:
                raise RuntimeError(
                    f"{self._names[param]} is sharded, but was used outside a call of its layer. Name that layer in "
                    "group_sharded_parallel's exclude_layer."
                )
            if param is None or param.dtype != tensor.dtype:
                return outer(tensor) if outer is not None else _unchanged(tensor)
            view = tensor.shape, tensor.strides, _core.storage_offset(tensor)
            return lambda: _ops.as_strided(_ops.reshape(self._fetched([param])[0], [-1]), *view)

        outer = _core.set_tensor_packer(pack)
        try:
            yield
        finally:
            _core.set_tensor_packer(outer)


def _unchanged(tensor: Tensor) -> _Unpack:
    """The tape does not look for writes to a tensor that it has handed to a packer."""
    version = tensor._inplace_version()

    def unpack() -> Tensor:
        if tensor._inplace_version() != version:
            raise RuntimeError(
                f"A {tensor.dtype} {list(tensor.shape)} tensor that a gradient needs has been modified by an inplace "
                "operation. Write to a clone of it instead."
            )
        return tensor

    return unpack
