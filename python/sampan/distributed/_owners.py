"""An optimizer whose parameters are divided among ranks. Each is updated by its owner, which alone keeps its state."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sampan import _ops
from sampan._core import Tensor
from sampan.distributed import _transfers
from sampan.distributed._transfers import ReduceOp
from sampan.distributed.groups import Group
from sampan.distributed.objects import gathered_on_first
from sampan.nn import clip
from sampan.optimizer import Optimizer
from sampan.optimizer._saved_state import MASTER_WEIGHTS, entries_by_param, state_key

_Pairs = list[tuple[Tensor, Tensor]]
_Settings = Mapping[str, Any]


class Owners:
    """Takes over the steps and the loading of ``optimizer``."""

    def __init__(self, optimizer: Any, group: Group) -> None:
        if type(optimizer).step is not Optimizer.step or type(optimizer)._apply is not Optimizer._apply:
            raise NotImplementedError(
                f"{type(optimizer).__name__} has a step of its own, so its state cannot be sharded."
            )
        self.group, self.places = group, dict[Tensor, int]()
        self.kept_by_owner: set[Tensor] = set()  # weights that are not sent to the others after a step
        self.before_step: Callable[[], object] = lambda: None
        self._optimizer, self._loads = optimizer, [0] * group.nranks
        self._has_whole_gradients = True
        self._load_everything = optimizer.set_state_dict
        self.assign(optimizer._params())
        self._drop_others_state()
        vars(optimizer).update(_owners=self, _apply=self._apply, set_state_dict=self._load, load_state_dict=self._load)

    def assign(self, params: Iterable[Tensor]) -> None:
        """Give each new parameter, the largest first, to the rank that has least."""
        for param in sorted(dict.fromkeys(x for x in params if x not in self.places), key=lambda x: -x.size):
            self.places[param] = place = self._loads.index(min(self._loads))
            self._loads[place] += param.size

    def is_mine(self, param: Tensor) -> bool:
        return self.places.get(param) == self.group.rank

    def expect_only_own_gradients(self) -> None:
        optimizer = self._optimizer
        known = (type(None), clip.ClipGradByValue, clip.ClipGradByNorm, clip.ClipGradByGlobalNorm)
        for settings in self._groups():
            if (kind := type(settings.get("grad_clip", optimizer._grad_clip))) not in known:
                raise NotImplementedError(f"{kind.__name__} may need all gradients, so the level must be 'os'.")
        self._has_whole_gradients = False
        vars(optimizer)["apply_gradients"] = self._apply_to_every_group

    def _groups(self) -> list[_Settings]:
        optimizer = self._optimizer
        return optimizer._param_groups if optimizer._has_groups() else [{"params": optimizer._params()}]

    def _apply_to_every_group(self, params_grads: Iterable[tuple[Tensor, Tensor | None]]) -> list[object]:
        """Even to one of which this rank has no gradient, since the others wait for it."""
        grads = {param: grad for param, grad in params_grads if grad is not None}
        for settings in self._groups():
            pairs = [(param, grads[param]) for param in settings["params"] if param in grads]
            self._apply(pairs, self._optimizer.get_lr(), settings)
        return []

    def _apply(self, pairs: _Pairs, learning_rate: float | Tensor, settings: _Settings) -> None:
        optimizer = self._optimizer
        if self._has_whole_gradients:
            updated = [param for param, _ in pairs]
        else:
            updated = [param for param in settings.get("params", optimizer._params()) if not param.stop_gradient]
        self.assign(updated)
        self.before_step()
        if (bound := settings.get("grad_clip", optimizer._grad_clip)) is not None:
            is_joint = not self._has_whole_gradients and isinstance(bound, clip.ClipGradByGlobalNorm)
            pairs = self._clip_jointly(pairs, bound.clip_norm) if is_joint else bound(pairs)
        own = [pair for pair in pairs if self.is_mine(pair[0])]
        Optimizer._apply(optimizer, own, learning_rate, {**settings, "grad_clip": None})
        shared = [(param, self.places[param]) for param in updated if param not in self.kept_by_owner]
        _transfers.broadcast("sharing the weights", self.group, shared).wait()

    def _clip_jointly(self, pairs: _Pairs, clip_norm: float) -> _Pairs:
        grads = [grad.detach() for param, grad in pairs if self.is_mine(param) and clip._is_clipped(param)]
        mine = float(sum(_ops.squared_l2_norm(grad).astype("float64") for grad in grads))
        norm = _transfers.combine_numbers("clipping gradients", self.group, ReduceOp.SUM, [mine])[0] ** 0.5
        for grad in () if norm <= clip_norm else grads:
            _ops.multiply_(grad, clip_norm / norm)
        return pairs

    def _drop_others_state(self) -> None:
        for kept in (self._optimizer._states, self._optimizer._master_weights):
            for param in [param for param in kept if not self.is_mine(param)]:
                del kept[param]

    def _load(self, state_dict: Mapping[str, Any]) -> None:
        params = list(dict.fromkeys(self._optimizer._params()))
        self.assign(params)
        found = {self.places[param] for param, _ in entries_by_param(state_dict, self._optimizer._state_kinds, params)}
        trains = any(self.is_mine(param) and not param.stop_gradient for param in params)
        if trains and len(found) == 1 and self.group.rank not in found:
            raise ValueError("This is another rank's shard of the optimizer. Load this rank's own, or the whole state.")
        self._load_everything(state_dict)
        self._drop_others_state()

    def whole_state(self) -> dict[str, Any]:
        """On the group's first rank, what one optimizer would have saved. All ranks call this."""
        optimizer, params = self._optimizer, list(dict.fromkeys(self._optimizer._params()))
        own = {
            at: (dict(zip(optimizer._state_kinds, optimizer._states[x], strict=True)), optimizer._master_weights.get(x))
            for at, x in enumerate(params)
            if x in optimizer._states
        }
        found = {at: entry for part in gathered_on_first(own, self.group) for at, entry in part.items()}
        # In the parameters' order, by which a state is matched to a model that was built under other names.
        entries = [(params[at], *found[at]) for at in sorted(found)]
        whole: dict[str, Any] = {state_key(x, kind): value for x, state, _ in entries for kind, value in state.items()}
        if masters := {param.name: master for param, _, master in entries if master is not None}:
            whole[MASTER_WEIGHTS] = masters
        return whole | {key: value for key, value in optimizer.state_dict().items() if key not in whole}


def owners_of(optimizer: Any, group: Group) -> Owners:
    owners: Owners = vars(optimizer).get("_owners") or Owners(optimizer, group)
    if owners.group.ranks != group.ranks:
        raise ValueError(f"The optimizer is sharded among the ranks {owners.group.ranks} already, not {group.ranks}.")
    return owners


def skip_steps_together(scaler: Any, group: Group) -> None:
    """Where ranks have different gradients, an overflow on one must stop the step on all."""
    unscale = scaler._unscale

    def unscale_together(optimizer: Any) -> None:
        unscale(optimizer)
        found = [optimizer in scaler._overflowed]
        if _transfers.combine_numbers("looking for an overflow", group, ReduceOp.MAX, found)[0]:
            scaler._overflowed.add(optimizer)
            scaler._found_inf = True

    scaler._unscale = unscale_together
