import numpy as np
import pytest

import sampan
from sampan import nn
from sampan import to_tensor as T
from sampan.distributed import fleet
from sampan.distributed.fleet import meta_parallel as mp
from sampan.distributed.fleet.meta_parallel.sharding.group_sharded_optimizer_stage2 import GroupShardedOptimizerStage2
from sampan.distributed.fleet.utils import sequence_parallel_utils
from tests.distributed.on_ranks.training import (
    N,
    R,
    assert_close,
    assert_same,
    graph,
    optimizer_of,
    share,
    summed,
    train,
    twins,
)


def model_group(**degrees):
    strategy = fleet.DistributedStrategy()
    strategy.hybrid_configs = degrees
    fleet.init(is_collective=True, strategy=strategy)
    return fleet.get_hybrid_communicate_group().get_model_parallel_group()


@pytest.mark.parametrize(
    ("converted", "degrees"),
    [(False, {"mp_degree": N}), (False, {"mp_degree": N // 2, "sharding_degree": 2}), (True, {"mp_degree": 2})],
)
def test_weights_equal_those_of_one_process(converted, degrees):
    group = model_group(**degrees)
    sampan.seed(0)
    alone = nn.Sequential(nn.Embedding(8, 4), nn.Linear(4, 8), nn.Tanh(), *(nn.Linear(n, 4) for n in (8, 4, 4)))
    net = nn.Sequential(
        mp.VocabParallelEmbedding(8, 4),
        mp.ColumnParallelLinear(4, 8, has_bias=True, gather_output=False),
        nn.Tanh(),
        mp.RowParallelLinear(8, 4, input_is_parallel=True),
        mp.ColumnParallelLinear(4, 4, has_bias=True),
        mp.RowParallelLinear(4, 4),
    )
    for ours, theirs in zip(net.parameters(), alone.parameters(), strict=True):
        ours.set_value(share(theirs, ours, group))
    optimizer, model = fleet.distributed_optimizer(optimizer_of(net)), fleet.distributed_model(net)
    train(graph(model) if converted else model, optimizer, R // group.nranks, N // group.nranks, tokens=True)
    train(alone, optimizer_of(alone), tokens=True)
    assert_same(net, alone, group)


@pytest.mark.parametrize("order", [["dp", "pp", "sharding", "mp"], ["mp", "sharding", "dp"]])
def test_the_order_of_the_axes(order):
    group = model_group(mp_degree=2, order=order)
    apart = 1 if order[-1] == "mp" else N // 2
    assert group.ranks[1] - group.ranks[0] == apart and group.rank == R // apart % 2


def test_parallel_cross_entropy():
    model_group(mp_degree=N)
    logits, labels = 300 * np.random.default_rng(0).normal(size=(4, 3 * N)), np.array([0, 3 * N - 1, -100, 4])
    mine = T(np.split(logits, N, axis=1)[R], stop_gradient=False)
    loss = mp.ParallelCrossEntropy()(mine, T(labels))
    loss.sum().backward()
    logs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    is_label = np.arange(3 * N) == labels[:, None]
    assert_close(loss, -(logs * is_label).sum(1, keepdims=True))
    assert_close(mine.grad, np.split((np.exp(logs) - is_label) * (labels >= 0)[:, None], N, axis=1)[R])


def test_distributed_scaler_skips_a_step_on_all_ranks():
    model_group(mp_degree=N)
    layer = mp.ColumnParallelLinear(2, N, gather_output=False)
    optimizer = fleet.distributed_optimizer(sampan.optimizer.SGD(1.0, layer.parameters()))
    scaler = fleet.distributed_scaler(sampan.amp.GradScaler(init_loss_scaling=8.0))
    before = layer.weight.numpy().copy()
    for value, change in ((np.inf if R == 1 else 1.0, 0), (1.0, 1)):
        scaler.scale(layer(sampan.full([1, 2], value, "float64")).sum()).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
        assert_close(layer.weight, before - change)
        assert scaler.state_dict()["scale"] == 4


def test_a_sequence_is_split_and_joined():
    model_group(mp_degree=N)
    whole = np.random.default_rng(0).normal(size=(2 * N, 3))
    mine, total = np.split(whole, N)[R], N * (N + 1) / 2
    for name, x, out, seed, grad in [
        ("ScatterOp", whole, mine, mine, whole),
        ("GatherOp", mine, whole, whole, mine),
        ("AllGatherOp", mine, whole, (R + 1) * whole, total * mine),
        ("ReduceScatterOp", (R + 1) * whole, total * mine, mine, whole),
    ]:
        y = getattr(sequence_parallel_utils, name).apply(x := T(x, stop_gradient=False))
        y.backward(T(seed))
        assert_close(y, out)
        assert_close(x.grad, grad)


def test_a_pipeline_of_one_stage_averages_over_ranks():
    strategy = fleet.DistributedStrategy()
    strategy.pipeline_configs = {"accumulate_steps": 2}
    fleet.init(is_collective=True, strategy=strategy)
    alone, net = twins(lambda: mp.PipelineLayer([mp.LayerDesc(nn.Linear, 4, 4)], 1, loss_fn=nn.MSELoss()))
    x = T(np.random.default_rng(0).normal(size=(2 * N, 4)))
    fleet.distributed_model(net).train_batch([x.split(N)[R]] * 2, optimizer_of(net))
    ((alone(x) - x) ** 2).mean().backward()
    optimizer_of(alone).step()
    assert_same(net, alone)


def test_an_optimizer_is_sharded_by_its_inner_wrapper():
    alone, net = twins()
    optimizer = GroupShardedOptimizerStage2(net.parameters(), optimizer_of(net))
    assert_same(net, alone)
    train(sampan.DataParallel(net), optimizer, R, N, steps=2)
    train(alone, whole := optimizer_of(alone), steps=2)
    assert_same(net, alone)
    assert summed(len(optimizer.state_dict())) == len(whole.state_dict())
