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
    ("AlphaDropout", "alpha_dropout", 2, {"p": 0.3}),
    ("FeatureAlphaDropout", "feature_alpha_dropout", 3, {"p": 0.3}),
    ("RReLU", "rrelu", 2, {"lower": 0.5, "upper": 0.7}),
    ("Maxout", "maxout", 4, {"groups": 2, "axis": 3}),
    *[(f"LPPool{n}D", f"lp_pool{n}d", n + 2, {**WINDOW, "norm_type": 4}) for n in (1, 2)],
    *[(f"FractionalMaxPool{n}D", f"fractional_max_pool{n}d", n + 2, {"output_size": 3}) for n in (2, 3)],
    (
        "LocalResponseNorm",
        "local_response_norm",
        4,
        {"size": 3, "alpha": 0.2, "beta": 0.3, "k": 2, "data_format": "NHWC"},
    ),
    ("Upsample", "interpolate", 4, {"scale_factor": 1.7, "mode": "bilinear", "align_mode": 1, "data_format": "NHWC"}),
    ("Upsample", "interpolate", 3, {"size": 7, "mode": "linear", "align_corners": True}),
    ("UpsamplingNearest2D", "interpolate", 4, {"size": 7, "data_format": "NHWC"}),
    ("PixelShuffle", "pixel_shuffle", 4, {"upscale_factor": 2, "data_format": "NHWC"}),
    ("PixelUnshuffle", "pixel_unshuffle", 4, {"downscale_factor": 2}),
    ("ChannelShuffle", "channel_shuffle", 4, {"groups": 2}),
    ("Unfold", "unfold", 4, {"kernel_sizes": 2, "strides": 3, "paddings": 1, "dilations": 2}),
    ("Fold", "fold", 3, {"output_sizes": 4, "kernel_sizes": 2, "strides": 3, "paddings": 1, "dilations": 2}),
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


# layer, function, its inputs (m: a matrix, s: signs, c: classes, l: lists of classes), settings
SEVERAL_INPUTS = [
    ("KLDivLoss", "kl_div", "mm", {"reduction": "batchmean", "log_target": True}),
    ("PoissonNLLLoss", "poisson_nll_loss", "mm", {"log_input": False, "full": True, "epsilon": 0.1}),
    ("GaussianNLLLoss", "gaussian_nll_loss", "mmm", {"full": True, "epsilon": 0.5}),
    ("MarginRankingLoss", "margin_ranking_loss", "mms", {"margin": 0.3}),
    ("HingeEmbeddingLoss", "hinge_embedding_loss", "ms", {"margin": 3.0}),
    ("CosineEmbeddingLoss", "cosine_embedding_loss", "mms", {"margin": 0.3}),
    ("SoftMarginLoss", "soft_margin_loss", "mm", {"reduction": "sum"}),
    ("MultiLabelSoftMarginLoss", "multi_label_soft_margin_loss", "mm", {"weight": sampan.arange(3.0)}),
    ("MultiMarginLoss", "multi_margin_loss", "mc", {"p": 2, "margin": 3.0, "weight": sampan.arange(3.0)}),
    ("MultiLabelMarginLoss", "multi_label_margin_loss", "ml", {"reduction": "none"}),
    ("TripletMarginLoss", "triplet_margin_loss", "mmm", {"margin": 2.0, "p": 3, "epsilon": 0.1, "swap": True}),
    (
        "TripletMarginWithDistanceLoss",
        "triplet_margin_with_distance_loss",
        "mmm",
        {"distance_function": sampan.maximum},
    ),
    ("PairwiseDistance", "pairwise_distance", "mm", {"p": 3, "epsilon": 0.1, "keepdim": True}),
    ("CosineSimilarity", "cosine_similarity", "mm", {"axis": 0, "eps": 9.0}),
]


@pytest.mark.parametrize(("layer", "function", "kinds", "settings"), SEVERAL_INPUTS)
def test_layers_of_several_inputs(layer, function, kinds, settings):
    fixed = {"s": [1.0, -1.0, -1.0], "c": [2, 0, 1], "l": [[1, -1, 0]] * 3}
    inputs = [sampan.rand([3, 3]) * 2 if kind == "m" else sampan.to_tensor(fixed[kind]) for kind in kinds]
    assert getattr(nn, layer)(**settings)(*inputs).tolist() == getattr(F, function)(*inputs, **settings).tolist()


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_unpooling_puts_the_maxima_back(axes):
    x = sampan.rand([1, 2] + [5] * axes)
    pooled, mask = getattr(nn, f"MaxPool{axes}D")(2, return_mask=True)(x)
    out = getattr(nn, f"MaxUnPool{axes}D")(2)(pooled, mask, x.shape)
    assert sorted(x[out == x].tolist()) == sorted(pooled.flatten().tolist())


@pytest.mark.parametrize(
    ("layer", "shapes"),
    [
        (lambda: nn.GroupNorm(2, 4), {"weight": [4], "bias": [4]}),
        (lambda: nn.GroupNorm(2, 4, affine=False), {}),
        (lambda: nn.InstanceNorm3D(4), {"scale": [4], "bias": [4]}),
        (lambda: nn.SyncBatchNorm(4, weight_attr=False), {"weight": [4], "bias": [4], "_mean": [4], "_variance": [4]}),
        (lambda: nn.Bilinear(2, 3, 4), {"weight": [4, 2, 3], "bias": [1, 4]}),
        (lambda: nn.Conv3D(2, 4, [1, 2, 3], groups=2), {"weight": [4, 1, 1, 2, 3], "bias": [4]}),
        (lambda: nn.Conv3DTranspose(2, 4, 3), {"weight": [2, 4, 3, 3, 3], "bias": [4]}),
        (lambda: nn.HSigmoidLoss(3, 5), {"weight": [4, 3], "bias": [4, 1]}),
    ],
)
def test_state_has_paddles_keys_and_shapes(layer, shapes):
    assert {key: value.shape for key, value in layer().state_dict().items()} == shapes


