"""Where a loss's gradient is not that of its value, and the losses that hold weights."""

import numpy as np
import pytest

import sampan
from sampan import nn
from sampan.nn import functional as F
from sampan.static import InputSpec

LABELS, STEPS, LENGTHS = (sampan.to_tensor(item) for item in ([[1, 2], [2, 2]], [5, 3], [2, 1]))


def value_and_gradient(function, x):
    x = sampan.to_tensor(x.numpy(), stop_gradient=False)
    loss = function(x)
    return loss.item(), sampan.grad(loss, x)[0].numpy()


@pytest.mark.parametrize("converted", [False, True])
@pytest.mark.parametrize(
    "loss",
    [
        F.binary_cross_entropy,
        F.binary_cross_entropy_with_logits,
        lambda x, label: F.binary_cross_entropy_with_logits(x, x.detach(), pos_weight=label),
        F.log_loss,
        lambda x, label: F.cross_entropy(x, label, soft_label=True),
        lambda x, label: F.cross_entropy(x, label, soft_label=True, use_softmax=False),
        lambda x, label: F.cross_entropy(x, label, label_smoothing=0.1),
        lambda x, label: F.softmax_with_cross_entropy(x, label, soft_label=True),
    ],
)
def test_a_label_made_from_the_prediction_is_a_constant_to_a_cross_entropy(loss, converted):
    def against_itself(x):
        return loss(x, F.softmax(3 * x)).sum()

    x = sampan.to_tensor([[0.1, 0.6, 0.3], [0.8, 0.4, 0.5]])
    label = F.softmax(3 * x)
    function = sampan.jit.to_static(against_itself, full_graph=True) if converted else against_itself
    expected = value_and_gradient(lambda x: loss(x, label).sum(), x)[1]
    np.testing.assert_allclose(value_and_gradient(function, x)[1], expected, atol=1e-6)


def test_the_focal_loss_reaches_its_label_through_the_factors_alone():
    logit, alpha, label = 0.7, 0.25, 0.4
    p = 1 / (1 + np.exp(-logit))
    entropy = -label * np.log(p) - (1 - label) * np.log(1 - p)
    share, wrong = alpha * label + (1 - alpha) * (1 - label), label * (1 - p) + (1 - label) * p
    expected = entropy * ((2 * alpha - 1) * wrong**2 + share * 2 * wrong * (1 - 2 * p))
    _, grad = value_and_gradient(
        lambda y: F.sigmoid_focal_loss(sampan.to_tensor([logit]), y), sampan.to_tensor([label])
    )
    np.testing.assert_allclose(grad, expected, rtol=1e-5)


def test_ctc_norm_by_times_scales_only_the_gradient():
    x = sampan.randn([5, 2, 3])
    plain, scaled = (
        value_and_gradient(lambda x, on=on: nn.CTCLoss()(x, LABELS, STEPS, LENGTHS, on), x) for on in (False, True)
    )
    assert plain[0] == scaled[0]
    np.testing.assert_allclose(scaled[1] * [[5], [3]], plain[1], atol=1e-6)


def test_ctc_zero_infinity():
    x = sampan.zeros([5, 2, 3])
    x[:, 0, 1] = -np.inf
    assert F.ctc_loss(x, LABELS, STEPS, LENGTHS).item() == np.inf
    loss, grad = value_and_gradient(lambda x: nn.CTCLoss(0, "sum", True)(x, LABELS, STEPS, LENGTHS), x)
    np.testing.assert_allclose(loss, -np.log(6 / 27), rtol=1e-6)  # six of the paths of three steps spell one label
    assert not grad[:, 0].any()


def test_fastemit_scales_the_gradient_of_labels():
    x = sampan.randn([2, 5, 3, 3])
    plain, fast = (value_and_gradient(lambda x, k=k: nn.RNNTLoss(0, k)(x, LABELS, STEPS, LENGTHS), x) for k in (0, 0.5))
    assert plain[0] == fast[0]
    np.testing.assert_allclose(fast[1], plain[1] * [1, 1.5, 1.5], atol=1e-6)


@pytest.mark.parametrize("label", [np.eye(3, dtype="int64"), np.ones((3, 1), "float32")])
def test_smoothing_refuses_the_same_labels_in_a_graph_of_unknown_sizes(label):
    def loss(x, label):
        return F.cross_entropy(x, label, label_smoothing=0.1)

    specs = [InputSpec([None, None]), InputSpec([None, None], label.dtype.name)]
    for function in (loss, sampan.jit.to_static(loss, input_spec=specs, full_graph=True)):
        with pytest.raises(ValueError, match="shape"):
            function(sampan.rand([3, 3]), sampan.to_tensor(label))


@pytest.mark.parametrize("gamma", [0.01, 0.5])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_focal_loss_of_a_sure_answer_has_no_gradient(gamma, dtype):
    logits, label = sampan.to_tensor([16, 95, 800, -800], dtype), sampan.to_tensor([1, 1, 1, 0], dtype)
    loss, grad = value_and_gradient(lambda x: F.sigmoid_focal_loss(x, label, gamma=gamma), logits)
    np.testing.assert_allclose([loss, *grad], 0, atol=1e-6)


def test_the_gamma_of_a_focal_loss_may_be_a_value_of_a_graph():
    def loss(x, gamma):
        return F.sigmoid_focal_loss(x, sampan.ones([1]), alpha=1.0, gamma=gamma)

    result = sampan.jit.to_static(loss, full_graph=True)(sampan.zeros([1]), sampan.to_tensor(2.0))
    assert result.item() == pytest.approx(np.log(2) / 4)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_cosine_with_a_zero_vector_has_the_gradient_of_its_bound(dtype):
    other = sampan.to_tensor([[1, 2]], dtype)
    cosine, grad = value_and_gradient(lambda x: F.cosine_similarity(x, other).sum(), sampan.zeros([1, 2], dtype))
    np.testing.assert_allclose([cosine, *np.ravel(grad)], [0, 1e8, 2e8], rtol=1e-6)


def test_cosines_of_long_vectors():
    a, b = sampan.to_tensor([[3e12, 4e12]]), sampan.to_tensor([[1e12, 0]])
    assert F.cosine_similarity(a, b).item() == pytest.approx(0.6)
    assert F.cosine_embedding_loss(a, b, sampan.to_tensor([1])).item() == pytest.approx(0.4)


def test_adaptive_softmax_is_a_distribution_and_trains_its_tails():
    x, label = sampan.randn([7, 8]), sampan.arange(7)
    layer = nn.AdaptiveLogSoftmaxWithLoss(8, 7, [2, 4], div_value=2.0, head_bias=True)
    logs = layer.log_prob(x).numpy()
    out, loss = layer(x, label)
    np.testing.assert_allclose(np.exp(logs).sum(1), 1, rtol=1e-5)
    np.testing.assert_allclose(out.numpy(), logs.diagonal(), atol=1e-5)
    assert layer.predict(x).tolist() == logs.argmax(1).tolist()
    loss.backward()
    assert [p.grad.shape for p in layer.parameters()] == [[8, 4], [4], [8, 4], [4, 2], [8, 2], [2, 3]]


def test_hierarchical_sigmoid_over_a_full_tree_is_a_distribution():
    losses = nn.HSigmoidLoss(3, np.int64(4))(sampan.randn([1, 3]).tile([4, 1]), sampan.arange(4))
    np.testing.assert_allclose(np.exp(-losses.numpy()).sum(), 1, rtol=1e-5)
