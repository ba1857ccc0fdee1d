# `mode` is one of LSTM, GRU, RNN_TANH and RNN_RELU. Sequences are [steps, batch, features]. The rows of a weight are
# the gates in turn: input, forget, candidate and output for an LSTM; reset, update and candidate for a GRU.

# A stack of layers, with the arguments of Paddle's operator of this name. `state` holds the hidden state, and for an
# LSTM the cell state, each [layers * directions, batch, hidden]. `weights` has the input and the hidden matrix of each
# cell in turn, then their two biases likewise. Gives the last layer's output, which is zero from each sequence's length
# on, and then the final state. `dropout` applies between layers.
- op: rnn
  args: >-
    (Tensor x, Tensor[] state, Tensor[] weights, Tensor? lengths, str mode, int layers, bool bidirectional,
    float dropout = 0.0)
  output: Tensor[]
  composite: true

# The part of one layer that must go step by step. `x` is the input's share of the gates, for all steps at once.
# `hidden` and `cell` have a row more than x: the initial state, which is the first row, or the last with `reverse`.
# From a sequence's length on, its state passes through unchanged. `gates` is what the gradient kernel needs.
- op: recurrence
  args: (Tensor x, Tensor first_hidden, Tensor? first_cell, Tensor weight, Tensor bias, Tensor? lengths, str mode, bool reverse)
  output: (hidden, cell, gates)
  dtypes: [floating]
  widen: true
  non_differentiable: [lengths, gates]
  grad:
    x, first_hidden, first_cell, weight, bias: >-
      recurrence_gradients({x, weight, bias, lengths, mode, reverse, hidden, cell, gates}, hidden_grad, cell_grad,
      needs(weight) || needs(bias))

# `product_grad` is the gradient of the hidden state's share of the gates. It is empty where that is `x_grad`.
- op: recurrence_grad
  args: >-
    (Tensor hidden, Tensor cell, Tensor gates, Tensor hidden_grad, Tensor? cell_grad, Tensor weight, Tensor? lengths,
    str mode, bool reverse)
  output: (x_grad, product_grad, first_hidden_grad, first_cell_grad)
  dtypes: [floating]
  widen: true
