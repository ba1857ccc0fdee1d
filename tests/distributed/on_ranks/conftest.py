"""Every rank of a job runs the checks of this folder under pytest; ../test_jobs.py starts them."""

import pytest

import sampan


@pytest.fixture(scope="session", autouse=True)
def job():
    sampan.distributed.init_parallel_env()
    sampan.set_default_dtype("float64")
