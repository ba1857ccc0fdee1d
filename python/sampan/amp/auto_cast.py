"""Switching mixed precision on, and preparing models for it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any

from sampan import _core
from sampan._core import Tensor
from sampan.amp.amp_lists import cast_policy
from sampan.framework.dtype import DType, DTypeLike, as_dtype, dtype_name, float32, is_floating
from sampan.framework.place import check_place
from sampan.utils.layers_utils import listed

__all__ = [
    "amp_decorate",
    "amp_guard",
    "auto_cast",
    "autocast",
    "decorate",
    "get_autocast_cpu_dtype",
    "get_autocast_dtype",
    "get_autocast_gpu_dtype",
    "is_autocast_enabled",
    "is_bfloat16_supported",
    "is_float16_supported",
]


def _half_name(function: str, dtype: DTypeLike) -> str:
    name = dtype.lower() if isinstance(dtype, str) else dtype_name(as_dtype(dtype))
    if name not in ("float16", "bfloat16"):
        raise ValueError(f"{function}: dtype should be 'float16' or 'bfloat16', but is {dtype!r}.")
    return name


def _names(given: Iterable[str] | None) -> frozenset[str]:
    return frozenset([given] if isinstance(given, str) else given or ())


@contextlib.contextmanager
def under_policy(policy: _core.Autocast | None) -> Iterator[None]:
    outer = _core.set_autocast(policy)
    try:
        yield
    finally:
        _core.set_autocast(outer)


def auto_cast(
    enable: bool = True,
    custom_white_list: Iterable[str] | None = None,
    custom_black_list: Iterable[str] | None = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    use_promote: bool = True,
) -> contextlib._GeneratorContextManager[None]:
    """A context or decorator in which this thread's operators cast their float32 and half-precision operands.

    Those of `white_list` run in ``dtype`` and those of `black_list` in float32; the custom lists, in Paddle's or
    Sampan's operator names, come first. The rest run in float32 if an operand has it: always so at level "OD", and
    never at "O2" without ``use_promote``. "O0" is off. Gradients, views and in-place operators cast nothing.

    >>> with auto_cast(dtype="bfloat16"):
    ...     (sampan.ones([2, 3]) @ sampan.ones([3, 2])).dtype == sampan.bfloat16
    True
    """
    level = level.upper()
    if level not in ("O0", "OD", "O1", "O2"):
        raise ValueError(f"auto_cast: level should be O0, OD, O1 or O2, but is {level!r}.")
    white, black = _names(custom_white_list), _names(custom_black_list)
    if white & black:
        raise ValueError(f"auto_cast: the custom white and black lists overlap in {sorted(white & black)}.")
    if not enable or level == "O0":
        return under_policy(None)
    return under_policy(cast_policy(level, _half_name("auto_cast", dtype), bool(use_promote), white, black))


def autocast(
    device_type: str | None, dtype: DTypeLike = "float16", enabled: bool = True, cache_enabled: bool = True
) -> contextlib._GeneratorContextManager[None]:
    """`auto_cast` with PyTorch's arguments. As in Paddle, it applies whatever ``device_type`` says."""
    return auto_cast(enabled, dtype=dtype)


def is_autocast_enabled(device_type: str | None = None) -> bool:
    """Whether this thread is inside an enabled `auto_cast`."""
    return _core.autocast() is not None


def get_autocast_dtype(device_type: str | None = None) -> str:
    """The name of the half-precision dtype in use, or of the default one."""
    policy = _core.autocast()
    return "float16" if policy is None else dtype_name(policy.dtype)


def amp_state() -> dict[str, Any] | None:
    """Paddle's inner account of the `auto_cast` in force, with its ``enable`` and ``dtype``, or None if none is."""
    return {"enable": True, "dtype": get_autocast_dtype()} if is_autocast_enabled() else None


def amp_global_state() -> SimpleNamespace:
    """Another such account, whose ``amp_dtype`` is float32 where nothing is cast."""
    return SimpleNamespace(amp_dtype=get_autocast_dtype() if is_autocast_enabled() else "float32")


def is_float16_supported(device: str | None = None) -> bool:
    """True: every floating operator takes float16, and computes in float32."""
    check_place(device)
    return True


def is_bfloat16_supported(device: str | None = None) -> bool:
    """True: every floating operator takes bfloat16, and computes in float32."""
    check_place(device)
    return True


def _cast_state(dtype: DType, state: dict[str, Tensor]) -> None:
    for key, tensor in state.items():
        if is_floating(tensor.dtype) and tensor.dtype != dtype:
            state[key] = tensor.detach().astype(dtype)
            state[key].name = tensor.name


def _cast_parameters(model: Any, dtype: DType, excluded: list[Any]) -> None:
    from sampan import nn

    norms = nn.LayerNorm, nn.InstanceNorm1D, nn.InstanceNorm2D, nn.InstanceNorm3D
    kinds = tuple(item for item in excluded if isinstance(item, type))
    roots = [layer for layer in model.sublayers(True) if isinstance(layer, kinds) or layer in excluded]
    kept = {layer for root in roots for layer in root.sublayers(True)}
    for layer in model.sublayers(True):
        if layer in kept or layer._needs_full_precision or isinstance(layer, norms):
            continue
        for parameter in layer.parameters(include_sublayers=False):
            if parameter.dtype == float32:
                parameter._replace_data(parameter.detach().astype(dtype))


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    master_weight: bool | None = None,
    save_dtype: DTypeLike | None = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """Prepare a model or a list of them for ``auto_cast(level="O2")``, in place. At other levels it changes nothing.

    Parameters are cast to ``dtype``, but for those of batch, instance and layer norms and of ``excluded_layers``
    (layers or classes). The optimizers keep float32 copies unless ``master_weight`` is False. ``master_grad`` makes
    the gradients float32, and ``save_dtype`` is that of ``state_dict``. Returns ``models``, with ``optimizers`` if any.
    """
    if level not in ("O1", "O2", "OD"):
        raise ValueError(f"decorate: level should be O1, O2 or OD, but is {level!r}.")
    half = as_dtype(_half_name("decorate", dtype))
    if level == "O2":
        if save_dtype is not None and not is_floating(as_dtype(save_dtype)):
            raise ValueError(f"decorate: save_dtype must be a floating dtype, but is {save_dtype!r}.")
        for optimizer in listed(optimizers):
            getattr(optimizer, "inner_optimizer", optimizer)._multi_precision = master_weight is not False
        for model in listed(models):
            _cast_parameters(model, half, listed(excluded_layers))
            for parameter in model.parameters() if master_grad else ():
                if parameter.dtype == half:
                    _core.set_grad_dtype(parameter, float32)
            if save_dtype is not None:
                model.register_state_dict_hook(functools.partial(_cast_state, as_dtype(save_dtype)))
    return models if optimizers is None else (models, optimizers)


amp_guard = auto_cast
amp_decorate = decorate
get_autocast_cpu_dtype = get_autocast_gpu_dtype = get_autocast_dtype
