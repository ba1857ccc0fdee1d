import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sampan
from sampan.framework.parameter import Parameter
from tests.optimizer.trajectories import CASES, NAMED_CASES, RECORD, Problem

EXPECTED = json.loads(RECORD.read_text())
STEPWISE = [kind for kind in CASES if kind != "LBFGS"]
CLOSE = {"rtol": 3e-5, "atol": 2e-6}  # Paddle holds its defaults in float32


def test_every_optimizer_is_recorded():
    assert set(CASES) == set(sampan.optimizer.__all__) - {"Optimizer"}


@pytest.mark.parametrize("case", NAMED_CASES)
def test_twenty_steps(case):
    problem, expected = Problem(sampan, *NAMED_CASES[case]), EXPECTED[case]
    assert_allclose(problem.run(20), expected["parameters"], **CLOSE)
    assert list(problem.state()) == list(expected["state"])
    for key, values in problem.state().items():
        assert np.shape(values) == np.shape(expected["state"][key])
        assert_allclose(values, expected["state"][key], **CLOSE, err_msg=key)
    if "grouped" in expected:
        assert_allclose(Problem(sampan, *NAMED_CASES[case], grouped=True).run(20), expected["grouped"], **CLOSE)


@pytest.mark.parametrize("kind", CASES)
def test_resumes_under_other_names(kind, tmp_path):
    first, second = (Problem(sampan, kind, CASES[kind][-1]) for _ in range(2))
    first.run(4)
    sampan.save(first.optimizer.state_dict(), str(tmp_path / "state.pdopt"))
    for source, target in zip(first.params, second.params, strict=True):
        assert source.name != target.name
        target.set_value(source)
    second.optimizer.set_state_dict(sampan.load(str(tmp_path / "state.pdopt")))
    assert second.run(4) == first.run(4)


@pytest.mark.parametrize("kind", STEPWISE)
def test_in_a_program(kind):
    expected = Problem(sampan, kind, CASES[kind][-1]).run(7)
    sampan.enable_static()
    try:
        with sampan.static.program_guard(sampan.static.Program(), sampan.static.Program()):
            problem = Problem(sampan, kind, CASES[kind][-1])
            problem.optimizer.minimize(problem.loss())
            executor = sampan.static.Executor()
            executor.run(sampan.static.default_startup_program())
            for _ in range(7):
                executor.run()
            found = [np.array(sampan.static.global_scope().find_var(p.name).get_tensor()) for p in problem.params]
    finally:
        sampan.disable_static()
    assert_allclose(np.concatenate([values.ravel() for values in found]), expected, rtol=1e-9)


@pytest.mark.parametrize("kind", STEPWISE)
@pytest.mark.parametrize("shape", [(), (0,), (3,)])
def test_half_precision_follows_float32(kind, shape):
    params = [Parameter(sampan.ones(shape, dtype)) for dtype in ("float32", "bfloat16")]
    optimizer = getattr(sampan.optimizer, kind)(0.001, parameters=params)
    optimizer._multi_precision = True
    for _ in range(8):
        optimizer.apply_gradients([(param, sampan.full_like(param, 0.5)) for param in params])
    assert_allclose(optimizer._master_weights[params[1]].numpy(), params[0].numpy(), rtol=1e-6)
    assert (params[0] < 1).all()
    assert (params[1] == params[0].astype("bfloat16")).all()


def test_a_group_has_its_own_settings():
    params = [Parameter(sampan.ones([1])) for _ in range(2)]
    optimizer = sampan.optimizer.RMSProp(
        1.0, 0.75, 0.0, parameters=[{"params": params[0]}, {"params": params[1], "rho": 0}]
    )
    optimizer.apply_gradients([(param, sampan.ones([1])) for param in params])
    assert [param.item() for param in params] == [-1, 0]


def test_a_subclass_may_wrap_the_update_of_a_parameter():
    class SkipsVectors(sampan.optimizer.Momentum):
        def _append_optimize_op(self, block, param_and_grad):
            if param_and_grad[0].ndim > 1:
                super()._append_optimize_op(block, param_and_grad)

    layer = sampan.nn.Linear(2, 2)
    optimizer = SkipsVectors(1.0, parameters=layer.parameters())
    layer(sampan.ones([1, 2])).sum().backward()
    optimizer.step()
    assert not layer.bias.any()
    assert optimizer._get_accumulator("velocity", layer.weight).all()


class MeanOfGradients(sampan.optimizer.Optimizer):
    def _create_accumulators(self, block, parameters):
        for param in parameters:
            self._add_accumulator("total", param)
            self._add_accumulator("count", param, shape=[1])

    def _append_optimize_op(self, block, param_and_grad):
        param, grad = param_and_grad
        total = self._get_accumulator("total", param).add_(grad)
        count = self._get_accumulator("count", param).add_(sampan.ones([1]))
        param.set_value(param - self._create_param_lr(param_and_grad) * total / count)


def test_an_optimizer_written_as_in_paddle():
    param, state = Parameter(sampan.zeros([2])), {}
    for grad in (2.0, 6.0):
        optimizer = MeanOfGradients(0.5, [param])
        optimizer.set_state_dict(state)
        optimizer.apply_gradients([(param, sampan.full([2], grad))])
        state = optimizer.state_dict()
    assert param.tolist() == [-3, -3]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("Adamax", {"beta1": 1.0}),
        ("RMSProp", {"rho": -1}),
        ("RMSProp", {"rho": np.nan}),
        ("LBFGS", {"history_size": -1}),
        ("ASGD", {"batch_num": 0}),
        ("Rprop", {"etas": (1.5, 2)}),
        ("LBFGS", {"weight_decay": 0.1}),
    ],
)
def test_bad_settings(kind, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Problem(sampan, kind, options)
