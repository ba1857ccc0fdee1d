"""These tests need a card: a real one under `make test-gpu`, or simulated ones under `make test-gpu-simulated`."""

import ctypes
import gc

import pytest

import sampan
from sampan import _core


@pytest.fixture(autouse=True)
def starts_on_the_cpu(request):
    if not sampan.is_compiled_with_cuda() and "needs_no_card" not in request.keywords:
        pytest.skip("there is no GPU")
    _core.take_fallback_counts()
    yield
    sampan.set_device("cpu")


def pytest_configure(config):
    config.addinivalue_line("markers", "needs_no_card: runs on any machine")


@pytest.fixture
def gpu():
    """Makes the first card the current device."""
    return sampan.set_device("gpu:0")


@pytest.fixture
def two_cards():
    if sampan.device.cuda.device_count() < 2:
        pytest.skip("there is only one card")


@pytest.fixture
def no_fallback():
    """Fails the test if an operator goes through the CPU."""
    yield
    assert _core.take_fallback_counts() == {}


@pytest.fixture
def counted():
    """`counted(name)` is how often the simulated cards have done that since the test began, such as "uploads"."""
    count = getattr(ctypes.CDLL("libcuda.so.1"), "simulatorCount", None)
    if count is None:
        pytest.skip("the card is a real one")
    count.restype = ctypes.c_long
    gc.collect()
    names = "allocations", "uploads", "downloads", "copies", "waits", "graphs", "graph launches", "launches", "refusals"
    names += ("captures",)
    names += tuple(f"cublas {name}" for name in ("handles", "plans", "products", "epilogues"))
    names += tuple(f"cudnn {name}" for name in ("plans", "runs", "epilogues", "attentions"))
    names += "cudnn unordered sums", "cudnn descriptors made", "cudnn descriptors destroyed"
    before = {name: count(name.encode()) for name in names}
    return lambda name: count(name.encode()) - before.get(name, 0)


@pytest.fixture
def full_precision():
    """Products and convolutions of float32 keep all its bits."""
    before = sampan.get_flags("FLAGS_cudnn_allow_tf32")
    sampan.set_flags({"FLAGS_cudnn_allow_tf32": False})
    yield
    sampan.set_flags(before)
