import numpy as np
import pytest

import sampan
from sampan import static

X = np.random.default_rng(0).standard_normal((6, 3)).astype("float32")


@pytest.fixture
def trained(run):
    x, label = static.data("x", [-1, 3]), static.data("label", [-1, 1])
    hidden = sampan.nn.functional.dropout(static.nn.batch_norm(static.nn.fc(x, 4)), 0.5)
    out = static.nn.cond(x.sum() > 0, lambda: static.nn.fc(hidden, 1), lambda: hidden[:, :1])
    static.Assert(label.sum() < 1e9)
    sampan.optimizer.Adam(0.1).minimize(((out - label) ** 2).mean())
    run([], x=X + 1, label=X[:, :1])
    test = static.default_main_program().clone(for_test=True)
    return x, out, run([out], test, x=X + 1, label=X[:, :1])[0]


def state():
    return {name: tensor.numpy() for name, tensor in static.default_main_program().state_dict().items()}


def test_an_inference_model_serves_in_every_way(trained, tmp_path):
    x, out, expected = trained
    executor, prefix = static.Executor(), str(tmp_path / "new" / "model")
    static.save_inference_model(prefix, [x], [out], executor)
    sampan.disable_static()
    with static.scope_guard(static.Scope()):
        program, names, fetches = static.load_inference_model(prefix, executor)
        assert names == ["x"]
        assert "fc_0.w_0" in static.global_scope().local_var_names()
        np.testing.assert_allclose(executor.run(program, {"x": X + 1}, fetches)[0], expected, rtol=1e-5)
    np.testing.assert_allclose(sampan.jit.load(prefix)(sampan.to_tensor(X + 1)).numpy(), expected, rtol=1e-5)


def test_saving_names_a_feed_that_was_left_out(trained, tmp_path):
    with pytest.raises(ValueError, match="need 'x'.*not among feed_vars"):
        static.save_inference_model(tmp_path / "model", [], [trained[1]], static.Executor())
    assert not list(tmp_path.iterdir())


def test_a_program_and_its_weights_as_bytes(trained):
    x, out, expected = trained
    executor = static.Executor()
    normalized = static.normalize_program(static.default_main_program(), [x], [out])
    np.testing.assert_allclose(executor.run(normalized, {"x": X + 1}, [out.name])[0], expected, rtol=1e-5)
    graph, weights = static.serialize_program([x], [out]), static.serialize_persistables([x], [out], executor)
    with static.scope_guard(static.Scope()):
        program = static.deserialize_program(graph)
        with pytest.raises(RuntimeError, match="not been initialised"):
            executor.run(program, {"x": X}, ["fetch_name_0"])
        static.deserialize_persistables(program, weights, executor)
        np.testing.assert_allclose(executor.run(program, {"x": X + 1}, ["fetch_name_0"])[0], expected, rtol=1e-5)


@pytest.mark.parametrize("form", ["pickles", "state", "files", "file"])
def test_state_comes_back_into_a_fresh_scope(trained, tmp_path, form):
    program, executor, before = static.default_main_program(), static.Executor(), state()
    assert "fc_0.w_0_moment1_0" in before
    filename = "all" if form == "file" else None
    if form.startswith("file"):
        static.save_vars(executor, tmp_path, filename=filename)
    else:
        static.save(program, tmp_path / "model")
    with static.scope_guard(static.Scope()):
        if form == "pickles":
            static.load(program, tmp_path / "model.pdparams")
        elif form == "state":
            static.set_program_state(program, static.load_program_state(tmp_path / "model"))
        else:
            static.load_vars(executor, tmp_path, filename=filename)
        np.testing.assert_equal(state(), before)


def test_a_state_that_does_not_fit_changes_nothing(trained, tmp_path):
    program, before = static.default_main_program(), state()
    with pytest.raises(ValueError, match=r"'fc_0.b_0'.*cannot take a value that is float32\[5\]"):
        program.set_state_dict({"fc_0.w_0": before["fc_0.w_0"] * 0, "fc_0.b_0": np.zeros(5, "float32")})
    sampan.save({"fc_0.w_0": before["fc_0.w_0"] * 0}, tmp_path / "part.pdparams")
    with pytest.raises(ValueError, match="has no value for 'fc_0.b_0'"):
        static.load(program, tmp_path / "part")
    np.testing.assert_equal(state(), before)


def test_a_converted_layer_loads_as_a_program(tmp_path):
    net = sampan.nn.Linear(3, 2)
    sampan.jit.save(net, tmp_path / "net", [static.InputSpec([None, 3], name="rows")])
    with static.scope_guard(static.Scope()):
        program, names, fetches = static.load_inference_model(tmp_path / "net", static.Executor())
        (result,) = static.Executor().run(program, {names[0]: X}, fetches)
    np.testing.assert_allclose(result, X @ net.weight.numpy(), rtol=1e-5)
