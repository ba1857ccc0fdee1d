"""What libraries of language models import, whether or not a run is parallel."""

import collections
import random

import numpy as np
import pytest

import sampan
from sampan import nn
from sampan.distributed import fleet
from sampan.distributed.fleet.meta_parallel import LayerDesc, PipelineLayer, SharedLayerDesc
from sampan.distributed.fleet.model import PipelineParallel
from sampan.distributed.fleet.recompute import recompute
from sampan.distributed.fleet.recompute.recompute import switch_rng_state_tracker

X = np.random.default_rng(0).normal(size=(4, 2)).astype("float32")


def tied(**options):
    steps = [
        SharedLayerDesc("tied", nn.Linear, None, "weight", 2, 3, bias_attr=False),
        LayerDesc(nn.Linear, 3, 3, bias_attr=False),
        lambda x: 2 * x,
        SharedLayerDesc("tied", nn.Linear, lambda layer, x: x @ layer.weight.T, "weight", 2, 3),
    ]
    return PipelineLayer(steps, 1, loss_fn=nn.MSELoss(), **options)


def wrapped(net, parts):
    strategy = fleet.DistributedStrategy()
    strategy.pipeline_configs = {"accumulate_steps": parts}
    return PipelineParallel(net, fleet.HybridCommunicateGroup(1, 1, 1), strategy)


@pytest.mark.parametrize(("parts", "recompute_interval"), [(1, 0), (2, 0), (4, 3)])
def test_a_pipeline_of_one_stage_takes_the_step_of_the_whole_batch(parts, recompute_interval):
    net = tied(recompute_interval=recompute_interval)
    assert list(net.state_dict()) == ["shared_layers.tied.weight", "1.weight"]
    shared, middle = (weight.numpy().copy() for weight in net.state_dict().values())
    error = 2 * X @ shared @ middle @ shared.T - X
    model, data = wrapped(net, parts), [sampan.to_tensor(X)] * 2
    np.testing.assert_allclose(sampan.concat(model.eval_batch(data)), error + X, atol=1e-5)
    np.testing.assert_allclose(model.eval_batch(data, compute_loss=True), (error**2).mean(), rtol=1e-5)

    scaler = sampan.amp.GradScaler(init_loss_scaling=4.0) if parts == 2 else None
    loss = model.train_batch(data, sampan.optimizer.SGD(0.1, net.parameters()), scaler=scaler)
    np.testing.assert_allclose(loss, (error**2).mean(), rtol=1e-5)
    gradient = 4 * (X @ shared).T @ error @ shared / error.size
    np.testing.assert_allclose(net.state_dict()["1.weight"], middle - 0.1 * gradient, atol=1e-5)


@pytest.mark.parametrize("cut", [lambda parts: [parts, parts], lambda parts: zip(parts, parts, strict=True)])
def test_a_pipeline_takes_parts_that_were_cut_beforehand(cut):
    net, parts = tied(), [sampan.to_tensor(X[:1]), sampan.to_tensor(X[1:])]
    wanted = [((net(x) - x) ** 2).mean().item() for x in parts]
    optimizer = sampan.optimizer.SGD(0.1, net.parameters())
    losses = wrapped(net, 2).train_batch(cut(parts), optimizer, return_micro_batch_loss=True)
    np.testing.assert_allclose(losses, wanted, rtol=1e-5)


def test_a_pipeline_cuts_the_fields_of_a_named_tuple():
    x = sampan.to_tensor(X)
    labels = collections.namedtuple("Labels", "target weight")(x, 2 * x)
    net = PipelineLayer([nn.Tanh()], 1, loss_fn=lambda y, labels: ((y - labels.target) * labels.weight).mean())
    loss = wrapped(net, 2).eval_batch([x, labels], compute_loss=True)
    np.testing.assert_allclose(loss, ((np.tanh(X) - X) * 2 * X).mean(), rtol=1e-5)


