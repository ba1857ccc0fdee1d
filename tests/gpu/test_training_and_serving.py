"""Whole programs give on a card what they give on the CPU."""

import re
import subprocess
import sys

import numpy as np
import pytest

import sampan
from sampan import _core, inference, nn, static
from sampan.device import device_guard
from sampan.framework.mode import mode_guard
from tests.examples.test_train_and_serve import DEMO, write_data

pytestmark = pytest.mark.usefixtures("full_precision", "no_fallback")

STEPS = 6


def perceptron():
    return nn.Sequential(nn.Flatten(), nn.Linear(48, 16), nn.ReLU(), nn.Linear(16, 3))


def convolutional():
    layers = nn.Conv2D(3, 4, 3, padding=1, bias_attr=False), nn.BatchNorm2D(4), nn.ReLU(), nn.MaxPool2D(2)
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Linear(4, 3))


def encoder():
    layer = nn.TransformerEncoderLayer(16, 2, 8, dropout=0.0, activation="gelu")
    return nn.Sequential(nn.Flatten(2), layer, nn.Flatten(), nn.Linear(48, 3))


def batches():
    generator = np.random.default_rng(0)
    return [(generator.normal(size=(5, 3, 4, 4)).astype("float32"), generator.integers(0, 3, 5)) for _ in range(STEPS)]


def built(make):
    sampan.seed(0)
    with device_guard("cpu"):
        return make()


def train(net, place, make_optimizer=sampan.optimizer.Momentum, precision=None):
    optimizer = make_optimizer(0.01, parameters=net.parameters(), grad_clip=nn.ClipGradByGlobalNorm(1.0))
    scaler = sampan.amp.GradScaler(enable=precision == "float16", init_loss_scaling=128)
    losses = []
    for images, labels in batches():
        with sampan.amp.auto_cast(precision is not None, dtype=precision or "float16"):
            scores = net(sampan.to_tensor(images, place=place))
            loss = nn.functional.cross_entropy(scores, sampan.to_tensor(labels, place=place))
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
        losses.append(float(loss))
    return losses, optimizer


