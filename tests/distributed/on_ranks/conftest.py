"""Every rank of a job runs the checks of this folder under pytest; ../test_jobs.py starts them."""

import gc

import pytest

import sampan


@pytest.fixture(scope="session", autouse=True)
def job():
    sampan.distributed.init_parallel_env()  # under --gpus, the same checks run on cards
    sampan.set_default_dtype("float64")


@pytest.fixture(autouse=True)
def little_memory():
    """A simulated card is slower for all the memory that it has handed out."""
    if sampan.get_device() != "cpu":
        gc.collect()
        sampan.device.cuda.empty_cache()
