"""The expected numbers are PaddlePaddle 3.3.1's for the same calls."""

import pickle
import sys
from unittest import mock

import numpy as np
import pytest

import sampan
from sampan import callbacks, nn


class Samples(sampan.io.Dataset):
    def __len__(self):
        return 10

    def __getitem__(self, index):
        return np.array([index / 10, 1 - index % 3, 1], "float32"), np.array([index % 2])


def prepared(rate=None, classes=2, **options):
    network = nn.Linear(3, classes, nn.initializer.Constant(0))
    optimizer = sampan.optimizer.Momentum(
        rate or sampan.optimizer.lr.StepDecay(0.5, 2, 0.5), parameters=network.parameters()
    )
    model = sampan.Model(network)
    model.prepare(optimizer, nn.CrossEntropyLoss(), sampan.metric.Accuracy(), **options)
    return model


@pytest.mark.parametrize(
    ("options", "weights", "rate", "loss"),
    [
        ({"epochs": 3, "batch_size": 3}, [-0.2319415, -0.1302391, -0.2218014], 0.0078125, 0.7507571),
        (
            {"epochs": 2, "batch_size": 4, "accumulate_grad_batches": 2, "shuffle": False},
            [-0.0654828, -0.1533431, 0.0103828],
            0.0625,
            0.5493387,
        ),
        (
            {"epochs": 5, "batch_size": 3, "num_iters": 6, "drop_last": True},
            [-0.0445963, -0.6931769, 0.1240840],
            0.0625,
            0.2363581,
        ),
        (
            {"epochs": 2, "batch_size": 3, "callbacks": callbacks.LRScheduler(False, True)},
            [-0.4992307, 0.5504922, -0.1376722],
            0.25,
            1.5336283,
        ),
    ],
)
def test_fit_takes_paddles_steps(options, weights, rate, loss, capsys):
    model = prepared()
    model.fit(Samples(), verbose=0, **options)
    np.testing.assert_allclose(model.network.weight.numpy()[:, 0], weights, atol=2e-6)
    assert model._optimizer.get_lr() == rate
    assert model.evaluate(Samples(), 4, verbose=0) == {"loss": [pytest.approx(loss, abs=1e-5)], "acc": 0.5}
    assert capsys.readouterr().out == ""


def test_a_model_built_in_static_mode_trains_alike():
    eager = prepared()
    eager.fit(Samples(), verbose=0)
    with sampan.pir_utils.IrGuard(), sampan.static.program_guard(sampan.static.Program(), sampan.static.Program()):
        built = prepared()
        built.fit(Samples(), verbose=0)
        assert not sampan.in_dynamic_mode()
    assert built.network.weight.tolist() == eager.network.weight.tolist()


@pytest.mark.parametrize("configs", [{"level": "O1", "dtype": "bfloat16"}, {"level": "O2", "init_loss_scaling": 8.0}])
def test_mixed_precision_trains_nearly_alike(configs):
    exact, mixed = prepared(), prepared(amp_configs=configs)
    for model in (exact, mixed):
        model.fit(Samples(), batch_size=5, verbose=0)
    error = abs(mixed.network.weight.astype("float32") - exact.network.weight).max().item()
    assert 0 < error < 0.01


