"""What a `Model` does when it is one of several ranks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import sampan
from sampan._core import Tensor
from sampan.framework.job import rank_and_size
from sampan.io import DistributedBatchSampler
from sampan.nn import Layer


def data_parallel(network: Layer) -> Any:
    """What averages the network's gradients, or None in a process that is alone."""
    if rank_and_size()[1] == 1:
        return None
    sampan.distributed.init_parallel_env()
    return network if isinstance(network, sampan.DataParallel) else sampan.DataParallel(network)


def share_statistics(parallel: Any) -> None:
    """Give every rank the first one's running statistics, so that all evaluate the model that is saved."""
    from sampan.distributed.parallel import copy_from_first_rank

    copy_from_first_rank(parallel._untrained_state(), parallel.group)


def joiner(loader: Any) -> Callable[[list[Any]], list[Any]]:
    """For one pass: joins the ranks' fields of a batch, without the samples repeated to even out their shares."""
    sampler = getattr(loader, "batch_sampler", None)
    if not isinstance(sampler, DistributedBatchSampler) or not 1 < sampler.nranks == rank_and_size()[1]:
        return list
    from sampan.distributed.objects import gathered

    remaining = len(sampler.dataset)

    def join(fields: list[Any]) -> list[Any]:
        nonlocal remaining
        joined = [
            sampan.concat(parts)[:remaining] if isinstance(parts[0], Tensor) and parts[0].ndim else parts[0]
            for parts in zip(*gathered(fields), strict=True)
        ]
        remaining -= sampler.batch_size * sampler.nranks
        return joined

    return join
