"""Run by every rank of a job. Each rank also trains alone on the joined batch, for the weights to expect."""

import contextlib
import copy

import numpy as np

import sampan
from sampan import distributed as dist
from sampan import nn
from sampan import to_tensor as T
from sampan.distributed import fleet
from sampan.distributed.fleet import meta_parallel as mp

dist.init_parallel_env()
R, N = dist.get_rank(), dist.get_world_size()
sampan.set_default_dtype("float64")
RANKS = list(range(N))


def collectives():
    for dtype in ("float32", "bfloat16", "int64"):
        for op, expected in ((dist.ReduceOp.SUM, sum), (dist.ReduceOp.MAX, max), (dist.ReduceOp.MIN, min)):
            whole = sampan.full([3, 2], R, dtype)
            dist.all_reduce(whole[:, 1], op, sync_op=False).wait()
            assert whole.astype("int64").tolist() == [[R, expected(RANKS)]] * 3
    dist.all_reduce(large := T(2**58 + 1))
    assert large.item() == N * (2**58 + 1)
    address = (x := T([float(R)])).data_ptr()
    dist.all_reduce(x, dist.ReduceOp.AVG)
    assert (x.item(), x.data_ptr()) == ((N - 1) / 2, address)
    dist.broadcast(x := T(R), 1)
    dist.reduce(y := T(R + 1), 1, dist.ReduceOp.PROD)
    assert (x.item(), y.item()) == (1, np.prod(range(1, N + 1)) if R == 1 else R + 1)
    dist.all_gather(every := [], T(R))
    dist.gather(T(R), some := [], 1)
    assert (list(map(int, every)), list(map(int, some))) == (RANKS, RANKS if R == 1 else [])
    parts = [T(10 * R + i) for i in RANKS]
    dist.scatter(x, parts, 1)
    dist.reduce_scatter(y, parts)
    dist.alltoall(got := [], parts)
    assert (x.item(), y.item(), list(map(int, got))) == (10 + R, 10 * sum(RANKS) + N * R, [10 * i + R for i in RANKS])
    dist.stream.all_gather(rows := sampan.zeros([N], "int64"), T(R))
    task = dist.isend(T(R), (R + 1) % N)
    dist.recv(x, (R - 1) % N)
    assert task.wait() and x.item() == (R - 1) % N and rows.tolist() == RANKS
    dist.all_gather_object(objects := [], {"rank": R})
    dist.broadcast_object_list(names := [str(R)], 1)
    dist.scatter_object_list(mine := [], RANKS, 0)
    assert (objects, names, mine) == ([{"rank": i} for i in RANKS], ["1"], [R])
    dist.all_reduce(x := T(R + 1), group=dist.new_group([0, N - 1]))
    assert x.item() == (N + 1 if R in (0, N - 1) else R + 1)

    @sampan.jit.to_static(full_graph=True)
    def total(x):
        x, parts = x + 1, []
        dist.all_reduce(x)
        dist.all_gather(parts, x)
        return sampan.concat(parts)

    assert [total(T([i])).tolist() for i in (1, 2)] == [[2 * N] * N, [3 * N] * N]


class Net(nn.Layer):
    def __init__(self, norm=nn.Identity):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 200), norm(200), nn.Tanh(), nn.Linear(200, 200), nn.Linear(200, 4))
        self.unused = nn.Linear(2, 2)

    def forward(self, x):
        return self.body(x)


def optimizer_of(net):
    return sampan.optimizer.AdamW(
        0.01, epsilon=1e-4, parameters=net.parameters(), grad_clip=nn.ClipGradByGlobalNorm(0.2)
    )


def train(net, optimizer, part=0, parts=1, passes=1, tokens=False):
    random = np.random.default_rng(0)
    for _ in range(20):
        for left in reversed(range(passes)):
            x = random.integers(8, size=8) if tokens else random.normal(size=(8, 4))
            x, y = (T(np.split(whole, parts)[part]) for whole in (x, random.normal(size=(8, 4))))
            with net.no_sync() if left and parts > 1 else contextlib.nullcontext():
                ((net(x) - y) ** 2).mean().backward()
        optimizer.step()
        optimizer.clear_grad()


