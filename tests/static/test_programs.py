import copy
import inspect
import re
import threading

import numpy as np
import pytest

import sampan
from sampan import fluid, nn, static
from sampan.nn.initializer import Assign, Constant

X = np.random.default_rng(0).standard_normal((6, 3)).astype("float32")


def this_line():
    return re.escape(f"test_programs.py:{inspect.currentframe().f_back.f_lineno})")


def value(name):
    return np.array(static.global_scope().find_var(name).get_tensor())


def test_fetches_by_variable_and_by_name_as_the_program_grows(run):
    x = static.data("x", [None, 3])
    name = (x * 2).name
    assert x.shape == [-1, 3]
    for rows in (X, X[:2], X[::2, ::-1]):
        np.testing.assert_array_equal(run([name, ["x", x + 1]], x=rows), [rows * 2, rows, rows + 1])
    before = run([x], x=X)[0]
    x += 1
    np.testing.assert_array_equal(run([x], x=X)[0], before + 1)


def test_feeds_and_results_are_never_written(run):
    x, fed = static.data("x", [2]), np.ones(2, "float32")
    constant = sampan.to_tensor([1.0, 2.0])
    fetches = [x, constant, x[::-1]]
    for result in run(fetches, x=fed):
        result += 5
    assert [item.tolist() for item in run(fetches, x=fed)] == [[1, 1], [1, 2], [1, 1]]
    x.add_(constant)
    run([x], x=fed)
    assert fed.tolist() == [1, 1]


def test_errors_name_the_variable_and_its_line(run):
    x, line = static.data("pixels", [-1, 3]), this_line()
    for feed, pattern in [
        ({}, rf"needs the feed 'pixels'.*{line}"),
        ({"pixels": X.T}, rf"'pixels'.*{line} was fed the shape \[3, 6\]"),
        ({"pixels": X[0]}, rf"'pixels'.*{line} was fed the shape \[3\]"),
        ({"pixels": X.astype("float64")}, rf"'pixels'.*{line} was fed float64"),
        ({"pixels": X.astype(str)}, rf"'pixels'.*{line} cannot be fed"),
    ]:
        with pytest.raises(ValueError, match=pattern):
            run([x + 1], **feed)

    y, line = x * 2, this_line()
    with static.program_guard(static.Program()):
        with pytest.raises(ValueError, match=rf"'{y.name}'.*{line} belongs to another program"):
            y + 1
        with pytest.raises(ValueError, match=rf"'{y.name}'.*{line} belongs to another program"):
            run([y])
    with pytest.raises(ValueError, match=rf"only what static.data made can be fed.*{line}"):
        run([y], pixels=X, **{y.name: X})

    out, line = static.nn.fc(x, 2, name="late"), this_line()
    with pytest.raises(RuntimeError, match=rf"'late.w_0'.*{line} has not been initialised"):
        run([out], pixels=X)


def test_numbers_that_the_dtype_cannot_hold_are_not_fed(run):
    x = static.data("x", [2], "uint8")
    assert run([x], x=[0, 255.0])[0].tolist() == [0, 255]
    for values, reason in (([0, 300], "uint8 cannot hold"), ([-1, 0], "uint8 cannot hold"), ([0, 0.5], "fractions")):
        with pytest.raises(ValueError, match=reason):
            run([x], x=values)


def test_a_program_prints_its_inputs_and_source_lines(run):
    _, line = static.nn.fc(static.data("x", [-1, 3]), 2, activation="relu"), this_line()
    text = str(static.default_main_program())
    assert "%0 is the feed 'x' (float32[-1, 3]" in text
    assert "is the parameter 'fc_0.w_0' (float32[3, 2]" in text
    assert re.search(rf"relu\(x=%\d+\) +// .*{line[:-2]}", text)
    assert "initialise 'fc_0.b_0'" in str(static.default_startup_program())


def network():
    sampan.seed(1)
    return nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1D(4), nn.Tanh(), nn.Linear(4, 1))


