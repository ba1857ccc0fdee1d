"""Tensors of more than 2^31 elements, where an index of 32 bits would wrap. A simulated card takes small ones."""

import ctypes

import numpy as np
import pytest

import sampan
from sampan.nn import functional as F

WIDTH = 1024


@pytest.fixture
def x(gpu, no_fallback):
    """Zeros in float16, but for a 3 and a 5 at the end of the last row."""
    is_simulated = hasattr(ctypes.CDLL("libcuda.so.1"), "simulatorCount")
    sampan.device.cuda.empty_cache()
    if not is_simulated and sampan.device.cuda.mem_get_info()[0] < 32 * 2**30:
        pytest.skip("the card has less than 32 GB free")
    x = sampan.zeros([11 if is_simulated else 2**21 + 11, WIDTH], "float16")
    x[-1, -2:] = sampan.to_tensor([3, 5], "float16")
    return x


def end(tensor):
    return tensor[-1, -3:].tolist()


def test_elementwise_operators_and_copies(x):
    assert end(x + 1) == [1, 4, 6]
    assert end(x + x[-1]) == [0, 6, 10]
    assert end(x.astype("int8")) == [0, 3, 5]
    assert x.T.contiguous()[-3:, -1].tolist() == [0, 3, 5]
    assert x.flip([0, 1])[0, :3].tolist() == [5, 3, 0]
    assert end(sampan.concat([x[:1], x])) == end(x.split([1, -1], 1)[1]) == [0, 3, 5]


def test_reductions_and_scans(x):
    assert (x.sum().item(), x.max().item(), x.argmax().item()) == (8, 5, x.shape[0] * WIDTH - 1)
    assert (x.sum(0)[-3:].tolist(), x.sum(1)[-2:].tolist()) == ([0, 3, 5], [0, 8])
    assert (end(x.cumsum(0)), end(x.cumsum(1)), x.cumsum()[-3:].tolist()) == ([0, 3, 5], [0, 3, 8], [0, 3, 8])


def test_indices(x):
    last = sampan.to_tensor([x.shape[0] - 1])
    assert end(x.gather(last)) == [0, 3, 5]
    assert x.flatten().gather((last + 1) * WIDTH - 1).item() == 5
    assert end(sampan.index_add(x, last, 0, x[-1:])) == [0, 6, 10]


def test_softmax_and_norms(x):
    row = x[-1].numpy().astype("float64")
    np.testing.assert_allclose(F.softmax(x)[-1].numpy(), np.exp(row) / np.exp(row).sum(), rtol=2e-3)
    np.testing.assert_allclose(F.layer_norm(x, [WIDTH], epsilon=0)[-1].numpy(), (row - row.mean()) / row.std(), 2e-3)


def test_random_numbers(x):
    kept = F.dropout(x + 1, 0.5)[-2].numpy()
    assert set(kept) == {0, 2}
