"""Averaging gradients over ranks while ``backward`` is still computing the others."""

from __future__ import annotations

import collections
import functools
import itertools
import weakref
from collections.abc import Mapping, Sequence

import sampan
from sampan import _core, _ops
from sampan._core import Tensor
from sampan.distributed import _tasks, _transfers
from sampan.distributed._transfers import ReduceOp
from sampan.distributed.groups import Group
from sampan.framework.dtype import DType, bfloat16, float16, float32

MEGABYTE = 1 << 20
# Copying a gradient of this size into a bucket and out again costs more than a message of its own.
_ALONE_FROM = MEGABYTE // 4
# Seconds that a rank waits to be rid of gradients, before it takes it that their owner is waiting for something else.
_PATIENCE = 1.0


def _sent_dtype(param: Tensor) -> DType:
    return float32 if param.dtype in (float16, bfloat16) else param.dtype


class _Bucket:
    """Gradients that travel together, to all ranks or to their ``owner``. One that is alone needs no copy."""

    def __init__(self, dtype: DType, owner: int | None) -> None:
        self.dtype, self.owner = dtype, owner
        self.params: list[Tensor] = []
        self.bytes = self.size = 0
        self.had_grad: list[bool] = []
        self.task = _tasks.Task()
        self._flat: Tensor | None = None

    def start(self, group: Group) -> None:
        grads = [param._stored_grad for param in self.params]
        self.had_grad = [grad is not None for grad in grads]
        parts = [
            _ops.reshape(sampan.zeros_like(param) if grad is None else grad.detach(), [-1]).astype(self.dtype)
            for param, grad in zip(self.params, grads, strict=True)
        ]
        flat = parts[0].contiguous() if len(parts) == 1 else sampan.concat(parts)
        self.task = _transfers.average(group, flat, self.owner)
        if self.owner in (None, group.rank):
            self._flat = flat
        else:
            for param in self.params:
                _core.set_grad(param, None)

    def finish(self, has_grad: set[Tensor]) -> None:
        flat, self._flat, at = self._flat, None, 0
        for param in () if flat is None else self.params:
            assert flat is not None
            grad, at = param._stored_grad, at + param.size
            if param in has_grad and (grad is None or not grad._is_shared_buffer_with(flat)):
                mean = _ops.reshape(flat[at - param.size : at], param.shape).astype(param.dtype)
                if grad is None:
                    _core.set_grad(param, _ops.assign(mean))
                else:
                    _ops.set_value_(grad, mean.astype(grad.dtype))

    def abandon(self) -> None:
        """The transfer goes on, so it must be left with memory that the next step does not use."""
        flat, self._flat = self._flat, None
        for param in self.params:
            if flat is not None and (grad := param._stored_grad) is not None and grad._is_shared_buffer_with(flat):
                _core.set_grad(param, _ops.assign(grad.detach()))


def _plan(params: Sequence[Tensor], owners: Mapping[Tensor, int], limit: float, last_limit: float) -> list[_Bucket]:
    """Buckets in the order in which they are likely to fill: that of the parameters, backwards."""
    buckets: list[_Bucket] = []
    filling: dict[object, _Bucket] = {}
    for param in params:
        kind, size = (_sent_dtype(param), owners.get(param), param.is_cuda), param.size * param.element_size()
        bucket = filling.get(kind) if size < _ALONE_FROM else None
        if bucket is None or bucket.bytes + size > (last_limit if bucket is buckets[0] else limit):
            bucket = _Bucket(*kind[:2])
            buckets.append(bucket)
            if size < _ALONE_FROM:
                filling[kind] = bucket
        bucket.params.append(param)
        bucket.bytes += size
        bucket.size += param.size
    return buckets[::-1]