OPTIMIZERS = sorted(
    name
    for name, kind in vars(sampan.optimizer).items()
    if isinstance(kind, type) and name not in ("Optimizer", "LBFGS") and issubclass(kind, sampan.optimizer.Optimizer)
)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_training_takes_the_steps_that_eager_code_takes(run, name):
    def optimizer_for(parameters):
        kind = getattr(sampan.optimizer, name)
        accepted = inspect.signature(kind).parameters
        decay = {key: 0.05 for key in ("weight_decay", "lamb_weight_decay") if key in accepted}
        schedule = sampan.optimizer.lr.StepDecay(0.02, 2)
        return schedule, kind(schedule, parameters=parameters, grad_clip=nn.ClipGradByGlobalNorm(0.5), **decay)

    with fluid.dygraph.guard(), sampan.utils.unique_name.guard():
        eager, expected = network(), []
        start = {key: tensor.numpy() for key, tensor in eager.state_dict().items()}
        schedule, optimizer = optimizer_for(eager.parameters())
        for _ in range(5):
            expected.append((eager(sampan.to_tensor(X)) ** 2).mean())
            expected[-1].backward()
            optimizer.step()
            optimizer.clear_grad()
            schedule.step()

    net = network()
    net.set_state_dict(start)
    loss = (net(static.data("x", [-1, 3])) ** 2).mean()
    schedule, optimizer = optimizer_for(None)
    optimizer.minimize(loss)
    for wanted in expected:
        np.testing.assert_allclose(run([loss], x=X)[0], wanted.numpy(), rtol=1e-4)
        schedule.step()
    np.testing.assert_allclose(net[3].weight.numpy(), eager[3].weight.numpy(), rtol=1e-4)
    np.testing.assert_allclose(value(net[1]._variance.name), eager[1]._variance.numpy(), rtol=1e-4)


def test_gradients_with_weights_and_blocked_paths(run):
    x, unused = static.data("x", [2]), static.data("unused", [1])
    x.stop_gradient = unused.stop_gradient = False
    square = x * x
    grad, nothing = static.gradients([square * 3, x * 5], [x, unused], [sampan.to_tensor([1.0, 10.0]), None])
    assert nothing is None
    assert run(["x@GRAD"], x=[1, 2])[0].tolist() == run([grad], x=[1, 2])[0].tolist() == [11, 125]
    assert run(static.gradients(square * x, x, no_grad_set={square}), x=[1, 2])[0].tolist() == [1, 4]


def test_stop_gradient_also_holds_for_earlier_uses(run):
    x = static.data("x", [])
    x.stop_gradient = False
    doubled = x * 2
    out, grads = doubled * x, []
    for stop in (True, False):
        doubled.stop_gradient = stop
        grads += static.gradients(out, x)
    assert run(grads, x=3) == [6, 12]


def test_frozen_and_excluded_parameters_stay(run):
    a, b, c = (static.create_parameter([1], "float32", name=name, default_initializer=Constant(1.0)) for name in "abc")
    b.trainable = False
    operators, pairs = sampan.optimizer.SGD(0.5, grad_clip=nn.ClipGradByGlobalNorm(1)).minimize(
        (a * b * c * 4).sum(), no_grad_set={"c"}
    )
    assert ([param.name for param, _ in pairs], b.stop_gradient) == (["a"], True)
    assert run([pairs[0][1], a, b, c]) == [4, 0.5, 1, 1]
    assert static.Executor().run(fetch_list=[a], use_prune=True)[0] == static.Executor().run(fetch_list=[a])[0] == 0
    assert static.Executor().run(fetch_list=[operators, a], use_prune=True) == [-0.5]


