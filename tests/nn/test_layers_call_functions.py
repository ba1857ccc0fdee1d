"""Each layer hands its settings to the right function. The functions' values are tested as operators."""

import inspect

import numpy as np
import pytest
from scipy import signal

import sampan
from sampan import nn
from sampan.nn import functional as F

WINDOW = {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True}
PLAIN = "ReLU ReLU6 Silu Swish Mish Sigmoid Tanh Tanhshrink Hardsigmoid Hardswish Softsign".split()  # noqa: SIM905

# layer, function, the input's rank, settings
SETTINGS = [
    *[(name, name.lower(), 2, {}) for name in PLAIN],
    ("LogSigmoid", "log_sigmoid", 2, {}),
    ("LeakyReLU", "leaky_relu", 2, {"negative_slope": 0.3}),
    ("ThresholdedReLU", "thresholded_relu", 2, {"threshold": 0.2, "value": 3.0}),
    ("ELU", "elu", 2, {"alpha": 0.3}),
    ("CELU", "celu", 2, {"alpha": 0.3}),
    ("SELU", "selu", 2, {"scale": 2.0, "alpha": 0.3}),
    ("GELU", "gelu", 2, {"approximate": True}),
    ("GLU", "glu", 2, {"axis": 0}),
    ("Hardtanh", "hardtanh", 2, {"min": -0.2, "max": 0.3}),
    ("Hardshrink", "hardshrink", 2, {"threshold": 1.0}),
    ("Softshrink", "softshrink", 2, {"threshold": 1.0}),
    ("Softplus", "softplus", 2, {"beta": 2, "threshold": 1}),
    ("Softmax", "softmax", 2, {"axis": 0}),
    ("LogSoftmax", "log_softmax", 2, {"axis": 0}),
    *[(f"MaxPool{n}D", f"max_pool{n}d", n + 2, WINDOW) for n in (1, 2, 3)],
    *[(f"AvgPool{n}D", f"avg_pool{n}d", n + 2, {**WINDOW, "ceil_mode": False, "exclusive": False}) for n in (1, 2, 3)],
    *[(f"AvgPool{n}D", f"avg_pool{n}d", n + 2, {**WINDOW, "exclusive": False}) for n in (1, 2, 3)],
    ("AvgPool2D", "avg_pool2d", 4, {"kernel_size": 2, "divisor_override": 3, "data_format": "NHWC"}),
    *[(f"AdaptiveAvgPool{n}D", f"adaptive_avg_pool{n}d", n + 2, {"output_size": 3}) for n in (1, 2, 3)],
    *[(f"AdaptiveMaxPool{n}D", f"adaptive_max_pool{n}d", n + 2, {"output_size": 3}) for n in (1, 2, 3)],
    ("Dropout", "dropout", 2, {"p": 0.3, "axis": 1, "mode": "downscale_in_infer"}),
    ("Dropout2D", "dropout2d", 4, {"p": 0.3, "data_format": "NHWC"}),
    ("Dropout3D", "dropout3d", 5, {"p": 0.3}),
]


def randn(*shape):
    return np.random.randn(*shape).astype("float32")


@pytest.mark.parametrize(("layer", "function", "rank", "settings"), SETTINGS)
def test_stateless_layers(layer, function, rank, settings):
    x = sampan.to_tensor(randn(*[4] * rank))
    sampan.seed(1)
    expected = getattr(F, function)(x, **settings)
    sampan.seed(1)
    np.testing.assert_array_equal(getattr(nn, layer)(**settings)(x).numpy(), expected.numpy())


@pytest.mark.parametrize(
    ("layer", "function", "settings"),
    [
        ("CrossEntropyLoss", "cross_entropy", {"ignore_index": 1, "label_smoothing": 0.2}),
        ("NLLLoss", "nll_loss", {"ignore_index": 1}),
        ("MSELoss", "mse_loss", {}),
        ("L1Loss", "l1_loss", {}),
        ("SmoothL1Loss", "smooth_l1_loss", {"delta": 0.2, "is_huber": False}),
        ("BCELoss", "binary_cross_entropy", {}),
        ("BCEWithLogitsLoss", "binary_cross_entropy_with_logits", {}),
    ],
)
def test_losses(layer, function, settings):
    layer, x = getattr(nn, layer), sampan.rand([4, 3])
    label = sampan.to_tensor([0, 1, 2, 2]) if "ignore_index" in settings else sampan.rand([4, 3])
    weights = {
        name: sampan.rand([3]) for name in ("weight", "pos_weight") if name in inspect.signature(layer).parameters
    }
    settings = {**settings, **weights, "reduction": "sum"}
    assert layer(**settings)(x, label).item() == getattr(F, function)(x, label, **settings).item()
    with pytest.raises(ValueError, match="'median'"):
        layer(reduction="median")


