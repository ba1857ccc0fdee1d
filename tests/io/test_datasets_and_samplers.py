import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
from sampan import io


def test_joined_data_sets():
    joined = io.ConcatDataset([[0, 1], [], [2]])
    assert (list(joined), joined[-3]) == ([0, 1, 2], 0)
    assert io.ComposeDataset([[0, 1], ["ab", (2, 3)]])[1] == (1, 2, 3)
    with pytest.raises(AssertionError, match=r"\[2, 3\]"):
        io.TensorDataset([sampan.ones([2]), sampan.ones([3])])


def test_random_split_is_a_partition():
    parts = io.random_split(range(10), [0.33, 0.33, 0.34])
    assert [len(part) for part in parts] == [4, 3, 3]
    assert sorted(io.ConcatDataset(parts)) == list(range(10))
    with pytest.raises(ValueError, match="sum to 10"):
        io.random_split(range(10), [3, 3])


@pytest.mark.parametrize(
    ("replacement", "paddles"), [(False, [7, 2, 1, 6, 0, 4, 3, 5]), (True, [5, 3, 4, 0, 7, 1, 3, 5])]
)
def test_a_numpy_seed_gives_paddles_order(replacement, paddles):
    np.random.seed(1)
    assert list(io.RandomSampler(range(8), replacement)) == paddles


def test_weighted_and_subset_samplers():
    draws = list(io.WeightedRandomSampler([1, 0, 3], 4000))
    np.testing.assert_allclose(np.bincount(draws) / 4000, [0.25, 0, 0.75], atol=0.03)
    with pytest.raises(AssertionError, match="at least 2"):
        list(io.WeightedRandomSampler([1, 0], 2, replacement=False))
    assert sorted(io.SubsetRandomSampler([9, 4, 6])) == [4, 6, 9]


def test_distributed_shares_are_paddles():
    shares = [list(io.DistributedBatchSampler(range(14), 2, 3, rank)) for rank in range(3)]
    assert shares == [[[0, 1], [6, 7], [12]], [[2, 3], [8, 9], [13]], [[4, 5], [10, 11], [0]]]
    shuffled = io.DistributedBatchSampler(range(7), 2, 2, 0, shuffle=True)
    assert [list(shuffled), list(shuffled)] == [[[6, 2], [3, 0]], [[0, 2], [0, 4]]]


@given(st.integers(0, 30), st.integers(1, 7), st.integers(1, 4), st.booleans())
def test_lengths_agree_with_iteration(count, size, replicas, drop_last):
    data = range(count)
    shares = [io.DistributedBatchSampler(data, size, replicas, rank, True, drop_last) for rank in range(replicas)]
    for samplers in (shares, [io.BatchSampler(data, shuffle=True, batch_size=size, drop_last=drop_last)]):
        passes = [list(sampler) for sampler in samplers]
        assert list(map(len, passes)) == list(map(len, samplers))
        assert drop_last or {index for batches in passes for batch in batches for index in batch} == set(data)
