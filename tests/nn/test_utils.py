import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sampan
import sampan.nn.functional as F
from sampan import nn
from sampan.nn import initializer
from sampan.static import InputSpec
from tests.ops.gradients import check_against_finite_differences


@pytest.mark.parametrize(
    ("dim", "axes", "shape"), [(0, (1, 2), [3]), (-2, (0, 2), [2]), (None, None, []), (-1, None, [])]
)
def test_weight_norm(dim, axes, shape):
    layer, x = nn.Conv1D(2, 3, 4), sampan.randn([1, 2, 5])
    weight, before = layer.weight.numpy().copy(), layer(x).numpy()
    nn.utils.weight_norm(layer, dim=dim)
    assert list(layer.state_dict()) == ["bias", "weight_v", "weight_g"]
    assert layer.weight_g.shape == shape
    assert_allclose(layer.weight_g.numpy(), np.sqrt((weight**2).sum(axes)), rtol=1e-5)

    layer.weight_v.set_value(weight * 3)
    layer.weight_g.set_value(layer.weight_g * 2)
    layer(x).sum().backward()
    assert_allclose((layer.weight_v.grad.numpy() * weight).sum(axes), 0, atol=1e-5)  # its length has no effect
    for candidate in (copy.deepcopy(layer), nn.utils.remove_weight_norm(layer)):
        assert_allclose(candidate(x).numpy(), 2 * before, atol=1e-5)
    assert list(layer.state_dict()) == ["bias", "weight"]
    with pytest.raises(ValueError, match="not found"):
        nn.utils.remove_weight_norm(layer)


@pytest.mark.parametrize(("make", "dim"), [(lambda: nn.Conv1D(2, 3, 4), 0), (lambda: nn.Conv1DTranspose(2, 3, 4), 1)])
def test_spectral_norm(make, dim):
    layer, x = nn.utils.spectral_norm(make(), n_power_iterations=20), sampan.randn([1, 2, 5])
    assert list(layer.state_dict()) == ["bias", "weight_orig", "weight_u", "weight_v"]
    sum(layer(x).sum() for _ in range(5)).backward()
    assert np.linalg.norm(np.moveaxis(layer.weight.numpy(), dim, 0).reshape(3, -1), 2) == pytest.approx(1, rel=1e-3)
    u = layer.weight_u.numpy().copy()
    layer.weight_orig.set_value(sampan.randn(layer.weight_orig.shape))
    layer.eval()(x)
    assert_array_equal(layer.weight_u.numpy(), u)
    with pytest.raises(RuntimeError, match="two spectral_norm"):
        nn.utils.spectral_norm(layer)


@pytest.mark.parametrize("reparameterise", [nn.utils.weight_norm, nn.utils.spectral_norm])
def test_derived_weights_convert_and_save(reparameterise, tmp_path):
    eager, x = nn.Sequential(reparameterise(nn.Linear(3, 2))), sampan.randn([4, 3])
    converted = sampan.jit.to_static(copy.deepcopy(eager), full_graph=True)
    for _ in range(2):
        got, expected = (sampan.grad(model(x).square().sum(), model.parameters()) for model in (converted, eager))
        for a, b in zip(got, expected, strict=True):
            assert_allclose(a.numpy(), b.numpy(), rtol=1e-4, atol=1e-5)
    sampan.jit.save(eager.eval(), str(tmp_path / "model"), [InputSpec([None, 3])])
    assert eager[0].weight.numpy().shape == (3, 2)
    assert_allclose(sampan.jit.load(str(tmp_path / "model"))(x).numpy(), eager(x).numpy(), atol=1e-5)


def test_spectral_norm_layer():
    layer, weight = nn.SpectralNorm([2, 3, 2], 1, 200, dtype="float64"), np.random.randn(2, 3, 2)
    tensor = sampan.to_tensor(weight, stop_gradient=False)
    assert_allclose(layer(tensor).numpy(), weight / np.linalg.norm(weight.swapaxes(0, 1).reshape(3, 4), 2))
    check_against_finite_differences(lambda tensors: layer(*tensors), [tensor], 1)