class Reducer:
    """Every rank starts the same buckets in the same order, each as soon as its gradients and all before are final."""

    def __init__(
        self, params: Sequence[Tensor], group: Group, limit: float = 25 * MEGABYTE, last_limit: float = MEGABYTE
    ) -> None:
        self.params, self._group, self._limits = list(dict.fromkeys(params)), group, (limit, last_limit)
        self.is_enabled = True
        self.owners: Mapping[Tensor, int] = {}
        self._most_unsent = 0
        self._planned: list[object] = []
        self._buckets: list[_Bucket] = []
        self._earlier: dict[Tensor, Tensor] = {}
        self.prepare()

    def __deepcopy__(self, memo: dict[int, object]) -> None:
        """The copy of a model, such as one that keeps a moving average, belongs to its rank alone."""

    def take_own_communicator(self) -> None:
        """Ranks may start a bucket at different points among the group's other calls."""
        self._group = self._group._twin(self)

    def send_to_owners(self, owners: Mapping[Tensor, int], most_unsent: int) -> None:
        """From now on these parameters have a gradient only on one rank, and every ``backward`` is averaged."""
        self.owners, self._most_unsent, self._planned = owners, most_unsent, []

    def prepare(self) -> None:
        trainable = [param for param in self.params if not param.stop_gradient]
        if (key := [(id(param), param.dtype, param.is_cuda) for param in trainable]) != self._planned:
            self._planned, self._buckets = list(key), _plan(trainable, self.owners, *self._limits)
        self.places = {_core.leaf_number(x): at for at, bucket in enumerate(self._buckets) for x in bucket.params}
        self._missing = [len(bucket.params) for bucket in self._buckets]
        self._unsent: collections.deque[_Bucket] | None = collections.deque() if self.owners else None
        self.started = 0

    def begin(self, reached: set[int] | None) -> None:
        """``reached`` has all the leaves that this ``backward`` will reach, if that is known."""
        for param in self.params if self.owners else ():
            if self.owners.get(param) == self._group.rank and (grad := param._stored_grad) is not None:
                self._earlier[param] = grad.detach()  # an average already, which must not be divided again
                _core.set_grad(param, None)
        if reached is not None:
            self._missing = [0] * len(self._buckets)
            for leaf in reached.intersection(self.places):
                self._missing[self.places[leaf]] += 1

    def settle(self, leaf: int) -> None:
        if (at := self.places.get(leaf)) is None:
            return
        self._missing[at] -= 1
        while self.started < len(self._buckets) and not self._missing[self.started]:
            self._start_next()

    def _start_next(self) -> None:
        bucket = self._buckets[self.started]
        bucket.start(self._group)
        self.started += 1
        if (unsent := self._unsent) is not None:
            unsent.append(bucket)
            while self._unsent and sum(waiting.size for waiting in unsent) > self._most_unsent:
                if not unsent.popleft().task._completes_within(_PATIENCE):
                    self._unsent = None

    def finish(self) -> None:
        """A parameter that has a gradient on no rank keeps none, so that the optimizer leaves it alone."""
        while self.started < len(self._buckets):
            self._start_next()
        if not self._buckets:
            return
        for bucket in self._buckets:  # the queue must be empty before another call can follow in every rank's order
            bucket.task.wait()
        flags = [flag for bucket in self._buckets for flag in bucket.had_grad]
        anywhere = _transfers.combine_numbers("averaging gradients", self._group, ReduceOp.MAX, flags)
        has_grad = set(itertools.compress((x for bucket in self._buckets for x in bucket.params), anywhere))
        for bucket in self._buckets:
            bucket.finish(has_grad)
        self._add_earlier()

    def abandon(self) -> None:
        for bucket in self._buckets[: self.started]:
            bucket.abandon()
        self._add_earlier()

    def _add_earlier(self) -> None:
        while self._earlier:
            param, earlier = self._earlier.popitem()
            _core.set_grad(
                param, earlier if (grad := param._stored_grad) is None else _ops.add_(earlier, grad.detach())
            )


class _Observer:
    """Tells each reducer of a ``backward`` that reaches its parameters."""

    def __init__(self) -> None:
        self.reducers: list[weakref.ref[Reducer]] = []
        self._idle: list[Reducer] = []
        self._active: list[Reducer] = []
        self._depth = 0

    def living(self) -> list[Reducer]:
        return [reducer for held in self.reducers if (reducer := held())]

    def begin(self, leaves: set[int], may_nest: bool) -> None:
        if self._depth == 0:
            self._idle = [reducer for reducer in self.living() if reducer.is_enabled or reducer.owners]
        for reducer in self._active:
            if any(reducer.places.get(leaf, reducer.started) < reducer.started for leaf in leaves):
                raise RuntimeError(
                    "A backward inside another adds to a gradient that has already been sent to the other ranks. Run "
                    "it under no_sync(), and then call fleet.utils.hybrid_parallel_util.fused_allreduce_gradients."
                )
        for reducer in self._idle:
            reducer.prepare()
            if not leaves.isdisjoint(reducer.places):
                reducer.begin(None if may_nest or self._depth else leaves)
                self._active.append(reducer)
        self._idle = [reducer for reducer in self._idle if reducer not in self._active]
        self._depth += 1

    def settled(self, leaf: int) -> None:
        if self._depth == 1 and self._active:  # an inner backward may not be the last to reach this leaf
            for reducer in self._active:
                reducer.settle(leaf)
            _tasks.advance_oldest()

    def end(self, succeeded: bool) -> None:
        self._depth -= 1
        if self._depth == 0:
            active, self._active, self._idle = self._active, [], []
            for reducer in active:
                reducer.finish() if succeeded else reducer.abandon()


@functools.cache
def _observer() -> _Observer:
    _core.observe_backward(observer := _Observer())
    return observer


def follow_backward(reducer: Reducer) -> None:
    """For as long as ``reducer`` lives. It takes its parameters over from any earlier one."""
    reducer.take_own_communicator()
    observer, taken = _observer(), set(reducer.params)
    living = observer.living()
    for earlier in living:
        earlier.params = [param for param in earlier.params if param not in taken]
    observer.reducers = [weakref.ref(each) for each in (*living, reducer)]


def average_gradients(params: Sequence[Tensor], group: Group) -> None:
    if group.nranks > 1:
        averaged = {param for reducer in _observer().living() for param in reducer.owners}
        Reducer([param for param in params if param not in averaged], group).finish()
