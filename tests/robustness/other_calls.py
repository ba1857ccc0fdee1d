"""Right calls of what the operator table does not reach, or reaches only with its arguments fixed."""

import sampan
from sampan import Tensor, nn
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


_CALLS = {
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
