import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sampan
import sampan.nn.functional as F
from sampan import _core, amp, nn

HALVES = [sampan.float16, sampan.bfloat16]


def network():
    return nn.Sequential(
        nn.Conv2D(2, 3, 3), nn.BatchNorm2D(3), nn.ReLU(), nn.Conv2DTranspose(3, 2, 2), nn.Flatten(), nn.LayerNorm(18),
        nn.Linear(18, 8), nn.GELU(), nn.Linear(8, 4),
    )  # fmt: skip


@pytest.mark.parametrize("half", HALVES)
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "hfhf"),
        ({"level": "O2"}, "hhhf"),
        ({"level": "O2", "use_promote": False}, "hhhh"),
        ({"level": "OD"}, "hfff"),
        ({"level": "O0"}, "ffff"),
        ({"enable": False}, "ffff"),
        ({"custom_black_list": ["matmul_v2"]}, "ffff"),
        ({"custom_black_list": "matmul_v2"}, "ffff"),
        ({"custom_white_list": {"elementwise_add", "softmax"}}, "hhhh"),
    ],
)
def test_which_operators_are_cast(half, options, expected):
    x = sampan.ones([2, 2])

    def compute(x):
        with amp.auto_cast(dtype=half, **options):
            y = x @ x
            return y, F.softmax(y), F.relu(y), y + x

    for function in (compute, sampan.jit.to_static(compute, full_graph=True)):
        assert [result.dtype for result in function(x)] == [half if c == "h" else sampan.float32 for c in expected]


def test_what_is_left_alone():
    x, results = sampan.ones([2, 2]), []
    with amp.auto_cast(level="O2", use_promote=False):
        results += [x.astype("float64") @ x.astype("float64"), x.reshape([4]), x.add_(x), (x * x).astype("float32")]
        thread = threading.Thread(target=lambda: results.append(x @ x))
        thread.start()
        thread.join()
        with amp.auto_cast(False):
            results.append(x @ x)
        assert sampan.is_autocast_enabled()
        assert sampan.concat([x, x * x]).dtype == sampan.float16
    assert [result.dtype for result in results] == [sampan.float64] + [sampan.float32] * 5
    assert not sampan.is_autocast_enabled()


def test_mixed_operands_meet():
    x = sampan.ones([2, 2])
    with amp.auto_cast():
        half = x @ x
        assert sampan.einsum("ij,jk", half, x).dtype == F.linear(half, x, x[0]).dtype == sampan.float16
        assert sampan.stack([half, x]).dtype == F.mse_loss(half, x).dtype == sampan.float32


def test_the_state_can_be_a_key():
    states = []
    for dtype in ("float16", "bfloat16", "float16"):
        with amp.auto_cast(dtype=dtype):
            assert amp.get_autocast_dtype() == dtype
            states.append(_core.autocast())
    assert states[0] is states[2] is not states[1]


def test_a_converted_function_follows_the_callers_state():
    layer, x = sampan.jit.to_static(nn.Linear(2, 2), full_graph=True), sampan.ones([1, 2])
    for dtype in [*HALVES, sampan.float32] * 2:
        with amp.auto_cast(dtype in HALVES, dtype=dtype):
            assert layer(x).dtype == dtype


def test_a_graph_keeps_the_dtypes_that_it_was_traced_with():
    layer, x = nn.Linear(3, 3), sampan.randn([2, 3])

    def exact(x):
        with amp.auto_cast(False):
            return layer(x) @ layer.weight

    expected = sampan.grad(exact(x), layer.weight)[0]
    with amp.auto_cast():
        assert_allclose(
            sampan.grad(sampan.jit.to_static(exact, full_graph=True)(x), layer.weight)[0].numpy(),
            expected.numpy(),
            rtol=1e-5,
        )


@pytest.mark.parametrize("half", HALVES)
@pytest.mark.parametrize("level", ["O1", "O2"])
def test_training(half, level):
    model, x, labels = network(), sampan.randn([8, 2, 4, 4]), sampan.randint(0, 4, [8])
    exact = model(x).numpy()
    optimizer = sampan.optimizer.Adam(0.02, parameters=model.parameters(), grad_clip=nn.ClipGradByGlobalNorm(5))
    model, optimizer = amp.decorate(model, optimizer, level, half)
    scaler = amp.GradScaler(init_loss_scaling=1024)
    for step in range(25):
        with amp.auto_cast(level=level, dtype=half):
            logits = model(x)
            loss = F.cross_entropy(logits, labels)
        if step == 0:
            assert logits.dtype == half
            assert_allclose(logits.astype("float32").numpy(), exact, atol=0.08)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
    assert float(loss) < 0.1
    assert model[0].weight.dtype == (half if level == "O2" else sampan.float32)
    assert model[1].weight.dtype == model[5].weight.dtype == sampan.float32


