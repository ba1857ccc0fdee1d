import gc

import numpy as np
import pytest

import sampan
from sampan import _core, nn
from sampan import distributed as dist
from sampan import to_tensor as T
from sampan.distributed.fleet.utils import recompute
from sampan.distributed.sharding import group_sharded_parallel, save_group_sharded_model
from tests.distributed.on_ranks.training import (
    N,
    Net,
    R,
    assert_close,
    assert_same,
    graph,
    optimizer_of,
    summed,
    train,
    twins,
)

LEVELS = ["os", "os_g", "p_g_os"]


def sharded(net, level, optimizer=None, **options):
    return group_sharded_parallel(net, optimizer or optimizer_of(net), level, **{"segment_size": 100, **options})[:2]


def assert_trains_as_alone(alone, net, optimizer, make_optimizer=optimizer_of, **options):
    train(net, optimizer, R, N, **options)
    train(alone, whole := make_optimizer(alone), **options)
    net.get_all_parameters()
    assert_same(net, alone)
    assert summed(len(optimizer.state_dict())) == len(whole.state_dict())


@pytest.mark.parametrize("level", LEVELS)
def test_weights_equal_those_of_one_process(level):
    alone, net = twins()
    assert_trains_as_alone(alone, *sharded(net, level, buffer_max_size=1000), passes=2)


@pytest.mark.parametrize("level", LEVELS)
def test_under_to_static(level):
    alone, net = twins()
    net, optimizer = sharded(net, level)
    assert_trains_as_alone(alone, sampan.jit.to_static(net) if level == "p_g_os" else graph(net), optimizer, steps=3)


class Mixed(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.frozen, self.last = nn.Linear(4, 8), nn.Linear(8, 8), nn.Linear(8, 4)
        self.tied = nn.LayerList([nn.Linear(8, 8), nn.Linear(8, 8)])
        self.tied[1].weight = self.tied[0].weight
        self.encoder, self.lstm = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0), nn.LSTM(8, 8)
        self.frozen.requires_grad_(False)

    def forward(self, x):
        x = self.tied[1](self.frozen(self.tied[0](self.first(x))))
        return self.last(self.lstm(recompute(self.encoder, sampan.stack([x, x * x], 1)))[0].sum(1))


def test_tied_frozen_recomputed_and_composite_layers_in_groups():
    def in_groups(net):
        groups = [{"params": net.parameters()[:1], "learning_rate": 0.5}, {"params": net.parameters()[1:]}]
        return sampan.optimizer.Momentum(0.1, parameters=groups, grad_clip=nn.ClipGradByGlobalNorm(0.2))

    alone, net = twins(Mixed)
    assert_trains_as_alone(alone, *sharded(net, "p_g_os", in_groups(net), segment_size=1), in_groups, steps=3)


def test_each_level_needs_less_memory():
    size = 8 * 200 * 200 * 8

    def live_bytes():
        gc.collect()
        is_on_cpu = sampan.get_device() == "cpu"
        return _core.memory_statistics()["live_bytes"] if is_on_cpu else sampan.device.cuda.memory_allocated()

    def held(level):
        before = live_bytes()
        net, optimizer = sharded(nn.Sequential(*(nn.Linear(200, 200, bias_attr=False) for _ in range(8))), level)
        loss = net(sampan.ones([1, 200])).sum()
        loss.backward(retain_graph=True)
        optimizer.step()
        return (live_bytes() - before) / size

    # Weights, gradients, and Adam's two moments.
    assert [held(level) for level in LEVELS] == pytest.approx([2 + 2 / N, 1 + 3 / N, 4 / N], rel=0.05)


