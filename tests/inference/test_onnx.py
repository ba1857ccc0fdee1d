"""Exported models give under onnxruntime what Paddle or NumPy gives."""

import os

import numpy as np
import pytest

import sampan
from sampan import nn
from sampan._command import main
from sampan.static import InputSpec
from tests.inference.samples import FORMATS, MODELS, assert_outputs, recorded_runs

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


def session_for(path):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda *inputs: session.run(
        None, {port.name: x for port, x in zip(session.get_inputs(), inputs, strict=True)}
    )


def exported(folder, function, *specs, **options):
    sampan.onnx.export(function, folder / "model", [InputSpec(*spec) for spec in specs], **options)
    return session_for(folder / "model.onnx")


def random(*shape):
    return np.random.default_rng(0).normal(size=shape).astype("float32")


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("model", MODELS)
def test_paddles_models(exports, tmp_path, kind, model):
    assert main(["export", str(exports / kind / model), "--onnx", str(tmp_path / "out.onnx")]) == 0
    run = session_for(tmp_path / "out.onnx")
    for inputs, expected in recorded_runs(exports / kind / model):
        assert_outputs(run(*inputs), expected)


def written(x, value):
    x = x * 1
    x[1] = value
    x[[0, 2], :, [1, 0]] = 7.0
    x[x > 8] = -1.0
    return x


