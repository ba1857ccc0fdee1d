"""Copies, casts, elementwise operators and fused regions."""

import numpy as np
import pytest
import scipy.special
from hypothesis import example, given
from hypothesis import strategies as st

import sampan
from sampan import _ops
from sampan.nn import functional as F
from tests.gpu.kernels.comparison import LAYOUT, assert_agrees, axis_of, numbers, shapes
from tests.ops.sample import to_tensor
from tests.ops.spec import ALL, numpy_dtype

BY_SIZE = st.sampled_from(["bool", "bfloat16", "float32", "int64", "complex128"])
EDGES = [
    0.0,
    -0.0,
    1.0,
    -1.5,
    2.5,
    255.9,
    257.0,
    65519.0,
    65520.0,
    1e-7,
    1e-40,
    2.0**31,
    -(2.0**63),
    1e39,
    np.inf,
    np.nan,
]


@st.composite
def permuted_shapes(draw):
    shape = draw(shapes(max_rank=7))
    return shape, draw(st.permutations(range(len(shape))))


@given(permuted_shapes(), BY_SIZE, LAYOUT)
@example(([2, 3, 2, 3, 2, 9, 33], [6, 4, 2, 0, 3, 1, 5]), "float32", to_tensor)
def test_any_layout_is_made_contiguous(shape_and_order, dtype, make):
    shape, order = shape_and_order
    assert_agrees(lambda x: x.transpose(order).contiguous(), numbers(shape, dtype), make=make, allowance=0)


def test_a_grid_that_is_too_small_for_its_work_loops():
    x = numbers([3, 200_000], "int64")
    assert_agrees(lambda x: (x + x, x.T.contiguous()), x, allowance=0)


@pytest.mark.parametrize("dtype", ALL)
def test_casts_round_and_overflow_as_on_the_cpu(dtype):
    with np.errstate(all="ignore"):
        x = np.array(EDGES + [-value for value in EDGES]).astype("float32")
    assert_agrees(lambda x: (x.astype(dtype), x.astype(dtype).astype("float32")), x, allowance=0)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_every_half_is_widened_and_ties_go_to_even(dtype):
    halves = np.arange(0, 2**16, dtype="uint16").view(numpy_dtype(dtype))
    with np.errstate(all="ignore"):
        between = halves[:-1].astype("float32") / 2 + halves[1:].astype("float32") / 2
    assert_agrees(lambda x, y: (x.astype("float32"), y.astype(dtype)), halves, between, allowance=0)


@given(st.data(), shapes(max_rank=6), st.sampled_from(["float32", "float16", "int32"]), LAYOUT)
def test_operands_broadcast(data, shape, dtype, make):
    def some_of_it():
        return [size if data.draw(st.booleans()) else 1 for size in shape][data.draw(st.integers(0, len(shape))) :]

    arrays = numbers(some_of_it(), "bool"), numbers(shape, dtype), numbers(some_of_it(), dtype)
    assert_agrees(lambda mask, x, y: sampan.where(mask, x, y * 3), *arrays, make=make, allowance=0)


