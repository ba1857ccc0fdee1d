import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sampan
from sampan.framework.parameter import Parameter
from sampan.nn import ClipGradByGlobalNorm, ClipGradByNorm, ClipGradByValue
from sampan.optimizer import SGD, Adam, AdamW, Momentum, lr
from sampan.regularizer import L1Decay, L2Decay


def parameter(values=(1.0, -2.0), dtype="float32", **settings):
    return Parameter(sampan.to_tensor(np.asarray(values), dtype), **settings)


def step(optimizer, params, grads=None):
    for param, grad in zip(params, grads or [[3.0, 4.0]] * len(params), strict=True):
        param.backward(sampan.to_tensor(np.asarray(grad), param.dtype))
    optimizer.step()
    optimizer.clear_grad()


def momentum_formula(x, grads, momentum=0.0, use_nesterov=False, weight_decay=0.0, rescale_grad=1.0):
    velocity = 0
    for grad in grads:
        grad = grad * rescale_grad + weight_decay * x
        velocity = momentum * velocity + grad
        x = x - 0.01 * (grad + momentum * velocity if use_nesterov else velocity)
    return x


def adam_formula(x, grads, beta1=0.9, beta2=0.999, epsilon=1e-8, weight_decay=0.0, amsgrad=False, decoupled=0.0):
    m = v = highest = 0
    for t, grad in enumerate(grads, 1):
        grad = grad + weight_decay * x
        m = beta1 * m + (1 - beta1) * grad
        v = beta2 * v + (1 - beta2) * grad**2
        highest = np.maximum(highest, v) if amsgrad else v
        x = x * (1 - 0.01 * decoupled) - 0.01 * m / (1 - beta1**t) / (np.sqrt(highest / (1 - beta2**t)) + epsilon)
    return x


def adamw_formula(x, grads, weight_decay=0.01, **options):
    return adam_formula(x, grads, decoupled=weight_decay, **options)


RULES = [
    (SGD, momentum_formula, {"weight_decay": 0.3}),
    (Momentum, momentum_formula, {"momentum": 0.9}),
    (Momentum, momentum_formula, {"momentum": 0.5, "use_nesterov": True, "weight_decay": 0.1, "rescale_grad": 0.5}),
    (Adam, adam_formula, {}),
    (Adam, adam_formula, {"beta1": 0.5, "beta2": 0.8, "epsilon": 0.1, "weight_decay": 0.2, "amsgrad": True}),
    (AdamW, adamw_formula, {}),
    (AdamW, adamw_formula, {"weight_decay": 0.5, "beta2": 0.7, "amsgrad": True}),
]


@pytest.mark.parametrize(("kind", "formula", "options"), RULES)
@pytest.mark.parametrize(("dtype", "shape", "error"), [("float32", (181, 183), 1e-5), ("float64", (3,), 1e-13)])
def test_twenty_steps(kind, formula, options, dtype, shape, error):
    start, *grads = np.random.randn(21, *shape).astype(dtype).astype("float64")
    param = parameter(start, dtype)
    optimizer = kind(0.01, parameters=[param], **options)
    for grad in grads:
        step(optimizer, [param], [grad])
    assert_allclose(param.numpy(), formula(start, grads, **options), atol=error, rtol=0)
    assert param.is_leaf
    assert not param.stop_gradient


@pytest.mark.parametrize(("kind", "formula", "options"), RULES)
def test_a_strided_parameter_is_updated_where_it_lies(kind, formula, options):
    start, grad = np.random.randn(2, 3, 5)
    base = sampan.to_tensor(start.T.copy())
    param = Parameter(base.T)
    step(kind(0.01, parameters=[param], **options), [param], [grad])
    assert_allclose(base.numpy().T, formula(start, [grad], **options))