@pytest.mark.parametrize("level", ["O1", "O2"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_mixed_precision_reports_evaluates_and_saves(level, dtype, tmp_path):
    exact, mixed = prepared(), prepared(amp_configs={"level": level, "dtype": dtype, "init_loss_scaling": 8.0})
    x, labels = (np.stack(field) for field in zip(*(Samples()[index] for index in range(10)), strict=True))
    for model in (exact, mixed):
        [loss], _ = model.train_batch(x, labels)
        assert loss == pytest.approx(np.log(2))
    np.testing.assert_allclose(mixed.eval_batch(x, labels)[0], exact.eval_batch(x, labels)[0], atol=1e-3)
    assert mixed.summary()["total_params"] == 8
    mixed.save(tmp_path / "m", training=False)
    served = sampan.jit.load(str(tmp_path / "m"))(sampan.to_tensor(x)).astype("float32")
    for logits in (mixed.predict_batch(x)[0], served.numpy()):
        np.testing.assert_allclose(logits, exact.predict_batch(x)[0], atol=1e-3)


def test_the_loss_of_a_bfloat16_network_is_a_number():
    model = prepared()
    model.network.bfloat16()
    [loss], _ = model.train_batch(sampan.ones([1, 3], "bfloat16"), np.array([[0]]))
    assert loss == pytest.approx(np.log(2), abs=0.01)


@pytest.mark.parametrize("name", ["log_freq", "eval_freq", "save_freq"])
def test_a_frequency_of_zero_is_refused_before_training(name, tmp_path):
    model = prepared()
    with pytest.raises(ValueError, match=f"{name} must be at least 1"):
        model.fit(Samples(), Samples(), save_dir=tmp_path, **{name: 0})
    assert not model.network.weight.any()


def test_settings_of_what_is_turned_off_are_not_judged():
    model = prepared(amp_configs={"level": "O0", "use_fp16_guard": False})
    model.fit(Samples(), eval_freq=0, save_freq=0, callbacks=callbacks.ProgBarLogger(0, verbose=0))
    assert model.network.weight.any()


@pytest.mark.parametrize("scaler", [None, sampan.amp.GradScaler(init_loss_scaling=8.0)])
def test_a_model_from_an_older_pickle_trains(scaler):
    older = prepared()
    del older._precision
    older._casting, older._scaler = {"level": "O1" if scaler else "O0"}, scaler
    model = pickle.loads(pickle.dumps(older))
    assert model.train_batch(np.ones([1, 3], "float32"), np.array([[0]]))[0][0] == pytest.approx(np.log(2))
    assert model._precision.scaler.get_init_loss_scaling() == (8 if scaler else 1)


def test_an_unknown_amp_option_is_named():
    with pytest.raises(ValueError, match=r"but has \['use_pure_fp16'\]"):
        prepared(amp_configs={"use_pure_fp16": True})


def test_the_schedule_inside_a_look_ahead_is_stepped():
    model = prepared(1.0)
    optimizer = sampan.incubate.LookAhead(model._optimizer)
    optimizer.set_lr_scheduler(sampan.optimizer.lr.ExponentialDecay(1.0, 0.5))
    model.prepare(optimizer, nn.CrossEntropyLoss())
    model.fit(Samples(), batch_size=5, verbose=0)
    assert optimizer.get_lr() == 0.25


def test_callbacks_are_called_in_order():
    spy = mock.Mock(callbacks.Callback())
    prepared().fit(Samples(), Samples(), batch_size=(10, 6), verbose=0, callbacks=[spy])
    expected = "train_begin epoch_begin train_batch_begin train_batch_end epoch_end eval_begin"
    expected += " eval_batch_begin eval_batch_end" * 2 + " eval_end train_end"
    assert [call[0].removeprefix("on_") for call in spy.method_calls[2:]] == expected.split()
    assert spy.on_epoch_end.call_args.args[1] == {
        "loss": [pytest.approx(np.log(2))],
        "acc": 0.5,
        "step": 0,
        "batch_size": 10,
    }


@pytest.mark.parametrize(("verbose", "line"), [(1, f"step 4/4 [{'=' * 30}] - loss: "), (2, "\nstep 3/4 - loss: ")])
def test_progress_is_shown(verbose, line, capsys):
    prepared().fit(Samples(), Samples(), batch_size=3, log_freq=3, verbose=verbose)
    text = capsys.readouterr().out
    assert text.startswith("Epoch 1/1") and line in text and text.endswith("Eval samples: 10\n")


def test_data_of_unknown_length(capsys):
    class Stream(sampan.io.IterableDataset):
        def __iter__(self):
            return (Samples()[index] for index in range(10))

    streamed, indexed = prepared(), prepared()
    streamed.fit(Stream(), batch_size=3, epochs=3, num_iters=6)
    indexed.fit(Samples(), batch_size=3, num_iters=6, shuffle=False, verbose=0)
    assert streamed.network.weight.tolist() == indexed.network.weight.tolist()
    assert "step 4 - loss" in capsys.readouterr().out


def test_predict_gives_each_output_by_batch_or_stacked():
    class Both(nn.Layer):
        def forward(self, x):
            return x, x.sum(1)

    rows = np.stack([Samples()[index][0] for index in range(10)])
    same, sums = sampan.Model(Both()).predict(Samples(), 8, verbose=0)
    assert [part.shape for part in same + sums] == [(8, 3), (2, 3), (8,), (2,)]
    same, sums = sampan.Model(Both()).predict(Samples(), 8, stack_outputs=True, verbose=0)
    np.testing.assert_allclose(same, rows)
    np.testing.assert_allclose(sums, rows.sum(1), atol=1e-6)


def test_training_resumes_from_a_checkpoint(tmp_path):
    whole, resumed = prepared(), prepared()
    whole.fit(Samples(), shuffle=False, save_dir=tmp_path, verbose=0)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "0.pdopt",
        "0.pdparams",
        "final.pdopt",
        "final.pdparams",
    ]
    resumed.load(tmp_path / "final")
    for model in (whole, resumed):
        model.fit(Samples(), shuffle=False, verbose=0)
    assert resumed.network.weight.tolist() == whole.network.weight.tolist()

    wider = prepared(classes=3)
    with pytest.raises(ValueError, match=r"weight has the shape \[3, 2\] in the file"):
        wider.load(tmp_path / "final.pdparams")
    with pytest.warns(UserWarning, match="Skipped"):
        wider.load(tmp_path / "final", skip_mismatch=True, reset_optimizer=True)


def test_a_model_saved_for_inference_takes_any_batch(tmp_path):
    model, x = prepared(), np.ones((5, 3), "float32")
    with pytest.raises(RuntimeError, match="must be given its inputs"):
        model.save(tmp_path / "m", training=False)
    model.train_batch([x[:2]], [np.zeros((2, 1), "int64")])
    model.save(tmp_path / "m", training=False)
    served = sampan.jit.load(str(tmp_path / "m"))(sampan.to_tensor(x))
    np.testing.assert_allclose(served.numpy(), model.predict_batch(x)[0], rtol=1e-6)


@pytest.mark.parametrize(("patience", "first_stop"), [(0, 0), (1, 2), (2, 5)])
def test_early_stopping_counts_as_paddle_does(patience, first_stop):
    stopper, stops = callbacks.EarlyStopping(patience=patience, verbose=0, min_delta=0.1), []
    stopper.set_model(prepared())
    for loss in (5, 4, 3.95, 3, 3, 3):
        stopper.on_eval_end({"loss": [loss]})
        stops.append(stopper.model.stop_training)
    assert stops.index(True) == first_stop


def test_early_stopping_ends_fit_and_keeps_the_best(tmp_path):
    stopper = callbacks.EarlyStopping("acc", patience=2, min_delta=1)
    prepared().fit(Samples(), Samples(), 10, epochs=9, save_dir=tmp_path, verbose=0, callbacks=stopper)
    assert sorted(path.stem for path in tmp_path.glob("*.pdparams")) == ["0", "1", "2", "best_model", "final"]


def test_the_rate_falls_on_a_plateau():
    reducer, rates = callbacks.ReduceLROnPlateau("acc", 0.5, 2, 0, cooldown=2, min_lr=0.2), []
    reducer.set_model(prepared(1.0))
    for accuracy in [1] + [2] * 11:
        reducer.on_eval_end({"acc": accuracy})
        rates.append(reducer.model._optimizer.get_lr())
    assert rates == [1] * 3 + [0.5] * 3 + [0.25] * 3 + [0.2] * 3


def test_dashboards_receive_the_logs(monkeypatch):
    visualdl, wandb = mock.Mock(), mock.Mock()
    monkeypatch.setitem(sys.modules, "visualdl", visualdl)
    monkeypatch.setitem(sys.modules, "wandb", wandb)
    prepared().fit(
        Samples(), Samples(), 10, verbose=0, callbacks=[callbacks.VisualDL("logs"), callbacks.WandbCallback()]
    )
    writer = visualdl.LogWriter.return_value
    assert [call.kwargs["tag"] for call in writer.add_scalar.call_args_list] == [
        "train/loss",
        "train/acc",
        "eval/loss",
        "eval/acc",
    ]
    wandb.run.log.assert_any_call({"train/loss": pytest.approx(np.log(2)), "train/acc": 0.5, "train/step": 1})
    assert writer.close.call_count == wandb.run.finish.call_count == 1


def test_only_the_first_rank_begins_a_wandb_run(monkeypatch):
    wandb = mock.Mock(run=None)
    monkeypatch.setitem(sys.modules, "wandb", wandb)
    monkeypatch.setattr(sampan.framework.job, "is_first_rank", lambda: False)
    prepared().fit(Samples(), Samples(), 10, verbose=0, callbacks=callbacks.WandbCallback())
    wandb.init.assert_not_called()
