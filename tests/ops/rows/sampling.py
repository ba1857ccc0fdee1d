"""The supports and dtypes of samples. tests/tensor/test_sampling.py holds their distributions to SciPy's."""

import numpy as np

import sampan
from tests.ops.spec import FLOAT_32_64, Case, OpSpec, Raises, ints, positive, rand, values

Tensor = sampan.Tensor


def row(function, check, *cases, **options):
    return OpSpec(function, check=check, cases=cases, dtypes=FLOAT_32_64, grad_order=0, **options)


def like_input(low=-np.inf, high=np.inf, whole=False):
    def check(result, x, *args):
        assert (result.shape, result.dtype) == (x.shape, x.dtype)
        assert np.all((result >= low) & (result < high))
        assert np.all(result == np.floor(result)) == whole or not result.size

    return check


def filling(method, check, *args, **options):
    cases = Case(rand(4, 5), *args), Case(rand(0), *args)
    return row(lambda x, *args: method(x.clone(), *args), check, *cases, name=method.__name__, **options)


def at_most_the_count(result, count, prob):
    assert (result.shape, result.dtype) == (np.broadcast(count, prob).shape, np.int64)
    assert np.all((result >= count * (prob == 1)) & (result <= count * (prob > 0)))


def classes_of_some_weight(result, x, num_samples=1, replacement=False):
    assert (result.shape, result.dtype) == ((*x.shape[:-1], num_samples), np.int64)
    assert np.all(np.take_along_axis(x, result, -1) > 0)
    assert replacement or np.all(np.diff(np.sort(result)) > 0)


def among_the_likeliest(result, x, ps, **options):
    chances, classes, *top = result
    np.testing.assert_array_equal(chances, np.take_along_axis(x, classes, 1))
    assert np.all((x * (x > chances)).sum(1) < ps)
    assert not top or np.array_equal(top[1], np.argsort(-x)[:, : options["k"]])


def positive_of_shape(result, mean, std, shape):
    assert list(result.shape) == shape
    assert np.all(result > 0)


SPARSE = values([[0, 2, 0, 1, 5], [1, 1, 0, 0.5, 0]])
CHANCES = values([[0.1, 0.5, 0.15, 0.25]] * 9)

SAMPLING_OPS = [
    row(
        sampan.poisson,
        like_input(0, whole=True),
        Case(values([0, 0.5, 30, 1e6])),
        Case(rand(0)),
        errors=[Raises(ValueError, "one is -1", values([-1])), Raises(ValueError, "nan", values([np.nan]))],
    ),
    row(
        sampan.standard_gamma,
        like_input(1e-320),
        Case(values([0, 1e-4, 0.5, 30])),
        Case(rand(0)),
        errors=[Raises(ValueError, "one is inf", values([np.inf]))],
    ),
    row(
        sampan.binomial,
        at_most_the_count,
        Case(np.array([[0], [5], [900]]), values([0, 0.3, 0.9, 1])),
        Case(ints(0, high=1), values(0.5)),
        errors=[Raises(ValueError, "probability", np.array([3]), values([1.5]))],
    ),
    row(
        sampan.multinomial,
        classes_of_some_weight,
        Case(SPARSE, 3),
        Case(SPARSE, 40, True),
        Case(positive(4)),
        Case(values([0, 5e-324]), 20, True).only("float64"),
        Case(positive(0, 3), 2),
        errors=[
            Raises(ValueError, "positive weight", SPARSE, 4),
            Raises(ValueError, "at least one sample", SPARSE, np.array(0), True),
            Raises(ValueError, "positive sum", values([0, 0])),
            Raises(ValueError, "positive sum", rand(2, 0)),
            Raises(ValueError, "but got -1", values([-1, 2])),
        ],
    ),
    row(
        sampan.tensor.top_p_sampling,
        among_the_likeliest,
        Case(CHANCES, positive(9, high=0.9)),
        Case(CHANCES, positive(9, high=0.9), k=2, return_top=True, seed=3),
        Case(positive(0, 3), positive(0)),
    ),
    row(sampan.log_normal, positive_of_shape, Case(0.0, 1.0, [3, 4]), Case(0.0, 1.0, [0])),
    filling(Tensor.log_normal_, like_input(0), 0.0, 1.0),
    filling(Tensor.exponential_, like_input(0), 2.0, errors=[Raises(ValueError, "positive", rand(2), 0)]),
    filling(Tensor.cauchy_, like_input(), 1, 2, errors=[Raises(TypeError, "floating", np.arange(2))]),
    filling(Tensor.geometric_, like_input(1, whole=True), 0.3, errors=[Raises(ValueError, "probs", rand(2), 0)]),
    filling(Tensor.random_, like_input(-3, 4, whole=True), -3, 4),
]
