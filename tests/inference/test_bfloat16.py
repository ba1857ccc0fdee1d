from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import sampan
from sampan import _core, inference, nn
from sampan.static import InputSpec
from tests.linalg import conv_reference

CPU_INFO = Path("/proc/cpuinfo")
WIDE = st.sampled_from([64, 70, 130])


def as_multiplied(array):
    """What the products see of an operand on this processor."""
    rounds = _core.active_isa() == "avx512" and CPU_INFO.exists() and "avx512_bf16" in CPU_INFO.read_text()
    return (array.astype(ml_dtypes.bfloat16) if rounds else array).astype("float64")


def served(layer, x, folder, operators=()):
    sampan.jit.save(layer, folder / "net", [InputSpec(x.shape)])
    config = inference.Config(folder)
    config.enable_mkldnn_bfloat16()
    config.set_bfloat16_op(operators)
    predictor = inference.create_predictor(config)
    first, second = (predictor.run([sampan.to_tensor(x)])[0].numpy() for _ in range(2))
    np.testing.assert_array_equal(second, first)  # the second run binds small kernels
    return first


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, "float32")


@settings(max_examples=15)
@given(rows=st.integers(1, 40), inputs=WIDE | st.just(1100), outputs=WIDE | st.just(65))
@example(rows=2, inputs=64, outputs=64)
def test_a_product_rounds_only_its_operands(tmp_path_factory, rows, inputs, outputs):
    linear, x = nn.Linear(inputs, outputs, bias_attr=nn.initializer.Normal()), normal(rows, inputs)
    expected = np.maximum(as_multiplied(x) @ as_multiplied(linear.weight.numpy()) + linear.bias.numpy(), 0)
    got = served(nn.Sequential(linear, nn.ReLU()), x, tmp_path_factory.mktemp("model"))
    np.testing.assert_allclose(got, expected, atol=2e-5)


@settings(max_examples=10)
@given(inputs=WIDE, outputs=WIDE, taps=st.integers(1, 3), padding=st.integers(0, 2), size=st.integers(3, 9))
def test_a_convolution_rounds_only_its_operands(tmp_path_factory, inputs, outputs, taps, padding, size):
    conv, x = nn.Conv2D(inputs, outputs, taps, 2, padding, bias_attr=False), normal(2, inputs, size, 7)
    operands = as_multiplied(x), as_multiplied(conv.weight.numpy())
    expected = conv_reference.conv(*operands, (2, 2), [(padding, padding)] * 2, (1, 1), 1)
    np.testing.assert_allclose(served(conv, x, tmp_path_factory.mktemp("model")), expected, atol=2e-5)


@pytest.mark.parametrize(("inputs", "operators"), [(65, ()), (8, ()), (64, {"conv2d"})])
def test_other_products_stay_float32(tmp_path, inputs, operators):
    linear, x = nn.Linear(inputs, 64), normal(5, inputs)
    np.testing.assert_allclose(served(linear, x, tmp_path, operators), x @ linear.weight.numpy(), atol=1e-5)