def test_what_a_pipeline_refuses():
    with pytest.raises(TypeError, match="NumPy"):
        wrapped(tied(), 2).eval_batch([X, X])
    with pytest.raises(ValueError, match="ends after 1 parts"):
        wrapped(tied(), 2).eval_batch(iter([[sampan.to_tensor(X)] * 2]))
    with pytest.raises(NotImplementedError, match="2 stages"):
        PipelineLayer([], num_stages=2)
    with pytest.raises(NotImplementedError, match="3 stages"):
        tied(num_virtual_pipeline_stages=3)
    with pytest.raises(NotImplementedError, match="cannot also be a Embedding"):
        PipelineLayer([SharedLayerDesc("k", kind, None, "weight", 2, 2) for kind in (nn.Linear, nn.Embedding)], 1)
    with pytest.raises(ValueError, match="3"):
        wrapped(tied(), 3).eval_batch([sampan.to_tensor(X)] * 2)


def test_asking_for_groups_before_init_raises_what_libraries_catch():
    with pytest.raises(AttributeError, match="fleet.init"):
        fleet.Fleet().get_hybrid_communicate_group()


def test_a_module_named_recompute_does_not_hide_the_function():
    assert recompute is fleet.utils.recompute and recompute(abs, -1) == 1


def test_a_block_draws_from_given_states():
    def draws():
        return sampan.rand([]).item(), np.random.rand(), random.random()

    streams = fleet.meta_parallel.get_rng_state_tracker().get_states_tracker()
    states = sampan.get_rng_state(), streams, np.random.get_state(), random.getstate()
    first, second = draws(), draws()
    with switch_rng_state_tracker(*states):
        assert draws() == first
    assert set(draws()).isdisjoint(first + second)


def test_placements_are_values():
    shard, whole = sampan.distributed.Shard(1), sampan.distributed.Replicate()
    assert (str(shard), str(whole)) == ("Shard(dim=1)", "Replicate()")
    assert shard == sampan.distributed.Shard(dim=1) != whole
    assert [shard.is_shard(dim) for dim in (None, 0, 1)] == [True, False, True]
    assert (whole.is_shard(), whole.is_replicated(), shard.is_replicated()) == (False, True, False)


@pytest.mark.parametrize("dtype", [sampan.float8_e4m3fn, sampan.float8_e5m2])
def test_a_float8_dtype_can_be_compared_with_and_is_refused(dtype):
    x = sampan.ones([1], "int8")
    assert x.dtype not in {dtype: None}
    for use in (x.astype, x.view, x.to, lambda dtype: sampan.zeros([1], dtype)):
        with pytest.raises((TypeError, ValueError), match="RefusedDType"):
            use(dtype)


def test_the_dtype_of_the_global_amp_state():
    from sampan.amp.auto_cast import amp_global_state

    assert amp_global_state().amp_dtype == "float32"
    with sampan.amp.auto_cast(dtype="bfloat16"):
        assert amp_global_state().amp_dtype == "bfloat16"


def test_a_trainer_can_tell_that_the_scaler_skipped_a_step():
    layer, scaler = nn.Linear(1, 1), sampan.amp.GradScaler()
    optimizer = sampan.optimizer.SGD(0.1, layer.parameters())
    for value in (1.0, np.inf, 1.0):
        scaler.scale(layer(sampan.full([1], value))).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
        assert scaler._cache_found_inf == (value == np.inf)


def test_a_loader_moves_a_weight_without_a_copy():
    with sampan.LazyGuard():
        layer = nn.Linear(4, 2, bias_attr=False)
    loaded = sampan.to_tensor(X)
    address = loaded.data_ptr()
    layer.weight.get_tensor()._share_data_with(loaded.value().get_tensor())
    loaded.value().get_tensor()._clear()
    assert (layer.weight.data_ptr(), loaded.shape) == (address, [0])
    (out := layer(sampan.ones([4]))).backward()
    np.testing.assert_allclose(out, X.sum(0), atol=1e-6)
    np.testing.assert_array_equal(layer.weight.grad, np.ones_like(X))
