"""An optimizer's state as a dict whose keys are ``<parameter's name>_<kind>_<number>``, and back."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sampan
from sampan import _ops
from sampan._core import Tensor, dims_of

MASTER_WEIGHTS = "master_weights"
SCHEDULER = "LR_Scheduler"

_Entries = dict[str, Tensor]


def state_key(param: Tensor, kind: str) -> str:
    return f"{param.name}_{kind}_0"


def by_key(
    states: Mapping[Tensor, Sequence[Tensor]], kinds: Sequence[str], masters: Mapping[Tensor, Tensor]
) -> dict[str, Any]:
    state_dict: dict[str, Any] = {
        state_key(param, kind): tensor
        for param, state in states.items()
        for kind, tensor in zip(kinds, state, strict=True)
    }
    if len(state_dict) < len(states) * len(kinds):
        raise ValueError("state_dict: the state is saved by name, but some parameters share a name.")
    if masters:
        state_dict[MASTER_WEIGHTS] = {param.name: masters[param] for param in states if param in masters}
    return state_dict


def _as_tensor(value: Any) -> Tensor:
    if isinstance(value, tuple):  # (name, array), as in a pickled container
        value = value[1]
    return value if isinstance(value, Tensor) else sampan.to_tensor(value)


def _by_owner(state_dict: Mapping[str, Any], kinds: Sequence[str]) -> dict[str, _Entries]:
    # Under multi-precision, Paddle names the state after the master copy.
    pattern = re.compile(rf"(.+?)(?:_fp32_master_\d+)?_({'|'.join(kinds)})_\d+")
    owners: dict[str, _Entries] = {}
    keys = [key for key in state_dict if key not in (SCHEDULER, MASTER_WEIGHTS)]
    for key in keys:
        if kinds and (match := pattern.fullmatch(key)):
            owners.setdefault(match[1], {})[match[2]] = _as_tensor(state_dict[key])
    if kinds and not owners and any(hasattr(state_dict[key], "shape") for key in keys):
        raise ValueError(f"set_state_dict: this optimizer keeps {list(kinds)}, but the keys are such as {keys[:3]}.")
    for name, value in state_dict.get(MASTER_WEIGHTS, {}).items():
        owners.setdefault(name, {})[MASTER_WEIGHTS] = _as_tensor(value)
    return owners


def _without_numbers(name: str) -> str:
    return re.sub(r"_deepcopy|_?\d+", "", name)


def _first_fits(owners: Iterable[tuple[str, _Entries]], params: Iterable[Tensor]) -> list[Tensor]:
    """For each owner in turn, the next parameter of its shape and sort of name, as far as there is one."""
    remaining = iter(params)
    found = []
    for name, entries in owners:
        shapes = [entry.shape for entry in entries.values()]
        for param in remaining:
            if param.shape in shapes and _without_numbers(param.name) == _without_numbers(name):
                found.append(param)
                break
    return found


def _match_by_order(owners: dict[str, _Entries], params: Sequence[Tensor]) -> Sequence[Tensor]:
    for candidates in (params, [param for param in params if not param.stop_gradient]):
        if len(candidates) == len(owners):
            return candidates
        # Some parameters never had a gradient. The match is certain if it is the same from either end.
        forwards = _first_fits(owners.items(), candidates)
        backwards = _first_fits(reversed(owners.items()), reversed(candidates))[::-1]
        if len(forwards) == len(owners) and list(map(id, forwards)) == list(map(id, backwards)):
            return forwards
    raise ValueError(
        f"set_state_dict: the state is for {len(owners)} parameters, such as {next(iter(owners))!r}, which match this "
        f"optimizer's {len(params)} neither by name nor by order."
    )


def entries_by_param(
    state_dict: Mapping[str, Any], kinds: Sequence[str], params: Sequence[Tensor]
) -> list[tuple[Tensor, _Entries]]:
    """Pair parameters with their saved tensors: by name, or by order if the model was built under other names."""
    owners = _by_owner(state_dict, kinds)
    names = {param.name for param in params}
    if len(names) == len(params) and (names >= owners.keys() or names <= owners.keys()):
        return [(param, owners[param.name]) for param in params if param.name in owners]
    return list(zip(_match_by_order(owners, params), owners.values(), strict=True)) if owners else []


def fill(blank: Tensor, entries: Mapping[str, Tensor], kind: str, param: Tensor) -> None:
    """Write the entry of that kind to ``blank``, whose shape it must have."""
    if kind not in entries:
        raise ValueError(f"set_state_dict: the state of {param.name} has {list(entries)}, but lacks {kind}.")
    saved = entries[kind]
    if saved.shape != blank.shape and not saved.size == blank.size == 1:
        raise ValueError(
            f"set_state_dict: {kind} of {param.name} needs shape {dims_of(blank)}, but has {dims_of(saved)}."
        )
    _ops.set_value_(blank, _ops.reshape(saved.detach(), blank.shape).astype(blank.dtype))
