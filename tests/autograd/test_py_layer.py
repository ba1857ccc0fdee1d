import collections

import numpy as np
import pytest

import sampan
from sampan.autograd import PyLayer
from tests.graph.tracing import leaf, traced


def py_layer(forward, backward):
    return type("Custom", (PyLayer,), {"forward": staticmethod(forward), "backward": staticmethod(backward)})


def test_backward_gets_what_was_saved_and_serves_a_second_order():
    def forward(ctx, x, power):
        ctx.save_for_backward(x)
        ctx.power = power
        return x**power

    power = py_layer(forward, lambda ctx, grad: grad * ctx.power * ctx.saved_tensor()[0] ** (ctx.power - 1))
    x = leaf(2.0)
    (first,) = sampan.grad(power.apply(x, power=3), x, create_graph=True)
    assert (first.item(), sampan.grad(first, x)[0].item()) == pytest.approx((12, 12))


@pytest.mark.parametrize(("materialize", "expected"), [(True, [0, 0]), (False, None)])
def test_the_gradient_of_an_unused_output(materialize, expected):
    seen = []

    def forward(ctx, x):
        ctx.set_materialize_grads(materialize)
        return x * 2, x * 3

    def backward(ctx, used, unused):
        seen.append(unused if unused is None else unused.tolist())
        return used * 2

    x = leaf([1.0, 1.0])
    py_layer(forward, backward).apply(x)[0].sum().backward()
    assert (seen, x.grad.tolist()) == ([expected], [2, 2])


def test_lists_of_inputs_and_outputs_with_no_gradient():
    def forward(ctx, pair):
        flag = pair[0] * 0
        ctx.mark_non_differentiable(flag)
        return pair[0] + pair[1], flag

    a, b = leaf(1.0), leaf(2.0)
    total, flag = py_layer(forward, lambda ctx, grad, _: [grad * 5, grad * 7]).apply([a, b])
    total.backward()
    assert (a.grad.item(), b.grad.item(), flag.stop_gradient) == (5, 7, True)


def test_an_input_that_is_returned_keeps_its_own_history():
    x = leaf([1.0])
    y = py_layer(lambda ctx, x: x, lambda ctx, grad: -grad).apply(x)
    (y * 3 + x).sum().backward()
    assert x.is_leaf and x.grad.tolist() == [-2]


@pytest.mark.parametrize(
    ("backward", "message"),
    [
        (lambda ctx, grad: (grad, grad), "2 gradients for 1"),
        (lambda ctx, grad: grad[:1], r"shape \[1\]"),
        (lambda ctx, grad: np.ones(2), "ndarray"),
    ],
)
def test_a_wrong_gradient_is_refused(backward, message):
    with pytest.raises(ValueError, match=message):
        py_layer(lambda ctx, x: x * 1, backward).apply(leaf([1.0, 2.0])).sum().backward()


def test_a_named_tuple_stays_one_and_a_dict_is_refused():
    pair = collections.namedtuple("pair", "double triple")
    x = leaf(1.0)
    result = py_layer(lambda ctx, x, cls: cls(x * 2, x * 3), lambda ctx, a, b: a + 10 * b).apply(x, cls=pair)
    result.triple.backward()
    assert x.grad.item() == 10
    with pytest.raises(ValueError, match="Custom.forward must return a Tensor.* dict"):
        py_layer(lambda ctx, x: {"double": x * 2}, lambda ctx, grad: grad).apply(x)


def test_backward_may_write_to_its_gradient():
    x, other, seed = leaf([1.0]), leaf([1.0]), sampan.ones([1], "float64")
    beside = other * 1
    (py_layer(lambda ctx, x: x * 1, lambda ctx, grad: grad.scale_(10)).apply(x) + beside).backward(seed)
    assert (x.grad.item(), other.grad.item(), seed.item()) == (10, 1, 1)


@pytest.mark.parametrize("as_graph", [False, True])
@pytest.mark.parametrize("part", [np.s_[...], np.s_[1:]])
def test_an_input_that_is_changed_in_place_and_returned_gets_the_new_history(as_graph, part):
    def forward(ctx, x):
        ctx.save_for_backward(x.exp_())
        return x

    exp_ = py_layer(forward, lambda ctx, grad: grad * ctx.saved_tensor()[0])

    def loss(x):
        hidden = x * 2
        changed = hidden if part is ... else hidden[part]
        assert exp_.apply(changed) is changed
        return hidden.sum()

    x, slopes, curvatures = leaf([0.5, 1.0]), np.full(2, 2.0), np.zeros(2)
    slopes[part], curvatures[part] = 2 * np.exp([1, 2])[part], 4 * np.exp([1, 2])[part]
    (first,) = sampan.grad(traced(loss, x)(x)[0] if as_graph else loss(x), x, create_graph=True)
    np.testing.assert_allclose([first.numpy(), sampan.grad(first, x)[0].numpy()], [slopes, curvatures])
