"""Collective training from one strategy: data parallelism, split layers and sharded optimizers."""

import sys as _sys

from sampan._namespaces import find as _find
from sampan.distributed.fleet import meta_parallel as meta_parallel
from sampan.distributed.fleet import utils as utils
from sampan.distributed.fleet._fleet import Fleet as Fleet
from sampan.distributed.fleet._fleet import fleet as fleet
from sampan.distributed.fleet.base.distributed_strategy import DistributedStrategy as DistributedStrategy
from sampan.distributed.fleet.base.role_maker import PaddleCloudRoleMaker as PaddleCloudRoleMaker
from sampan.distributed.fleet.base.role_maker import UserDefinedRoleMaker as UserDefinedRoleMaker
from sampan.distributed.fleet.base.topology import HybridCommunicateGroup as HybridCommunicateGroup
from sampan.distributed.fleet.base.util_factory import UtilBase as UtilBase

init = fleet.init
get_hybrid_communicate_group = fleet.get_hybrid_communicate_group
distributed_model = fleet.distributed_model
distributed_optimizer = fleet.distributed_optimizer
distributed_scaler = fleet.distributed_scaler
worker_index = fleet.worker_index
worker_num = fleet.worker_num
rank = fleet.rank
local_rank = fleet.local_rank
nranks = fleet.nranks
world_size = fleet.world_size
util = fleet.util
is_first_worker = fleet.is_first_worker
is_worker = fleet.is_worker
is_server = fleet.is_server
barrier_worker = fleet.barrier_worker


def __getattr__(name: str) -> object:
    if name in ("init_server", "run_server", "init_worker", "stop_worker", "save_cache_table", "load_model"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}: parameter-server mode is not offered")
    return _find(_sys.modules[__name__], name)
