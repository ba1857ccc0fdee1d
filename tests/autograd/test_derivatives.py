import numpy as np
import pytest
from numpy.testing import assert_allclose

import sampan
from sampan import _core, nn
from sampan.autograd import hessian, jacobian, saved_tensors_hooks
from sampan.distributed.fleet.recompute import recompute_sequential
from sampan.distributed.fleet.utils import recompute
from sampan.static import InputSpec


def variable(*shape):
    return sampan.to_tensor(np.random.randn(*shape), "float64", stop_gradient=False)


@pytest.mark.parametrize(
    "key", [np.s_[:], 1, np.s_[:, 1], np.s_[:, -1, 2], np.s_[1:, ::-1, 0], np.s_[..., 0], np.s_[:, :0]]
)
def test_batched_jacobian(key):
    x, weight = variable(4, 3), np.random.randn(3, 2)
    matrix = jacobian((x @ sampan.to_tensor(weight)).sin(), x, batch_axis=0)
    expected = np.cos(x.numpy() @ weight)[:, :, None] * weight.T
    assert matrix.shape == [4, 2, 3]
    assert_allclose(matrix[key].numpy(), expected[key], strict=True)
    assert_allclose(np.asarray(matrix), expected, strict=True)
    assert_allclose((1 - matrix * matrix).numpy(), 1 - expected**2)


def test_only_the_rows_that_are_read_are_computed():
    x, calls = variable(3), []
    inner = x * 1
    inner.register_hook(calls.append)
    matrix = jacobian(inner * inner, x)
    assert matrix[1, 1].item() == matrix[1][1].item() == 2 * x[1].item()
    assert len(calls) == 1


def test_sequences_scalars_and_unused_inputs():
    x, scale = variable(2), variable()
    (by_x, by_scale), (_, unused) = jacobian([x * scale, x.sum()], [x, scale])
    assert_allclose(by_x.numpy(), np.eye(2) * scale.item())
    assert_allclose(by_scale.numpy(), x.numpy())
    assert unused.tolist() == 0
    (xx, xs), (_, ss) = hessian((x**3).sum() * scale, [x, scale])
    assert_allclose(xx.numpy(), np.diag(6 * x.numpy() * scale.item()))
    assert_allclose(xs.numpy(), 3 * x.numpy() ** 2)
    assert ss.tolist() == 0
    with pytest.raises(ValueError, match="one number"):
        hessian(x * x, x)
    with pytest.raises(ValueError, match="0 or 1"):
        jacobian(variable(2, 2), x)


def test_third_derivatives_eagerly_and_in_a_graph():
    def third(x):
        u = (x[:, :1] * x[:, 1:]).tanh()
        return jacobian(hessian(u, x, 0)[:, 0, 0], x, 0)[:, 0]

    x = variable(5, 2)
    t = np.tanh(x.numpy().prod(1))
    spec = InputSpec([None, 2], "float64", stop_gradient=False)
    for function in (third, sampan.jit.to_static(third, [spec], full_graph=True)):
        assert_allclose(function(x).numpy(), (1 - t**2) * (6 * t**2 - 2) * x.numpy()[:, 1] ** 3)


def test_saved_tensors_hooks():
    x, kept = variable(3), []

    def pack(tensor):
        kept.append(tensor.numpy().copy())
        return len(kept) - 1

    with saved_tensors_hooks(pack, lambda number: sampan.to_tensor(kept[number])):
        y = x.sin()
    z = y * y
    assert len(kept) == 1
    (slope,) = sampan.grad(z, x, create_graph=True)
    assert_allclose(sampan.grad(slope, x)[0].numpy(), 2 * np.cos(2 * x.numpy()))


@pytest.mark.parametrize(("unpack", "error"), [(lambda x: x[:1], ValueError), (lambda x: None, TypeError)])
def test_a_hook_must_give_the_tensor_back(unpack, error):
    with saved_tensors_hooks(lambda x: x, unpack):
        y = variable(3).exp()
    with pytest.raises(error):
        y.backward()


def deep_network():
    return nn.Sequential(*[layer for _ in range(3) for layer in (nn.Linear(64, 64), nn.Dropout(0.3), nn.Tanh())])


@pytest.mark.parametrize(
    "wrapped",
    [
        recompute,
        lambda model, x: recompute(lambda x: recompute(model[3:], model[:3](x)), x=x, use_reentrant=False),
        lambda model, x: recompute_sequential({"segments": 3}, model, x),
    ],
)
def test_recompute_gives_the_same_gradients_in_less_memory(wrapped):
    model, x, results = deep_network(), sampan.randn([512, 64]), []
    for run in (model, lambda x: wrapped(model, x)):
        sampan.seed(1)
        before = _core.memory_statistics()["live_bytes"]
        with sampan.amp.auto_cast(dtype="bfloat16"):
            loss = run(x).sum()
        held = _core.memory_statistics()["live_bytes"] - before
        sampan.rand([1])
        sampan.grad(loss, model.parameters(), retain_graph=True)
        results.append((held, [grad.numpy() for grad in [*sampan.grad(loss, model.parameters()), sampan.rand([3])]]))
    assert results[1][0] < 0.8 * results[0][0]
    for got, expected in zip(results[1][1], results[0][1], strict=True):
        assert_allclose(got, expected)


def test_recompute_of_and_in_a_converted_function():
    model, x = deep_network().eval(), sampan.randn([2, 64])
    expected = sampan.grad(model(x), model[0].weight)[0].numpy()
    around = sampan.jit.to_static(lambda x: recompute(model, x), full_graph=True)
    for out in (around(x), recompute(around, x)):
        assert_allclose(sampan.grad(out, model[0].weight)[0].numpy(), expected, atol=1e-6)


def test_recompute_notices_changes():
    x = variable(3) * 1
    y = recompute(lambda x: (x + 1).exp(), x)
    x.add_(x)
    with pytest.raises(RuntimeError, match="inplace"):
        y.backward()
    functions = iter([sampan.exp, sampan.clone])
    with pytest.raises(RuntimeError, match="same both times"):
        recompute(lambda x: next(functions)(x), x).backward()