@pytest.mark.parametrize("convert", [False, True])
@pytest.mark.parametrize("make", [perceptron, convolutional, encoder])
def test_training(make, convert, gpu):
    with device_guard("cpu"):
        expected, _ = train(on_cpu := built(make), "cpu")
    net = built(make).to(gpu)
    losses, _ = train(sampan.jit.to_static(net, full_graph=True) if convert else net, gpu)
    np.testing.assert_allclose(losses, expected, rtol=1e-3)
    for got, wanted in zip(net.state_dict().values(), on_cpu.state_dict().values(), strict=True):
        assert got.place == gpu
        np.testing.assert_allclose(got.numpy(), wanted.numpy(), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("precision", ["float16", "bfloat16"])
def test_mixed_precision(precision, gpu):
    with device_guard("cpu"):
        expected, _ = train(built(perceptron), "cpu")
    np.testing.assert_allclose(train(built(perceptron).to(gpu), gpu, precision=precision)[0], expected, rtol=0.05)


@pytest.mark.parametrize("precision", [None, "bfloat16"])
@pytest.mark.parametrize("make", [perceptron, convolutional, encoder])
def test_each_pass_of_a_step_is_one_graph(make, precision, gpu):
    """A call that cannot be captured changes no result, so only this would show it on a real card."""
    net = sampan.jit.to_static(built(make).to(gpu), full_graph=True)
    train(net, gpu, precision=precision)
    before = _core.replays_of_thread()
    train(net, gpu, precision=precision)
    assert _core.replays_of_thread() - before == 2 * STEPS


def test_a_model_on_a_card_that_is_not_the_current_device(two_cards, tmp_path):
    expected, _ = train(built(perceptron), "cpu", sampan.optimizer.AdamW)
    losses, optimizer = train(built(perceptron).cuda(1), "gpu:1", sampan.optimizer.AdamW)
    np.testing.assert_allclose(losses, expected, rtol=1e-3)
    sampan.save(optimizer.state_dict(), str(tmp_path / "state"))
    optimizer.set_state_dict(sampan.load(str(tmp_path / "state")))
    assert {tensor.place for tensor in optimizer.state_dict().values()} == {sampan.CUDAPlace(1)}


def test_an_executor_runs_a_program_on_its_place():
    def losses_on(place):
        with mode_guard(True), static.program_guard(main := static.Program(), startup := static.Program()):
            net = perceptron()
            scores = net(static.data("images", [None, 3, 4, 4]))
            loss = nn.functional.cross_entropy(scores, static.data("labels", [None], "int64"))
            sampan.optimizer.Adam(0.01).minimize(loss)
        executor = static.Executor(place)
        with static.scope_guard(static.Scope()):
            sampan.seed(0)
            executor.run(startup)
            losses = [executor.run(main, {"images": x, "labels": y}, [loss])[0] for x, y in batches()]
        assert net[1].weight.place == place
        return losses

    np.testing.assert_allclose(losses_on(sampan.CUDAPlace(0)), losses_on(sampan.CPUPlace()), rtol=1e-3)


@pytest.mark.parametrize("make", [convolutional, encoder])
def test_a_model_saved_on_a_card_is_served_anywhere(make, tmp_path):
    net, prefix, last = built(make), str(tmp_path / "model"), sampan.device.cuda.device_count() - 1
    net.eval()
    expected = [net(sampan.to_tensor(images)).numpy() for images, _ in batches()]
    card = sampan.set_device("gpu:0")
    sampan.jit.save(net.to(card), prefix, [static.InputSpec([None, 3, 4, 4])])
    loaded = sampan.jit.load(prefix)
    assert {weight.place for weight in loaded.parameters()} == {card}

    config = inference.Config(f"{prefix}.json", f"{prefix}.pdiparams")
    on_cpu = inference.create_predictor(config)
    config.enable_use_gpu(100, last)
    assert (config.use_gpu(), config.gpu_device_id()) == (True, last)
    on_card = inference.create_predictor(config)
    for (images, _), wanted in zip(batches(), expected, strict=True):
        given = sampan.to_tensor(images)
        results = loaded(given), on_cpu.run([given])[0], on_card.run([given])[0]
        assert [result.get_device() for result in results] == [0, -1, last]
        on_card.get_input_handle(on_card.get_input_names()[0]).copy_from_cpu(images)
        on_card.run()
        for result in (*results, on_card.get_output_handle(on_card.get_output_names()[0]).copy_to_cpu()):
            np.testing.assert_allclose(result, wanted, rtol=1e-3, atol=1e-4)
    reserved = sampan.device.cuda.memory_reserved(last)
    assert on_card.try_shrink_memory() >= reserved - sampan.device.cuda.memory_reserved(last) > 0


class Looping(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.again = nn.Linear(48, 8), nn.Linear(8, 8)

    def forward(self, x):
        y = self.first(x.flatten(1))
        for _ in range(sampan.to_tensor(2)):
            y = y + nn.functional.relu(self.again(y))
        return y if x.sum() > 0 else self.again(y)


@pytest.mark.parametrize(("precision", "error"), [("Half", 2**-8), ("Bfloat16", 2**-5)])
@pytest.mark.parametrize("make", [convolutional, encoder, Looping])
def test_a_predictor_in_half_precision(make, precision, error, tmp_path):
    net, prefix = built(make), str(tmp_path / "model")
    net.eval()
    sampan.jit.save(net, prefix, [static.InputSpec([None, 3, 4, 4])])
    config = inference.Config(f"{prefix}.json", f"{prefix}.pdiparams")
    config.enable_use_gpu(100, 0, inference.PrecisionType[precision])
    predictor = inference.create_predictor(config)
    for images, _ in batches():
        given = sampan.to_tensor(images)
        [result], wanted = predictor.run([given]), net(given).numpy()
        assert result.dtype == sampan.float32
        assert error / 256 < np.abs(result.numpy() - wanted).max() / np.abs(wanted).max() < error


class Masked(nn.Layer):
    def forward(self, x, mask):
        return nn.functional.scaled_dot_product_attention(x, x, x, mask)


@pytest.mark.parametrize(("passes", "attentions"), [("", 1), ("-narrow", 0)])
def test_a_predictor_in_half_precision_takes_a_mask_of_large_numbers(
    counted, monkeypatch, passes, attentions, tmp_path
):
    monkeypatch.setenv("SAMPAN_PASSES", passes)
    prefix, lowest = str(tmp_path / "model"), np.finfo("float32").min
    x, mask = sampan.randn([1, 3, 2, 8]), sampan.to_tensor([[0, 0, lowest], [0, -1e9, 0], [lowest] * 3], "float32")
    sampan.jit.save(Masked(), prefix, [static.InputSpec(x.shape), static.InputSpec(mask.shape)])
    config = inference.Config(f"{prefix}.json", f"{prefix}.pdiparams")
    config.enable_use_gpu(100, 0, inference.PrecisionType.Half)
    result = inference.create_predictor(config).run([x, mask])[0].numpy()
    np.testing.assert_allclose(result[:, :2], Masked()(x, mask).numpy()[:, :2], atol=1e-2)
    assert np.isfinite(result).all() and counted("cudnn attentions") == attentions


def test_a_precision_that_the_predictor_would_ignore_is_refused():
    with pytest.raises(ValueError, match="Float32, Half or Bfloat16"):
        inference.Config().enable_use_gpu(100, 0, inference.PrecisionType.Int8)


def test_a_predictor_raises_for_bad_data_in_the_run_that_has_it(tmp_path):
    prefix = str(tmp_path / "model")
    sampan.jit.save(nn.Sequential(nn.Embedding(3, 4), nn.Linear(4, 2)), prefix, [static.InputSpec([1], "int64")])
    config = inference.Config(f"{prefix}.json", f"{prefix}.pdiparams")
    config.enable_use_gpu(100, 0)
    predictor = inference.create_predictor(config)
    for _ in range(4):
        predictor.run([sampan.to_tensor([1])])
    with pytest.raises(ValueError, match="is 7"):
        predictor.run([sampan.to_tensor([7])])


def test_the_demo(tmp_path):
    write_data(tmp_path)
    command = [sys.executable, "-W", "error::RuntimeWarning", DEMO, "--device=gpu", f"--data={tmp_path}", "--epochs=12"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert re.findall(r"(\w+) +accuracy 100", done.stdout) == ["eager", "to_static", "predictor"]
