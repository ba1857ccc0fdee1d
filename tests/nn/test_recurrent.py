import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import sampan
from sampan import nn
from sampan.static import InputSpec
from tests.nn.recurrent_reference import cell_step, rnn_ref
from tests.ops.sample import flatten

KINDS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


def assert_same(got, expected, atol=2e-5):
    for a, b in zip(flatten(got), flatten(expected), strict=True):
        assert_allclose(np.asarray(a), np.asarray(b), atol=atol, rtol=1e-4)


def with_gradients(function, layer, x, *args):
    x = sampan.to_tensor(x, stop_gradient=False)
    results = flatten(function(x, *args))
    return results, sampan.grad(sum((result * result).sum() for result in results), [x, *layer.parameters()])


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.SimpleRNN])
@pytest.mark.parametrize(("batch", "size"), [(1, 200), (29, 70)])  # threads share each step, or the batch
def test_stacks(kind, batch, size):
    layer = kind(5, size, 2, "bidirect")
    x, lengths = np.random.randn(batch, 4, 5).astype("float32"), np.random.randint(1, 5, batch)
    cells = [cell for pair in layer for cell in (pair.cell_fw, pair.cell_bw)]
    weights = [getattr(cell, name).numpy() for names in (KINDS[:2], KINDS[2:]) for cell in cells for name in names]
    zeros = [np.zeros((4, batch, size))] * layer.state_components
    out, *last = rnn_ref(x.swapaxes(0, 1), zeros, weights, lengths, layer.mode, 2, True)
    assert_same(layer(sampan.to_tensor(x), None, sampan.to_tensor(lengths)), [out.swapaxes(0, 1), last])

    fused = with_gradients(layer, layer, x)
    layer.could_use_cudnn = False
    for cell in cells:
        cell.register_forward_pre_hook(lambda *_: None)  # a cell with a hook is called at every step
    assert_same(with_gradients(layer, layer, x), fused, atol=2e-4)


@given(st.sampled_from([nn.LSTM, nn.GRU]), st.integers(1, 40), st.lists(st.integers(1, 4), min_size=1, max_size=8))
def test_padding_has_no_effect(kind, size, lengths):
    layer, x = kind(2, size, direction="bidirect"), sampan.randn([len(lengths), 4, 2])
    for row, length in enumerate(lengths):
        x[row, length:] = np.nan
    out, state = layer(x, None, sampan.to_tensor(lengths))
    for row, length in enumerate(lengths):
        assert_same(
            [out[row : row + 1, :length], [part[:, row : row + 1] for part in flatten(state)]],
            layer(x[row : row + 1, :length]),
        )
        assert not out[row, length:].any()


def test_state_dict_has_paddles_keys():
    flat = [f"{kind}_l0{suffix}" for suffix in ("", "_reverse") for kind in KINDS]
    nested = [f"0.cell_{way}.{kind}" for way in ("fw", "bw") for kind in KINDS]
    assert list(nn.LSTM(3, 4, direction="bidirect").state_dict()) == flat + nested
    state = nn.GRU(3, 4, bias_ih_attr=False).state_dict()
    assert list(state) == ["weight_ih_l0", "weight_hh_l0", "bias_hh_l0", *[f"0.cell.{kind}" for kind in KINDS]]
    assert state["0.cell.bias_ih"].stop_gradient
    assert not state["0.cell.bias_ih"].any()


def test_projection():
    layer = nn.LSTM(3, 4, proj_size=2, time_major=True)
    cell, x = layer[0].cell, np.random.randn(3, 2, 3).astype("float32")
    state = [np.zeros((2, 2)), np.zeros((2, 4))]
    for step in x:
        state = cell_step("LSTM", step, state, *(getattr(cell, kind).numpy() for kind in KINDS))
        state[0] = state[0] @ cell.weight_ho.numpy()
    out, (hidden, memory) = layer(sampan.to_tensor(x))
    assert_same([out[-1], hidden[0], memory[0]], [state[0], *state])


