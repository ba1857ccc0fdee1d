"""Averaging gradients over ranks while ``backward`` is still computing the others."""

from __future__ import annotations

import functools
import itertools
import weakref
from collections.abc import Sequence

import sampan
from sampan import _core, _ops
from sampan._core import Tensor
from sampan.distributed import _mpi, _transfers
from sampan.distributed._transfers import ReduceOp
from sampan.distributed.groups import Group
from sampan.framework.dtype import DType, bfloat16, float16, float32

MEGABYTE = 1 << 20
# Copying a gradient of this size into a bucket and out again costs more than a message of its own.
_ALONE_FROM = MEGABYTE // 4
# MPI's scratch memory is as large as the message, and at this size is reused and stays in the cache.
_MESSAGE_BYTES = MEGABYTE


def _sent_dtype(param: Tensor) -> DType:
    return float32 if param.dtype in (float16, bfloat16) else param.dtype


class _Bucket:
    """Gradients that travel together. One that is alone is reduced in its own memory."""

    def __init__(self, dtype: DType) -> None:
        self.dtype = dtype
        self.params: list[Tensor] = []
        self.bytes = 0

    def start(self, group: Group) -> None:
        grads = [None if (grad := param.grad) is None else grad.detach() for param in self.params]
        parts = [
            _ops.full([param.size], 0, self.dtype) if grad is None else _ops.reshape(grad, [-1]).astype(self.dtype)
            for param, grad in zip(self.params, grads, strict=True)
        ]
        self._flat = parts[0] if len(parts) == 1 else sampan.concat(parts)
        self._flat.scale_(1 / group.nranks)
        step = _MESSAGE_BYTES // self._flat.element_size()
        pieces = [self._flat[at : at + step] for at in range(0, self._flat.size, step)]
        self._task = _transfers.reduce("averaging gradients", group, ReduceOp.SUM, [(x, x, None) for x in pieces])

    def finish(self, has_grad: set[Tensor]) -> None:
        self._task.wait()
        flat, at = self._flat, 0
        del self._flat
        for param in self.params:
            mean, grad = _ops.reshape(flat[at : at + param.size], param.shape), param.grad
            at += param.size
            if grad is None and param in has_grad:
                _core.set_grad(param, _ops.assign(mean.astype(param.dtype)))
            elif grad is not None and not grad._is_shared_buffer_with(flat):
                _ops.set_value_(grad, mean.astype(grad.dtype))


def _plan(params: Sequence[Tensor], limit: float, last_limit: float) -> list[_Bucket]:
    """Buckets in the order in which they are likely to fill: that of the parameters, backwards."""
    buckets: list[_Bucket] = []
    filling: dict[DType, _Bucket] = {}
    for param in params:
        dtype, size = _sent_dtype(param), param.size * param.element_size()
        bucket = filling.get(dtype) if size < _ALONE_FROM else None
        if bucket is None or bucket.bytes + size > (last_limit if bucket is buckets[0] else limit):
            buckets.append(bucket := _Bucket(dtype))
            if size < _ALONE_FROM:
                filling[dtype] = bucket
        bucket.params.append(param)
        bucket.bytes += size
    return buckets[::-1]


class Reducer:
    """Every rank starts the same buckets in the same order, each as soon as its gradients and all before are final."""

    def __init__(
        self, params: Sequence[Tensor], group: Group, limit: float = 25 * MEGABYTE, last_limit: float = MEGABYTE
    ) -> None:
        self.params, self._group, self._limits = list(dict.fromkeys(params)), group, (limit, last_limit)
        self.is_enabled = True
        self._planned: list[tuple[int, DType]] = []
        self._trainable: list[Tensor] = []
        self._buckets: list[_Bucket] = []
        self.prepare()

    def __deepcopy__(self, memo: dict[int, object]) -> None:
        """The copy of a model, such as one that keeps a moving average, belongs to its rank alone."""

    def prepare(self) -> None:
        trainable = [param for param in self.params if not param.stop_gradient]
        if (key := [(id(param), param.dtype) for param in trainable]) != self._planned:
            self._planned, self._trainable, self._buckets = key, trainable, _plan(trainable, *self._limits)
        self.places = {_core.leaf_number(x): at for at, bucket in enumerate(self._buckets) for x in bucket.params}
        self._missing = [len(bucket.params) for bucket in self._buckets]
        self.started = 0

    def settle(self, leaf: int) -> None:
        if (at := self.places.get(leaf)) is None:
            return
        self._missing[at] -= 1
        while self.started < len(self._buckets) and not self._missing[self.started]:
            self._start_next()

    def _start_next(self) -> None:
        self._buckets[self.started].start(self._group)
        self.started += 1

    def finish(self) -> None:
        """A parameter that has a gradient on no rank keeps none, so that the optimizer leaves it alone."""
        if not self._trainable:
            return
        flags = sampan.to_tensor([param.grad is not None for param in self._trainable])
        while self.started < len(self._buckets):
            self._start_next()
        _transfers.reduce("averaging gradients", self._group, ReduceOp.MAX, [(flags, flags, None)]).wait()
        has_grad = set(itertools.compress(self._trainable, flags.tolist()))
        for bucket in self._buckets:
            bucket.finish(has_grad)


class _Observer:
    """Tells each reducer of a ``backward`` that reaches its parameters."""

    def __init__(self) -> None:
        self.reducers: list[weakref.ref[Reducer]] = []
        self._idle: list[Reducer] = []
        self._active: list[Reducer] = []
        self._depth = 0

    def begin(self, leaves: set[int]) -> None:
        if self._depth == 0:
            self._idle = [reducer for held in self.reducers if (reducer := held()) and reducer.is_enabled]
        for reducer in self._active:
            if any(reducer.places.get(leaf, reducer.started) < reducer.started for leaf in leaves):
                raise RuntimeError(
                    "A backward inside another adds to a gradient that has already been sent to the other ranks. Run "
                    "it under no_sync(), and then call fleet.utils.hybrid_parallel_util.fused_allreduce_gradients."
                )
        for reducer in self._idle:
            reducer.prepare()
        self._active += [reducer for reducer in self._idle if not leaves.isdisjoint(reducer.places)]
        self._idle = [reducer for reducer in self._idle if reducer not in self._active]
        self._depth += 1

    def settled(self, leaf: int) -> None:
        if self._depth == 1 and self._active:  # an inner backward may not be the last to reach this leaf
            for reducer in self._active:
                reducer.settle(leaf)
            _mpi.advance_oldest()

    def end(self, succeeded: bool) -> None:
        self._depth -= 1
        if self._depth == 0:
            active, self._active, self._idle = self._active, [], []
            for reducer in active if succeeded else ():
                reducer.finish()


@functools.cache
def _observer() -> _Observer:
    _core.observe_backward(observer := _Observer())
    return observer


def follow_backward(reducer: Reducer) -> None:
    """For as long as ``reducer`` lives. It takes its parameters over from any earlier one."""
    observer, taken = _observer(), set(reducer.params)
    for held in observer.reducers:
        if (earlier := held()) is not None:
            earlier.params = [param for param in earlier.params if param not in taken]
    observer.reducers = [held for held in observer.reducers if held()] + [weakref.ref(reducer)]


def average_gradients(params: Sequence[Tensor], group: Group) -> None:
    if group.nranks > 1:
        Reducer(params, group).finish()
