"""The distributions of random functions, and the generator's state."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import sampan
import sampan.nn.functional as F

COUNT = 100_000
UNLIKELY = 1e-4  # the seed is fixed, so a right generator passes every time


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_uniform_and_normal_follow_their_distributions(dtype):
    assert stats.kstest(sampan.uniform([COUNT], dtype, -2, 3).numpy(), stats.uniform(-2, 5).cdf).pvalue > UNLIKELY
    samples = sampan.empty([COUNT], dtype).normal_(1, 2).numpy()
    assert stats.kstest(samples, stats.norm(1, 2).cdf).pvalue > UNLIKELY
    assert stats.normaltest(samples).pvalue > UNLIKELY
    for lag in (1, 32):  # the distances between the two samples of a Box-Muller pair
        assert stats.pearsonr(samples[lag:], samples[:-lag]).pvalue > UNLIKELY
        assert stats.pearsonr(abs(samples[lag:] - 1), abs(samples[:-lag] - 1)).pvalue > UNLIKELY


def test_the_parts_of_a_complex_normal_share_its_variance():
    samples = sampan.normal(1 + 3j, 2.0, [COUNT]).numpy()
    assert samples.dtype == "complex64"
    for part, mean in [(samples.real, 1), (samples.imag, 3)]:
        assert stats.kstest(part, stats.norm(mean, 2**0.5).cdf).pvalue > UNLIKELY


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_the_parts_of_a_complex_uniform_are_drawn_apart(dtype):
    empty = sampan.empty([COUNT], dtype)
    for drawn in (
        sampan.uniform([COUNT], dtype, -2, 3, seed=7),
        sampan.rand_like(empty) * 5 - (2 + 2j),
        empty.uniform_(-2, 3),
    ):
        samples = drawn.numpy()
        assert (samples.dtype, samples.shape) == (dtype, (COUNT,))
        for part in (samples.real, samples.imag):
            assert stats.kstest(part, stats.uniform(-2, 5).cdf).pvalue > UNLIKELY
        assert stats.pearsonr(samples.real, samples.imag).pvalue > UNLIKELY


def test_integers_are_uniform_in_small_and_huge_ranges():
    assert stats.chisquare(np.bincount(sampan.randint(-3, 4, [COUNT]).numpy() + 3, minlength=7)).pvalue > UNLIKELY
    huge = sampan.randint(-(2**63), 2**62, [COUNT]).numpy()
    assert stats.kstest(huge / 2**62, stats.uniform(-2, 3).cdf).pvalue > UNLIKELY
    assert stats.chisquare(np.bincount(huge % 3)).pvalue > UNLIKELY


def test_every_permutation_is_as_likely():
    _, counts = np.unique([sampan.randperm(4).numpy() for _ in range(2400)], axis=0, return_counts=True)
    assert len(counts) == 24 and stats.chisquare(counts).pvalue > UNLIKELY


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_dropout_and_bernoulli_have_their_rate(dtype):
    ones = sampan.ones([COUNT], dtype)
    for kept in (F.dropout(ones, 0.3), F.dropout(ones, sampan.to_tensor([0.3])), sampan.bernoulli(ones * 0.7)):
        assert stats.binomtest(np.count_nonzero(kept.numpy()), COUNT, 0.7).pvalue > UNLIKELY


def test_a_seed_or_a_saved_state_repeats_what_follows():
    sampan.seed(7)
    first = sampan.rand([5]).tolist()
    state = pickle.dumps(sampan.get_rng_state())
    second = sampan.rand([5]).tolist()
    assert first != second
    sampan.set_rng_state(pickle.loads(state))
    assert sampan.rand([5]).tolist() == second
    assert sampan.seed(7).initial_seed() == 7
    assert sampan.rand([5]).tolist() == first
    sampan.seed(7 + 2**32)
    assert sampan.rand([5]).tolist() != first


def test_a_seed_of_its_own_leaves_the_generator_alone():
    state = sampan.get_rng_state()
    assert sampan.uniform([5], seed=3).tolist() == sampan.uniform([5], seed=3).tolist()
    assert sampan.get_rng_state() == state


def test_a_graph_draws_what_eager_code_draws_call_after_call():
    def noisy(x):
        sampan.rand([1])  # unused, but it moves the generator
        return F.dropout(x + sampan.randn(x.shape)) + sampan.randn(x.shape)

    runs = []
    for function in (noisy, sampan.jit.to_static(noisy, [sampan.static.InputSpec([None])], full_graph=True)):
        sampan.seed(1)
        runs.append([function(sampan.ones([size])).tolist() for size in (9, 9, 4)])
    assert runs[0] == runs[1]
    assert runs[0][0] != runs[0][1]


def test_samples_do_not_depend_on_the_thread_count():
    script = (
        "import hashlib, sampan, sampan.nn.functional as F\n"
        "sampan.seed(1)\n"
        "for x in sampan.rand([200_001]), F.dropout(sampan.randn([200_001])), sampan.randint(0, 9, [200_001]):\n"
        "    print(hashlib.sha256(x.numpy()).hexdigest())"
    )
    digests = [
        subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "SAMPAN_NUM_THREADS": threads})
        for threads in ("1", "3")
    ]
    assert digests[0] == digests[1]
