"""Adding gradients and an optimizer's update to a program."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.autograd import enable_grad
from sampan.framework.dtype import float64
from sampan.framework.mode import at_build_time
from sampan.static.effects import with_gradient
from sampan.static.executor import Update
from sampan.static.program import Program, default_main_program, program_being_built, program_guard, program_of
from sampan.static.scope import Scope
from sampan.static.variables import declare

if TYPE_CHECKING:
    from sampan.optimizer.optimizer import Optimizer

_Variables = Iterable[Tensor | str]


def _as_list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, (Tensor, str)) else [items]


def _variables(program: Program, items: Any) -> list[Tensor]:
    """For None, a variable or its name, or several of those."""
    return [] if items is None else [program._variable(item) for item in _as_list(items)]


@contextlib.contextmanager
def building(function: str, variable: object, startup: Any = None) -> Iterator[Program]:
    """Add to the program that ``variable`` is in, whether or not it is the default one."""
    program_being_built(function)
    if not isinstance(variable, Tensor):
        raise TypeError(f"{function} takes variables, but got {type(variable).__name__}.")
    program = program_of(variable) or default_main_program()
    with program_guard(program, startup):
        yield program


def _refuse(*grads: Tensor) -> None:
    raise NotImplementedError("a gradient that passes through py_func or a PyLayer cannot be differentiated again.")


def _gradients(
    targets: list[Tensor], seeds: list[Any], inputs: list[Tensor], blocked: list[Tensor], differentiable: bool
) -> list[Tensor | None]:
    with enable_grad():
        try:
            grads = _core.grad(targets, seeds, inputs, True, differentiable, blocked)
        except _core.TraceError:
            if not differentiable:
                raise
            # Python code, as in py_func or a PyLayer, has a first gradient only.
            grads = _core.grad(targets, seeds, inputs, True, False, blocked)
            grads = [
                grad if grad is None else with_gradient("gradients", targets, [grad], _refuse)[0] for grad in grads
            ]
    for variable, grad in zip(inputs, grads, strict=True):
        if grad is not None and "name" in vars(variable):
            grad.name = f"{variable.name}@GRAD"
    return grads


def gradients(
    targets: Tensor | Sequence[Tensor],
    inputs: Tensor | Sequence[Tensor],
    target_gradients: Tensor | Sequence[Tensor | None] | None = None,
    no_grad_set: _Variables | None = None,
) -> list[Any]:
    """Add the gradient of the sum of ``targets`` for each of ``inputs``, which can be differentiated in turn.

    ``target_gradients`` weight the targets. None flows through ``no_grad_set``. An input that the targets do not
    depend on, or that had ``stop_gradient`` when it was used, gets None.
    """
    outputs = _as_list(targets)
    seeds = [None] * len(outputs) if target_gradients is None else _as_list(target_gradients)
    with building("static.gradients", outputs[0] if outputs else None) as program:
        outputs, wanted, blocked = (_variables(program, items) for items in (outputs, _as_list(inputs), no_grad_set))
        return _gradients(outputs, seeds, wanted, blocked, True)


def parameter_gradients(
    loss: Tensor, parameters: _Variables | None, no_grad_set: _Variables | None, differentiable: bool = False
) -> list[tuple[Tensor, Tensor]]:
    with building("append_backward", loss) as program:
        blocked = _variables(program, no_grad_set)
        chosen = program.parameters() if parameters is None else _variables(program, parameters)
        left_out = set(blocked)
        params = [param for param in dict.fromkeys(chosen) if not param.stop_gradient and param not in left_out]
        grads = _gradients([loss], [None], params, blocked, differentiable)
    return [(param, grad) for param, grad in zip(params, grads, strict=True) if grad is not None]


def append_backward(
    loss: Tensor,
    parameter_list: _Variables | None = None,
    no_grad_set: _Variables | None = None,
    callbacks: Sequence[object] | None = None,
    checkpoints: object = None,
    distop_context: object = None,
) -> list[tuple[Tensor, Tensor]]:
    """Add the gradients of ``loss``, and return (parameter, gradient) for each trainable parameter that has one.

    ``checkpoints`` is a hint about memory in Paddle, and changes no result.
    """
    if callbacks or distop_context is not None:
        raise NotImplementedError("append_backward: callbacks and distop_context are not supported.")
    return parameter_gradients(loss, parameter_list, no_grad_set, differentiable=True)


class _LearningRate:
    """An optimizer's rate as an input of a program, brought up to date before each run."""

    def __init__(self, read: Callable[[], float]) -> None:
        self._read = read
        self._rate = read()
        with at_build_time():
            self.tensor = _ops.full([], self._rate, float64)
        self.tensor.name = "learning_rate"

    def __call__(self) -> None:
        if (rate := self._read()) != self._rate:
            self._rate = rate
            with _core.Untraced():
                _ops.assign_(self.tensor, rate)


def _declare_state(optimizer: Optimizer, param: Tensor, group: Mapping[str, Any]) -> None:
    from sampan.optimizer._saved_state import state_key

    def fill_state(position: int, tensor: Tensor, scope: Scope) -> None:
        _ops.set_value_(tensor, optimizer._initial_state(param, group)[position])

    with at_build_time():
        state = optimizer._create_state(param, group)
    for position, (kind, tensor) in enumerate(zip(optimizer._state_kinds, state, strict=True)):
        tensor.name = state_key(param, kind)
        while tensor.name in default_main_program()._declared:  # another optimizer has this parameter too
            tensor.name += "_1"
        declare(tensor, functools.partial(fill_state, position))
    if (master := optimizer._master_weights.get(param)) is not None:
        master.name = f"{param.name}_fp32_master_0"
        declare(master, lambda tensor, scope: _ops.set_value_(tensor, scope._value_of(param).astype(tensor.dtype)))


def append_update(
    optimizer: Optimizer, groups: list[tuple[list[tuple[Tensor, Tensor]], Mapping[str, Any]]]
) -> list[object]:
    """Add a step of ``optimizer`` for each group's (parameter, gradient) pairs."""
    if not groups:
        return []
    with building("apply_gradients", groups[0][0][0][1]) as program, program._training_only():
        rate = _LearningRate(optimizer.get_lr)
        program._before_run.append(rate)
        for pairs, group in groups:
            for param, _ in pairs:
                if param not in optimizer._states:
                    _declare_state(optimizer, param, group)
            if group.get("grad_clip", optimizer._grad_clip) is not None:
                # Clipping may write in place, and the gradients that the caller holds are to stay as they are.
                pairs = [(param, _ops.assign(grad)) for param, grad in pairs]
            optimizer._apply(pairs, _ops.item(rate.tensor), group)
    return [Update()]
