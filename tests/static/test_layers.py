"""Static layers, sequences, effects and running statistics, against NumPy."""

import numpy as np
import pytest
import scipy.signal
import scipy.stats

import sampan
from sampan import fluid, nn, static

GENERATOR = np.random.default_rng(0)
IMAGES = GENERATOR.standard_normal((2, 4, 5, 6)).astype("float32")
ROWS = GENERATOR.standard_normal((6, 3)).astype("float32")
LENGTHS = [2, 0, 4]
SEQUENCES = np.split(ROWS, np.cumsum(LENGTHS)[:-1])


def standardised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def correlated(x, filters):
    return np.array([[scipy.signal.correlate(image, one, "valid")[0] for one in filters] for image in x])


def spread(x, filters):
    return np.array([[sum(map(scipy.signal.convolve, image, one)) for one in filters.swapaxes(0, 1)] for image in x])


def per_channel(values):
    return values.reshape(-1, 1, 1)


LAYERS = {
    "fc": (lambda x: static.nn.fc(x, 3, activation="relu"), lambda x, w, b: np.maximum(x.reshape(2, -1) @ w + b, 0)),
    "fc of two": (
        lambda x: static.nn.fc([x, x * x], 3, num_flatten_dims=3),
        lambda x, w, v, b: x @ w + x * x @ v + b,
    ),
    "weight norm": (
        lambda x: static.nn.fc(x, 3, 3, static.WeightNormParamAttr(dim=1), False),
        lambda x, v, g: x @ (g * v / np.linalg.norm(v, axis=0)),
    ),
    "conv2d": (lambda x: static.nn.conv2d(x, 3, (2, 3)), lambda x, w, b: correlated(x, w) + per_channel(b)),
    "conv3d": (
        lambda x: static.nn.conv3d(x.unsqueeze(1), 3, (4, 2, 2), bias_attr=False)[:, :, 0],
        lambda x, w: correlated(x, w[:, 0]),
    ),
    "conv2d_transpose": (
        lambda x: static.nn.conv2d_transpose(x, 3, output_size=(7, 7), bias_attr=False),
        spread,
    ),
    "conv2d_transpose with pairs of paddings": (
        lambda x: static.nn.conv2d_transpose(
            x, 3, np.int64(6), None, [[0, 0], [0, 0], [1, 0], [0, 2]], bias_attr=False
        ),
        lambda x, w: spread(x, w)[:, :, 1:, :-2],
    ),
    "conv3d_transpose": (
        lambda x: static.nn.conv3d_transpose(x.unsqueeze(2), 3, filter_size=2, bias_attr=False),
        lambda x, w: spread(x[:, :, None], w),
    ),
    "deform_conv2d": (
        lambda x: static.nn.deform_conv2d(x, sampan.zeros([2, 8, 4, 5]), None, 3, 2, bias_attr=False),
        correlated,
    ),
    "batch_norm": (
        static.nn.batch_norm,
        lambda x, w, b, *_: standardised(x, (0, 2, 3)) * per_channel(w) + per_channel(b),
    ),
    "layer_norm": (
        lambda x: static.nn.layer_norm(x, shift=False, begin_norm_axis=2),
        lambda x, w: standardised(x, (2, 3)) * w.reshape(5, 6),
    ),
    "group_norm": (
        lambda x: static.nn.group_norm(x, 2, bias_attr=False),
        lambda x, w: standardised(x.reshape(2, 2, -1), 2).reshape(x.shape) * per_channel(w),
    ),
    "instance_norm": (
        static.nn.instance_norm,
        lambda x, w, b: standardised(x, (2, 3)) * per_channel(w) + per_channel(b),
    ),
    "spectral_norm": (
        lambda x: static.nn.spectral_norm(x.reshape([2, 120]), power_iters=200),
        lambda x, *_: x.reshape(2, -1) / np.linalg.norm(x.reshape(2, -1), 2),
    ),
    "prelu": (lambda x: static.nn.prelu(x, "channel"), lambda x, w: np.where(x > 0, x, x * per_channel(w))),
    "prelu by element": (lambda x: static.nn.prelu(x, "element"), lambda x, w: np.where(x > 0, x, x * w)),
    "embedding": (
        lambda x: static.nn.embedding((x > 0).astype("int64"), (2, 3), padding_idx=0),
        lambda x, w: (x > 0)[..., None] * w[1],
    ),
    "sparse_embedding": (
        lambda x: static.nn.sparse_embedding((x[:, 0, 0, :1] > 0).astype("int64"), (2, 3)),
        lambda x, w: w[(x[:, 0, 0, 0] > 0).astype(int)],
    ),
    "bilinear": (
        lambda x: static.nn.bilinear_tensor_product(x[:, 0, 0], x[:, 1, :, 0], 3),
        lambda x, w, b: np.einsum("ni,kij,nj->nk", x[:, 0, 0], w, x[:, 1, :, 0]) + b,
    ),
    "row_conv": (
        lambda x: static.nn.row_conv(x[:, 0], 1),
        lambda x, w: x[:, 0] * w[0] + np.pad(x[:, 0, 1:], [(0, 0), (0, 1), (0, 0)]) * w[1],
    ),
    "continuous_value_model": (
        lambda x: static.nn.continuous_value_model(abs(x[:, 0, 0]), x[:, 0, 0, :2]),
        lambda x: np.c_[np.diff(np.log1p(abs(x[:, 0, 0, :2])), prepend=0), abs(x[:, 0, 0, 2:])],
    ),
}