@pytest.mark.parametrize("kind", [SGD, Momentum, Adam, AdamW])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_master_weights_add_up_steps_that_a_half_would_lose(kind, dtype):
    params = [parameter(dtype=dtype), parameter(dtype=dtype), parameter()]
    optimizers = [kind(1e-5, parameters=[param], multi_precision=param is params[0]) for param in params]
    for _ in range(5):
        for optimizer, param in zip(optimizers, params, strict=True):
            step(optimizer, [param])
    assert_array_equal(optimizers[0].state_dict()["master_weights"][params[0].name].numpy(), params[2].numpy())
    assert params[0].tolist() == params[2].astype(dtype).tolist()
    assert params[1].tolist() == [1, -2] != params[2].tolist()


def test_averages_decay_to_zero_and_not_to_a_subnormal():
    param = parameter()
    optimizer = Adam(0.0, beta1=0.6, beta2=0.6, parameters=[param])
    step(optimizer, [param], [[1e-15, -1e-15]])
    for _ in range(140):
        optimizer.step()
    for kind in ("moment1", "moment2"):
        assert optimizer.state_dict()[f"{param.name}_{kind}_0"].tolist() == [0, 0]
    assert np.float32(1e-38) / np.float32(4) > 0  # the processor's own handling is as it was


def test_only_trainable_parameters_with_gradients_move():
    used, unused, frozen = params = [parameter() for _ in range(3)]
    optimizer = Adam(0.1, parameters=iter(params))
    (used + frozen).sum().backward()
    frozen.stop_gradient = True
    optimizer.step()
    assert_allclose([param.numpy() for param in params], [[0.9, -2.1], [1, -2], [1, -2]], rtol=1e-6)
    optimizer.clear_grad()
    assert used.grad.tolist() == [0, 0]
    assert unused.grad is None
    optimizer.step()  # a zero gradient still takes a step
    assert_allclose(used.numpy(), [0.83299, -2.16701], rtol=1e-5)
    optimizer.zero_grad()
    assert used.grad is None


def test_settings_of_parameters_and_of_groups():
    params = [
        parameter(optimize_attr={"learning_rate": 3.0}),
        parameter(regularizer=L1Decay(0.5)),
        parameter(),
        parameter(regularizer=L2Decay(2.0)),
        parameter(),
    ]
    groups = [
        {"params": params[:2]},
        {"params": params[2:4], "learning_rate": 0.5, "weight_decay": None},
        {"params": params[4], "grad_clip": ClipGradByValue(1.0)},
    ]
    step(SGD(0.1, groups, weight_decay=1.0), params)
    expected = [[-0.2, -2.6], [0.65, -2.35], [0.85, -2.2], [0.75, -2], [0.8, -1.9]]
    assert_allclose([param.numpy() for param in params], expected, rtol=1e-6)


