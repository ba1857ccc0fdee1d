import pytest

import sampan
from sampan import _core


@pytest.fixture(autouse=True)
def stays_on_the_card():
    yield
    words = "matmul", "linear", "conv", "pool", "attention"
    assert [name for name in _core.take_fallback_counts() if any(word in name for word in words)] == []


@pytest.fixture(autouse=True)
def flags():
    """`flags(name=value)` sets Paddle's flags until the test ends. They start with TF32 off."""
    names = "cublas_allow_tf32", "cudnn_allow_tf32", "cudnn_deterministic", "conv_workspace_size_limit"
    names += ("cudnn_exhaustive_search",)
    before = sampan.get_flags([f"FLAGS_{name}" for name in names])

    def choose(**values):
        sampan.set_flags({f"FLAGS_{name}": value for name, value in values.items()})

    choose(cublas_allow_tf32=False, cudnn_allow_tf32=False)
    yield choose
    sampan.set_flags(before)