def randomised_parameters(run):
    run([], static.Program())
    program = static.default_main_program()
    state = {param.name: GENERATOR.uniform(0.5, 1, param.shape).astype("float32") for param in program.parameters()}
    program.set_state_dict(state)
    return state.values()


@pytest.mark.parametrize("name", LAYERS)
def test_layer(run, name):
    layer, reference = LAYERS[name]
    out = layer(static.data("x", [-1, 4, 5, 6]))
    expected = reference(IMAGES, *randomised_parameters(run))
    np.testing.assert_allclose(run([out], x=IMAGES)[0], expected.astype("float32"), rtol=1e-3, atol=1e-4, strict=True)


def test_weight_norm_starts_as_its_direction(run):
    out = static.nn.fc(static.data("x", [-1, 3]), 2, weight_attr=static.WeightNormParamAttr(dim=1, name="w"))
    result, direction = run([out, "w_v"], x=ROWS)
    np.testing.assert_allclose(result, ROWS @ direction, rtol=1e-4)


def test_nce_gives_what_paddle_gives_where_all_classes_score_alike(run):
    weight, bias = (sampan.ParamAttr(initializer=nn.initializer.Constant(value)) for value in (0.3, 0.1))
    loss = static.nn.nce(static.data("x", [-1, 2]), static.data("label", [-1, 1], "int64"), 5, None, weight, bias, 3)
    np.testing.assert_allclose(run([loss], x=[[1, 1]], label=[[1]])[0], [[0.7215046]], rtol=1e-6)


def test_a_parameter_cannot_have_an_unknown_size(run):
    with pytest.raises(ValueError, match=r"fc: .*known sizes.*\[2, -1\]"):
        static.nn.fc(static.data("x", [2, -1]), 3)


def test_fc_needs_a_weight_attr_for_each_input(run):
    with pytest.raises(ValueError, match="but got 3 and 2"):
        static.nn.fc([static.data("x", [2, 2])] * 3, 3, weight_attr=["a", "b"])


MODULES = {
    "embedding": lambda: nn.Embedding(4, 3, padding_idx=1),
    "lstm": lambda: nn.LSTM(3, 2, direction="bidirect"),
    "rnn of a cell": lambda: nn.RNN(nn.GRUCell(3, 2)),
    "encoder": lambda: nn.TransformerEncoder(nn.TransformerEncoderLayer(3, 1, 4, dropout=0), 2),
    "weight norm": lambda: nn.utils.weight_norm(nn.Linear(3, 2)),
    "spectral norm": lambda: nn.utils.spectral_norm(nn.Linear(3, 2)),
    "instance norm": lambda: nn.InstanceNorm1D(3),
}


