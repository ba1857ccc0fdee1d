"""A pooling window with no pixel in it, eagerly and in the layouts that a graph chooses."""

import numpy as np
import pytest

import sampan
from sampan.nn import functional as F
from tests.graph.compiling import assert_runs_as_eager, compiled, normal

LOWEST = np.finfo("float32").min
# Kernel, stride and padding over five pixels, and which windows are then empty.
WINDOWS = [((2, 2, 1), [3]), ((1, 3, 0), [2]), ((1, 1, 1), [0, 6])]


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize(("window", "empty"), WINDOWS)
@pytest.mark.parametrize(("pool", "value"), [(F.max_pool2d, LOWEST), (F.avg_pool2d, 0)])
@pytest.mark.parametrize("channels", [1, 19])
def test_an_empty_window_gives_the_same_on_every_path(window, empty, pool, value, channels):
    weight = sampan.eye(channels).reshape([channels, channels, 1, 1])

    def net(x):
        # A graph pools the convolution's result with its channels last.
        return pool(F.conv2d(x, weight), *window, ceil_mode=True)

    x = normal(2, channels, 5, 5)
    result = net(x).numpy()
    is_empty = np.isin(np.arange(result.shape[-1]), empty)
    np.testing.assert_array_equal(result == value, np.broadcast_to(is_empty | is_empty[:, None], result.shape))
    for unknown_sizes in (False, True):
        assert_runs_as_eager(compiled(net, x, unknown_sizes=unknown_sizes), net, x)
