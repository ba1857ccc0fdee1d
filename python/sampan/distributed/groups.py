"""The ranks of a job, and groups of them."""

from __future__ import annotations

import datetime
import itertools
import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from sampan import _core
from sampan.distributed import _departures, _mpi, _nccl, _tasks
from sampan.framework import job
from sampan.framework.place import current_gpu

__all__ = [
    "Group",
    "ParallelEnv",
    "destroy_process_group",
    "get_backend",
    "get_group",
    "get_rank",
    "get_world_size",
    "gloo_barrier",
    "gloo_init_parallel_env",
    "gloo_release",
    "init_parallel_env",
    "is_available",
    "is_initialized",
    "new_group",
]

_TIMEOUT = datetime.timedelta(minutes=30)


class ParallelEnv:
    """This process's place in the job, from the variables that the launcher, ``mpiexec`` or ``srun`` set."""

    def __init__(self) -> None:
        self.rank, self.world_size = job.rank_and_size()
        self.local_rank, self.nranks = self.rank, self.world_size  # Paddle's old names for the same two
        self.device_id = self.dev_id = current_gpu()
        self.device_type = ""
        self.current_endpoint = os.environ.get("PADDLE_CURRENT_ENDPOINT", "")
        self.trainer_endpoints = os.environ.get("PADDLE_TRAINER_ENDPOINTS", "").split(",")
        self.nrings = 1


class Group:
    """Ranks that communicate. ``rank`` is this process's place in ``ranks``; outside, it and ``world_size`` are -1."""

    def __init__(self, id: int, ranks: Sequence[int], comm: Any, timeout: float, backend: str = "auto") -> None:
        self.id, self.ranks, self.name = id, list(ranks), f"group_{id}"
        self.rank = self.get_group_rank(job.rank_and_size()[0])
        self.nranks = len(self.ranks)
        self.world_size = self.nranks if self.is_member() else -1
        self._comm = comm  # None in a group of one, which needs no MPI
        self._timeout = timeout
        self._members = str(self.ranks)  # the ranks agree on this, even if not on `id`
        self._queue = _mpi.Queue()
        self._wanted_backend = backend
        self._nccl: _core.Communicator | None = None
        self._twins: dict[Group, weakref.ref[object]] = {}

    @property
    def backend(self) -> str:
        """What carries the tensors of the current device: ``"NCCL"`` between cards, or ``"MPI"``."""
        return "MPI" if self._nccl is None else "NCCL"

    def is_member(self) -> bool:
        """Whether this process is in the group."""
        return self.rank >= 0

    def get_group_rank(self, rank: int) -> int:
        """The place in the group of one of the job's ranks, or -1."""
        return self.ranks.index(rank) if rank in self.ranks else -1

    def get_global_rank(self, rank: int) -> int:
        """The job's rank for a place in the group, or -1."""
        return self.ranks[rank] if 0 <= rank < self.nranks else -1

    def _collective(self) -> _departures.Call:
        return _departures.begin(self.ranks, self._members)

    def _message(self, source: int, target: int, tag: int) -> _departures.Call:
        return _departures.begin((self.ranks[source], self.ranks[target]), (self._members, source, target, tag))

    def _task(self, name: str, requests: Sequence[Any], finish: Callable[[], object] = _tasks.nothing) -> _tasks.Task:
        return _tasks.Task(name, _mpi.test_of(requests), finish, self._timeout, calls=[self._collective()])

    def _barrier(self) -> _tasks.Task:
        return self._task("barrier", [] if self._comm is None else [self._comm.Ibarrier()])

    def _connect_cards(self) -> Group:
        """Every member calls this. It cannot wait for first use, which might be a `send` between two of them."""
        if self._comm is not None and self._nccl is None and self._wanted_backend != "mpi":
            self._barrier().wait()  # what follows has no timeout
            self._nccl = _nccl.connect(self._comm, self.ranks, self._wanted_backend == "nccl")
        return self

    def _copy(self) -> Group:
        comm, request = self._comm.Idup()
        self._task("making a group", [request]).wait()
        return Group(self.id, self.ranks, comm, self._timeout, self._wanted_backend)

    def _twin(self, user: object) -> Group:
        """The same ranks, for calls that need keep no order with this group's, for as long as ``user`` lives.

        Communicators are scarce, and all ranks must free one together. So one is used again once all are done with it.
        """
        self._barrier().wait()
        are_free = self._comm.allgather([held() is None for held in self._twins.values()])
        spare = (twin for twin, *votes in zip(self._twins, *are_free, strict=True) if all(votes))
        twin = next(spare, None) or self._copy()
        self._twins[twin] = weakref.ref(user)
        return twin if self._nccl is None else twin._connect_cards()

    def _close(self) -> None:
        """A twin is left to its user."""
        if self._nccl is not None:
            self._nccl.close()
        if self._comm is not None:
            self._comm.Free()

    def __deepcopy__(self, memo: dict[int, Any]) -> Group:
        return self

    def __repr__(self) -> str:
        return f"Group(id={self.id}, ranks={self.ranks}, rank={self.rank})"


_groups: dict[int, Group] = {}
_numbers = itertools.count(1)
_ALONE = Group(0, [job.rank_and_size()[0]], None, 0)


