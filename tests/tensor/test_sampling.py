"""The distributions of the samplers beyond the uniform and the normal."""

import numpy as np
import pytest
from scipy import stats

import sampan
from sampan import _core

COUNT = 40_000
UNLIKELY = 1e-4  # the seed is fixed, so a right sampler passes every time


def filled(value):
    return sampan.full([COUNT], value, "float64")


def fits(samples, distribution):
    """A chi-squared test on about ten equally likely ranges of a discrete distribution."""
    edges = np.unique(distribution.ppf(np.linspace(0.05, 0.95, 10)))
    expected = np.diff([0, *distribution.cdf(edges), 1]) * COUNT
    observed = np.bincount(np.searchsorted(edges, samples.numpy()), minlength=len(expected))
    return stats.chisquare(observed, expected).pvalue > UNLIKELY


@pytest.mark.parametrize("rate", [0.7, 11, 13, 4e3, 1e12])
def test_poisson(rate):
    assert fits(sampan.poisson(filled(rate)), stats.poisson(rate) if rate < 1e9 else stats.norm(rate, rate**0.5))


@pytest.mark.parametrize(("count", "chance"), [(9, 0.3), (60, 0.2), (500, 0.9), (10**10, 0.4)])
def test_binomial(count, chance):
    assert fits(sampan.binomial(sampan.to_tensor(count), filled(chance)), stats.binom(count, chance))


def test_geometric_counts_the_trials():
    assert fits(filled(0).geometric_(0.2), stats.geom(0.2))
    assert filled(0).geometric_(1).unique().tolist() == [1]


@pytest.mark.parametrize(
    ("draw", "distribution"),
    [
        (lambda: sampan.standard_gamma(filled(0.2)), stats.gamma(0.2)),
        (lambda: sampan.standard_gamma(filled(7)), stats.gamma(7)),
        (lambda: filled(0).exponential_(4), stats.expon(0, 0.25)),
        (lambda: filled(0).cauchy_(1, 3), stats.cauchy(1, 3)),
        (lambda: filled(0).log_normal_(1, 0.5), stats.lognorm(0.5, 0, np.e)),
        (lambda: sampan.log_normal(1, 0.5, [COUNT]), stats.lognorm(0.5, 0, np.e)),
        (lambda: sampan.tensor.random.gaussian([COUNT], 1, 2), stats.norm(1, 2)),
    ],
)
def test_continuous_distributions(draw, distribution):
    assert stats.kstest(draw().numpy(), distribution.cdf).pvalue > UNLIKELY


def test_multinomial_follows_its_weights():
    weights = np.array([1.0, 2, 5])
    counts = sampan.multinomial(sampan.to_tensor(weights), COUNT, True).bincount().numpy()
    assert stats.chisquare(counts, weights / 8 * COUNT).pvalue > UNLIKELY


def test_multinomial_without_replacement_draws_from_what_is_left():
    weights = np.array([1.0, 2, 5])
    pairs, counts = sampan.multinomial(sampan.to_tensor(np.tile(weights, (COUNT, 1))), 2).unique(False, False, True, 0)
    first, second = weights[pairs.numpy().T]
    assert stats.chisquare(counts.numpy(), first / 8 * second / (8 - first) * COUNT).pvalue > UNLIKELY


def test_top_p_draws_from_the_nucleus_in_proportion():
    chances = sampan.to_tensor([[0.1, 0.5, 0.15, 0.25]]).tile([COUNT, 1])
    counts = sampan.tensor.top_p_sampling(chances, filled(0.6))[1].flatten().bincount().numpy()
    assert counts[0] == counts[2] == 0
    assert stats.binomtest(int(counts[1]), COUNT, 2 / 3).pvalue > UNLIKELY


def test_rejection_samplers_do_not_depend_on_the_thread_count():
    threads, runs = _core.thread_count(), []
    try:
        for count in (1, 2):
            _core.set_thread_count(count)
            sampan.seed(3)
            runs.append(sampan.standard_gamma(filled(2)).numpy())
    finally:
        _core.set_thread_count(threads)
    np.testing.assert_array_equal(*runs)
    assert len(np.unique(runs[0])) == COUNT  # no two tiles share a stream


@pytest.mark.parametrize(("dtype", "count"), [("bool", 2), ("int8", 128), ("uint8", 256)])
def test_random_without_bounds_reaches_the_greatest_value(dtype, count):
    assert sampan.zeros([COUNT], dtype).random_().unique().tolist() == list(range(count))


def test_random_has_no_bound_for_complex_numbers():
    with pytest.raises(ValueError, match="complex64"):
        sampan.zeros([2], "complex64").random_()