@pytest.mark.parametrize("after_minimize", [False, True])
def test_a_clone_for_test_evaluates_and_changes_nothing(run, after_minimize):
    net = nn.Sequential(*network(), nn.Dropout(0.5), nn.Dropout(0.25, mode="downscale_in_infer"))
    x, label = static.data("x", [-1, 3]), static.data("label", [-1, 1])
    out = static.nn.cond(x.sum() < 1e9, lambda: net(x), lambda: x[:, :1])
    loss = ((out - label) ** 2).mean()
    test = static.default_main_program().clone(for_test=True)
    sampan.optimizer.Adam(0.1).minimize(loss)
    if after_minimize:
        test = static.default_main_program().clone().clone(for_test=True)
    run([], x=X, label=X[:, :1])
    state = {name: tensor.numpy() for name, tensor in static.default_main_program().state_dict().items()}

    (result,) = run([out], test, x=X)
    for name, array in state.items():
        np.testing.assert_array_equal(value(name), array)
    with fluid.dygraph.guard():
        net.eval()
        np.testing.assert_allclose(result, net(sampan.to_tensor(X)).numpy(), rtol=1e-5)


def test_a_clone_for_test_has_no_random_layer_left(run):
    net = nn.Sequential(nn.AlphaDropout(0.5), nn.RReLU(0.1, 0.3))
    out = net(static.data("x", [-1, 3]))
    (result,) = run([out], static.default_main_program().clone().clone(for_test=True), x=X)
    np.testing.assert_allclose(result, np.where(X > 0, X, 0.2 * X), rtol=1e-6)
    assert not np.allclose(run([out], x=X)[0], result)


def test_a_plain_clone_trains_and_grows_apart(run):
    weight = static.create_parameter([1], "float32", default_initializer=Constant(4.0))
    loss = (weight * static.data("x", [1])).sum()
    sampan.optimizer.SGD(1.0).minimize(loss)
    clone = static.default_main_program().clone()
    later = loss + 1
    with static.program_guard(clone):
        doubled = clone.global_block().var(loss.name) * 2
    assert run([loss, doubled], clone, x=[1]) == [4, 8]
    assert run([later], x=[1]) == [4]
    with pytest.raises(ValueError, match="after this one was cloned"):
        run([later], clone, x=[1])


def test_a_clone_feeds_each_variable_of_a_name(run):
    total = static.data("x", [1]) + static.data("x", [1])
    assert run([total], x=[2]) == run([total], static.default_main_program().clone(), x=[2]) == [4]


def test_one_variable_or_name_stands_for_a_list(run):
    first, second = (static.create_parameter([2], "float32", name=name) for name in ("first", "second"))
    for options in ({"parameter_list": first}, {"no_grad_set": "second"}, {"no_grad_set": second}):
        assert [param.name for param, _ in static.append_backward((first * second).sum(), **options)] == ["first"]


def test_scopes_keep_their_own_values_and_startup_resets_them(run):
    counter = static.create_global_var([1], 5, "int64", persistable=True, name="counter")
    sampan.increment(counter)
    other, executor = static.Scope(), static.Executor()
    assert [run([counter])[0] for _ in range(2)] == [6, 7]
    executor.run(static.default_startup_program(), scope=other)
    with static.scope_guard(other):
        assert run([counter]) == [6]
        other.find_var("counter").get_tensor().set(np.array([20]), sampan.CPUPlace())
        assert run([counter]) == [21]
    assert (value("counter"), other.find_var("nothing")) == ([7], None)
    executor.run(static.default_startup_program())
    assert run([counter]) == [6]


def test_programs_share_parameters_by_name(run):
    outs, programs = [], [static.Program(), static.Program()]
    for program in programs:
        with static.program_guard(program), sampan.utils.unique_name.guard():
            outs.append(static.nn.fc(static.data("x", [-1, 3]), 1).sum())
    sampan.optimizer.SGD(0.1).minimize(outs[0])
    run([], programs[0], x=X)
    np.testing.assert_array_equal(run([outs[1]], programs[1], x=X), run([outs[0]], programs[0], x=X))
    static.nn.fc(static.data("x", [-1, 3]), 1, weight_attr="w")
    with pytest.raises(ValueError, match=r"'w' \(float32\[3, 1\].*cannot also be"):
        static.nn.fc(static.data("x", [-1, 3]), 2, weight_attr="w")


