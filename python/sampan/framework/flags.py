"""Paddle's global settings. Each starts from the environment variable of its name.

``FLAGS_check_nan_inf`` has its effect, and so on a GPU have ``FLAGS_cublas_allow_tf32``, ``FLAGS_cudnn_allow_tf32``,
``FLAGS_cudnn_deterministic``, ``FLAGS_embedding_deterministic``, ``FLAGS_cudnn_exhaustive_search`` and
``FLAGS_conv_workspace_size_limit``. The others tune Paddle's own allocator, compiler and libraries; they are kept so
that code which sets them runs, and change no result.
"""

from __future__ import annotations

import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Any

from sampan import _core

__all__ = ["disable_signal_handler", "get_flags", "set_flags"]

_OFF = """
    benchmark check_nan_inf cudnn_batchnorm_spatial_persistent cudnn_deterministic cudnn_exhaustive_search
    conv2d_disable_cudnn einsum_opt enable_cublas_tensor_op_math enable_pir_in_executor init_allocated_mem
    new_executor_serial_run new_executor_use_inplace prim_all prim_enable_dynamic print_ir sort_sum_gradient
    use_cinn use_cuda_managed_memory use_mkldnn use_onednn use_shm_cache use_system_allocator
    use_accuracy_compatible_kernel use_virtual_memory_auto_growth apply_pass_to_program log_memory_stats
    dataloader_use_file_descriptor use_autotune cublas_allow_tf32
"""
_ON = """
    eager_delete_scope enable_api_kernel_fallback enable_auto_layout_pass enable_pir_api fast_eager_deletion_mode
    sync_nccl_allreduce use_pinned_memory use_stride_kernel cudnn_allow_tf32
"""
_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(_OFF.split(), False),
    **dict.fromkeys(_ON.split(), True),
    "allocator_strategy": "auto_growth",
    "call_stack_level": 1,
    "check_nan_inf_level": 0,
    "conv_workspace_size_limit": 512,
    "eager_delete_tensor_gb": 0.0,
    "embedding_deterministic": 0,
    "fraction_of_cpu_memory_to_use": 1.0,
    "fraction_of_gpu_memory_to_use": 0.92,
    "fuse_parameter_groups_size": 1,
    "fuse_parameter_memory_size": -1.0,
    "gpu_memory_limit_mb": 0,
    "host_trace_level": 1,
    "initial_cpu_memory_in_mb": 500,
    "initial_gpu_memory_in_mb": 0,
    "inner_op_parallelism": 0,
    "low_precision_op_list": 0,
    "max_inplace_grad_add": 0,
    "memory_fraction_of_eager_deletion": 1.0,
    "paddle_num_threads": 1,
    "reallocate_gpu_memory_in_mb": 0,
    "selected_gpus": "",
}
_values = {f"FLAGS_{name}": value for name, value in _DEFAULTS.items()}
_TRUTHS = {"1": True, "true": True, "on": True, "yes": True, "0": False, "false": False, "off": False, "no": False}


def _known(name: str) -> Any:
    if name not in _values:
        raise ValueError(f"Sampan has no flag {name!r}.")
    return _values[name]


def get_flags(flags: str | Sequence[str]) -> dict[str, Any]:
    """The values of one flag or several, by name."""
    if not isinstance(flags, str | list | tuple):
        raise TypeError(f"get_flags takes a name or a list of names, but got {type(flags).__name__}.")
    return {name: _known(name) for name in ([flags] if isinstance(flags, str) else flags)}


def set_flags(flags: Mapping[str, Any]) -> None:
    """Set flags by name. With ``FLAGS_check_nan_inf``, an operator that gives NaN or infinity raises ``RuntimeError``.

    If ``FLAGS_check_nan_inf_level`` is over 0, it prints to standard error instead.
    """
    if not isinstance(flags, Mapping):
        raise TypeError(f"set_flags takes a dict, but got {type(flags).__name__}.")
    for name, value in flags.items():
        if not isinstance(value, str if isinstance(_known(name), str) else numbers.Real):
            raise RuntimeError(f"{name} takes a {type(_values[name]).__name__}, but got {value!r}.")
    _values.update({name: type(_values[name])(value) for name, value in flags.items()})
    _core.check_finite_outputs(_values["FLAGS_check_nan_inf"], _values["FLAGS_check_nan_inf_level"] == 0)
    megabytes = _values["FLAGS_conv_workspace_size_limit"]  # a negative number sets no limit
    _core.set_gpu_library_settings(
        _values["FLAGS_cublas_allow_tf32"],
        _values["FLAGS_cudnn_allow_tf32"],
        _values["FLAGS_cudnn_deterministic"] or bool(_values["FLAGS_embedding_deterministic"]),
        _values["FLAGS_cudnn_exhaustive_search"],
        (megabytes if 0 <= megabytes < 2**40 else 2**40) << 20,
    )


def _from_environment(name: str) -> Any:
    text, kind = os.environ[name].strip(), type(_values[name])
    try:
        return _TRUTHS[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        import warnings

        warnings.warn(
            f"The environment's {name} is ignored: it must be a {kind.__name__}, but is {text!r}.", stacklevel=1
        )
        return _values[name]


def disable_signal_handler() -> None:
    """Leave signals to the program, as Sampan always does."""


set_flags({name: _from_environment(name) for name in _values if os.environ.get(name)})