@pytest.mark.parametrize("proj_size", [0, 2])
def test_a_subclass_may_add_layers_of_its_own(proj_size):
    layer, x = nn.LSTM(3, 4, 2, proj_size=proj_size), sampan.randn([2, 5, 3])
    expected = layer(x)
    layer.head = nn.Sequential(nn.Linear(4, 1))
    assert_same(layer(x), expected)


def test_dropout_is_between_layers_and_only_in_training():
    x = sampan.randn([2, 3, 4])
    single, double = nn.GRU(4, 4, dropout=0.5), nn.GRU(4, 4, 2, dropout=0.5)
    assert_same(single(x), single(x))
    assert not np.allclose(double(x)[0], double(x)[0])
    assert_same(double.eval()(x), double(x))


@pytest.mark.parametrize("is_reverse", [False, True])
def test_a_sequence_keeps_its_state_past_its_length(is_reverse):
    layer, x = nn.RNN(nn.LSTMCell(3, 4), is_reverse), sampan.randn([2, 5, 3])
    out, state = layer(x, sequence_length=sampan.to_tensor([5, 2]))
    assert_same([out[1:, :2], [part[1:] for part in state]], layer(x[1:, :2]))


class RunningSum(nn.RNNCellBase):
    state_shape = {"sum": (2,), "count": ()}  # noqa: RUF012

    def forward(self, inputs, states, factor):
        total = states["sum"] + inputs[0] * inputs[1] * factor
        return [total], {"sum": total, "count": states["count"] + 1}


def test_nested_inputs_and_states():
    x = sampan.randn([3, 4, 2])
    [out], state = nn.RNN(RunningSum())((x, x), factor=2)
    assert_same([out, state["count"]], [np.cumsum(2 * x.numpy() ** 2, 1), np.full(3, 4)])


LAYERS = {
    "LSTM": lambda: nn.LSTM(3, 4, 2, "bidirect"),
    "projected": lambda: nn.LSTM(3, 4, proj_size=2),
    "BiRNN": lambda: nn.BiRNN(nn.GRUCell(3, 4), nn.SimpleRNNCell(3, 2)),
}


class WithLengths(nn.Layer):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, x, lengths):
        return self.inner(x, None, lengths)


@pytest.mark.parametrize("make", LAYERS.values(), ids=LAYERS)
def test_converts_and_saves_with_an_unknown_number_of_steps(make, tmp_path):
    layer = WithLengths(make())
    specs = [InputSpec([None, None, 3]), InputSpec([None], "int64")]
    converted = sampan.jit.to_static(layer.forward, input_spec=specs, full_graph=True)
    sampan.jit.save(layer, str(tmp_path / "model"), specs)
    loaded = sampan.jit.load(str(tmp_path / "model"))
    for steps, lengths in [(1, [1]), (5, [5, 2, 4])]:
        x, lengths = np.random.randn(len(lengths), steps, 3).astype("float32"), sampan.to_tensor(lengths)
        expected = with_gradients(layer, layer, x, lengths)
        assert_same(with_gradients(converted, layer, x, lengths), expected)
        assert_same(loaded(sampan.to_tensor(x), lengths), expected[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.GRU(3, 2, direction="back"), "direction"),
        (lambda: nn.GRU(3, 0), "greater than 0"),
        (lambda: nn.LSTM(3, 2, proj_size=2), "proj_size"),
        (lambda: nn.GRU(3, 2)(sampan.ones([2, 3])), "3-D"),
        (lambda: nn.GRU(3, 2)(sampan.ones([2, 3, 4])), "4 features"),
        (lambda: nn.GRU(3, 2)(sampan.ones([2, 3, 3]), sampan.ones([2, 2])), "initial state must be"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("make", "count"),
    [(lambda: nn.RNN(nn.LSTMCell(2, 3)), 4), (lambda: nn.LSTM(2, 3, proj_size=2), 4), (lambda: nn.LSTM(2, 3), 0)],
)
def test_a_cells_hooks_run_as_often_as_in_paddle(make, count):
    layer, calls = make(), []
    layer.sublayers()[-1].register_forward_post_hook(lambda *_: calls.append(1))
    layer(sampan.ones([1, 4, 2]))
    assert len(calls) == count