def test_what_a_constructor_sets_is_the_start_and_not_part_of_each_run(run):
    class Custom(nn.Layer):
        def __init__(self):
            super().__init__()
            self.a, self.b, self.c = (self.create_parameter([1]) for _ in range(3))
            Constant(1.0)(self.a)
            self.b.set_value(np.array([2], "float32"))
            self.c.set_value(self.b * sampan.full([1], 1.5))
            self.register_buffer("calls", sampan.zeros([1]))

        def forward(self):
            return self.a + self.b + self.c + self.calls.add_(sampan.full([1], 10.0))

    layer = Custom()
    out, twin = layer(), copy.deepcopy(layer)()
    sampan.optimizer.SGD(1.0).minimize(out.sum())
    assert [run([out, twin]) for _ in range(2)] == [[16, 16], [23, 26]]
    static.Executor().run(static.default_startup_program())
    assert run([out]) == [16]


def test_a_seeded_startup_program_repeats_itself(run):
    static.create_parameter([4], "float32", name="w")
    draws = []
    for seed in (3, 3, 4):
        static.default_startup_program().random_seed = seed
        static.Executor().run(static.default_startup_program())
        draws.append(value("w").tolist())
    assert draws[0] == draws[1] != draws[2]


def test_a_data_loader_feeds_a_program(run):
    x = static.data("x", [-1, 3])
    total = x.sum()
    loader = sampan.io.DataLoader([(row,) for row in X], [x], batch_size=3, return_list=False)
    sums = [static.Executor().run(feed=feed, fetch_list=[total])[0] for feed in loader]
    np.testing.assert_allclose(sums, [X[:3].sum(), X[3:].sum()], rtol=1e-5)


def in_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    thread.join()
    return results[0]


def build_and_run():
    with static.program_guard(program := static.Program()):
        out = static.data("x", [1]) * 2
    return static.Executor().run(program, {"x": [2]}, [out])[0].item()


def test_building_in_one_thread_leaves_the_others_eager():
    def build():
        sampan.enable_static()
        eager_meanwhile = in_thread(lambda: (sampan.ones([1]) + 1).item())
        return sampan.in_dynamic_mode(), eager_meanwhile, build_and_run()

    assert in_thread(build) == (False, 2, 4)
    assert sampan.in_dynamic_mode()
    with pytest.raises(AssertionError, match="enable_static"):
        static.data("x", [1])


def test_a_thread_without_a_mode_follows_the_main_thread_only_to_build(run):
    program = static.default_main_program()
    assert in_thread(lambda: (build_and_run(), (sampan.ones([1]) + 1).item())) == (4, 2)
    assert static.default_main_program() is program
    assert program.num_ops() == 0


def test_guards_restore_the_mode_after_an_error(run):
    with pytest.raises(ZeroDivisionError), fluid.dygraph.guard():
        fluid.dygraph.to_variable(np.ones(1)).item() / 0
    assert not fluid.in_dygraph_mode()
    assert isinstance(sampan.ones([1]), static.Variable)


def test_a_program_in_the_names_of_2_0(run):
    from sampan.fluid import layers

    assert layers is sampan.base.layers
    x = layers.data("x", [3])
    i, limit = layers.fill_constant([1], "int64", 0), layers.fill_constant([1], "int64", 3)
    offsets = layers.assign(np.arange(6, dtype="float32"))
    _, grown = layers.while_loop(
        lambda i, _: layers.less_than(i, limit),
        lambda i, y: [layers.increment(i), layers.elementwise_add(y, offsets, axis=0)],
        [i, x],
    )
    loss = layers.reduce_mean(layers.fc(grown, 1, param_attr=fluid.ParamAttr(initializer=Assign(np.ones((3, 1))))))
    fluid.optimizer.SGD(learning_rate=0.001, parameter_list=None).minimize(loss)
    first, second = (run([loss], x=X)[0] for _ in range(2))
    np.testing.assert_allclose(first, [X.sum(1).mean() + 9 * 2.5], rtol=1e-5, strict=False)
    assert second < first
