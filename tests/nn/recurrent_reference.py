"""Recurrent layers in NumPy, a sequence and a step at a time."""

import numpy as np
from scipy.special import expit

GATES = {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}


def cell_step(mode, x, state, weight_ih, weight_hh, bias_ih, bias_hh):
    given, kept = x @ weight_ih.T + bias_ih, state[0] @ weight_hh.T + bias_hh
    if mode == "LSTM":
        i, f, g, o = np.split(given + kept, 4, -1)
        cell = expit(f) * state[1] + expit(i) * np.tanh(g)
        return [expit(o) * np.tanh(cell), cell]
    if mode == "GRU":
        reset, update, _ = np.split(expit(given + kept), 3, -1)
        candidate = np.tanh(np.split(given, 3, -1)[2] + reset * np.split(kept, 3, -1)[2])
        return [update * state[0] + (1 - update) * candidate]
    return [np.tanh(given + kept) if mode == "RNN_TANH" else np.maximum(given + kept, 0)]


def rnn_ref(x, state, weights, lengths, mode, layers, bidirectional):
    steps, batch, _ = x.shape
    directions, size = 1 + bidirectional, state[0].shape[2]
    last = [part.copy() for part in state]
    for layer in range(layers):
        out = np.zeros((steps, batch, directions, size))
        for direction, row in np.ndindex(directions, batch):
            cell = layer * directions + direction
            own = [*weights[2 * cell :][:2], *weights[len(weights) // 2 + 2 * cell :][:2]]
            current = [part[cell, row] for part in state]
            for time in range(steps if lengths is None else min(lengths[row], steps))[:: -1 if direction else 1]:
                current = cell_step(mode, x[time, row], current, *own)
                out[time, row, direction] = current[0]
            for part, value in zip(last, current, strict=True):
                part[cell, row] = value
        x = out.reshape(steps, batch, directions * size)
    return [x, *last]
