"""The base of optimizers: it takes each group's gradients through clipping and decay to a subclass's update."""

from __future__ import annotations

import contextlib
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import sampan
from sampan import _core, _ops
from sampan._core import Tensor
from sampan.autograd import no_grad
from sampan.framework.dtype import DType, DTypeLike, as_dtype, bfloat16, float16, float32
from sampan.framework.place import CardScope
from sampan.nn.clip import ClipGradBase
from sampan.optimizer._arguments import (
    NO_SETTINGS,
    Decay,
    Group,
    Pairs,
    Parameters,
    as_regularizer,
    check_clip,
    check_params,
    checked_group,
)
from sampan.optimizer._saved_state import MASTER_WEIGHTS, SCHEDULER, by_key, entries_by_param, fill, state_key
from sampan.optimizer.lr import LambdaDecay, LRScheduler
from sampan.regularizer import L2Decay, WeightDecayRegularizer

__all__ = ["Optimizer"]

_HALVES = (float16, bfloat16)


class Step(NamedTuple):
    """What the updates of one group's parameters share."""

    learning_rate: float | Tensor
    group: Group
    regularizer: WeightDecayRegularizer | None
    settings: Any


def working_dtype(param: Tensor) -> DType:
    """That of a parameter's state, and of the arithmetic of its step."""
    return float32 if param.dtype in _HALVES else param.dtype


def _with_gradients(params: Iterable[Tensor]) -> Pairs:
    params = list(params)
    if (pairs := _core.leaves_with_gradients(params)) is not None:
        return pairs
    return [(param, grad) for param in params if not param.stop_gradient and (grad := param._stored_grad) is not None]


