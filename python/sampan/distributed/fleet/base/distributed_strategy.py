"""How `fleet` divides the work."""

from __future__ import annotations

import warnings
from typing import Any

# They tune Paddle's insides, or configure what is refused below, and so change no result.
_TUNING = """
    amp_configs build_strategy conv_workspace_size_limit cudnn_batchnorm_spatial_persistent cudnn_exhaustive_search
    fuse_all_reduce_ops fuse_grad_merge fuse_grad_size_in_num nccl_comm_num pipeline_configs recompute_configs
    sharding_configs sync_nccl_allreduce use_hierarchical_allreduce without_graph_optimization
"""
_NOT_OFFERED = """
    a_sync adaptive_localsgd amp asp auto dgc elastic fp16_allreduce gradient_merge heter_ccl_mode lamb lars localsgd
    pipeline qat recompute semi_auto sharding sync_batch_norm tensor_parallel
"""
_DEGREES = "dp mp sharding pp sep ep cp cp_sharding moe_sharding"
_HYBRID_TUNING = """
    cp_configs cp_mp_configs cp_sharding_configs default_comm_group_configs dp_configs dp_cp_configs dp_sep_configs
    enable_optimizer_timer ep_configs moe_sharding_configs mp_configs pp_configs pp_tp_configs sep_configs
    sharding_configs split_norm_comm
"""
_KEYS = {
    "hybrid_configs": {"order", *(f"{axis}_degree" for axis in _DEGREES.split()), *_HYBRID_TUNING.split()},
    "tensor_parallel_configs": {"tensor_init_seed", "tensor_parallel_degree"},
}


class DistributedStrategy:
    """``hybrid_configs`` has ``dp_degree``, ``sharding_degree`` and ``mp_degree``; the first takes the ranks left over.

    Its ``order`` lists ``"dp"``, ``"sharding"`` and ``"mp"`` as the axes of the grid of ranks, the outermost first.

    Turning on what Sampan does not offer raises ``NotImplementedError``.
    """

    hybrid_configs: dict[str, Any]
    tensor_parallel_configs: dict[str, Any]

    def __init__(self) -> None:
        vars(self).update(dict.fromkeys(_NOT_OFFERED.split(), False))
        vars(self).update({name: {} if name.endswith("configs") else None for name in _TUNING.split()})
        vars(self).update(
            find_unused_parameters=False,
            fuse_grad_size_in_MB=32,
            last_comm_group_size_MB=1.0,
            hybrid_configs={"dp_degree": -1, "mp_degree": 1, "pp_degree": 1, "sharding_degree": 1, "sep_degree": 1},
            tensor_parallel_configs={"tensor_init_seed": -1},
        )

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"DistributedStrategy has no setting {name!r}.")

    def __setattr__(self, name: str, value: Any) -> None:
        current = getattr(self, name)
        if value and name in _NOT_OFFERED.split():
            what = "Parameter-server mode (a_sync)" if name == "a_sync" else f"DistributedStrategy.{name}"
            raise NotImplementedError(f"{what} is not offered. See docs/distributed.md for what is.")
        if name in _KEYS and (unknown := sorted(value.keys() - _KEYS[name])):
            warnings.warn(f"DistributedStrategy.{name} has no key {unknown[0]!r}, which has no effect.", stacklevel=2)
        vars(self)[name] = {**current, **value} if isinstance(current, dict) else value
