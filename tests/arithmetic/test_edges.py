"""Values and gradients that finite differences cannot check. Where there is a choice, these are Paddle's."""

import numpy as np
import pytest

import sampan
import sampan.nn.functional as F
from tests.graph.tracing import leaf, traced

NAN = float("nan")
LOWEST = -(2**63)


@pytest.mark.parametrize(
    ("function", "arguments", "expected"),
    [
        (sampan.maximum, [[1, 2], [1, 1]], [[0.5, 1], [0.5, 0]]),
        (sampan.minimum, [[1, 2], [1, 1]], [[0.5, 0], [0.5, 1]]),
        (sampan.fmax, [[1, 2, NAN], [1, NAN, 1]], [[1, 1, 0], [0, 0, 1]]),
        (sampan.max, [[1, 2, 2]], [[0, 0.5, 0.5]]),
        (sampan.abs, [[0]], [[0]]),
        (sampan.logit, [[0, 0.5]], [[np.inf, 4]]),
        (sampan.hypot, [[0], [0]], [[0], [0]]),
        (sampan.prod, [[0, 2, 3]], [[6, 0, 0]]),
        (sampan.pow, [[0, 0, -2, 0], [0, 2, 2, 0.5]], [[0, 0, -4, np.inf], [0, 0, NAN, 0]]),
        (lambda x: x**0, [[0]], [[0]]),
        (lambda x: x.clip(0, 1), [[0, 0.5, 1]], [[1, 1, 1]]),
        (F.relu, [[0, NAN]], [[0, 0]]),
        (F.relu6, [[0, 6]], [[0, 0]]),
        (F.leaky_relu, [[0]], [[1]]),
        (lambda x: F.elu(x, 2.0), [[0]], [[2]]),
        (F.hardswish, [[-3, 3]], [[0, 1]]),
        (F.hardshrink, [[-0.5, 0.5]], [[1, 1]]),
        (F.softplus, [[0]], [[0.5]]),
    ],
)
def test_gradients_at_kinks_and_ties(function, arguments, expected):
    tensors = [sampan.to_tensor(values, "float32", stop_gradient=False) for values in arguments]
    function(*tensors).sum().backward()
    np.testing.assert_array_equal([tensor.grad.numpy() for tensor in tensors], expected)


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_the_lowest_integer_over_minus_one_wraps(dtype):
    lowest = np.iinfo(dtype).min
    x = sampan.to_tensor([lowest], dtype)
    assert (x // -1).item() == sampan.divide(x, -1, rounding_mode="trunc").item() == (-x).item() == lowest
    assert (x % -1).item() == 0


def test_integer_division_by_zero_raises_from_any_thread():
    divisors = sampan.ones([300_000], "int64")
    divisors[-1] = 0
    with pytest.raises(ZeroDivisionError, match="floor_divide"):
        divisors // divisors


def test_integer_powers():
    assert (sampan.to_tensor([1, -1, 2, 0]) ** -3).tolist() == [1, -1, 0, 0]
    assert (sampan.to_tensor([3]) ** 39).item() == 3**39
    assert (sampan.to_tensor([-1]) ** LOWEST).item() == 1


def test_floating_floor_division_is_exact():
    x, y = sampan.to_tensor([1.0, -5.0, 1.0]), sampan.to_tensor([0.1, np.inf, 0.0])
    assert (x // y).tolist() == [9, -1, np.inf]


def test_clip_bounds():
    x = sampan.to_tensor([7, 0, 200], "uint8")
    assert x.clip(-5, 300).tolist() == [7, 0, 200]
    assert x.clip(0.5, 7.5).tolist() == [7, 0.5, 7.5]
    assert x.clip(max=sampan.to_tensor([9])).tolist() == [7, 0, 9]
    assert sampan.to_tensor([2**62 + 1]).clip(min=0).item() == 2**62 + 1


def test_half_precision_is_reduced_in_single():
    x = sampan.ones([70_000], "float16")
    x.stop_gradient = False
    mean = x.mean()
    (mean * 1000).backward()
    assert mean.item() == 1
    assert x.grad[0].item() == np.float16(1000 / 70_000)


def test_a_twin_takes_the_results_dtype_but_never_its_shape():
    x = sampan.to_tensor([1, 2])
    assert x.divide_(2) is x
    assert x.tolist() == [0.5, 1]
    assert x.equal_(1.0).dtype == x.dtype == sampan.bool
    with pytest.raises(ValueError, match="in place"):
        sampan.ones([3]).add_(sampan.ones([2, 3]))


def test_a_twin_reads_an_overlapping_operand_as_it_was():
    x = sampan.arange(40.0)
    x[1:].add_(x[:-1])
    assert x.tolist() == [0, *range(1, 78, 2)]
    assert x.subtract_(x[1]).tolist() == [-1, *range(0, 77, 2)]


def test_where_in_its_other_forms():
    x = sampan.to_tensor([1.0, -2.0, 3.0])
    assert [index.tolist() for index in sampan.where(x > 0)] == [[0, 2]]
    assert sampan.where_(x > 0, x, 0) is x
    assert x.tolist() == [1, 0, 3]


def test_other_spellings_and_out():
    x, out = sampan.to_tensor([[1.0, 2.0]]), sampan.zeros([1])
    assert sampan.sum(input=x, dim=1, out=out) is out
    assert out.tolist() == [3]
    assert x.sum(1, True).shape == [1, 1]
    assert sampan.pow(input=x, exponent=2).tolist() == x.mul(other=x).tolist() == [[1, 4]]


@pytest.mark.parametrize(("decimals", "expected"), [(-40, 0), (-400, 0), (40, 1.25), (400, 1.25)])
def test_rounding_to_a_place_beyond_the_dtypes_range(decimals, expected):
    assert sampan.to_tensor([1.25, np.inf]).round(decimals).tolist() == [expected, np.inf]


def test_the_median_takes_the_lower_under_pytorchs_keywords_and_shares_its_gradient_among_ties():
    x = leaf([[1, 2, 4, 9], [2, 2, 2, 5]])
    assert sampan.median(x, dim=1)[0].tolist() == [2, 2]
    sampan.median(x, axis=1).sum().backward()
    np.testing.assert_allclose(x.grad.numpy(), [[0, 1 / 2, 1 / 2, 0], [1 / 3, 1 / 3, 1 / 3, 0]])


def test_polygamma_far_left_of_zero_returns_at_once():
    assert sampan.polygamma(leaf(-1e15 + 0.5), 1).item() == pytest.approx(np.pi**2)


def test_a_size_to_a_negative_power_is_a_float_or_an_error():
    x = leaf([1, 1, 1, 1])
    assert traced(lambda x: x * x.shape[0] ** -1, x, unknown_sizes=True)(x)[0].tolist() == [0.25] * 4
    graph = traced(lambda x: x * 2 ** (4 - x.shape[0]), x, unknown_sizes=True)
    assert graph(x[:2])[0].tolist() == [4, 4]
    with pytest.raises(ValueError, match="to the power -1 is a float"):
        graph(leaf([1] * 5))


def test_logsumexp_over_a_size_that_turns_out_to_be_zero():
    graph = traced(lambda x: x.logsumexp(1), leaf([[1]]), unknown_sizes=True)
    assert graph(leaf(np.zeros((2, 0))))[0].tolist() == [-np.inf] * 2