@pytest.mark.parametrize("make", [lambda: nn.LSTM(4, 4), lambda: nn.TransformerEncoderLayer(4, 2, 8, 0.0)])
@pytest.mark.parametrize("level", ["O1", "O2"])
def test_sequence_layers(make, level):
    layer, x = make(), sampan.randn([2, 3, 4])
    exact = layer(x)[0].numpy()
    with amp.auto_cast(level=level):
        out = amp.decorate(layer, level=level)(x)[0]
    assert_allclose(out.astype("float32").numpy(), exact, atol=0.02)
    out.sum().backward()
    assert all(param.grad.dtype == param.dtype for param in layer.parameters())


def test_decorate_options():
    model = network()
    optimizer = sampan.optimizer.SGD(1.0, model.parameters())
    amp.decorate(
        [model], [optimizer], "O2", save_dtype="float32", master_grad=True, excluded_layers=[nn.Conv2D, model[8]]
    )
    assert [model[i].weight.dtype == sampan.float16 for i in (0, 3, 6, 8)] == [False, True, True, False]
    assert {tensor.dtype for tensor in model.state_dict().values()} == {sampan.float32}
    for weight in (2048, 1):  # float16 cannot hold their sum
        (model[6].bias * weight).sum().backward()
    optimizer.step()
    assert model[6].bias.grad.tolist() == [2049] * 8
    assert optimizer.state_dict()["master_weights"][model[6].bias.name].tolist() == [-2049] * 8


def test_the_scale_follows_overflows():
    weight = sampan.create_parameter([1], "float32", is_bias=True)
    optimizer = sampan.optimizer.SGD(1.0, [weight])
    scaler, scales = amp.GradScaler(True, 8, 2, 0.25, incr_every_n_steps=2, decr_every_n_nan_or_inf=2), []
    for grad in [1, 1, np.inf, 1, np.nan, np.inf, 1]:
        scaled = scaler.scale((weight * grad).sum())
        scaled.backward()
        scaler.minimize(optimizer, scaled)
        optimizer.clear_grad()
        scales.append(scaler.state_dict()["scale"].item())
    assert scales == [8, 16, 16, 16, 16, 4, 4]
    assert weight.item() == -4
    resumed = amp.GradScaler()
    resumed.load_state_dict(scaler.state_dict())
    assert resumed.state_dict() == scaler.state_dict()


def test_gradients_are_unscaled_once():
    weight = sampan.create_parameter([1], "float32", is_bias=True)
    optimizer, scaler = sampan.optimizer.SGD(1.0, [weight]), amp.GradScaler()
    scaler.scale(weight.sum() * 3).backward()
    scaler.unscale_(optimizer)
    with pytest.raises(RuntimeError, match=r"unscale_\(\) has already"):
        scaler.unscale_(optimizer)
    scaler.step(optimizer)
    assert weight.item() == -3
    with pytest.raises(RuntimeError, match=r"step\(\) has already"):
        scaler.step(optimizer)
    assert amp.GradScaler(False).scale(weight) is weight


@pytest.mark.parametrize(
    "options", [{"level": "O3"}, {"dtype": "float32"}, {"custom_white_list": ["a"], "custom_black_list": ["a"]}]
)
def test_bad_settings(options):
    with pytest.raises(ValueError, match="auto_cast"):
        amp.auto_cast(**options)


def test_operator_statistics(capsys):
    x = sampan.ones([2, 2])
    with amp.debugging.collect_operator_stats(), amp.auto_cast(dtype="bfloat16"):
        (x @ x).exp()
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[3:-1]]
    assert rows == [["cast", *"0210"], ["exp", *"0010"], ["matmul", *"0100"]]


def test_numerics_checks(capsys):
    debugging, x = amp.debugging, sampan.to_tensor([1e5, 0.0, -4.0])
    counts, values = debugging.check_numerics(x, "op", "x", debugging.DebugMode.CHECK_ALL_FOR_OVERFLOW)
    assert (counts.tolist(), values.tolist()) == ([0, 0, 1], [1e5, -4, 33332])
    assert "tensor=x" in capsys.readouterr().out
    with pytest.raises(RuntimeError, match=r"output 0.*num_nan=1, num_inf=1"):
        debugging.check_layer_numerics(lambda self, x: x.log())(nn.Layer(), x)
    debugging.enable_tensor_checker(debugging.TensorCheckerConfig(True))
    try:
        with pytest.raises(RuntimeError, match="log"):
            x.log()
    finally:
        debugging.disable_tensor_checker()
    assert x.log().isnan().any()