def test_adamw_asks_which_parameters_decay_and_how_fast_they_learn():
    params = [parameter(name="weight"), parameter(name="bias")]
    ratios = {"weight": 1.0, "bias": 0.5}
    options = {"apply_decay_param_fun": lambda name: name == "weight", "lr_ratio": lambda param: ratios[param.name]}
    step(AdamW(0.1, parameters=[{"params": params, "weight_decay": 1.0}], **options), params)
    assert_allclose([param.numpy() for param in params], [[0.8, -1.9], [0.95, -2.05]], rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(
    ("clip", "expected"),
    [
        (ClipGradByValue(3.5, -1.0), [[3, 3.5], [0, -1]]),
        (ClipGradByNorm(6.0), [[3, 4], [0, -6]]),
        (ClipGradByGlobalNorm(6.5), [[1.5, 2], [0, -6]]),
        (ClipGradByGlobalNorm(20.0), [[3, 4], [0, -12]]),
    ],
)
def test_clipping(clip, expected, dtype):
    params = [parameter([0, 0], dtype, need_clip=need_clip) for need_clip in (True, True, False)]
    step(SGD(1.0, params, grad_clip=clip), params, [[3, 4], [0, -12], [50, 50]])
    assert_allclose([-param.numpy() for param in params], [*expected, [50, 50]], rtol=1e-6)


def test_global_clipping_scales_a_gradient_that_two_parameters_received_once_each():
    params = [parameter([0, 0]), parameter([0, 0])]
    upstream = sampan.ones([2])
    (params[0] + params[1]).backward(upstream)
    SGD(1.0, params, grad_clip=ClipGradByGlobalNorm(1.0)).step()
    assert [param.grad.tolist() for param in params] == [[0.5, 0.5]] * 2
    assert upstream.tolist() == [1, 1]


def test_resuming_from_a_file(tmp_path):
    params = [parameter(), parameter()]
    optimizer = AdamW(lr.LinearWarmup(lr.StepDecay(0.1, 2), 2, 0.01, 0.1), parameters=params)
    step(optimizer, params, [[1, -7], [2, 5]])
    sampan.save(optimizer.state_dict(), str(tmp_path / "state.pdopt"))
    later = [parameter(param.numpy()) for param in params]
    resumed = AdamW(lr.LinearWarmup(lr.StepDecay(0.1, 2), 2, 0.01, 0.1), parameters=later)
    resumed.set_state_dict(sampan.load(str(tmp_path / "state.pdopt")))
    step(optimizer, params)
    step(resumed, later)
    assert [param.tolist() for param in later] == [param.tolist() for param in params]


def test_minimize_uses_the_gradients_that_are_there():
    moved, left = parameter(), parameter()
    optimizer = SGD(0.5, [moved, left])
    loss = (moved + left).sum()
    assert optimizer.minimize(loss) == ([], [])
    loss.backward()
    _, [(param, grad)] = optimizer.minimize(loss, no_grad_set={left})
    assert param is moved
    assert (grad.tolist(), moved.tolist(), left.tolist()) == ([1, 1], [0.5, -2.5], [1, -2])


def test_learning_rate():
    param = parameter()
    optimizer = SGD(0.1, [param])
    optimizer.set_lr(1.0)
    step(optimizer, [param])
    schedule = lr.ExponentialDecay(1.0, 0.5)
    optimizer.set_lr_scheduler(schedule)
    schedule.step()
    step(optimizer, [param])
    assert (optimizer.get_lr(), param.tolist()) == (0.5, [-3.5, -8])
    with pytest.raises(RuntimeError, match="LRScheduler"):
        optimizer.set_lr(0.1)


def test_state_has_paddles_keys():
    param = parameter(name="fc.w_0")
    optimizer = Adam(lr.StepDecay(0.1, 2), parameters=[param])
    step(optimizer, [param])
    state = optimizer.state_dict()
    assert state.pop("LR_Scheduler") == {"last_epoch": 0, "last_lr": 0.1}
    expected = {"moment1": [0.3, 0.4], "moment2": [0.009, 0.016], "beta1_pow_acc": [0.81], "beta2_pow_acc": [0.998001]}
    assert list(state) == [f"fc.w_0_{kind}_0" for kind in expected]
    for tensor, values in zip(state.values(), expected.values(), strict=True):
        assert_allclose(tensor.numpy(), np.float32(values), rtol=2e-5, strict=True)


@pytest.mark.parametrize("kind", [Momentum, Adam, AdamW])
@pytest.mark.parametrize("first_number", [0, 1, 9])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_resuming_under_the_same_or_later_names(kind, first_number, dtype):
    def build(first, values):
        params = [parameter(value, dtype, name=f"fc_{first + i}.w_0") for i, value in enumerate(values)]
        schedule = lr.ExponentialDecay(0.1, 0.5)
        return [params[0], params[2]], params, schedule, kind(schedule, parameters=params, multi_precision=True)

    used, params, schedule, optimizer = build(0, [[1, 2], [3, 4, 5], [6, 7]])  # the middle one never gets a gradient
    step(optimizer, used, [[1, 2], [-3, 5]])
    schedule.step()
    resumed_used, resumed_params, _, resumed = build(first_number, [param.numpy() for param in params])
    resumed.set_state_dict(optimizer.state_dict())
    step(optimizer, used)
    step(resumed, resumed_used)
    assert [param.tolist() for param in resumed_params] == [param.tolist() for param in params]


def test_state_that_does_not_fit_is_refused_and_changes_nothing():
    params = [parameter(), parameter()]
    optimizer = Adam(0.1, parameters=params)
    step(optimizer, params)
    before = {key: tensor.numpy() for key, tensor in optimizer.state_dict().items()}
    other = {key: array + 1 for key, array in before.items()}
    last = f"{params[1].name}_moment2_0"
    for state, message in [
        ({**other, last: np.zeros(3)}, r"needs shape \[2\], but has \[3\]"),
        ({key: array for key, array in other.items() if key != last}, "lacks moment2"),
        ({"w_velocity_0": np.zeros(2)}, "w_velocity_0"),
        ({"w_moment1_0": np.zeros(2)}, "neither by name nor by order"),
    ]:
        with pytest.raises(ValueError, match=message):
            optimizer.set_state_dict(state)
    np.testing.assert_equal({key: tensor.numpy() for key, tensor in optimizer.state_dict().items()}, before)


def test_a_deep_copy_trains_on_its_own():
    params = [parameter()]
    optimizer = Adam(0.1, parameters=params)
    step(optimizer, params, [[1, -7]])
    twin_params, twin = copy.deepcopy((params, optimizer))
    step(optimizer, params)
    step(twin, twin_params)
    assert twin_params[0].tolist() == params[0].tolist()


@pytest.mark.parametrize(
    ("error", "message", "build"),
    [
        (AttributeError, "parameters", lambda p: Adam(0.1)),
        (TypeError, "Parameter", lambda p: Adam(0.1, parameters=p)),
        (TypeError, "str", lambda p: Adam(0.1, parameters=["weight"])),
        (TypeError, "learning_rate", lambda p: SGD("0.1", [p])),
        (TypeError, "grad_clip", lambda p: SGD(0.1, [p], grad_clip=1.0)),
        (TypeError, "weight_decay", lambda p: AdamW(parameters=[p], weight_decay=L2Decay(0.1))),
        (TypeError, "weight_decay.*None", lambda p: AdamW(parameters=[{"params": [p], "weight_decay": None}])),
        (ValueError, "1.0 and 0.999", lambda p: Adam(beta1=1.0, parameters=[p])),
        (ValueError, "epsilon", lambda p: Adam(parameters=[{"params": [p], "epsilon": -1}])),
        (ValueError, "more than one", lambda p: SGD(0.1, [{"params": [p]}, {"params": [p]}])),
    ],
)
def test_bad_arguments(error, message, build):
    with pytest.raises(error, match=message):
        build(parameter())


@pytest.mark.parametrize("decay", ["1e-1", np.array(0.1), np.float32(0.1)])
def test_a_groups_decay_is_whatever_makes_a_float(decay):
    param = parameter()
    step(AdamW(0.1, parameters=[{"params": [param], "weight_decay": decay}]), [param])
    assert_allclose(param.numpy(), [0.89, -2.08], rtol=1e-6)


def test_nadams_momentum_keeps_rising_once_its_power_is_too_small_for_float64():
    param, start, count, decay = parameter([0.0], "float64"), 16_800, 1600, 0.004
    optimizer = sampan.optimizer.NAdam(1.0, 0.9, 0.0, 0.0, decay, [param])
    step(optimizer, [param], [[1.0]])
    state = optimizer.state_dict()
    for kind, value in (("momentum_decay_pow", 0.96**start), ("mu_product", 0), ("moment1", 1)):
        state[f"{param.name}_{kind}_0"].fill_(value)
    for _ in range(count - 1):
        optimizer.apply_gradients([(param, sampan.ones([1], "float64"))])
    before = param.item()
    optimizer.apply_gradients([(param, -sampan.ones([1], "float64"))])
    mu, next_mu = (0.9 * (1 - 0.96 ** (t * decay) / 2) for t in (start + count, start + count + 1))
    assert before - param.item() == pytest.approx(next_mu * 0.8 - (1 - mu), rel=1e-6)
