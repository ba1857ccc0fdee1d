"""Softmax, normalisation and pooling at sizes that reach whole vectors, several threads and every fast path."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import sampan
import sampan.nn.functional as F
from tests.ops.rows.norm import batch_norm_ref, layer_norm_ref
from tests.ops.rows.pool import adaptive_avg_ref, adaptive_max_ref, avg_ref, max_ref
from tests.ops.rows.softmax import cross_entropy_ref


def normal(*shape):
    return np.random.default_rng([7, *shape]).standard_normal(shape, np.float32)


def run(function, *arrays):
    """The result, the gradient that was fed into it, and the gradient of each input."""
    tensors = [sampan.to_tensor(array, stop_gradient=False) for array in arrays]
    out = function(*tensors)
    seed = normal(1, *out.shape)[0, ...].astype(arrays[0].dtype)
    out.backward(sampan.to_tensor(seed))
    return out.numpy(), seed.astype(np.float64), *(tensor.grad.numpy() for tensor in tensors)


@pytest.mark.parametrize(("shape", "axis"), [((700, 37), 1), ((2, 30011), -1), ((3, 300, 41), 1), ((5, 4001), 0)])
def test_softmax_and_cross_entropy(isa, shape, axis):
    x = normal(*shape) * 4
    p = special.softmax(x.astype(np.float64), axis)
    out, seed, grad = run(lambda x: F.softmax(x, axis), x)
    assert_allclose(out, p, rtol=1e-5)
    assert_allclose(grad, p * (seed - (p * seed).sum(axis, keepdims=True)), atol=2e-6)
    out, seed, grad = run(lambda x: F.log_softmax(x, axis), x)
    assert_allclose(out, np.log(p), atol=1e-5)
    assert_allclose(grad, seed - p * seed.sum(axis, keepdims=True), rtol=1e-4, atol=1e-4)
    label = np.random.randint(shape[axis], size=p.sum(axis, keepdims=True).shape)
    out, seed, grad = run(lambda x: F.cross_entropy(x, sampan.to_tensor(label), axis=axis, reduction="none"), x)
    assert_allclose(out, cross_entropy_ref(x.astype(np.float64), label, axis=axis, reduction="none"), atol=1e-5)
    assert_allclose(grad, seed * (p - (np.indices(shape)[axis] == label)), atol=3e-6)


def test_nan_stays_within_its_line(isa):
    x = normal(3, 20)
    x[1, 17] = np.nan
    assert_array_equal(np.isnan(F.softmax(sampan.to_tensor(x)).numpy()), np.indices(x.shape)[0] == 1)
    assert_array_equal(np.isnan(F.log_softmax(sampan.to_tensor(x), 0).numpy()), np.indices(x.shape)[1] == 17)


@pytest.mark.parametrize("bad", [3, -1, 2**62])
@pytest.mark.parametrize("options", [{}, {"label_smoothing": 0.1}, {"use_softmax": False}])
def test_labels_are_range_checked(bad, options):
    x, label = sampan.ones([2, 3]), sampan.to_tensor([0, bad])
    with pytest.raises(IndexError, match=f"label {bad} .*3 classes"):
        F.cross_entropy(x, label, **options)
    with pytest.raises(ValueError, match=f"nll_loss.*label {bad} "):
        F.nll_loss(x, label)


@pytest.mark.parametrize("options", [{}, {"soft_label": True}])
def test_a_masked_class_adds_nothing_to_cross_entropy(options):
    label = sampan.to_tensor([[1.0, 0, 0]] if options else [0])
    out, seed, grad = run(lambda x: F.cross_entropy(x, label, **options), np.array([[0, -np.inf, 0]], np.float32))
    assert_allclose(out, np.log(2), rtol=1e-6)
    assert_allclose(grad, seed * [[-0.5, 0, 0.5]], rtol=1e-6)


def test_binary_cross_entropy_at_and_beyond_the_ends():
    label = sampan.to_tensor([1.0, 0, 1, 0])
    out, seed, grad = run(lambda x: F.binary_cross_entropy(x, label, reduction="none"), np.float32([0, 1, 1, 0]))
    assert_array_equal(out, [100, 100, 0, 0])
    assert_allclose(grad, seed * [-1e12, 1e12, 0, 0], rtol=1e-6)
    with pytest.raises(ValueError, match=r"binary_cross_entropy.*element 2 is 1.5"):
        F.binary_cross_entropy(sampan.to_tensor([0, 1, 1.5, 0]), label)


def standardized_gradient(x, grad, axes):
    scale = 1 / np.sqrt(x.var(axes, keepdims=True) + 1e-5)
    y = (x - x.mean(axes, keepdims=True)) * scale
    return y, scale * (grad - grad.mean(axes, keepdims=True) - y * (grad * y).mean(axes, keepdims=True))


@pytest.mark.parametrize(
    ("shape", "data_format"),
    [((5, 3, 61, 67), "NCHW"), ((9, 11, 13, 35), "NHWC"), ((1501, 37), "NC"), ((1, 7, 9001), "NCL")],
)
def test_batch_norm(isa, shape, data_format):
    axis = len(shape) - 1 if data_format == "NHWC" else 1
    others = tuple(i for i in range(len(shape)) if i != axis)
    x, (weight, bias) = normal(*shape) * 3 + 2, normal(2, shape[axis])
    mean, variance = sampan.zeros([shape[axis]]), sampan.ones([shape[axis]])
    expected = batch_norm_ref(
        x.astype(np.float64), mean.numpy(), variance.numpy(), weight, bias, True, data_format=data_format
    )
    out, seed, *grads = run(
        lambda x, w, b: F.batch_norm(x, mean, variance, w, b, True, data_format=data_format), x, weight, bias
    )
    for actual, wanted in zip((out, mean.numpy(), variance.numpy()), expected, strict=True):
        assert_allclose(actual, wanted, atol=1e-5)
    y, x_grad = standardized_gradient(x.astype(np.float64), seed * np.expand_dims(weight, others), others)
    for actual, wanted in zip(grads, (x_grad, (seed * y).sum(others), seed.sum(others)), strict=True):
        assert_allclose(actual, wanted, atol=1e-5 * abs(wanted).max())


@pytest.mark.parametrize("shape", [(601, 70), (5, 9001)])
def test_layer_norm(isa, shape):
    x, (weight, bias) = normal(*shape) * 3 + 2, normal(2, shape[1])
    out, seed, *grads = run(lambda x, w, b: F.layer_norm(x, shape[1], w, b), x, weight, bias)
    assert_allclose(out, layer_norm_ref(x.astype(np.float64), shape[1], weight, bias), atol=1e-5)
    y, x_grad = standardized_gradient(x.astype(np.float64), seed * weight, 1)
    for actual, wanted in zip(grads, (x_grad, (seed * y).sum(0), seed.sum(0)), strict=True):
        assert_allclose(actual, wanted, atol=1e-5 * abs(wanted).max())


@pytest.mark.parametrize("outliers", [0, 500])
def test_variance_survives_a_large_mean(isa, outliers):
    x = normal(40000, 2) + 10000
    x[::10000] += outliers
    variance = sampan.zeros([2])
    F.batch_norm(sampan.to_tensor(x), sampan.zeros([2]), variance, training=True, momentum=0.0)
    assert_allclose(variance.numpy(), x.astype(np.float64).var(0), rtol=1e-5)
    out = F.layer_norm(sampan.to_tensor(x.T), 40000).numpy()
    assert_allclose(out, layer_norm_ref(x.T.astype(np.float64), 40000), rtol=1e-5, atol=1e-3)


def test_normalize_passes_a_gradient_to_a_zero_vector():
    out, seed, grad = run(lambda x: F.normalize(x, epsilon=0.5), np.zeros((1, 3), np.float32))
    assert_array_equal(out, 0)
    assert_allclose(grad, seed * 2)


def check_max_pool(x, function, ref, *args, **kwargs):
    # Ties, NaN and -inf are made common, so that the choice among them is checked.
    x = np.select([x > 2, x < -1], [np.nan, -np.inf], np.round(x)).astype(x.dtype)
    expected, mask = ref(x, *args, return_mask=True, **kwargs)
    out, seed, grad = run(lambda x: function(x, *args, **kwargs), x)
    assert_array_equal(out, expected)
    assert_array_equal(function(sampan.to_tensor(x), *args, return_mask=True, **kwargs)[1].numpy(), mask)
    if kwargs.get("data_format", "NCHW").endswith("C"):
        mask, seed, grad = (np.moveaxis(array, -1, 1) for array in (mask, seed, grad))
    scattered = np.zeros((*grad.shape[:2], grad[0, 0].size + 1))  # the last column takes the empty windows
    np.add.at(scattered, (*np.indices(mask.shape)[:2], mask), seed)
    assert_allclose(grad, scattered[..., :-1].reshape(grad.shape), atol=1e-5)


def check_avg_pool(x, function, ref, *args, **kwargs):
    out, seed, grad = run(lambda x: function(x, *args, **kwargs), x)
    expected = ref(x.astype(np.float64), *args, **kwargs)
    assert_allclose(out, expected, atol=1e-6)
    # The map is linear, so the gradient is its transpose.
    assert_allclose((grad * x).sum(dtype=np.float64), (seed * expected).sum(), atol=1e-6 * np.sqrt(x.size) + 1e-5)


@pytest.mark.parametrize("shape", [(1, 1, 2, 2), (2, 3, 4, 10), (1, 2, 5, 33), (3, 1, 2, 70), (43, 7, 8, 16)])
@pytest.mark.parametrize("window", [(2, 2, 0), (3, 2, 1), (3, 2, 0), None])
def test_common_windows(isa, shape, window):
    window = window or (shape[2:], 1, 0)
    check_max_pool(normal(*shape), F.max_pool2d, max_ref, *window)
    check_avg_pool(normal(*shape), F.avg_pool2d, avg_ref, *window)


@given(data=st.data())
def test_any_window(isa, data):
    axes = data.draw(st.sampled_from([2, 3]))

    def integers(low, high, count=axes):
        return data.draw(st.lists(st.integers(low, high), min_size=count, max_size=count))

    sizes, kernel, stride, padding = integers(1, 12 // axes), integers(1, 4), integers(1, 3), integers(0, 2, 2 * axes)
    assume(all(sizes[i] + padding[2 * i] + padding[2 * i + 1] >= kernel[i] for i in range(axes)))
    channels, last = data.draw(st.sampled_from([1, 3, 8, 19])), data.draw(st.booleans())
    x = normal(2, *sizes, channels) if last else normal(2, channels, *sizes)
    x = x.astype(data.draw(st.sampled_from(["float32", "float64"])))
    spatial = "DHW"[-axes:]
    options = {"ceil_mode": data.draw(st.booleans()), "data_format": f"N{spatial}C" if last else f"NC{spatial}"}
    check_max_pool(x, getattr(F, f"max_pool{axes}d"), max_ref, kernel, stride, padding, **options)
    options["exclusive"] = data.draw(st.booleans())
    check_avg_pool(x, getattr(F, f"avg_pool{axes}d"), avg_ref, kernel, stride, padding, **options)


@given(st.tuples(*[st.integers(1, 9)] * 5))
def test_adaptive_windows(isa, sizes):
    x = normal(2, *sizes[:3])
    check_max_pool(x, F.adaptive_max_pool2d, adaptive_max_ref, sizes[3:])
    check_avg_pool(x, F.adaptive_avg_pool2d, adaptive_avg_ref, sizes[3:])


def test_channels_last_on_several_threads(isa):
    x = normal(3, 15, 14, 130)
    check_max_pool(x, F.max_pool2d, max_ref, 3, 2, 1, data_format="NHWC")
    check_avg_pool(x, F.avg_pool2d, avg_ref, 3, 2, 1, data_format="NHWC")