@pytest.mark.parametrize("name", ["maximum", "minimum", "remainder", "floor_divide", "pow", "logaddexp", "copysign"])
def test_special_values(name):
    x = np.array([0.0, -0.0, 1.0, -1.0, 2.0, 2.5, -7.0, 1e30, np.inf, -np.inf, np.nan], "float32")
    assert_agrees(getattr(_ops, name), x[:, None], x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_whole_powers_and_logarithms_are_exact(gpu, no_fallback, dtype):
    bases, exponents = np.arange(-12, 13)[:, None], np.arange(15)
    powers = sampan.pow(sampan.to_tensor(bases, dtype), sampan.to_tensor(exponents, dtype))
    np.testing.assert_array_equal(powers.numpy(), (bases**exponents).astype(dtype))
    assert sampan.to_tensor([10**n for n in range(11)], dtype).log10().tolist() == list(range(11))
    assert sampan.to_tensor([2.0**n for n in range(-149, 128)], dtype).log2().tolist() == list(range(-149, 128))
    assert sampan.logspace(0, 9, 10, 3, "int64").tolist() == [3**n for n in range(10)]


def test_gelu_in_float64_keeps_its_lower_tail(gpu):
    x = np.linspace(-30, 3, 12)
    np.testing.assert_allclose(F.gelu(sampan.to_tensor(x)).numpy(), x * scipy.special.ndtr(x), rtol=1e-12)


@pytest.mark.parametrize("name", ["remainder", "floor_divide", "truncate_divide", "pow", "gcd", "bitwise_left_shift"])
def test_extreme_integers(name):
    x = np.array([1, -1, 2, -7, 63, 64, 2**63 - 1, -(2**63)])
    assert_agrees(getattr(_ops, name), np.append(x, 0)[:, None], x)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_arithmetic(dtype):
    def function(x, y):
        return x * y - x / y, abs(x), (x + y).conj().sum(0), x == y, x.sign()

    assert_agrees(function, numbers([33, 5], dtype), numbers([5], dtype), gradients=True)


def chain(x, bias, gate):
    hidden = F.leaky_relu(x * 1.7 + bias, 0.3)
    return hidden, sampan.where(hidden > gate, F.gelu(hidden), hidden * gate), gate < hidden


@given(shapes(2, 3), LAYOUT)
def test_fusing_changes_no_bit(shape, make):
    with sampan.device.device_guard("gpu:0"):
        tensors = [make(numbers(sizes)) for sizes in (shape, shape[-1:], [*shape[:-1], 1])]
        for fused, plain in zip(sampan.jit.to_static(chain)(*tensors), chain(*tensors), strict=True):
            np.testing.assert_array_equal(fused.numpy(), plain.numpy())


def test_a_fused_region_is_one_launch(gpu, counted):
    tensors = [sampan.to_tensor(numbers(shape)) for shape in ([5, 9], [9], [5, 1])]
    before = counted("launches")
    sampan.jit.to_static(chain)(*tensors)
    assert counted("launches") - before == 1


def test_a_fused_region_whose_results_differ_in_shape():
    def function(x, y):
        small = sampan.exp(x) + 1
        return small, small * y

    converted = sampan.jit.to_static(function, input_spec=[sampan.static.InputSpec([None], "float32")] * 2)
    assert_agrees(converted, numbers([1]), numbers([40]))


@given(st.data(), shapes(2, 3, most=5000), LAYOUT)
def test_rearranging(data, shape, make):
    axis = data.draw(axis_of(shape))
    shift = data.draw(st.integers(-40, 40))
    paddings = [data.draw(st.integers(-(size // 2), 5)) for size in shape for _ in range(2)]

    def function(x):
        joined = sampan.concat([x, x.flip(axis), x.roll(shift, axis)], axis)
        return joined, *joined.split([1, -1], axis), x.tril(shift), x.triu(shift), _ops.pad(x, paddings, 1.5)

    assert_agrees(function, numbers(shape), make=make, allowance=0)


@given(st.data(), shapes(max_rank=3, most=600), BY_SIZE, st.sampled_from([1, 3, 70]))
def test_parts_of_any_length_and_layout_are_joined_and_split(data, shape, dtype, count):
    axis = data.draw(axis_of(shape))
    lengths = np.random.choice([0, 1, 2, 5, shape[axis]], count).tolist()
    parts = [numbers([*shape[:axis], length, *shape[axis + 1 :]], dtype) for length in lengths]
    strided = data.draw(LAYOUT)

    def function(*parts):
        joined = sampan.concat([strided(part.numpy()) if i % 5 == 1 else part for i, part in enumerate(parts)], axis)
        return joined, _ops.split(joined, lengths, axis), _ops.split(strided(joined.numpy()), lengths, axis)

    assert_agrees(function, *parts, allowance=0)


def test_many_parts_take_few_launches(gpu, counted):
    parts = [sampan.to_tensor(numbers([3, 5])) for _ in range(100)]
    before = counted("launches"), counted("copies")
    sampan.stack(parts, 1).split(100, 1)
    assert (counted("launches") - before[0], counted("copies") - before[1]) == (4, 0)


@pytest.mark.parametrize("dtype", ["bool", "float16", "float32", "int32", "float64", "complex64"])
def test_filling(dtype):
    def function(x):
        x[1] = -3
        x[2:, 1] = 5
        return x, sampan.full([37], 7, dtype)

    assert_agrees(function, numbers([4, 3], dtype), allowance=0)
