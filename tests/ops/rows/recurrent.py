import numpy as np

from sampan import _ops
from tests.nn.recurrent_reference import GATES, rnn_ref
from tests.ops.spec import Case, OpSpec, Raises, rand


def arguments(mode, steps, batch, size, lengths=None, layers=1, bidirectional=False):
    directions, width = 1 + bidirectional, GATES[mode] * size
    inputs = [2 if cell < directions else directions * size for cell in range(layers * directions)]
    small = {"low": -0.7, "high": 0.7}
    matrices = [rand(width, columns, **small) for features in inputs for columns in (features, size)]
    state = [rand(len(inputs), batch, size)] * (1 + (mode == "LSTM"))
    weights = matrices + [rand(width, **small)] * len(matrices)
    return rand(steps, batch, 2), state, weights, lengths, mode, layers, bidirectional


X, STATE, WEIGHTS, *_ = arguments("GRU", 2, 3, 2)

RECURRENT_OPS = [
    OpSpec(
        _ops.rnn,
        rnn_ref,
        name="rnn",
        tolerance=4,
        cases=[
            *[Case(*arguments(mode, 3, 2, 3)) for mode in GATES],
            *[Case(*arguments(mode, 3, 3, 2, np.int32([2, 0, 5]), 2, True)) for mode in ("LSTM", "GRU", "RNN_TANH")],
            Case(*arguments("LSTM", 1, 1, 19)),
            Case(*arguments("GRU", 0, 2, 2)),
            Case(*arguments("LSTM", 2, 0, 2)),
        ],
        errors=[
            Raises(ValueError, "mode must be", X, STATE, WEIGHTS, None, "gru", 1, False),
            Raises(ValueError, "has 2 tensors, but 1", X, STATE, WEIGHTS, None, "LSTM", 1, False),
            Raises(ValueError, "there are 4 for 2 layers", X, STATE, WEIGHTS, None, "GRU", 2, False),
            Raises(ValueError, r"hidden state must be \w+\[3, 2\]", X, [rand(1, 2, 2)], WEIGHTS, None, "GRU", 1, False),
            Raises(
                ValueError, r"sequence_length must be int64\[3\]", X, STATE, WEIGHTS, np.int64([1]), "GRU", 1, False
            ),
        ],
    ),
]
