"""On a card, a graph that needs no gradient runs a norm and a sum as part of the product before them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
from sampan import nn
from sampan.nn import functional as F
from tests.gpu.libraries.comparing import assert_close, normal, on
from tests.graph.compiling import batch_norm
from tests.graph.kernel_names import kernel_names

STEPS = {
    "relu": lambda y, x: F.relu(y),
    "sum": lambda y, x: y + x,
    "sum from the left": lambda y, x: x.tanh() + y,
    "spread sum": lambda y, x: y + x[:1],
    "twice": lambda y, x: y + y,
    "read again": lambda y, x: F.relu(y) * y,
}


class Block(nn.Layer):
    def __init__(self, product, steps):
        super().__init__()
        self.product, self.steps = product, steps

    def forward(self, x):
        y = self.product(x)
        for step in self.steps:
            y = STEPS[step](y, x)
        return y


PRODUCTS = {
    "linear": lambda: nn.Linear(6, 6),
    "linear without bias": lambda: nn.Linear(6, 6, bias_attr=False),
    "conv": lambda: nn.Conv2D(4, 4, 3, padding=1, bias_attr=False),
    "conv and norm": lambda: nn.Sequential(nn.Conv2D(4, 4, 3, padding=[2, 0, 0, 2]), batch_norm(4)),
    "depthwise": lambda: nn.Conv2D(4, 4, 3, padding=1, groups=4),
    "channels last": lambda: nn.Conv2D(6, 6, 1, data_format="NHWC"),
}


def converted_on_card(layer, shape):
    layer.eval()
    return sampan.jit.to_static(layer.to("gpu:0"), [sampan.static.InputSpec(shape)], full_graph=True)


@sampan.no_grad()
@pytest.mark.parametrize("product", PRODUCTS)
@given(steps=st.lists(st.sampled_from(list(STEPS)), max_size=3), batch=st.sampled_from([2, None]))
def test_results_are_those_of_the_plain_operators(product, steps, batch):
    layer, x = Block(PRODUCTS[product](), steps), normal(2, 4, 5, 6)
    expected = layer(on("cpu", x))
    assert_close(converted_on_card(layer, [batch, 4, 5, 6])(on("gpu:0", x)), expected)


@sampan.no_grad()
@pytest.mark.parametrize(("product", "library"), [("linear", "cublas"), ("conv and norm", "cudnn")])
def test_a_residual_block_is_one_call_and_follows_its_weights(counted, product, library):
    layer, x = Block(PRODUCTS[product](), ["sum"]), normal(2, 4, 5, 6)
    plain = Block(PRODUCTS[product](), ["sum"])
    function = converted_on_card(layer, [2, 4, 5, 6])
    for change in range(2):
        layer.set_state_dict(plain.state_dict())
        for _ in range(4):
            assert_close(function(on("gpu:0", x)), plain(on("cpu", x)))
        plain.parameters()[0].set_value(normal(*plain.parameters()[0].shape, seed=change))
    assert counted(f"{library} epilogues") > 0
    with kernel_names() as names:
        function(on("gpu:0", x))
    assert set(names) - {"assign", "transpose"} == {f"finished_{product.split()[0]}"}


@sampan.no_grad()
@pytest.mark.parametrize("product", PRODUCTS)
def test_a_relu_after_a_product_passes_a_nan_on(product):
    layer, x = Block(PRODUCTS[product](), ["relu"]), normal(2, 4, 5, 6)
    x[0] = np.nan
    expected = np.isnan(layer(on("cpu", x)).numpy())
    assert expected[0].all() and not expected[1].any()
    result = converted_on_card(layer, x.shape)(on("gpu:0", x))
    np.testing.assert_array_equal(np.isnan(result.numpy()), expected)