class Optimizer:
    """The base of optimizers.

    ``parameters`` is a list of tensors, or of groups: dicts with ``"params"`` and settings of their own, in which
    ``"learning_rate"`` is a factor on the optimizer's. A number as ``weight_decay`` means `L2Decay`; a parameter's own
    regularizer takes precedence. Gradients are clipped, group by group, before the decay is added.
    """

    # The names of the tensors kept for each parameter, in the order of `_initial_state`.
    _state_kinds: tuple[str, ...] = ()
    _multi_precision = False

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        if isinstance(parameters, (Tensor, dict)):
            raise TypeError(f"parameters must be a list of tensors or of groups, but is a {type(parameters).__name__}.")
        if parameters is None and sampan.in_dynamic_mode():
            raise AttributeError("in dynamic mode an optimizer needs its parameters: pass parameters=net.parameters().")
        if not isinstance(learning_rate, (numbers.Real, LRScheduler)):
            raise TypeError(f"learning_rate must be a float or an LRScheduler, but is {learning_rate!r}.")
        check_clip(grad_clip)
        self._learning_rate = learning_rate if isinstance(learning_rate, LRScheduler) else float(learning_rate)
        self._grad_clip = grad_clip
        self._name = name
        self.regularization = as_regularizer(weight_decay)
        self._states: dict[Tensor, list[Tensor]] = {}
        self._master_weights: dict[Tensor, Tensor] = {}
        # As in Paddle, whose users read them, these two hold either tensors or groups.
        self._parameter_list: list[Any] = [] if parameters is None else list(parameters)
        self._param_groups: list[Any] = self._parameter_list
        if self._has_groups():
            groups, self._param_groups = self._parameter_list, []
            for group in groups:
                self._add_param_group(group)
        else:
            check_params(self._parameter_list)

    def _has_groups(self) -> bool:
        return bool(self._param_groups) and isinstance(self._param_groups[0], dict)

    def _add_param_group(self, group: dict[str, Any]) -> None:
        self._param_groups.append(checked_group(group, self._params()))

    def _every_setting(self) -> list[Group]:
        """The optimizer's own settings, which no group overrides, and then each group's."""
        return [NO_SETTINGS, *(self._param_groups if self._has_groups() else ())]

    def _params(self) -> list[Tensor]:
        if self._has_groups():
            return [param for group in self._param_groups for param in group["params"]]
        return self._param_groups

    # The learning rate.

    def get_lr(self) -> float:
        """The current learning rate."""
        rate = self._learning_rate
        return rate() if isinstance(rate, LRScheduler) else rate

    def set_lr(self, value: float) -> None:
        """Change a fixed learning rate."""
        if not isinstance(value, numbers.Real):
            raise TypeError(f"set_lr: the value must be a float, but is {value!r}.")
        if isinstance(self._learning_rate, LRScheduler):
            raise RuntimeError("set_lr: the learning rate belongs to an LRScheduler, which would overrule this value.")
        self._learning_rate = float(value)

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        """Take the learning rate from ``scheduler`` from now on."""
        if not isinstance(scheduler, LRScheduler):
            raise TypeError(f"set_lr_scheduler: the scheduler must be an LRScheduler, but is {scheduler!r}.")
        self._learning_rate = scheduler

    # A step.

    def step(self) -> None:
        """Update each trainable parameter that has a gradient."""
        if not sampan.in_dynamic_mode():
            raise AssertionError("step is for dynamic mode; in static mode, add the update with minimize(loss).")
        rate = self.get_lr()
        if self._has_groups():
            for group in self._param_groups:
                self._apply(_with_gradients(group["params"]), rate, group)
        else:
            self._apply(_with_gradients(self._param_groups), rate, NO_SETTINGS)

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Set the trainable parameters' gradients to zero, or else to None."""
        for param in self._params():
            if not param.stop_gradient:
                param.clear_gradient(set_to_zero)

    clear_gradients = clear_grad

    def zero_grad(self, set_to_none: bool = True) -> None:
        """`clear_grad` with the opposite argument."""
        self.clear_grad(not set_to_none)

    def backward(
        self,
        loss: Tensor,
        startup_program: object = None,
        parameters: Iterable[Tensor] | None = None,
        no_grad_set: Iterable[Tensor | str] | None = None,
        callbacks: object = None,
    ) -> Pairs:
        """The (parameter, gradient) pairs that ``loss.backward()`` left, without those in ``no_grad_set``.

        In static mode it adds the gradients to the program, by default those of all the program's parameters.
        """
        if not sampan.in_dynamic_mode():
            from sampan.static.backward import parameter_gradients

            return parameter_gradients(loss, parameters or self._params() or None, no_grad_set)
        left_out = {item if isinstance(item, str) else item.name for item in no_grad_set or ()}
        params = self._params() if parameters is None else parameters
        return _with_gradients(param for param in params if param.name not in left_out)

    def apply_gradients(self, params_grads: Iterable[tuple[Tensor, Tensor | None]]) -> list[object]:
        """Take a step with the given gradients, each under the settings of its parameter's group."""
        groups = self._param_groups if self._has_groups() else []
        numbers_by_param = {param: number for number, group in enumerate(groups) for param in group["params"]}
        pairs_by_group: dict[int | None, Pairs] = {}
        for param, grad in params_grads:
            if grad is not None:
                pairs_by_group.setdefault(numbers_by_param.get(param), []).append((param, grad))
        steps = [(pairs, NO_SETTINGS if at is None else groups[at]) for at, pairs in pairs_by_group.items()]
        if not sampan.in_dynamic_mode():
            from sampan.static.backward import append_update

            return append_update(self, steps)
        for pairs, group in steps:
            self._apply(pairs, self.get_lr(), group)
        return []

    def minimize(
        self,
        loss: Tensor,
        startup_program: object = None,
        parameters: Iterable[Tensor] | None = None,
        no_grad_set: Iterable[Tensor | str] | None = None,
    ) -> tuple[list[object], Pairs]:
        """`backward` and then `apply_gradients`, returning the results of both.

        In dynamic mode, call ``loss.backward()`` first. In static mode each run of the program then takes a step.
        """
        building: contextlib.AbstractContextManager[object] = contextlib.nullcontext()
        if not sampan.in_dynamic_mode():
            building = sampan.static.backward.building("minimize", loss, startup_program)
        with building:
            params_grads = self.backward(loss, startup_program, parameters, no_grad_set)
            return self.apply_gradients(params_grads), params_grads

    def _apply(self, params_grads: Pairs, learning_rate: float | Tensor, group: Group) -> None:
        """Update the parameters of one group. This is written in operators alone, so a graph can record it."""
        clip = group.get("grad_clip", self._grad_clip)
        if clip is not None:
            params_grads = list(clip(params_grads))
        step = Step(learning_rate, group, self._group_regularizer(group), self._settings(group))
        self._create_accumulators(step, [param for param, _ in params_grads])
        if not self._update_together(step, params_grads):
            for pair in params_grads:
                self._append_optimize_op(step, pair)
        self._finish_update(step, params_grads)

    def _update_together(self, block: Step, params_grads: Pairs) -> bool:
        """Do in one kernel what `_append_optimize_op` would for each pair, or else nothing. Says which."""
        return False

    # These have Paddle's names, because optimizers in the wild override and call them. They pass `block` on unread.

    def _append_optimize_op(self, block: Step, param_and_grad: tuple[Tensor, Tensor]) -> None:
        param, grad = param_and_grad
        factor = block.group.get("learning_rate")
        if factor is None:
            factor = getattr(param, "optimize_attr", NO_SETTINGS).get("learning_rate", 1.0)
        state = self._states.get(param)
        if state is None:
            state = self._create_state(param, block.group)
        target = self._master_weights.get(param, param)
        regularizer = getattr(param, "regularizer", None) or block.regularizer
        l2 = 0.0
        if type(regularizer) is L2Decay:  # the kernels add this one in the same pass
            l2 = regularizer._coeff
        elif regularizer is not None:
            with no_grad():
                grad = grad + regularizer(target, grad)
        self._update(param, target, grad, block.learning_rate * factor, l2, state, block.settings)
        if target is not param:
            _ops.set_value_(param, target.astype(param.dtype))

    def _create_accumulators(self, block: Step | None, parameters: list[Tensor]) -> None:
        """Called before each group's update, and before state is loaded."""

    def _finish_update(self, block: Step, parameters_and_grads: Pairs) -> None:
        """Called after each group's update."""

    def _create_param_lr(self, param_and_grad: tuple[Tensor, Tensor]) -> Tensor:
        param = param_and_grad[0]
        factor = getattr(param, "optimize_attr", NO_SETTINGS).get("learning_rate", 1.0)
        return _ops.full([], self.get_lr() * factor, working_dtype(param))

    def _add_accumulator(
        self,
        name: str,
        param: Tensor,
        dtype: DTypeLike | None = None,
        fill_value: float = 0.0,
        shape: Sequence[int] | None = None,
    ) -> Tensor:
        """Every parameter must get the same names in the same order. One that it has already is left as it is."""
        if name not in self._state_kinds:
            self._state_kinds = (*self._state_kinds, name)
        state = self._states.setdefault(param, [])
        if len(state) == self._state_kinds.index(name):
            sizes = param.shape if shape is None else shape
            with CardScope(_core.card_of(param)):
                state.append(_ops.full(sizes, fill_value, as_dtype(dtype or param.dtype)))
        return self._get_accumulator(name, param)

    def _get_accumulator(self, name: str, param: Tensor) -> Tensor:
        state = self._states.get(param) or self._create_state(param, NO_SETTINGS)
        return state[self._state_kinds.index(name)]

    def _keeps_master_of(self, param: Tensor) -> bool:
        return self._multi_precision and param.dtype in _HALVES

    def _create_state(self, param: Tensor, group: Group) -> list[Tensor]:
        if self._keeps_master_of(param):
            self._master_weights[param] = param.detach().astype(float32)
        with CardScope(_core.card_of(param)):
            state = self._states[param] = self._initial_state(param, group)
        return state

    # What a subclass supplies.

    def _group_regularizer(self, group: Group) -> WeightDecayRegularizer | None:
        return as_regularizer(group["weight_decay"]) if "weight_decay" in group else self.regularization

    def _settings(self, group: Group) -> Any:
        """Whatever `_update` needs that is the same for a whole group."""
        return None

    def _initial_state(self, param: Tensor, group: Group) -> list[Tensor]:
        return [_ops.full(param.shape, 0.0, working_dtype(param)) for _ in self._state_kinds]

    def _update(
        self,
        param: Tensor,
        target: Tensor,
        grad: Tensor,
        learning_rate: float | Tensor,
        l2: float,
        state: list[Tensor],
        settings: Any,
    ) -> None:
        """Write a step to ``state`` and to ``target``, which is ``param`` or its float32 master copy."""
        raise NotImplementedError(f"{type(self).__name__} has no update rule; use a subclass such as SGD or Adam.")

    # Saved state.

    def state_dict(self) -> dict[str, Any]:
        """The state under Paddle's keys, in the order of the parameters. The tensors are the live ones."""
        order = dict.fromkeys([*self._params(), *self._states])
        states = {param: self._states[param] for param in order if param in self._states}
        state = by_key(states, self._state_kinds, self._master_weights)
        if isinstance(self._learning_rate, LRScheduler):
            state[SCHEDULER] = self._learning_rate.state_dict()
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Copy in what `state_dict` gave, or raise and change nothing.

        Parameters are matched by name, or by order where the automatic names differ from the saved ones.
        """
        scheduler = self._learning_rate if isinstance(self._learning_rate, LRScheduler) else None
        if scheduler is not None and SCHEDULER not in state_dict and not isinstance(scheduler, LambdaDecay):
            raise AssertionError(f"set_state_dict: the learning rate has a scheduler, but {SCHEDULER!r} is missing.")
        states, masters = {}, {}
        self._create_accumulators(None, self._params())
        for param, entries in entries_by_param(state_dict, self._state_kinds, list(dict.fromkeys(self._params()))):
            with CardScope(_core.card_of(param)):
                blanks = [_ops.assign(tensor) for tensor in self._states.get(param, ())]
                blanks = blanks or self._initial_state(param, NO_SETTINGS)
            for kind, blank in zip(self._state_kinds, blanks, strict=True):
                fill(blank, entries, kind, param)
            states[param] = blanks
            if self._keeps_master_of(param):
                masters[param] = param.detach().astype(float32)
                if MASTER_WEIGHTS in entries:
                    fill(masters[param], entries, MASTER_WEIGHTS, param)
        if scheduler is not None and SCHEDULER in state_dict:
            scheduler.set_state_dict(state_dict[SCHEDULER])
        # Tensors that exist are written to and not replaced, since a graph may hold them.
        for param, state in states.items():
            for live, loaded in zip(self._states.setdefault(param, state), state, strict=True):
                _ops.set_value_(live, loaded)
        for param, master in masters.items():
            _ops.set_value_(self._master_weights.setdefault(param, master), master)

    load_state_dict = set_state_dict

    def get_opti_var_name_list(self) -> list[str]:
        """The keys of the state tensors that exist so far."""
        return [state_key(param, kind) for param in self._states for kind in self._state_kinds]
