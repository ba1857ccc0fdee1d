"""What a graph does besides computing: it prints, raises and calls Python. Eagerly, each happens at once."""

from __future__ import annotations

import builtins
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from sampan import _core, _ops
from sampan._core import Tensor

_Record = Callable[[list[Tensor], list[Tensor]], list[Tensor]]

_own_exceptions: weakref.WeakValueDictionary[str, type[BaseException]] = weakref.WeakValueDictionary()


def _message(parts: Sequence[object]) -> tuple[list[Tensor], str, list[int], list[int]]:
    values, places, text = [], [], b""
    for part in parts:
        if isinstance(part, Tensor):
            values.append(part)
            places.append(len(text))
        else:
            text += str(part).encode(errors="backslashreplace")
    return values, text.decode(), places, [int(value.stop_gradient) for value in values]


def print_when_run(*parts: object) -> None:
    """Write the parts to ``sys.stdout``, with nothing between or after them. A tensor is written as `str` gives it."""
    _ops.print(*_message(parts))


def raise_if(condition: Tensor | bool, exception: type[BaseException], *parts: object) -> None:
    """Raise if any element of ``condition`` is true, with the parts joined as the message.

    In another process, a class that is not built in gives way to the built-in one that it derives from.
    """
    name = next(base.__name__ for base in exception.__mro__ if vars(builtins).get(base.__name__) is base)
    if vars(builtins)[name] is not exception:
        name += f" {exception.__qualname__} {id(exception)}"
        _own_exceptions[name] = exception
    _ops.raise_if(condition, name, *_message(parts))


def exception_type(encoded: bytes) -> type[BaseException]:
    """The class that `raise_if` named. The name may come from a file, which must not get to end the process."""
    name = encoded.decode(errors="replace")
    found = _own_exceptions.get(name) or vars(builtins).get(name.partition(" ")[0])
    return found if isinstance(found, type) and issubclass(found, Exception) else RuntimeError


def as_python_value(tensor: Tensor) -> Any:
    """A weak scalar as the number that it is, and any other tensor as itself."""
    return tensor.item() if tensor._is_weak else tensor


def host_call(
    function: Callable[..., Sequence[Tensor]],
    tensors: Sequence[Tensor],
    result_specs: Sequence[Any],
    backward: Callable[..., Sequence[Tensor | None]] | None = None,
) -> list[Tensor]:
    """Call ``function(*tensors)`` each time the graph runs, on copies and with gradients off.

    Each of ``result_specs`` has the ``shape``, with -1 for any size, and the ``dtype`` of a result.
    ``backward(*tensors, *results, *result_grads)`` gives a gradient, or None, for each of ``tensors``.
    """
    from sampan.autograd import PyLayer, no_grad  # they are built on this module

    handle = _core.host_function(no_grad()(lambda arguments: list(function(*arguments))))
    dtypes = [_core.dtype_number(spec.dtype) for spec in result_specs]
    ranks = [len(spec.shape) for spec in result_specs]
    sizes = [size for spec in result_specs for size in spec.shape]
    if backward is None:
        return _ops.host_call(list(tensors), handle, dtypes, ranks, sizes)

    class HostCall(PyLayer):
        @staticmethod
        def forward(ctx: Any, *arguments: Tensor) -> list[Tensor]:
            results = _ops.host_call(arguments, handle, dtypes, ranks, sizes)
            ctx.save_for_backward(*arguments, *results)
            return results

        @staticmethod
        def backward(ctx: Any, *grads: Tensor) -> Sequence[Tensor | None]:
            assert backward is not None
            return backward(*ctx.saved_tensor(), *grads)

    return list(HostCall.apply(*tensors))


def with_host_gradient(values: list[Tensor], others: list[Tensor], record: _Record) -> list[Tensor]:
    """``record(values, others)``, which puts Python code on the tape and gives ``values`` with their new history.

    A graph calls it again, with that run's tensors, in each run that records gradients.
    """
    if not _core.is_tracing():
        return record(values, others)
    count = len(values)
    again = _core.host_function(lambda tensors: with_host_gradient(tensors[:count], tensors[count:], record))
    return record(_ops.host_gradient(values, others, again), others)


def refuse_higher_order(what: str) -> None:
    """For Python code that a graph's own gradient calls through `host_call`, which has no gradient in turn."""
    if _core.grad_enabled():
        raise _core.TraceError(
            f"a graph cannot differentiate {what}. Call paddle.grad on the converted function's result."
        )