def resolve(group: Group | None) -> Group:
    """``group``, or the group of all ranks."""
    if group is None:
        if job.rank_and_size()[1] == 1:
            return _ALONE
        if not is_initialized():
            raise RuntimeError("The global group is not initialized. Call init_parallel_env() first, on every rank.")
        return _groups[0]
    if not isinstance(group, Group):
        raise TypeError(f"group must be None or come from new_group, but is {group!r}.")
    is_alone = group.id == 0 and group._comm is None  # `_ALONE`, or its copy from a pickle
    if not is_alone and _groups.get(group.id) is not group:
        raise RuntimeError(f"{group} has been destroyed.")
    return group


def init_parallel_env(nccl_config: Any = None) -> Group | None:
    """Join the other ranks and return the group of all. A process that is alone gets None, and needs no MPI.

    In a job that was given cards, this rank's becomes the current device. Ranks on cards are joined through NCCL.
    """
    backend = _nccl.resolve_backend(os.environ.get("PADDLE_DISTRI_BACKEND"), nccl_config)
    if not is_initialized():
        _nccl.take_own_card(backend)
    rank, size = job.rank_and_size()
    if size == 1 or is_initialized():
        return _groups.get(0)
    _departures.announce(rank)
    mpi = _mpi.library()
    world = mpi.COMM_WORLD
    if (world.rank, world.size) != (rank, size):
        raise RuntimeError(
            f"The environment says that this is rank {rank} of {size}, but MPI says {world.rank} of {world.size}. "
            "Start the job with sampan.distributed.launch, or with the mpiexec of the MPI that mpi4py uses. Slurm's "
            "srun needs --mpi=pmi2 for MPICH, or --mpi=pmix for Open MPI."
        )
    on_host = world.Split_type(mpi.COMM_TYPE_SHARED)
    os.environ.update(PADDLE_TRAINER_ID=str(rank), PADDLE_TRAINERS_NUM=str(size))
    os.environ.update(PADDLE_LOCAL_RANK=str(on_host.rank), PADDLE_LOCAL_SIZE=str(on_host.size))
    _mpi.prepare_process(on_host)
    on_host.Free()
    _groups[0] = Group(0, range(size), world, _TIMEOUT.total_seconds(), backend)._copy()._connect_cards()
    return _groups[0]


def new_group(
    ranks: Sequence[int] | None = None,
    backend: str | None = None,
    timeout: datetime.timedelta = _TIMEOUT,
    nccl_comm_init_option: int = 0,
    nccl_config: Any = None,
) -> Group:
    """A group of these ranks, in ascending order, or of all. Every rank of the job makes the same call.

    A call in the group raises ``TimeoutError`` once it has waited for ``timeout``.
    """
    if not isinstance(timeout, datetime.timedelta):
        raise TypeError(f"new_group: timeout must be a datetime.timedelta, but is {timeout!r}.")
    world = resolve(None)
    backend = _nccl.resolve_backend(backend or world._wanted_backend, nccl_config)
    members = world.ranks if ranks is None else sorted(map(int, ranks))
    if not members or len(set(members)) < len(members) or not set(members) <= set(world.ranks):
        raise ValueError(f"new_group: ranks must be distinct and from 0 to {world.nranks - 1}, but are {ranks}.")
    comm = None
    if len(members) > 1 and world.rank in members:
        comm = world._comm.Create_group(world._comm.group.Incl(members))
    group = Group(next(_numbers), members, comm, timeout.total_seconds(), backend)._connect_cards()
    _groups[group.id] = group
    return group


def get_group(id: int = 0) -> Group | None:
    """The group with this ``id``, if there is one. That of all ranks has 0."""
    return _groups.get(id)


def destroy_process_group(group: Group | None = None) -> None:
    """Finish what is under way, and forget the group. Without one, forget all, until the next `init_parallel_env`."""
    _tasks.wait_for_all()
    for number in list(_groups) if group is None or group.id == 0 else [resolve(group).id]:
        _groups.pop(number)._close()


def get_rank(group: Group | None = None) -> int:
    """This process's number, from zero, in the job or in ``group``."""
    return job.rank_and_size()[0] if group is None else resolve(group).rank


def get_world_size(group: Group | None = None) -> int:
    """How many processes the job, or ``group``, has. A process outside ``group`` gets -1."""
    return job.rank_and_size()[1] if group is None else resolve(group).world_size


def get_backend(group: Group | None = None) -> str:
    """The name of what carries the group's messages."""
    return resolve(group).backend


def is_available() -> bool:
    """Whether mpi4py is installed, so that processes can communicate."""
    import importlib.util

    return importlib.util.find_spec("mpi4py") is not None


def is_initialized() -> bool:
    """Whether this process has joined others."""
    return 0 in _groups


def gloo_init_parallel_env(rank_id: int, rank_num: int, server_endpoint: str) -> None:
    """`init_parallel_env`, in a job that has this rank and size. MPI finds the others without ``server_endpoint``."""
    if (rank_id, rank_num) != job.rank_and_size():
        raise RuntimeError(
            f"gloo_init_parallel_env: this process was started as rank {get_rank()} of {get_world_size()}, not "
            f"{rank_id} of {rank_num}. Start the ranks with sampan.distributed.launch, spawn or mpiexec."
        )
    init_parallel_env()


def gloo_barrier() -> None:
    """Return once every rank has called this."""
    resolve(None)._barrier().wait()


def gloo_release() -> None:
    """`destroy_process_group` for all groups."""
    destroy_process_group()