@pytest.mark.parametrize("level", LEVELS)
def test_a_saved_model_and_optimizer_load_whole_or_sharded(level):
    alone, net = twins()
    net, optimizer = sharded(net, level)
    train(net, optimizer, R, N, steps=2)
    save_group_sharded_model(net, level, optimizer)
    train(alone, whole := optimizer_of(alone), steps=2)
    train(alone, whole, steps=2)
    # These are built later, so their parameters have other names.
    single = Net()
    for other, resumed, parts in ((single, optimizer_of(single), (0, 1)), (*sharded(Net(), level), (R, N))):
        other.set_state_dict(sampan.load(f"{level}/model.pdmodel"))
        resumed.set_state_dict(sampan.load(f"{level}/model.pdopt"))
        train(other, resumed, *parts, steps=2)
        getattr(other, "get_all_parameters", int)()
        assert_same(other, alone)
    # Training goes on after the save, and from a rank's own shard, but not from another's.
    dist.all_gather_object(shards := [], optimizer.state_dict())
    optimizer.set_state_dict(shards[R])
    with pytest.raises(ValueError, match="another rank's shard"):
        optimizer.set_state_dict(shards[R - 1])
    train(net, optimizer, R, N, steps=2)
    net.get_all_parameters()
    assert_same(net, alone)


@pytest.mark.parametrize("level", LEVELS)
def test_an_overflow_in_one_shard_skips_the_step_on_all_ranks(level):
    alone, net = twins()
    scaler = sampan.amp.GradScaler(init_loss_scaling=8.0)
    net, optimizer, scaler = group_sharded_parallel(net, optimizer_of(net), level, scaler, segment_size=100)
    x = T(np.random.default_rng(0).normal(size=(N, 4)))
    for factor in (np.inf, 0.0):
        loss = net(x[R : R + 1]).mean() + net._layers.body[4].bias.sum() * (factor if R == 1 else 0.0)
        scaler.minimize(optimizer, scaler.scale(loss).backward())
        optimizer.clear_grad()
    alone(x).mean().backward()
    optimizer_of(alone).step()
    net.get_all_parameters()
    assert_same(net, alone)
    assert scaler.state_dict()["scale"] == 4


def test_what_absent_weights_do_not_allow_is_an_error():
    class Peeking(nn.Layer):
        def __init__(self):
            super().__init__()
            self.inner = nn.Linear(20, 20)

        def forward(self, x):
            return self.inner(x) @ self.inner.weight

    x = sampan.ones([1, 20])
    net, _ = sharded(Peeking(), "p_g_os")
    with pytest.raises(RuntimeError, match=r"inner\.weight is sharded, but was used outside"):
        net(x)
    with pytest.raises(RuntimeError, match="get_all_parameters"):
        net.state_dict()
    alone, net = twins(Peeking)
    assert_close(sharded(net, "p_g_os", exclude_layer=["Linear"])[0](x), alone(x))
    net, _ = sharded(nn.Sequential(nn.Linear(20, 20), nn.Linear(20, 20)), "p_g_os")
    with pytest.raises(RuntimeError, match="same layers in the same order"):
        net._layers[R % 2](x)
    loss = net(x).sum()
    x.add_(x)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()


def test_a_model_with_all_its_weights_converts():
    alone, net = twins()
    net, _ = sharded(net, "p_g_os")
    net.get_all_parameters()
    with sampan.no_grad():
        assert_close(graph(net)(x := sampan.ones([2, 4])), alone(x))


def test_the_inner_model_may_be_converted():
    alone, net = twins()
    assert_trains_as_alone(alone, *sharded(sampan.jit.to_static(net), "p_g_os"), steps=3)


def test_a_graph_that_was_made_with_all_weights_is_not_used_without_them():
    alone, net = twins()
    net, optimizer = sharded(net, "p_g_os")
    net = sampan.jit.to_static(net)
    for _ in range(2):
        net.get_all_parameters()
        assert_close(net(x := sampan.ones([2, 4])), alone(x))
        train(net, optimizer, R, N, steps=2)
        net.get_all_parameters()
        alone.set_state_dict(net.state_dict())
        assert all(param.isfinite().all() for param in net.parameters())


def test_fit_leaves_frozen_sharded_weights_alone():
    alone, net = twins(lambda: nn.Sequential(*(nn.Linear(20, 20) for _ in range(3))))
    net[:2].requires_grad_(False)
    net, optimizer = sharded(net, "p_g_os")
    model = sampan.Model(net)
    model.prepare(optimizer, nn.MSELoss())
    model.fit(sampan.io.TensorDataset([sampan.ones([N, 20])] * 2), verbose=0)
    net.get_all_parameters()
    assert_same(net._layers[:2], alone[:2])
