import copy

import numpy as np
import pytest

import sampan
from sampan import _core, nn
from sampan import to_tensor as T
from sampan.distributed.fleet.utils.hybrid_parallel_util import fused_allreduce_gradients
from tests.distributed.on_ranks.training import N, Net, R, assert_close, assert_same, graph, optimizer_of, train, twins


def eager(net):
    return net


@pytest.mark.parametrize(
    ("convert", "norm", "passes"),
    [(eager, nn.Identity, 2), (graph, nn.Identity, 1), (eager, nn.BatchNorm1D, 1), (graph, nn.BatchNorm1D, 1)],
)
def test_weights_equal_those_of_one_process(convert, norm, passes):
    alone, net = twins(lambda: Net(norm))
    net = sampan.DataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(net))
    train(convert(net), optimizer_of(net), R, N, passes)
    train(alone, optimizer_of(alone), passes=passes)
    assert_same(net, alone)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_gradient_of_many_messages(dtype):
    net = sampan.DataParallel(nn.Linear(1500, 1000).astype(dtype))
    pattern = np.arange(1500 * 1000).reshape(1500, 1000) % 13
    (net._layers.weight * T(pattern * R).astype(dtype)).sum().backward()
    np.testing.assert_array_equal(net._layers.weight.grad.astype("float32").numpy(), pattern * (N - 1) / 2)


def test_a_parameter_that_only_one_rank_uses():
    net = sampan.DataParallel(Net())
    loss = net(sampan.ones([1, 4])).sum()
    (loss + net._layers.unused.bias.sum() if R == 1 else loss).backward()
    assert net._layers.unused.bias.grad.tolist() == [1 / N] * 2 and net._layers.unused.weight.grad is None


@pytest.mark.parametrize("convert", [eager, graph])
def test_gradients_are_sent_while_backward_goes_on(convert, monkeypatch):
    net = nn.Sequential(*(nn.Linear(200, 200, bias_attr=False) for _ in range(4)))
    net[3].spare = net.create_parameter([40_000])  # the first bucket, which nothing will fill
    net = sampan.DataParallel(net)
    loss = convert(net)(sampan.ones([2, 200])).sum()
    average, products_before = sampan.distributed._transfers.average, []

    def watched(*arguments):
        products_before.append(sum("matmul" in run[0] for run in _core.take_kernel_runs()))
        return average(*arguments)

    monkeypatch.setattr(sampan.distributed._transfers, "average", watched)
    _core.record_kernels(True, False)
    loss.backward()
    _core.record_kernels(False, False)
    assert len(products_before) == 5 and sum(count > 0 for count in products_before) == 4, products_before


class Winding(nn.Layer):
    """Gradients that are shared, passed through, or come from a loop and a branch."""

    def __init__(self):
        super().__init__()
        self.first, self.tied, self.looped = (nn.Linear(n, 200) for n in (4, 200, 200))
        self.a, self.b, self.untaken = (self.create_parameter([200, 200]) for _ in range(3))

    def forward(self, x):
        x = sampan.tanh(self.tied(self.first(x)) @ (self.a + self.b))
        for _ in sampan.arange(2):
            x = sampan.tanh(self.looped(x))
        x = x * 2 if self.a.abs().sum() > 0 else x @ self.untaken
        return self.tied(x).reshape([x.shape[0], 4, -1]).mean(-1)


def test_a_graph_gives_its_gradients_in_stages_unchanged():
    alone, net = twins(Winding)
    spec = [sampan.static.InputSpec([None, 4], "float64")]
    net = sampan.DataParallel(sampan.jit.to_static(net, spec, full_graph=True))
    train(net, optimizer_of(net), R, N, passes=2, steps=3)
    train(alone, optimizer_of(alone), passes=2, steps=3)
    assert net._layers.untaken.grad is None
    assert_same(net, alone)


def test_a_backward_inside_another():
    alone, net = twins()
    wrapped = sampan.DataParallel(net)

    class Again(sampan.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x):
            ctx.x = x.detach()
            return net.body[3](x)

        @staticmethod
        def backward(ctx, grad):
            ctx.x.stop_gradient = False
            with sampan.enable_grad():
                net.body[3](ctx.x).backward(grad)
            return ctx.x.grad

    x = T(np.random.default_rng(0).normal(size=(N, 4)))
    net.body[4](Again.apply(net.body[0](x[R : R + 1]).tanh())).mean().backward()
    alone(x).mean().backward()
    for ours, theirs in zip(wrapped._layers.body.parameters(), alone.body.parameters(), strict=True):
        assert_close(ours.grad, theirs.grad)


def test_training_goes_on_after_a_backward_that_failed_on_all_ranks():
    alone, net = twins(lambda: nn.Sequential(nn.Linear(4, 400), nn.Linear(400, 1000), nn.Linear(1000, 4)))
    net, optimizer = sampan.DataParallel(net), optimizer_of(net)
    loss = net(x := sampan.ones([1, 4])).sum()
    x.add_(x)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()
    assert net._reducer.started > 0
    optimizer.clear_grad()
    train(net, optimizer, R, N, steps=2)
    train(alone, optimizer_of(alone), steps=2)
    assert_same(net, alone)


def test_averaging_by_hand():
    net = sampan.DataParallel(nn.Linear(2, 1))
    with net.no_sync():
        net(sampan.full([1, 2], R, "float64")).backward()
    assert net._layers.weight.grad.tolist() == [[R]] * 2
    fused_allreduce_gradients(net.parameters(), None)
    assert net._layers.weight.grad.tolist() == [[(N - 1) / 2]] * 2


def test_different_models_are_refused():
    with pytest.raises(ValueError, match="must build the same model"):
        sampan.DataParallel(nn.Linear(2, 1 + R))


def test_fit_and_predict():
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
    assert_close(found, alone(x[:11]))


@pytest.mark.parametrize("count", [1, 11, 16])
def test_evaluate_counts_every_sample_once(count):
    random = np.random.default_rng(0)
    x, labels = T(random.normal(size=(count, 4))), T(random.integers(4, size=(count, 1)))
    model = sampan.Model(Net())
    model.prepare(loss=nn.CrossEntropyLoss(), metrics=sampan.metric.Accuracy((1, 2)))
    scores = model.evaluate(sampan.io.TensorDataset([x, labels]), batch_size=2, verbose=0)
    logits = model.network(x)
    is_label = np.argsort(-logits.numpy(), axis=1) == labels.numpy()
    assert_close([scores["acc_top1"], scores["acc_top2"]], [is_label[:, :k].any(1).mean() for k in (1, 2)])
    last = (count - 1) // (2 * N) * 2 * N
    assert_close(scores["loss"], [nn.functional.cross_entropy(logits[last:], labels[last:]).item()])
