import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sampan
from sampan import incubate, nn
from sampan.incubate import autograd
from sampan.incubate.nn import FusedBiasDropoutResidualLayerNorm, FusedDropoutAdd, FusedLinear, FusedMultiHeadAttention
from sampan.incubate.optimizer.functional import minimize_bfgs, minimize_lbfgs


def product(a, b):
    return a @ b, a.sum()


def test_products_with_the_jacobian():
    a, b, da, db = (sampan.to_tensor(np.random.randn(2, 2)) for _ in range(4))
    for jvp in (autograd.jvp, sampan.jit.to_static(autograd.jvp, full_graph=True)):
        (value, _), (change, total) = jvp(product, [a, b], [da, db])
        assert_allclose(value.numpy(), a.numpy() @ b.numpy())
        assert_allclose(change.numpy(), da.numpy() @ b.numpy() + a.numpy() @ db.numpy())
        assert_allclose(total.numpy(), da.numpy().sum())
    _, (by_first, by_second) = autograd.vjp(sampan.matmul, [a, a], da)
    assert_allclose(by_first.numpy(), da.numpy() @ a.numpy().T)
    assert_allclose(by_second.numpy(), a.numpy().T @ da.numpy())
    assert a.stop_gradient
    with pytest.raises(RuntimeError, match="v must have"):
        autograd.vjp(product, [a, b], da)


def test_matrices_of_derivatives():
    a, b = np.random.randn(2, 2, 2)
    matrix = autograd.Jacobian(product, [sampan.to_tensor(a), sampan.to_tensor(b)])
    expected = np.block([[np.kron(np.eye(2), b.T), np.kron(a, np.eye(2))], [np.ones(4), np.zeros(4)]])
    assert matrix.shape == (5, 8)
    assert_allclose(matrix[:].numpy(), expected)
    batched = autograd.Hessian(lambda x: (x**3).sum(1), sampan.to_tensor(a), is_batched=True)
    assert_allclose(batched[:].numpy(), 6 * a[:, None] * np.eye(2))


def test_switches(tmp_path):
    autograd.enable_prim()
    assert autograd.prim_enabled()
    autograd.disable_prim()
    assert not autograd.prim_enabled()
    (tmp_path / "tune.json").write_text(json.dumps({"kernel": {}, "kernal": {}}))
    with pytest.raises(ValueError, match="kernal"):
        incubate.autotune.set_config(tmp_path / "tune.json")


@pytest.mark.parametrize("minimize", [minimize_bfgs, minimize_lbfgs])
@pytest.mark.parametrize("estimate", [None, np.diag([0.5, 0.25])])
def test_minimize(minimize, estimate):
    converged, calls, position, value, slopes, *inverse = minimize(
        lambda x: 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2,
        sampan.to_tensor([-1.2, 1], "float64"),
        initial_inverse_hessian_estimate=None if estimate is None else sampan.to_tensor(estimate),
        dtype="float64",
    )
    assert converged
    assert 20 < calls < 100
    assert_allclose([*position.numpy(), value.item(), *slopes.numpy()], [1, 1, 0, 0, 0], atol=1e-5)
    for matrix in inverse:
        assert_allclose(matrix.numpy(), np.linalg.inv([[802, -400], [-400, 200]]), rtol=0.05)


# The values that these two expect are Paddle's.
def test_look_ahead():
    weight, seen, state = sampan.create_parameter([1], "float32", is_bias=True), [], None
    for _ in range(5):
        optimizer = incubate.LookAhead(sampan.optimizer.SGD(1.0, [weight]), 0.5, 2)
        if state:
            optimizer.set_state_dict(state)
        weight.sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        seen.append(weight.item())
        state = optimizer.state_dict()
    assert seen == [-1, -1.5, -2.5, -2.5, -3.5]


def test_model_average():
    weight, seen = sampan.create_parameter([1], "float32"), []
    average = incubate.ModelAverage(0.5, [weight], 2, 4)
    for value in range(1, 14):
        weight.set_value(np.float32([value]))
        weight.sum().backward()
        average.step()
        with average.apply():
            seen.append(weight.item())
        assert weight.item() == value
    assert seen == [1, 1.5, 2, 3.5, 4, 4.5, 6, 6.5, 7, 7.5, 9.5, 10, 10.5]


@pytest.mark.parametrize("normalize_before", [False, True])
def test_the_fused_encoder_layer_is_the_plain_one(normalize_before):
    plain = nn.TransformerEncoderLayer(8, 2, 6, activation="gelu", normalize_before=normalize_before).eval()
    for param in plain.parameters():
        nn.init.normal_(param, std=0.5)
    parts = plain.self_attn.q_proj, plain.self_attn.k_proj, plain.self_attn.v_proj
    weights = [
        sampan.stack([part.weight.T for part in parts]).reshape([3, 2, 4, 8]),
        sampan.stack([part.bias for part in parts]).reshape([3, 2, 4]),
        *nn.LayerList([plain.self_attn.out_proj, plain.norm1, plain.linear1, plain.linear2, plain.norm2]).parameters(),
    ]
    fused = incubate.nn.FusedTransformerEncoderLayer(8, 2, 6, activation="gelu", normalize_before=normalize_before)
    fused.eval().load_state_dict(dict(zip(fused.state_dict(), weights, strict=True)))
    x, mask = sampan.randn([2, 3, 8]), sampan.to_tensor(np.tri(3, dtype=bool))
    assert_allclose(fused(x, mask).numpy(), plain(x, mask).numpy(), atol=2e-5)
    _, cache = fused(x[:, :2], None, sampan.zeros([2, 2, 2, 0, 4]))
    assert_allclose(fused(x[:, 2:], None, cache)[0].numpy(), plain(x, mask)[:, 2:].numpy(), atol=2e-5)


def test_small_layers():
    x = sampan.randn([2, 3, 4])
    linear = FusedLinear(4, 5, transpose_weight=True)
    assert_allclose(linear(x).numpy(), x.numpy() @ linear.weight.numpy().T, atol=1e-6)
    assert set(FusedDropoutAdd()(sampan.ones([50]), sampan.ones([50])).tolist()) == {1, 3}
    assert_allclose(FusedBiasDropoutResidualLayerNorm(4).eval()(x, x).numpy(), nn.LayerNorm(4)(2 * x).numpy())
    usual, transposed = (
        FusedMultiHeadAttention(4, 2).eval(),
        FusedMultiHeadAttention(4, 2, transpose_qkv_wb=True).eval(),
    )
    transposed.qkv_weight.set_value(usual.qkv_weight.reshape([12, 4]).T)
    transposed.linear_weight.set_value(usual.linear_weight)
    assert_allclose(transposed(x).numpy(), usual(x).numpy(), atol=1e-5)


def test_graph_functions_under_their_first_names():
    row, bounds, nodes = sampan.to_tensor([2, 1, 0, 2]), sampan.to_tensor([0, 2, 4, 4]), sampan.to_tensor([1])
    neighbors, count = incubate.graph_sample_neighbors(row, bounds, nodes)
    assert (neighbors.tolist(), count.tolist()) == ([0, 2], [2])
    assert [part.tolist() for part in incubate.graph_reindex(nodes, neighbors, count)] == [[1, 2], [0, 0], [1, 0, 2]]
    two_kinds = incubate.graph_reindex(nodes, sampan.to_tensor([5, 1, 7]), sampan.to_tensor([1, 2]))
    assert [part.tolist() for part in two_kinds] == [[1, 0, 2], [0, 0, 0], [1, 5, 7]]