def share(whole, param, group):
    return whole.split(group.nranks, param.split_axis)[group.rank] if param.is_distributed else whole


def assert_same(net, alone, group=None):
    for ours, theirs in zip(net.parameters(), alone.parameters(), strict=True):
        np.testing.assert_allclose(ours.numpy(), share(theirs, ours, group).numpy(), atol=1e-9, rtol=0)


def data_parallel(convert=lambda net: net, norm=nn.Identity, passes=1, sharded=False):
    sampan.seed(0)
    alone = Net(norm)
    sampan.seed(R)
    net = nn.SyncBatchNorm.convert_sync_batchnorm(Net(norm))
    optimizer = optimizer_of(net)
    net = dist.sharding.group_sharded_parallel(net, optimizer, "os")[0] if sharded else sampan.DataParallel(net)
    train(convert(net), optimizer, R, N, passes)
    train(alone, whole := optimizer_of(alone), passes=passes)
    assert_same(net, alone)
    dist.all_reduce(entries := T(len(optimizer.state_dict())))
    assert entries.item() == len(whole.state_dict()) * (1 if sharded else N)


def tensor_parallel(convert=lambda net: net, **degrees):
    strategy = fleet.DistributedStrategy()
    strategy.hybrid_configs = degrees
    fleet.init(is_collective=True, strategy=strategy)
    group = fleet.get_hybrid_communicate_group().get_model_parallel_group()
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
    optimizer = fleet.distributed_optimizer(optimizer_of(net))
    train(convert(fleet.distributed_model(net)), optimizer, R // group.nranks, N // group.nranks, tokens=True)
    train(alone, optimizer_of(alone), tokens=True)
    assert_same(net, alone, group)


def used_by_one_rank_and_sent_early():
    net = sampan.DataParallel(Net())
    hidden, started = net._layers.body[0](sampan.ones([1, 4])), []
    hidden.register_hook(lambda _: started.append(net._reducer.started))
    loss = net._layers.body[3](hidden).sum()
    (loss + net._layers.unused.bias.sum() if R == 1 else loss).backward()
    assert net._layers.unused.bias.grad.tolist() == [1 / N] * 2
    assert net._layers.unused.weight.grad is None and started == [1]


def fit():
    x, y = (T(values) for values in np.random.default_rng(0).normal(size=(2, 160, 4)))
    model = sampan.Model(Net())
    alone = copy.deepcopy(model.network)
    model.prepare(optimizer_of(model.network), nn.MSELoss())
    model.fit(sampan.io.TensorDataset([x, y]), batch_size=8 // N, shuffle=False, verbose=0)
    optimizer = optimizer_of(alone)
    for inputs, labels in zip(x.split(20), y.split(20), strict=True):
        nn.functional.mse_loss(alone(inputs), labels).backward()
        optimizer.step()
        optimizer.clear_grad()
    assert_same(model.network, alone)
    (found,) = model.predict(sampan.io.TensorDataset([x[:11]]), batch_size=2, stack_outputs=True, verbose=0)
    np.testing.assert_allclose(found, alone(x[:11]).numpy(), atol=1e-9)


def graph(net):
    return sampan.jit.to_static(net, full_graph=True)


collectives()
data_parallel(passes=2)
data_parallel(graph)
data_parallel(sharded=True)
data_parallel(norm=nn.BatchNorm1D)
used_by_one_rank_and_sent_early()
fit()
tensor_parallel(mp_degree=N)
tensor_parallel(mp_degree=N // 2, sharding_degree=2)
tensor_parallel(graph, mp_degree=2)
data_parallel(graph, nn.BatchNorm1D)
print(f"rank {R} of {N} agrees")
