"""Jacobians and Hessians, computed a row at a time as they are read."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.autograd.backward_mode import grad
from sampan.autograd.grad_mode import enable_grad


def gradients_or_zeros(
    ys: Sequence[Tensor], xs: Sequence[Tensor], seeds: Sequence[Tensor] | None = None
) -> list[Tensor]:
    """Gradients that can be differentiated in turn."""
    grads = grad(list(ys), list(xs), seeds and list(seeds), create_graph=True, allow_unused=True)
    grads = [_ops.full(dims_of(x), 0, x.dtype) if found is None else found for x, found in zip(xs, grads, strict=True)]
    for found in grads:
        if found.stop_gradient:  # a constant, from which backward() may still be asked to start
            found.stop_gradient = False
    return grads


def _on_values(operation: Callable[[Any, Any], Any], reflected: bool = False) -> Any:
    def method(self: Jacobian, other: Any) -> Any:
        operands = self._whole(), other._whole() if isinstance(other, Jacobian) else other
        return operation(*(operands[::-1] if reflected else operands))

    return method


class Jacobian:
    """The derivatives of a vector ``ys`` by a vector ``xs``, as a matrix ``[M, N]``; a scalar has no axis in it.

    With ``is_batched`` both have a first axis of samples that do not affect each other, and so has the matrix. Indexing
    computes the rows that it needs, once. Any other use is that of the whole tensor.
    """

    def __init__(self, ys: Tensor, xs: Tensor, is_batched: bool = False) -> None:
        for name, tensor in (("xs", xs), ("ys", ys)):
            if tensor.ndim - is_batched not in (0, 1):
                ranks = "1 or 2" if is_batched else "0 or 1"
                raise ValueError(f"{name}.ndim should be {ranks} when is_batched={is_batched}, but is {tensor.ndim}.")
        self._ys, self._xs, self._row_axis = ys, xs, int(is_batched)
        self._rows: dict[int, Tensor] = {}
        self.shape: Sequence[int] = [*ys.shape, *xs.shape[is_batched:]]

    def _row(self, number: int) -> Tensor:
        if number not in self._rows:
            with enable_grad():
                y = _ops.select(self._ys, -1, number) if self._ys.ndim > self._row_axis else self._ys
                self._rows[number] = gradients_or_zeros([y], [self._xs])[0]
        return self._rows[number]

    def _stacked(self, numbers: range) -> Tensor:
        if numbers:
            return _ops.stack([self._row(number) for number in numbers], self._row_axis)
        sizes, axis = dims_of(self._xs), self._row_axis
        return _ops.full([*sizes[:axis], 0, *sizes[axis:]], 0, self._xs.dtype)

    def _whole(self) -> Tensor:
        return self._stacked(range(self.shape[self._row_axis])) if self._ys.ndim > self._row_axis else self._row(0)

    def __getitem__(self, indexes: Any) -> Tensor:
        key, axis = indexes if isinstance(indexes, tuple) else (indexes,), self._row_axis
        if self._ys.ndim == axis or len(key) <= axis or not all(isinstance(item, int | slice) for item in key):
            return self._whole()[key]
        chosen = range(self.shape[axis])[key[axis]]
        if isinstance(chosen, int):
            return self._row(chosen)[key[:axis] + key[axis + 1 :]]
        return self._stacked(chosen)[(*key[:axis], slice(None), *key[axis + 1 :])]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self._whole(), name)

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        return self._whole().__array__(*args, **kwargs)

    def __neg__(self) -> Tensor:
        return -self._whole()

    __add__, __radd__ = _on_values(operator.add), _on_values(operator.add, True)
    __sub__, __rsub__ = _on_values(operator.sub), _on_values(operator.sub, True)
    __mul__, __rmul__ = _on_values(operator.mul), _on_values(operator.mul, True)
    __truediv__, __rtruediv__ = _on_values(operator.truediv), _on_values(operator.truediv, True)
    __floordiv__, __mod__ = _on_values(operator.floordiv), _on_values(operator.mod)
    __pow__, __matmul__ = _on_values(operator.pow), _on_values(operator.matmul)
    __eq__, __ne__ = _on_values(operator.eq), _on_values(operator.ne)
    __lt__, __le__ = _on_values(operator.lt), _on_values(operator.le)
    __gt__, __ge__ = _on_values(operator.gt), _on_values(operator.ge)
    __hash__ = object.__hash__


class Hessian(Jacobian):
    """The `Jacobian` of a gradient."""


def _for_each_pair(kind: type[Jacobian], ys: Any, xs: Any, is_batched: bool) -> Any:
    if isinstance(ys, list | tuple):
        return tuple(_for_each_pair(kind, y, xs, is_batched) for y in ys)
    return tuple(kind(ys, x, is_batched) for x in xs) if isinstance(xs, list | tuple) else kind(ys, xs, is_batched)


def _is_batched(batch_axis: int | None) -> bool:
    if batch_axis not in (None, 0):
        raise ValueError(f"batch_axis should be None or 0, but is {batch_axis}.")
    return batch_axis is not None


def jacobian(ys: Tensor | Sequence[Tensor], xs: Tensor | Sequence[Tensor], batch_axis: int | None = None) -> Any:
    """The `Jacobian` of ``ys`` by ``xs``. A sequence for either gives a tuple, and for both a tuple for each of ``ys``.

    >>> x = sampan.to_tensor([1.0, 2.0], stop_gradient=False)
    >>> jacobian(x * x, x)[:].tolist()
    [[2.0, 0.0], [0.0, 4.0]]
    """
    return _for_each_pair(Jacobian, ys, xs, _is_batched(batch_axis))


def hessian(ys: Tensor, xs: Tensor | Sequence[Tensor], batch_axis: int | None = None) -> Any:
    """The second derivatives of one number ``ys``, or one for each sample, by ``xs``, nested if a sequence."""
    is_batched = _is_batched(batch_axis)
    if any(size != 1 for size in ys.shape[is_batched:]):
        raise ValueError(
            f"hessian: ys must be one number{' per sample' * is_batched}, but its shape is {list(ys.shape)}."
        )
    grads = gradients_or_zeros([ys], [xs] if isinstance(xs, Tensor) else xs)
    return _for_each_pair(Hessian, grads[0] if isinstance(xs, Tensor) else grads, xs, is_batched)
