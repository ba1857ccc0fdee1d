"""Right calls of what the operator table does not reach, or reaches only with its arguments fixed."""

import io

import numpy as np
from PIL import Image

import sampan
from sampan import Tensor, compat, nn
from sampan.audio import functional as audio
from tests.ops.spec import Case, OpSpec, bools, ints, rand

X = rand(2, 3, grad=False)


def built_and_run(layer):
    def run(x, *settings):
        return layer(*settings)(x)

    run.__name__ = layer.__name__
    return run


def written_and_read(function):
    """A wrong view may only show once its memory is touched."""

    def run(*arguments):
        return function(*arguments).fill_(1).clone()

    run.__name__ = function.__name__
    return run


def with_gradient(function):
    def run(x, *settings):
        x.stop_gradient = False
        x.grad = x.detach()
        return function([x], *settings)

    run.__name__ = function.__name__
    return run


def on_a_layer(function):
    def run(x, *settings):
        return function(nn.Linear(3, 4), *settings)(x)

    run.__name__ = function.__name__
    return run


def then_used(function):
    """A wrong setting may only show in what follows."""

    def run(*settings):
        function(*settings)
        return repr(sampan.rand([3, 70]))

    run.__name__ = function.__name__
    return run


def on_sparse(function):
    def run(x, *settings):
        return function(x.to_sparse_coo(2), *settings)

    run.__name__ = f"sparse_{function.__name__}"
    return run


def _small_jpeg():
    Image.new("RGB", (2, 2)).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def grad(x, weights, retain_graph, create_graph):
    x.stop_gradient = False
    return sampan.grad(x * x, x, weights, retain_graph, create_graph)


def hooked_backward(x, weights, replacement):
    x.stop_gradient = False
    (y := x * x).register_hook(lambda _: replacement)
    y.backward(weights)


def through_dlpack(x):
    return sampan.from_dlpack(sampan.to_dlpack(x)).clone()


# Compressed columns: the rows that point at each of three nodes.
ROWS, COLUMN_STARTS, NODES = np.array([1, 2, 0, 1]), np.array([0, 2, 3, 4]), np.array([0, 2])

_CALLS = {
    audio.compute_fbank_matrix: Case(8000, 16, 4, 0.0, 4000.0),
    audio.create_dct: Case(3, 4),
    audio.fft_frequencies: Case(8000, 16),
    audio.hz_to_mel: Case(X),
    audio.mel_frequencies: Case(4, 0.0, 100.0),
    audio.mel_to_hz: Case(X),
    audio.power_to_db: Case(X, 1.0, 1e-10, 80.0),
    compat.equal: Case(X, X),
    compat.max: Case(X, 1),
    compat.median: Case(X, 1),
    compat.min: Case(X, 1),
    compat.nanmedian: Case(X, 1),
    compat.slogdet: Case(rand(3, 3)),
    compat.sort: Case(X, 1),
    compat.split: Case(X, 2, 1),
    compat.unique: Case(X),
    grad: Case(rand(2, 3), X, True, True),
    hooked_backward: Case(rand(2, 3), X, X),
    through_dlpack: Case(X),
    nn.utils.parameters_to_vector: Case([X, X]),
    nn.utils.vector_to_parameters: Case(rand(12, grad=False), [X, X]),
    on_a_layer(nn.utils.spectral_norm): Case(X, "weight", 1, 1e-12, 0),
    on_a_layer(nn.utils.weight_norm): Case(X, "weight", 0),
    with_gradient(nn.utils.clip_grad_norm_): Case(rand(2, 3), 1.0, 2.0),
    with_gradient(nn.utils.clip_grad_value_): Case(rand(2, 3), 1.0),
    on_sparse(sampan.sparse.cast): Case(X, "int32", "float32"),
    on_sparse(sampan.sparse.coalesce): Case(X),
    then_used(sampan.seed): Case(1),
    then_used(sampan.set_default_dtype): Case("float32"),
    then_used(sampan.set_printoptions): Case(8, 1000, 3, False, 80),
    sampan.as_tensor: Case([1.0, 2.0], "float32"),
    sampan.broadcast_shapes: Case([2, 1], [3]),
    sampan.cast_: Case(X, "int32"),
    sampan.create_parameter: Case([2, 3], "float32"),
    sampan.FloatTensor: Case(2, 3),
    sampan.incubate.graph_reindex: Case(NODES, ROWS[:3], np.array([2, 1], "int32")),
    sampan.incubate.graph_sample_neighbors: Case(ROWS, COLUMN_STARTS, NODES),
    sampan.metric.accuracy: Case(X, ints(2, 1, high=3), 2),
    sampan.vision.ops.decode_jpeg: Case(np.frombuffer(_small_jpeg(), "uint8")),
    Tensor.stride: Case(X, 1),
    Tensor.to: Case(X, "cpu", "float32"),
    Tensor.type_as: Case(X, X),
    sampan.assign: Case(X, X),
    sampan.broadcast_shape: Case([2, 1], [3]),
    sampan.cast: Case(X, "int32"),
    sampan.expand: Case(X, [4, 2, 3]),
    sampan.flatten_: Case(X, 0, 1),
    sampan.less_than_: Case(X, X),
    sampan.logical_and_: Case(X, X),
    sampan.reshape: Case(X, [3, 2]),
    sampan.reshape_: Case(X, [3, 2]),
    sampan.squeeze_: Case(X, [0]),
    sampan.t_: Case(X),
    sampan.tolist: Case(rand(3)),
    sampan.transpose_: Case(X, [1, 0]),
    sampan.unsqueeze_: Case(X, [0]),
    sampan.where_: Case(bools(2, 3), X, X),
    Tensor.__getitem__: Case(X, (1, ints(2, high=3))),
    Tensor.__repr__: Case(X),
    Tensor.__setitem__: Case(X, (1, ints(2, high=3)), rand(2)),
    Tensor.copy_: Case(X, X),
    Tensor.item: Case(X, 1, 2),
    Tensor.set_value: Case(X, X),
    written_and_read(Tensor.as_strided): Case(X, [2, 2], [1, 2], 4),
    written_and_read(Tensor.resize_): Case(X, [3, 4], True),
    written_and_read(Tensor.set_): Case(X, X, [2, 2], [1, 2], 4),
    written_and_read(Tensor.view): Case(X, "uint8"),
    built_and_run(nn.BatchNorm2D): Case(rand(2, 3, 4, 5), 3, 0.9, 1e-5),
    built_and_run(nn.Conv2D): Case(rand(2, 4, 4, 5), 4, 2, 3, 1, 1, 1, 2),
    built_and_run(nn.Conv2DTranspose): Case(rand(2, 4, 4, 5), 4, 2, 3, 1, 1, 0, 1, 2),
    built_and_run(nn.Embedding): Case(ints(3, high=5), 5, 4, 0),
    built_and_run(nn.GroupNorm): Case(rand(2, 4, 5), 2, 4),
    built_and_run(nn.LayerNorm): Case(X, [3]),
    built_and_run(nn.Linear): Case(X, 3, 4),
    built_and_run(nn.MultiHeadAttention): Case(rand(2, 3, 4), 4, 2, 0.1),
}

OTHER_ROWS = [
    (f"other-{function.__name__}", OpSpec(function, check=lambda *_: None, cases=[case]))
    for function, case in _CALLS.items()
]