@pytest.mark.parametrize("name", MODULES)
def test_an_ordinary_layer_trains_as_it_does_eagerly(run, name):
    def loss_of(layer, x):
        out = layer((x > 0).astype("int64") if name == "embedding" else x)
        return sampan.sin(out[0] if isinstance(out, tuple) else out).mean()

    x, layer = ROWS.reshape(2, 3, 3), MODULES[name]()
    loss = loss_of(layer, static.data("x", [-1, 3, 3]))
    sampan.optimizer.SGD(0.5).minimize(loss)
    run([], static.Program())
    with fluid.dygraph.guard(), sampan.utils.unique_name.guard():
        eager, expected = MODULES[name](), []
        eager.set_state_dict(layer.state_dict())
        optimizer = sampan.optimizer.SGD(0.5, eager.parameters())
        for _ in range(3):
            expected.append(loss_of(eager, sampan.to_tensor(x)))
            expected[-1].backward()
            optimizer.step()
            optimizer.clear_grad()
    np.testing.assert_allclose([run([loss], x=x)[0] for _ in range(3)], expected, rtol=1e-3, atol=1e-6)


def sequences():
    return fluid.create_lod_tensor(ROWS, [LENGTHS], sampan.CPUPlace())


POOLS = {
    "sum": lambda rows: rows.sum(0),
    "average": lambda rows: rows.mean(0),
    "sqrt": lambda rows: rows.sum(0) / np.sqrt(len(rows)),
    "max": lambda rows: rows.max(0),
    "first": lambda rows: rows[0],
    "last": lambda rows: rows[-1],
}


@pytest.mark.parametrize("kind", POOLS)
def test_sequence_pool_and_its_gradient(run, kind):
    def pooled(rows):
        return np.array([POOLS[kind](part) if len(part) else [7] * 3 for part in np.split(rows, [2, 2])])

    x = static.data("x", [-1, 3], lod_level=1)
    x.stop_gradient = False
    out = static.nn.sequence_pool(x * 2, kind, pad_value=7)
    result, grad = run([out, *static.gradients(out, x)], x=sequences())
    np.testing.assert_allclose(result, pooled(ROWS * 2), rtol=1e-5)
    steps = 1e-6 * np.eye(18).reshape(18, 6, 3)
    slopes = [(pooled((ROWS + step) * 2) - pooled((ROWS - step) * 2)).sum() / 2e-6 for step in steps]
    np.testing.assert_allclose(grad.ravel(), slopes, atol=1e-4)


def test_other_sequence_operators(run):
    x = static.data("x", [-1, 3], lod_level=1)
    outs = [
        static.nn.sequence_softmax(x),
        static.nn.sequence_expand(static.nn.sequence_pool(x, "sum"), x),
        static.nn.sequence_expand(x, x),
        static.nn.sequence_conv(x, 2, bias_attr=False),
    ]
    (weight,) = randomised_parameters(run)
    results = static.Executor().run(feed={"x": sequences()}, fetch_list=outs, return_numpy=False)
    padded = [np.pad(rows, [(1, 1), (0, 0)]) for rows in SEQUENCES]
    expected = [
        [np.exp(rows) / np.exp(rows).sum(0) for rows in SEQUENCES],
        [np.tile(rows.sum(0), (len(rows), 1)) for rows in SEQUENCES],
        [rows for rows in SEQUENCES for _ in rows],
        [np.hstack([rows[:-2], rows[1:-1], rows[2:]]) @ weight for rows in padded],
    ]
    for result, parts in zip(results, expected, strict=True):
        np.testing.assert_allclose(np.array(result), np.concatenate(parts), rtol=1e-4)
        assert result.recursive_sequence_lengths() == [[len(part) for part in parts]]
    with pytest.raises(ValueError, match=r"'x'.*lod_level=1"):
        run(outs, x=ROWS)
    for offsets in ([0, 2, 5], [1, 6], [0, 7, 6], []):
        (fed := sequences()).set_lod([offsets])
        with pytest.raises(ValueError, match="must rise from 0"):
            run(outs, x=fed)


