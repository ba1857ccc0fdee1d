"""This process's place in a job of several, as whatever started it says. It imports nothing of Sampan's."""

from __future__ import annotations

import os
from collections.abc import Callable

# The variables for the rank and for the number of ranks. Slurm's count is that of an `srun`, not of a batch script.
STARTERS = (
    ("PADDLE_TRAINER_ID", "PADDLE_TRAINERS_NUM"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
_LOCAL_RANKS = ("PADDLE_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID")


def rank_and_size() -> tuple[int, int]:
    for rank, size in STARTERS:
        if size in os.environ:
            return int(os.environ.get(rank, 0)), int(os.environ[size])
    return 0, 1


def is_first_rank() -> bool:
    return rank_and_size()[0] == 0


def own_card(card_count: Callable[[], int]) -> int:
    """The card that the launcher chose for this rank. Without one, a host's ranks take its cards in turn."""
    if selected := os.environ.get("FLAGS_selected_gpus", "").partition(",")[0]:  # noqa: SIM112
        return int(selected)
    local = next((int(os.environ[name]) for name in _LOCAL_RANKS if name in os.environ), 0)
    return local % max(card_count(), 1) if local and rank_and_size()[1] > 1 else 0