@pytest.mark.parametrize("order", [1, 2, 3, np.inf])
def test_clipping(order):
    layer = nn.Linear(3, 2)
    layer(sampan.randn([5, 3])).square().sum().backward()

    def flat():
        return np.concatenate([param.grad.numpy().ravel() for param in layer.parameters()])

    before, norm = flat(), np.linalg.norm(flat(), order)
    for limit, expected in [(1e6, before), (0.5, before * 0.5 / norm)]:
        assert float(nn.utils.clip_grad_norm_(layer.parameters(), limit, order)) == pytest.approx(norm)
        assert_allclose(flat(), expected, rtol=1e-5)
    nn.utils.clip_grad_value_(layer.parameters(), 0.05)
    assert_allclose(flat(), expected.clip(-0.05, 0.05), rtol=1e-5)
    layer.bias.grad.detach()[0] = np.inf
    with pytest.raises(RuntimeError, match="is inf"):
        nn.utils.clip_grad_norm_(layer.bias, 1, order, error_if_nonfinite=True)


def test_parameters_as_a_vector():
    layer = nn.Linear(2, 2)
    nn.utils.vector_to_parameters(sampan.arange(6.0), layer.parameters())
    assert (layer.weight.tolist(), layer.bias.tolist()) == ([[0, 1], [2, 3]], [4, 5])
    assert nn.utils.parameters_to_vector(layer.parameters()).tolist() == list(range(6))
    with pytest.raises(ValueError, match=r"shape \[6\]"):
        nn.utils.vector_to_parameters(sampan.ones([5]), layer.parameters())


@pytest.mark.parametrize("shape", [[3, 2, 4], [5, 2]])
def test_orthogonal(shape):
    matrix = nn.init.orthogonal_(sampan.empty(shape), 2).numpy().reshape(shape[0], -1)
    assert_allclose(np.linalg.svd(matrix, compute_uv=False), 2, rtol=1e-5)


def test_dirac_passes_its_input_on():
    x = sampan.randn([1, 4, 5, 5])
    assert_allclose(F.conv2d(x, nn.init.dirac_(sampan.empty([4, 2, 3, 3]), 2), padding=1, groups=2).numpy(), x.numpy())


@pytest.mark.parametrize("factor", [2, 3])
def test_bilinear_interpolates(factor):
    layer = nn.Conv2DTranspose(1, 1, 2 * factor - factor % 2, factor, factor // 2, weight_attr=initializer.Bilinear())
    plane = np.add.outer(np.arange(4), 10 * np.arange(4)).astype("float32")
    places = ((np.arange(4 * factor) + 0.5) / factor - 0.5)[1:-1]
    inner = layer(sampan.to_tensor(plane[None, None])).numpy()[0, 0, 1:-1, 1:-1]
    assert_allclose(inner, np.add.outer(places, 10 * places), atol=1e-5)


@pytest.mark.parametrize(
    ("fill", "mean", "std"),
    [
        (nn.init.ones_, 1, 0),
        (nn.init.zeros_, 0, 0),
        (nn.init.eye_, 0.005, np.sqrt(0.005 * 0.995)),
        (lambda x: nn.init.uniform_(x, 1, 4), 2.5, np.sqrt(0.75)),
        (lambda x: nn.init.normal_(x, 1, 2), 1, 2),
        (lambda x: nn.init.trunc_normal_(x, a=0, b=9), np.sqrt(2 / np.pi), np.sqrt(1 - 2 / np.pi)),
        (lambda x: nn.init.xavier_uniform_(x, 3), 0, 3 * np.sqrt(2 / 250)),
        (nn.init.xavier_normal_, 0, np.sqrt(2 / 250)),
        (nn.init.kaiming_normal_, 0, 0.2),
        (lambda x: nn.init.kaiming_uniform_(x, 1, "fan_out"), 0, np.sqrt(1 / 200)),
        (initializer.MSRAInitializer(False), 0, 0.2),
        (initializer.XavierInitializer(), 0, np.sqrt(2 / 250)),
        (initializer.NormalInitializer(loc=1, scale=2), 1, 2),
    ],
)
def test_fills(fill, mean, std):
    weight = nn.Linear(50, 200).weight
    fill(weight)
    assert weight.numpy().mean() == pytest.approx(mean, abs=0.04 * std)
    assert weight.numpy().std() == pytest.approx(std, rel=0.03)


def test_lazy_guard():
    with sampan.LazyGuard():
        layer = nn.Linear(2, 2, initializer.Constant(3))
    assert not any(param._is_initialized() for param in layer.parameters())
    layer.weight.initialize()
    layer.bias.set_value(sampan.ones([2]))
    assert all(param._is_initialized() for param in [*layer.parameters(), nn.Linear(1, 1).weight])
    assert layer(sampan.ones([2])).tolist() == [7, 7]