def test_im2sequence_has_a_sequence_for_each_image(run):
    sizes = np.array([[5, 6], [2, 3]])

    def rows_and_sums(x, y):
        rows = fluid.layers.im2sequence(x, 2, input_image_size=y)
        return rows, static.nn.sequence_pool(rows, "first")

    fetches = rows_and_sums(static.data("x", [-1, 4, -1, -1]), static.data("y", [-1, 2], "int64"))
    results = static.Executor().run(feed={"x": IMAGES, "y": sizes}, fetch_list=fetches, return_numpy=False)
    sampan.disable_static()
    for rows, firsts in (results, rows_and_sums(sampan.to_tensor(IMAGES), sampan.to_tensor(sizes))):
        assert (rows.lod(), firsts.lod()) == ([[0, 20, 22]], [])
        np.testing.assert_array_equal(np.array(firsts), IMAGES[:, :, :2, :2].reshape(2, -1))


def test_print_shows_values_and_gradients_in_the_first_runs(run, capsys):
    x = static.data("x", [-1])
    x.stop_gradient = False
    grads = static.gradients(static.Print(x, first_n=2, message="seen", summarize=2) * 4, x)
    static.Print(x + 1, print_tensor_name=False, message="always")
    assert [run(grads, x=[1, 2, 9])[0].tolist() for _ in range(3)] == [[4, 4, 4]] * 3
    text = capsys.readouterr().out
    assert [text.count(part) for part in ("Variable: x\n", "x@GRAD", "[1., 2.]", "[4., 4.]", "always")] == [2] * 4 + [3]
    assert "shape: [3]" in text


def test_py_func_has_a_first_gradient(run):
    x = static.data("x", [-1])
    x.stop_gradient = False
    out = static.default_main_program().current_block().create_var("out", "float32", x.shape)
    static.py_func(np.tanh, x, out, lambda y, grad: grad * (1 - y * y), x)
    (grad,) = static.gradients(out * x, x)
    value, slope = run(["out", grad], x=[0.5, 1])
    np.testing.assert_allclose([value, slope], [np.tanh([0.5, 1]), value + [0.5, 1] * (1 - value**2)], rtol=1e-5)
    with pytest.raises(NotImplementedError, match="differentiated again"):
        static.gradients(grad, x)


def test_static_pylayer_takes_its_own_gradient(run):
    x = static.data("x", [1])
    x.stop_gradient = False
    out = static.nn.static_pylayer(lambda x: x * x, [x], lambda grad: grad + 100)
    assert run([out, *static.gradients(out * 2, x)], x=[3]) == [9, 102]


def test_auc_of_all_runs_and_of_the_last(run):
    scores, labels = GENERATOR.integers(0, 50, (2, 40, 1)) / 50, GENERATOR.integers(0, 2, (2, 40, 1))
    x, label = static.data("x", [-1, 1], "float64"), static.data("label", [-1, 1], "int64")
    overall, recent, _ = static.auc(x, label)
    sums = static.ctr_metric_bundle(x, label)
    for step in range(2):
        results = run([overall, recent, sums[1], sums[5]], x=scores[step], label=labels[step])

    def area(scores, labels):
        groups = scores[labels == 1], scores[labels == 0]
        return scipy.stats.mannwhitneyu(*groups).statistic / len(groups[0]) / len(groups[1])

    expected = [area(scores, labels), area(scores[1], labels[1]), abs(scores - labels).sum(), 80]
    np.testing.assert_allclose([result.item() for result in results], expected, rtol=1e-5)
    with pytest.raises(ValueError, match="probabilities from 0 to 1"):
        run([overall], x=scores[0] - 0.5, label=labels[0])


def test_moving_averages_stand_in_for_the_parameters(run):
    weight = static.create_parameter([], "float32", default_initializer=nn.initializer.Constant(0.0))
    sampan.optimizer.SGD(1.0).minimize(-weight)
    averages = static.ExponentialMovingAverage(0.5)
    with static.program_guard(static.Program()):
        averages.update()
    test = static.default_main_program().clone(for_test=True)
    assert [run([weight]) for _ in range(2)] == [[1], [2]]
    with averages.apply(static.Executor()):
        np.testing.assert_allclose(run([weight], test), [(0.25 * 1 + 0.5 * 2) / 0.75])
    assert run([weight], test) == [2]
