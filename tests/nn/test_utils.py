import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sampan
from sampan import nn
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


def test_a_weight_that_a_cell_computes_with_is_derived_on_the_cell():
    with pytest.warns(UserWarning, match="also holds 'weight_hh_l0'"):
        nn.utils.weight_norm(nn.GRU(2, 3), "weight_hh_l0")
    layer = nn.GRU(2, 3)
    cell = nn.utils.weight_norm(layer[0].cell, "weight_hh")
    layer(sampan.ones([1, 2, 2]))[0].sum().backward()
    assert cell.weight_hh_g.grad.any()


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
