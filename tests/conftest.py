"""Makes every test repeatable. `--hypothesis-profile=thorough` searches longer, from a fresh seed."""

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import sampan

settings.register_profile("thorough", max_examples=2000, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.register_profile("quick", settings.get_profile("thorough"), max_examples=30, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def seeded():
    np.random.seed(0)
    sampan.seed(0)
