"""While a `backward` is followed, a graph's gradient runs in stages. That must change no bit."""

import contextlib

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import sampan
from sampan import _core

SIDE = 182  # a float64 weight of this side is large enough for a stage of its own
STEPS = {
    "product": lambda x, w: sampan.tanh(x @ w),
    "transposed": lambda x, w: x @ w.T,
    "sum": lambda x, w: x + w,
    "gate": lambda x, w: x * sampan.sin(w) + x,
    "slice": lambda x, w: x - w[1],
    "mask": lambda x, w: x + w[w > 0].mean(),
    "branch": lambda x, w: sampan.static.nn.cond(x.sum() > 0, lambda: x * w, lambda: -x),
    "loop": lambda x, w: sampan.static.nn.while_loop(
        lambda i, _: i < 2, lambda i, y: [i + 1, sampan.cos(y + w)], [sampan.zeros([], "int64"), x]
    )[1],
}


class Recorder:
    def __init__(self):
        self.leaves, self.order = set(), []

    def begin(self, leaves, may_nest):
        self.leaves = leaves

    def settled(self, leaf):
        self.order.append(leaf)

    def end(self, succeeded):
        assert succeeded and sorted(self.order) == sorted(self.leaves)


@contextlib.contextmanager
def followed():
    _core.observe_backward(Recorder())
    try:
        yield
    finally:
        _core.observe_backward(None)


@given(st.lists(st.tuples(st.sampled_from(list(STEPS)), st.integers(0, 3)), min_size=1, max_size=6), st.booleans())
def test_stages_give_the_gradients_of_one_run(program, uses_both_results):
    x, *weights = (
        sampan.to_tensor(values / SIDE**0.5, stop_gradient=False)
        for values in np.random.default_rng(len(program)).normal(size=(5, SIDE, SIDE))
    )

    @sampan.jit.to_static(full_graph=True)
    def function(x):
        for step, number in program:
            x = STEPS[step](x, weights[number])
        return x * 2, weights[0] * x.detach()

    def gradients():
        first, second = function(x)
        ((first + second if uses_both_results else first) ** 2).sum().backward()
        found = [None if leaf.grad is None else leaf.grad.numpy().copy() for leaf in (x, *weights)]
        for leaf in (x, *weights):
            leaf.clear_gradient(False)
        return found

    with followed():
        staged = gradients()
    np.testing.assert_equal(staged, gradients())
    assert staged[0] is not None