def test_norms_within_a_sample():
    x = randn(2, 3, 4)
    expected = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 0.1)
    for layer in (nn.GroupNorm(4, 4, 0.1, data_format="NLC"), nn.InstanceNorm1D(4, 0.1, data_format="NLC")):
        np.testing.assert_allclose(layer(sampan.to_tensor(x)).numpy(), expected, atol=1e-5)


def test_conversion_to_sync_batch_norm_keeps_tensors_and_mode():
    net = nn.Sequential(nn.Sequential(nn.BatchNorm1D(3, 0.5, bias_attr=False)), nn.BatchNorm(3))
    x = sampan.rand([4, 3])
    net(x)
    expected, state = net.eval()(x).tolist(), net.state_dict()
    net = nn.SyncBatchNorm.convert_sync_batchnorm(net)
    assert (type(net[0][0]), type(net[1])) == (nn.SyncBatchNorm, nn.BatchNorm)
    assert {key: id(value) for key, value in net.state_dict().items()} == {
        key: id(value) for key, value in state.items()
    }
    assert net(x).tolist() == expected


def test_a_shared_batch_norm_is_converted_under_each_name():
    shared = nn.BatchNorm1D(3)
    first, second = nn.SyncBatchNorm.convert_sync_batchnorm(nn.Sequential(shared, shared))
    assert type(first) is type(second) is nn.SyncBatchNorm
    assert first._mean is second._mean is shared._mean


def test_layers_that_only_fix_an_argument():
    x = sampan.rand([1, 4, 2, 3])
    assert nn.Softmax2D()(x).tolist() == F.softmax(x, 1).tolist()
    assert nn.UpsamplingBilinear2D(5)(x).tolist() == F.interpolate(x, 5, mode="bilinear", align_corners=True).tolist()
    assert nn.Unflatten(1, [2, 2])(x).shape == [1, 2, 2, 2, 3]
    assert nn.Bilinear(3, 2, 4)(sampan.ones([5, 3]), sampan.ones([5, 2])).shape == [5, 4]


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
    assert nn.Conv3D(1, 2, 3, 2, 1, padding_mode="reflect")(image[None]).shape == [1, 2, 2, 2, 2]
    assert nn.Conv3DTranspose(1, 2, 3, 2, dilation=2)(image[None]).shape == [1, 2, 11, 11, 11]
    with pytest.raises(ValueError, match="groups=2"):
        nn.Conv2D(3, 4, 3, groups=2)


def test_padding_layers():
    x = randn(1, 1, 3, 4)
    out = nn.Pad2D([1, 2, 0, 1], "reflect")(sampan.to_tensor(x)).numpy()
    np.testing.assert_array_equal(out, np.pad(x, [(0, 0), (0, 0), (0, 1), (1, 2)], "reflect"))
    assert nn.ZeroPad1D(1)(sampan.ones([1, 1, 1])).tolist() == [[[0, 1, 0]]]


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize(
    ("kind", "mode"),
    [("Constant", "constant"), ("Reflection", "reflect"), ("Replication", "edge"), ("Circular", "wrap")],
)
def test_padding_layers_by_mode(kind, mode, axes):
    x, value = randn(1, 1, *[3] * axes), {"constant_values": 7} if kind == "Constant" else {}
    out = getattr(nn, f"{kind}Pad{axes}D")(2, *value.values())(sampan.to_tensor(x))
    np.testing.assert_array_equal(out.numpy(), np.pad(x, [(0, 0)] * 2 + [(2, 2)] * axes, mode, **value))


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


# The expected values are Paddle's.
@pytest.mark.parametrize(
    ("act", "expected"),
    [
        ("hard_swish", [-1 / 3, 30]),
        ("hard_sigmoid", [0.3, 1]),
        ("hard_shrink", [-1, 30]),
        ("tanh_shrink", [-0.2384, 29]),
        ("brelu", [0, 24]),
        ("square", [1, 900]),
    ],
)
def test_batch_norm_takes_an_operators_name_as_its_activation(act, expected):
    layer, x = nn.BatchNorm(1, act).eval(), sampan.to_tensor([[-1.0], [30.0]])
    for function in (layer, sampan.jit.to_static(layer.forward, full_graph=True)):
        np.testing.assert_allclose(function(x).numpy().ravel(), expected, rtol=1e-4)
    with pytest.raises(ValueError, match=f"no activation named 'not_{act}'"):
        nn.BatchNorm(1, f"not_{act}")


def test_arrays_as_paddings_and_sizes():
    image = sampan.ones([1, 1, 4, 4])
    assert nn.Conv2D(1, 1, 1, padding=np.array([1, 2]))(image).shape == [1, 1, 6, 8]
    assert nn.MaxPool2D(3, 1, np.array([1, 0]))(image).shape == [1, 1, 4, 2]
    assert nn.Conv2DTranspose(1, 1, 3, 2)(image, np.array([9, 10])).shape == [1, 1, 9, 10]


def test_layer_norm_has_flat_parameters():
    x, layer = randn(4, 2, 3), nn.LayerNorm([2, 3], eps=0.1)
    expected = (x - x.mean((1, 2), keepdims=True)) / np.sqrt(x.var((1, 2), keepdims=True) + 0.1)
    np.testing.assert_allclose(layer(sampan.to_tensor(x)).numpy(), expected, atol=1e-5)
    assert layer.weight.shape == [6]
