import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax

import sampan
from sampan import nn
from sampan.nn.decode import Decoder
from sampan.static import InputSpec

END = 1


class Search(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embed, self.cell, self.head = nn.Embedding(5, 4), nn.GRUCell(4, 4), nn.Linear(4, 5)

    def forward(self, state):
        decoder = nn.BeamSearchDecoder(self.cell, 0, END, 3, self.embed, self.head)
        tokens, last, lengths = nn.dynamic_decode(decoder, state, max_step_num=5, return_length=True)
        return tokens, last.log_probs, lengths

    def one_by_one(self, state, steps):
        beams = [(0.0, [0], state)]
        for _ in range(steps):
            options = []
            for score, tokens, before in beams:
                if tokens[-1] == END:
                    options.append((score, [*tokens, END], before))
                    continue
                out, after = self.cell(self.embed(sampan.to_tensor(tokens[-1:])), before)
                gains = log_softmax(self.head(out).numpy()[0])
                options += [(score + gain, [*tokens, token], after) for token, gain in enumerate(gains)]
            beams = sorted(options, key=lambda option: -option[0])[:3]
        return [tokens[1:] for _, tokens, _ in beams], [score for score, _, _ in beams]


def test_beam_search(tmp_path):
    model, states = Search(), sampan.randn([4, 4]) * 3
    tokens, scores, lengths = (result.numpy() for result in model(states))
    assert (tokens == END).any()
    for row in range(4):
        expected, expected_scores = model.one_by_one(states[row : row + 1], tokens.shape[1])
        assert tokens[row].T.tolist() == expected
        assert_allclose(scores[row], expected_scores, atol=1e-5)
        assert lengths[row].tolist() == [beam.index(END) + 1 if END in beam else 6 for beam in expected]

    sampan.jit.save(model, str(tmp_path / "search"), [InputSpec([None, 4])])
    assert_array_equal(sampan.jit.load(str(tmp_path / "search"))(states)[0].numpy(), tokens)


def test_each_row_is_tiled_for_its_beams():
    x = sampan.randn([2, 3])
    assert_array_equal(nn.BeamSearchDecoder.tile_beam_merge_with_batch(x, 4).numpy(), x.numpy().repeat(4, 0))


class Countdown(Decoder):
    def initialize(self, inits):
        return inits, inits, inits <= 0

    def step(self, time, inputs, states):
        return states + time, states - 1, inputs, states == 1


def test_a_decoder_of_ones_own():
    def decode(start):
        return nn.dynamic_decode(Countdown(), start, impute_finished=True, return_length=True, output_time_major=True)

    for function in (decode, sampan.jit.to_static(decode, [InputSpec([None], "int64")], full_graph=True)):
        outputs, states, lengths = function(sampan.to_tensor([1, 3]))
        assert_array_equal(outputs.numpy(), np.array([[1, 3], [1, 3], [2, 3]]))
        assert (states.tolist(), lengths.tolist()) == ([0, 0], [1, 3])
