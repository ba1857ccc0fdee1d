"""Each rank also trains alone on the joined batch, for the weights to expect."""

import contextlib

import numpy as np

import sampan
from sampan import nn
from sampan import to_tensor as T

R, N = sampan.distributed.get_rank(), sampan.distributed.get_world_size()
RANKS = list(range(N))


class Net(nn.Layer):
    def __init__(self, norm=nn.Identity):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 200), norm(200), nn.Tanh(), nn.Linear(200, 200), nn.Linear(200, 4))
        self.unused = nn.Linear(2, 2)

    def forward(self, x):
        return self.body(x)


def twins(build=Net):
    """A model to train alone, and this rank's, which has the same weights only on the first rank."""
    sampan.seed(0)
    alone = build()
    sampan.seed(R)
    return alone, build()


def optimizer_of(net):
    clip = nn.ClipGradByGlobalNorm(0.2)
    return sampan.optimizer.AdamW(0.01, epsilon=1e-4, parameters=net.parameters(), grad_clip=clip)


def graph(net):
    return sampan.jit.to_static(net, full_graph=True)


def train(net, optimizer, part=0, parts=1, passes=1, tokens=False, steps=20):
    random = np.random.default_rng(0)
    for _ in range(steps):
        for left in reversed(range(passes)):
            x = random.integers(8, size=8) if tokens else random.normal(size=(8, 4))
            x, y = (T(np.split(whole, parts)[part]) for whole in (x, random.normal(size=(8, 4))))
            with net.no_sync() if left and parts > 1 else contextlib.nullcontext():
                ((net(x) - y) ** 2).mean().backward()
        optimizer.step()
        optimizer.clear_grad()


def share(whole, param, group):
    return whole.split(group.nranks, param.split_axis)[group.rank] if param.is_distributed else whole


def assert_close(ours, theirs):
    np.testing.assert_allclose(np.array(ours), np.array(theirs), atol=1e-9, rtol=0, equal_nan=False)


def assert_same(net, alone, group=None):
    for ours, theirs in zip(net.parameters(), alone.parameters(), strict=True):
        assert_close(ours, share(theirs, ours, group))


def summed(number):
    sampan.distributed.all_gather_object(numbers := [], number)
    return sum(numbers)
