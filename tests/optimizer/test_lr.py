import numpy as np
import pytest

from sampan.optimizer import lr

# The first eight rates, as PaddlePaddle 3.3.1 gives them.
SCHEDULES = [
    (lambda: lr.NoamDecay(4, 3), [0, 0.09623, 0.19245, 0.28868, 0.25, 0.22361, 0.20412, 0.18898]),
    (lambda: lr.PiecewiseDecay([2, 5], [1.0, 0.5, 0.1]), [1, 1, 0.5, 0.5, 0.5, 0.1, 0.1, 0.1]),
    (lambda: lr.NaturalExpDecay(1.0, 0.1), np.exp(-0.1 * np.arange(8))),
    (lambda: lr.InverseTimeDecay(1.0, 0.1), 10 / np.arange(10, 18)),
    (lambda: lr.PolynomialDecay(1.0, 4, 0.1, 2.0), [1, 0.60625, 0.325, 0.15625, 0.1, 0.1, 0.1, 0.1]),
    (lambda: lr.PolynomialDecay(1.0, 4, 0.1, 2.0, True), [1, 0.60625, 0.325, 0.15625, 0.1, 0.22656, 0.15625, 0.11406]),
    (lambda: lr.LinearWarmup(lr.StepDecay(1.0, 2), 3, 0.0, 1.0), [0, 1 / 3, 2 / 3, 1, 1, 0.1, 0.1, 0.01]),
    (lambda: lr.LinearWarmup(0.5, 3, 0.0, 1.0), [0, 1 / 3, 2 / 3, 0.5, 0.5, 0.5, 0.5, 0.5]),
    (lambda: lr.ExponentialDecay(1.0, 0.5), 0.5 ** np.arange(8)),
    (lambda: lr.MultiStepDecay(1.0, [2, 5]), [1, 1, 0.1, 0.1, 0.1, 0.01, 0.01, 0.01]),
    (lambda: lr.StepDecay(1.0, 2, last_epoch=3), [0.01, 0.01, 1e-3, 1e-3, 1e-4, 1e-4, 1e-5, 1e-5]),
    (lambda: lr.LambdaDecay(2.0, lambda epoch: epoch + 1), 2 * np.arange(1, 9)),
    (lambda: lr.MultiplicativeDecay(1.0, lambda epoch: 1 / (epoch + 1)), 1 / np.cumprod(np.arange(1, 9))),
    (lambda: lr.LinearLR(1.0, 4), [1 / 3, 0.5, 2 / 3, 5 / 6, 1, 1, 1, 1]),
    (lambda: lr.CosineAnnealingDecay(1.0, 4, 0.1), [1, 0.8682, 0.55, 0.2318, 0.1, 0.2318, 0.55, 0.8682]),
    (lambda: lr.CosineAnnealingWarmRestarts(1.0, 2, 2, 0.1), [1, 0.55, 1, 0.8682, 0.55, 0.2318, 1, 0.96575]),
    (lambda: lr.OneCycleLR(1.0, 12), [0.04, 0.34979, 0.87929, 0.99442, 0.93302, 0.81176, 0.64741, 0.46269]),
    (
        lambda: lr.OneCycleLR(1.0, 12, anneal_strategy="linear", three_phase=True),
        [0.04, 0.40923, 0.77846, 0.85231, 0.48308, 0.11385, 0.0345, 0.02762],
    ),
    (lambda: lr.CyclicLR(0.1, 1.0, 2, 3, "triangular2"), [0.1, 0.55, 1, 0.7, 0.4, 0.1, 0.325, 0.55]),
    (
        lambda: lr.CyclicLR(0.1, 1.0, 2, mode="exp_range", exp_gamma=0.9),
        [0.1, 0.505, 0.829, 0.42805, 0.1, 0.36572, 0.5783, 0.31523],
    ),
    (lambda: lr.CyclicLR(0.1, 1.0, 2, scale_fn=lambda n: 1 / (1 + n)), [0.1, 0.325, 0.55, 0.325, 0.1, 0.25, 0.4, 0.25]),
]


@pytest.mark.parametrize(("build", "expected"), SCHEDULES)
def test_rates_when_resumed_at_every_epoch(build, expected):
    schedule, rates = build(), []
    for _ in expected:
        rates.append(schedule())
        state, schedule = schedule.state_dict(), build()
        schedule.set_state_dict(state)
        schedule.step()
    np.testing.assert_allclose(rates, expected, atol=6e-6)


def test_reduce_on_plateau():
    schedule, rates = lr.ReduceOnPlateau(1.0, patience=1, cooldown=1), []
    for metric in [3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1]:
        rates.append(schedule())
        schedule.step(np.float32([metric]))
    np.testing.assert_allclose(rates, [1] * 4 + [0.1] * 3 + [0.01] * 4 + [0.001])
    assert list(schedule.state_dict()) == ["cooldown_counter", "best", "num_bad_epochs", "last_epoch", "last_lr"]


def test_warm_restarts_take_a_fraction_of_an_epoch():
    schedule = lr.CosineAnnealingWarmRestarts(1.0, 2, 2)
    schedule.step(2.5)
    assert (schedule(), schedule.last_epoch) == (pytest.approx(0.96193977), 2)


def test_a_subclass_saves_its_own_keys(capsys):
    class Halving(lr.LRScheduler):
        calls = 0

        def get_lr(self):
            self.calls += 1
            return self.base_lr / 2**self.last_epoch

        def state_keys(self):
            self.keys = ["last_epoch", "last_lr", "calls"]

    schedule = Halving(8.0, verbose=True)
    schedule.step(2)
    assert schedule.state_dict() == {"last_epoch": 2, "last_lr": 2.0, "calls": 2}
    assert "Epoch 2: Halving set learning rate to 2.0." in capsys.readouterr().out
    with pytest.raises(RuntimeError, match="calls"):
        schedule.set_state_dict({"last_epoch": 0, "last_lr": 1.0})


@pytest.mark.parametrize(
    ("error", "message", "build"),
    [
        (ValueError, "learning_rate.*-1", lambda: lr.StepDecay(-1.0, 2)),
        (TypeError, "step_size.*2.0", lambda: lr.StepDecay(1.0, 2.0)),
        (ValueError, "increasing", lambda: lr.MultiStepDecay(1.0, [2, 1])),
        (AssertionError, "T_max.*0", lambda: lr.CosineAnnealingDecay(1.0, 0)),
        (ValueError, "total_steps, 4, but is 5", lambda: lr.OneCycleLR(1.0, 4).step(5)),
    ],
)
def test_bad_arguments(error, message, build):
    with pytest.raises(error, match=message):
        build()
