"""Giving each rank a card, and joining the cards of a group through NCCL."""

from __future__ import annotations

import os
import socket
import warnings
from collections.abc import Sequence
from typing import Any

from sampan import _core
from sampan.framework.place import HOST, current_gpu, is_compiled_with_cuda


def resolve_backend(backend: str | None, nccl_config: object = None) -> str:
    """One of "auto", "mpi" and "nccl". Paddle's name for its CPU back end is accepted for ours."""
    name = (backend or "auto").lower()
    if name not in ("auto", "gloo", "mpi", "nccl"):
        raise NotImplementedError(f"The back end {backend!r} is not offered: Sampan has MPI, and NCCL between GPUs.")
    if nccl_config is not None:
        raise NotImplementedError("nccl_config is not offered. NCCL takes its settings from NCCL_* variables too.")
    if name == "nccl":
        try:
            _core.require_card(current_gpu())
        except ValueError as error:
            raise NotImplementedError(f"NCCL works only between GPUs: {error}") from None
    return "mpi" if name == "gloo" else name


def take_own_card(backend: str) -> None:
    """Make this rank's card the current device, if the job asks for cards."""
    is_given = backend == "auto" and os.environ.get("FLAGS_selected_gpus") and is_compiled_with_cuda()  # noqa: SIM112
    if backend == "nccl" or is_given:
        _core.set_current_card(current_gpu())


def _obstacle(ranks: Sequence[int], facts: list[tuple[str, object]]) -> str:
    users: dict[object, int] = {}
    for rank, (problem, card) in zip(ranks, facts, strict=True):
        if problem:
            return f"on rank {rank}, {problem}"
        if users.setdefault(card, rank) != rank:
            return f"ranks {users[card]} and {rank} have the same card, and NCCL needs one for each."
    return ""


def connect(comm: Any, ranks: Sequence[int], is_required: bool) -> _core.Communicator | None:
    """All ranks of MPI's ``comm`` call this, and decide alike. None where they are not all on cards of their own."""
    card = current_gpu() if is_required else _core.current_card()
    if card == HOST:
        facts = comm.allgather(("the current device is the CPU.", None))
    else:
        facts = comm.allgather((_core.nccl_problem(), (socket.gethostname(), _core.card_bus_id(card))))
    if obstacle := _obstacle(ranks, facts):
        if is_required:
            raise RuntimeError(f"NCCL cannot be used: {obstacle}")
        if card != HOST:
            warnings.warn(f"Tensors go between the cards through the host: {obstacle}", RuntimeWarning, stacklevel=2)
        return None
    return _core.join_nccl(card, comm.size, comm.rank, comm.bcast(_core.new_nccl_id() if comm.rank == 0 else None))
