"""This process's place in a job of several, as whatever started it says. It imports nothing of Sampan's."""

from __future__ import annotations

import os

# The variables for the rank and for the number of ranks. Slurm's count is that of an `srun`, not of a batch script.
STARTERS = (
    ("PADDLE_TRAINER_ID", "PADDLE_TRAINERS_NUM"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)


def rank_and_size() -> tuple[int, int]:
    for rank, size in STARTERS:
        if size in os.environ:
            return int(os.environ.get(rank, 0)), int(os.environ[size])
    return 0, 1


def is_first_rank() -> bool:
    return rank_and_size()[0] == 0
