"""What a step of training launches once it has settled, and that the passes which save launches keep its results."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sampan
from sampan import nn
from sampan.jit import to_static
from sampan.nn import functional as F
from tests.gpu.libraries.comparing import assert_close, normal, on
from tests.graph.kernel_names import kernel_names

pytestmark = pytest.mark.usefixtures("gpu", "no_fallback")

STEPS = {
    "norm": lambda net, y, x: net.first(y),
    "relu": lambda net, y, x: F.relu(y),
    "norm, relu": lambda net, y, x: F.relu(net.first(y)),
    "norm, sum, relu": lambda net, y, x: F.relu(net.first(y) + x),
    "later addend": lambda net, y, x: F.relu(net.first(y) + y.flip(0)),
    "two norms": lambda net, y, x: F.relu(net.first(y) + net.second(x)),
    "one norm twice": lambda net, y, x: F.relu(net.first(y) + net.first(x)),
    "spread addend": lambda net, y, x: F.relu(x[:1] + net.first(y)),
    "strided addend": lambda net, y, x: F.relu(x.transpose([0, 1, 3, 2]) + net.first(y)),
    "read again": lambda net, y, x: F.relu(z := net.first(y)) + z,
}


class Norms(nn.Layer):
    def __init__(self, steps, data_format="NCHW"):
        super().__init__()
        self.steps = steps
        self.first, self.second = (nn.BatchNorm2D(3, data_format=data_format) for _ in range(2))
        for seed, parameter in enumerate((self.first.weight, self.first.bias)):
            parameter.set_value(normal(3, seed=seed))

    def forward(self, x):
        y = x
        for step in self.steps:
            y = STEPS[step](self, y, x)
        return y


def train_once(net, array, place="gpu:0"):
    x = on(place, array, stop_gradient=False)
    net.clear_gradients(set_to_zero=False)
    y = net(x)
    y.backward(on(place, normal(*y.shape, dtype=array.dtype.name, seed=9)))
    return [y, x.grad, *net.state_dict().values(), *(it.grad for it in net.parameters() if it.grad is not None)]


def work_of(function, counted, names):
    before = [counted(name) for name in names]
    function()
    return [counted(name) - start for name, start in zip(names, before, strict=True)]


def assert_same_bits(tensors, others):
    for got, expected in zip(tensors, others, strict=True):
        np.testing.assert_array_equal(got.cpu().astype("float32").numpy(), expected.cpu().astype("float32").numpy())


@settings(max_examples=max(30, settings().max_examples))
@given(
    st.lists(st.sampled_from(list(STEPS)), min_size=1, max_size=3),
    st.sampled_from(["float32", "float32", "float16"]),
    st.sampled_from(["NCHW", "NHWC"]),
    st.sampled_from([5, None]),
)
def test_a_norm_with_its_sum_and_relu_changes_no_bit(steps, dtype, data_format, batch):
    plain = Norms(steps, data_format)
    spec = [sampan.static.InputSpec([batch, 3, 3, 3], dtype, stop_gradient=False)]
    converted = to_static(copy.deepcopy(plain), spec, full_graph=True)
    for seed in range(3):
        x = normal(5, 3, 3, 3, dtype=dtype, seed=seed)
        assert_same_bits(train_once(converted, x), train_once(plain, x))


@pytest.mark.parametrize("step", ["norm, relu", "norm, sum, relu", "two norms"])
def test_a_norm_does_the_sum_and_the_relu_and_passes_a_nan_on(step):
    plain, x = Norms([step]).to("cpu"), normal(5, 3, 3, 3)
    x[0, 0, 0, 0] = np.nan
    converted = to_static(copy.deepcopy(plain).to("gpu:0"), full_graph=True)
    expected = plain(on("cpu", x))
    assert np.isnan(expected.numpy()).any(axis=(0, 2, 3)).tolist() == [True, False, False]
    assert_close(converted(on("gpu:0", x)), expected)
    with kernel_names() as names:
        converted(on("gpu:0", x))
    assert names.count("rectified_norm") == 1 and not {"add", "relu", "fused"} & set(names)
    assert names.count("set_value") == (4 if step == "two norms" else 2)  # only to write the statistics back


@pytest.mark.parametrize("shape", [[1, 3, 1, 1], [0, 3, 2, 2]])
def test_a_relu_follows_a_norm_that_has_nothing_to_measure(shape):
    x = normal(*shape)
    converted = to_static(Norms(["norm, relu"]), [sampan.static.InputSpec([None, *shape[1:]])], full_graph=True)
    np.testing.assert_array_equal(converted(on("gpu:0", x)).numpy(), np.maximum(x, 0))


def test_a_norm_on_the_host_in_a_graph_for_a_card():
    plain, x = Norms(["norm, sum, relu"]).to("cpu"), on("cpu", normal(5, 3, 3, 3))
    net = copy.deepcopy(plain)
    got = to_static(lambda x, other: (net(x), other + 1), full_graph=True)(x, sampan.ones([2]))[0]
    np.testing.assert_allclose(got.numpy(), plain(x).numpy(), atol=1e-5)
    np.testing.assert_allclose(net.first._mean.numpy(), plain.first._mean.numpy(), atol=1e-6)


@pytest.mark.parametrize("batch", [3, 1, None])
def test_an_encoder_trains_as_it_does_on_the_cpu(batch):
    plain = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu"), 2).to("cpu")
    spec = [sampan.static.InputSpec([batch, 5, 8], stop_gradient=False)]
    converted = to_static(copy.deepcopy(plain).to("gpu:0"), spec, full_graph=True)
    for seed in range(4):
        x = normal(batch or 2, 5, 8, seed=seed)
        for got, expected in zip(train_once(converted, x), train_once(plain, x, "cpu"), strict=True):
            assert_close(got, expected)


def test_the_launches_that_an_encoder_layer_is_saved(counted, monkeypatch):
    def launches(passes):
        monkeypatch.setenv("SAMPAN_PASSES", passes)
        net = to_static(nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu"), full_graph=True)
        return work_of(lambda: train_once(net, normal(3, 5, 8)), counted, ["launches", "cublas products"])

    own, products = launches("")
    assert launches("-heads") == [own + 3, products]  # second copies of the keys, the values and the result's gradient
    assert launches("-epilogue") == [own + 2, products]  # the sums where the two residual connections begin


def test_many_short_inputs_that_move_are_staged_by_one_launch(counted):
    converted = to_static(lambda *parts: sampan.concat(parts).flip(0), full_graph=True)
    kept = []
    for seed in range(8):
        arrays = [normal(size, seed=seed) for size in (*range(1, 10), 300, 4096, 4097)]
        kept.append([on("gpu:0", array) for array in arrays])
        work = work_of(lambda: converted(*kept[-1]), counted, ["graph launches", "launches", "copies"])
        np.testing.assert_array_equal(converted(*kept[-1]).numpy(), np.concatenate(arrays)[::-1])
        kept.append([on("gpu:0", array) for array in arrays])
    assert work == [1, 1, 1]  # the last is too long


def test_a_call_is_replayed_again_after_a_large_input_has_moved_a_few_times(counted):
    converted = to_static(lambda x: x[:2].flip(0) + 1, full_graph=True)
    inputs = [sampan.full([2**21], float(i)) for i in range(3)]  # too large to be worth staging
    for x in inputs[:2]:
        for _ in range(4):
            converted(x)
    for _ in range(20):
        assert converted(inputs[2]).tolist() == [3, 3]
    assert work_of(lambda: converted(inputs[2]), counted, ["graph launches", "launches", "copies"]) == [1, 0, 0]


def test_a_short_input_that_moves_now_and_then_stops_causing_recordings(counted):
    converted = to_static(lambda x: x.flip(0) + 1, full_graph=True)
    inputs = [sampan.full([2], float(i)) for i in range(4)]
    for i, x in enumerate(inputs):
        for _ in range(40):
            assert converted(x).tolist() == [i + 1] * 2
    assert counted("captures") == 4  # built in and staged, twice


def test_a_network_of_many_norms_settles_into_two_graphs(counted):
    blocks = [(nn.Conv2D(4, 4, 1, bias_attr=False), nn.BatchNorm2D(4), nn.ReLU()) for _ in range(6)]
    net = nn.Sequential(*(layer for block in blocks for layer in block))
    loss_of, x = to_static(lambda x: net(x).mean(), full_graph=True), sampan.randn([2, 4, 3, 3])
    optimizer = sampan.optimizer.Adam(parameters=net.parameters())

    def step():
        loss_of(x).backward()
        optimizer.step()
        optimizer.clear_grad()

    for _ in range(10):
        step()
    for _ in range(10):
        assert work_of(step, counted, ["graph launches", "captures", "cudnn runs", "waits"]) == [2, 0, 0, 0]
    assert work_of(step, counted, ["copies"]) == [0]  # the running statistics go and come back together


@pytest.mark.parametrize("trains", [True, False])
def test_running_statistics_that_are_written_together(trains):
    plain = nn.Sequential(*(nn.BatchNorm2D(3, momentum=0.1 * (i + 1)) for i in range(5)))
    converted = to_static(copy.deepcopy(plain), full_graph=True)
    for seed in range(5):
        x = normal(5, 3, 3, 3, seed=seed)
        if trains:
            assert_same_bits(train_once(converted, x), train_once(plain, x))
            continue
        with sampan.no_grad():
            assert_same_bits([converted(on("gpu:0", x))], [plain(on("gpu:0", x))])
        assert_same_bits(converted.state_dict().values(), plain.state_dict().values())
        # What was folded from the statistics must be seen to be out of date.
        converted.eval(), plain.eval()
        with sampan.no_grad():
            assert_close(converted(on("gpu:0", x)), plain(on("gpu:0", x)))
        converted.train(), plain.train()


def test_a_loaded_model_that_is_given_one_tensor_many_times_writes_in_order(tmp_path):
    def numbered(*tensors):
        for number, tensor in enumerate(tensors):
            tensor.set_value(sampan.full([3], float(number)))
        return tensors[-1] + 1

    sampan.jit.save(numbered, str(tmp_path / "model"), [sampan.static.InputSpec([3])] * 9)
    shared = sampan.zeros([3])
    assert sampan.jit.load(str(tmp_path / "model"))(*[shared] * 9).tolist() == [9] * 3
    assert shared.tolist() == [8] * 3


@pytest.mark.parametrize("create_graph", [False, True])
def test_a_graph_that_keeps_channels_last_gives_contiguous_gradients(create_graph):
    conv, x = nn.Conv2D(3, 8, 3), sampan.rand([2, 3, 4, 5])
    x.stop_gradient = False
    y = to_static(lambda x: conv(x), full_graph=True)(x)
    (grad,) = sampan.grad(y.square().sum(), x, create_graph=create_graph)
    assert y.is_contiguous() and grad.strides == [60, 20, 5, 1]