def test_linear_and_flatten():
    x, layer = randn(2, 3, 2), nn.Linear(6, 4, bias_attr=nn.initializer.Normal())
    out = layer(nn.Flatten()(sampan.to_tensor(x))).numpy()
    np.testing.assert_allclose(out, x.reshape(2, 6) @ layer.weight.numpy() + layer.bias.numpy(), atol=1e-5)


def test_the_padding_row_of_an_embedding_is_zero_and_gets_no_gradient():
    layer = nn.Embedding(3, 2, padding_idx=-1)
    layer(sampan.to_tensor([0, 2, 0])).sum().backward()
    assert (layer.weight.tolist()[2], layer.weight.grad.tolist()) == ([0, 0], [[2, 2], [0, 0], [0, 0]])


@pytest.mark.parametrize(
    ("mode", "numpy_mode"), [("zeros", "constant"), ("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")]
)
def test_convolution_padding_modes(mode, numpy_mode):
    x, layer = randn(5, 6), nn.Conv2D(1, 1, 3, padding=[1, 2], padding_mode=mode)
    expected = signal.correlate2d(np.pad(x, [(1, 1), (2, 2)], numpy_mode), layer.weight.numpy()[0, 0], "valid")
    np.testing.assert_allclose(layer(sampan.to_tensor(x[None, None])).numpy()[0, 0], expected, atol=1e-5)


def test_convolution_shapes():
    line, image = sampan.ones([1, 4, 9]), sampan.ones([1, 4, 4, 4])
    assert nn.Conv1D(4, 6, 3, 2, 1, 2, 2)(line).shape == [1, 6, 4]
    assert nn.Conv1DTranspose(4, 6, 3, 2, 0, 1, 2, 3)(line).shape == [1, 6, 24]
    assert nn.Conv2DTranspose(4, 6, 3, 2, output_padding=1)(image).shape == [1, 6, 10, 10]
    assert nn.Conv2DTranspose(4, 6, 3, 2, output_padding=1)(image, [9, 9]).shape == [1, 6, 9, 9]
    with pytest.raises(ValueError, match="groups=2"):
        nn.Conv2D(3, 4, 3, groups=2)


def test_padding_layers():
    x = randn(1, 1, 3, 4)
    out = nn.Pad2D([1, 2, 0, 1], "reflect")(sampan.to_tensor(x)).numpy()
    np.testing.assert_array_equal(out, np.pad(x, [(0, 0), (0, 0), (0, 1), (1, 2)], "reflect"))
    assert nn.ZeroPad1D(1)(sampan.ones([1, 1, 1])).tolist() == [[[0, 1, 0]]]


@pytest.mark.parametrize(
    ("kind", "rank"),
    [
        ("BatchNorm1D", 2),
        ("BatchNorm1D", 3),
        ("BatchNorm2D", 4),
        ("BatchNorm3D", 5),
        ("BatchNorm", 2),
        ("BatchNorm", 5),
    ],
)
def test_batch_norm_learns_then_uses_its_statistics(kind, rank):
    x, layer = randn(*[3] * rank), getattr(nn, kind)(3, momentum=0.75, epsilon=0.1)
    axes = (0, *range(2, rank))
    mean, variance = x.mean(axes, keepdims=True), x.var(axes, keepdims=True)
    np.testing.assert_allclose(layer(sampan.to_tensor(x)).numpy(), (x - mean) / np.sqrt(variance + 0.1), atol=1e-5)
    expected = (x - mean / 4) / np.sqrt(0.75 + variance / 4 + 0.1)
    np.testing.assert_allclose(layer.eval()(sampan.to_tensor(x)).numpy(), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "training", "learns"),
    [
        ({"is_test": True}, True, False),
        ({"use_global_stats": True}, True, False),
        ({"trainable_statistics": True}, False, True),
    ],
)
def test_batch_norm_switches(settings, training, learns):
    layer = nn.BatchNorm(1, act="relu", **settings).train(training)
    assert layer(sampan.to_tensor([[-1.0], [5.0]])).tolist()[0] == [0]
    assert (layer._mean.item() != 0) == learns


def test_layer_norm_has_flat_parameters():
    x, layer = randn(4, 2, 3), nn.LayerNorm([2, 3], eps=0.1)
    expected = (x - x.mean((1, 2), keepdims=True)) / np.sqrt(x.var((1, 2), keepdims=True) + 0.1)
    np.testing.assert_allclose(layer(sampan.to_tensor(x)).numpy(), expected, atol=1e-5)
    assert layer.weight.shape == [6]