@pytest.mark.parametrize(
    ("function", "reference"),
    [
        (lambda x: x[:, [0, 1], [2, 0]], None),
        (lambda x: x[[0, 2], :, [1, 0]], None),
        (lambda x: x[x > 0], None),
        (lambda x: written(x, 9.0), None),
        (lambda x: x // 0.3 + x % -0.7, None),
        (lambda x: (x * 9).astype("int32") // -2, None),
        (lambda x: x.diagonal(1, 0, 2), None),
        (lambda x: x.unfold(0, 2, 1), lambda x: np.lib.stride_tricks.sliding_window_view(x, 2, 0)),
        (lambda x: sampan.hypot(x, x[:1]).logaddexp(x), lambda x: np.logaddexp(np.hypot(x, x[:1]), x)),
        (lambda x: sampan.atan2(x, x[:1]), lambda x: np.arctan2(x, x[:1])),
        (lambda x: sampan.where(x > 0, x > 1, x < -1), lambda x: abs(x) > 1),
        (lambda x: sampan.linspace(0, 1, 4) * x.trunc(), lambda x: np.linspace(0, 1, 4, dtype="f") * np.trunc(x)),
        (
            lambda x: nn.functional.pad(x, [2, 1], mode="circular", data_format="NCL"),
            lambda x: np.pad(x, [(0, 0), (0, 0), (2, 1)], "wrap"),
        ),
    ],
)
def test_functions_with_an_unknown_batch(tmp_path, function, reference):
    x = random(3, 2, 4)
    assert_outputs(exported(tmp_path, function, ([None, 2, 4],))(x), [(reference or function)(x)])


@pytest.mark.parametrize(
    ("pool", "expected"),
    [
        (nn.MaxPool1D(2, 2, 1, ceil_mode=True), [1, 3, np.finfo("float32").min]),
        (nn.AvgPool1D(2, 2, 1, ceil_mode=True), [1, 2.5, 0]),
        (nn.AvgPool1D(2, 2, 1, exclusive=False, ceil_mode=True), [0.5, 2.5, 0]),
    ],
)
@pytest.mark.skipif(onnxruntime.__version__.startswith("1.23."), reason="it folds the Pad into a pool that it refuses")
def test_a_window_that_lies_wholly_in_the_padding(tmp_path, pool, expected):
    run = exported(tmp_path, pool, ([1, 1, None],))
    assert_outputs(run(np.array([[[1, 2, 3]]], "float32")), [np.array([[expected]], "float32")])


@pytest.mark.parametrize("causal", [False, True])
def test_fused_attention(tmp_path, causal):
    x, mask = random(2, 5, 3, 4), np.triu(np.full((5, 5), -np.inf, "float32"), 1)

    def attend(x, mask):
        with sampan.no_grad():
            return nn.functional.scaled_dot_product_attention(x, x, x, None if causal else mask, is_causal=causal)

    weights = np.exp(np.einsum("bihd,bjhd->bhij", x, x) / 2 + mask)
    expected = np.einsum("bhij,bjhd->bihd", weights / weights.sum(-1, keepdims=True), x)
    assert_outputs(exported(tmp_path, attend, ([None, None, 3, 4],), ([None, None],))(x, mask), [expected])


def halve_until_small(x):
    rows = []
    while x.abs().max() > 0.1:
        x = x / 2 if x.sum() > 0 else -x / 3
        rows.append(x)
    assert x.abs().max() < 1
    return sampan.stack(rows)


def test_converted_branches_loops_and_lists(tmp_path):
    with pytest.warns(UserWarning, match="prints and checks"):
        run = exported(tmp_path, halve_until_small, ([None],))
    x = np.array([-1.2, 0.6], "float32")
    assert_outputs(run(x), [np.stack([-x / 3, -x / 6, -x / 12])])


def test_a_layer_keeps_its_names_and_open_sizes(tmp_path):
    layer = nn.Linear(4, 3)
    x = random(5, 4)
    run = exported(tmp_path, layer, ([None, 4], "float32", "features"), opset_version=21)
    assert_outputs(run(x), [x @ layer.weight.numpy()])
    model = onnx.load(tmp_path / "model.onnx")
    (port,) = model.graph.input
    assert (port.name, model.opset_import[0].version) == ("features", 21)
    assert [bool(size.dim_param) for size in port.type.tensor_type.shape.dim] == [True, False]


def test_large_weights_go_into_a_file_of_their_own(tmp_path, monkeypatch):
    monkeypatch.setattr("sampan.onnx._convert._MOST_WEIGHT_BYTES", 100)
    layer = nn.Linear(40, 30)
    x = random(2, 40)
    assert_outputs(exported(tmp_path, layer, ([2, 40],))(x), [x @ layer.weight.numpy()])
    assert (tmp_path / "model.onnx.data").stat().st_size == 41 * 30 * 4


def test_an_old_opset_is_raised_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="opset 18"):
        exported(tmp_path, sampan.abs, ([2],), opset_version=11)
    with pytest.raises(ValueError, match="opset_version"):
        exported(tmp_path, sampan.abs, ([2],), opset_version=1000)


def test_a_refusal_lists_every_operator_and_keeps_the_old_file(tmp_path):
    (tmp_path / "model.onnx").write_text("old")
    with pytest.raises(NotImplementedError, match="erfinv, lgamma"):
        exported(tmp_path, lambda x: x.lgamma().erfinv(), ([2],))
    assert (tmp_path / "model.onnx").read_text() == "old"


def test_attention(tmp_path):
    def attend(x):
        masked = sampan.nn.functional.scaled_dot_product_attention(x, x, x, x[:, None, None, :, 0, 0])
        return sampan.nn.functional.scaled_dot_product_attention(masked, x, x, is_causal=True)

    x = random(2, 5, 2, 3)
    run = exported(tmp_path, attend, ([None, None, 2, 3],))
    np.testing.assert_allclose(run(x)[0], attend(sampan.to_tensor(x)).numpy(), atol=1e-5)


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64"])
def test_floor_division_at_the_ends_of_a_dtype(tmp_path, dtype):
    x = np.array([[np.iinfo(dtype).min], [-6], [-1], [0], [7], [np.iinfo(dtype).max]], dtype)
    y = np.array([3, -3], dtype)
    run = exported(tmp_path, lambda x, y: x // y, (x.shape, dtype), (y.shape, dtype))
    np.testing.assert_array_equal(run(x, y)[0], x // y, strict=True)


def test_the_mean_of_bools_is_true_unless_it_is_zero(tmp_path):
    x = np.array([[False, True, True], [False, False, True]])
    run = exported(tmp_path, lambda x: x.mean(0), (x.shape, "bool"))
    np.testing.assert_array_equal(run(x)[0], x.mean(0) != 0, strict=True)
