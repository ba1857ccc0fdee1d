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


@pytest.mark.parametrize("result", [None, 3, {"steps": 1}])
def test_a_result_with_no_tensor_is_passed_on(result):
    assert py_layer(lambda ctx, x: result, lambda ctx: None).apply(leaf(1.0)) is result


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


def triple_(ctx, x):
    return x.scale_(3)


def triple_unseen(ctx, x):
    x.set_value(x * 3)
    return x


def triple_not_inplace(ctx, x):
    ctx.mark_not_inplace(x)
    return x.scale_(3)


def triple_and_save_an_alias(ctx, x):
    ctx.save_for_backward(x.scale_(3).reshape([1, 1]))
    return x


def triple_as_constant(ctx, x):
    ctx.mark_non_differentiable(x)
    return x.scale_(3)


@pytest.mark.parametrize("convert", [lambda function: function, sampan.jit.to_static(full_graph=True)])
@pytest.mark.parametrize(
    ("forward", "slope"),
    [
        (triple_, 28),
        (triple_unseen, 28),
        (triple_and_save_an_alias, 28),
        (triple_not_inplace, 16),
        (triple_as_constant, 2),
    ],
)
def test_the_history_of_an_argument_that_is_written(convert, forward, slope):
    """The layer's slope is 7. It counts for its result, and for the argument too if that takes the new history."""
    layer = py_layer(forward, lambda ctx, grad: grad * 7)

    def loss(hidden):
        return layer.apply(hidden) + hidden

    x = leaf([1.0])
    result = convert(loss)(x * 2)
    result.backward()
    assert (result.item(), x.grad.item()) == (12, slope)


@pytest.mark.parametrize("part", [lambda x: x, lambda x: x[:1], lambda x: x.reshape([1, 1])])
def test_a_leaf_that_is_written_and_returned_stays_one(part):
    x = leaf([1.0])
    py_layer(triple_, lambda ctx, grad: grad * 7).apply(part(x)).sum().backward()
    assert (x.is_leaf, x.item(), x.grad.item()) == (True, 3, 7)


def test_a_buffer_that_is_written_and_returned_serves_step_after_step():
    layer = py_layer(lambda ctx, total, x: total.add_(x), lambda ctx, grad: (None, grad))
    x, total = leaf([1.0]), sampan.zeros([1], "float64")
    for _ in range(2):
        layer.apply(total, x).backward()
    assert (total.stop_gradient, total.item(), x.grad.item()) == (True, 2, 2)


def test_a_later_write_to_a_written_and_saved_input_is_noticed():
    hidden = leaf([1.0]) * 2
    py_layer(triple_and_save_an_alias, lambda ctx, grad: grad).apply(hidden).scale_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        hidden.backward()


@pytest.mark.filterwarnings("ignore:.*set_grad_in_dtype_consistent")
@pytest.mark.parametrize("convert", [lambda function: function, sampan.jit.to_static])
@pytest.mark.parametrize(("consistent", "dtype"), [(True, sampan.float64), (False, sampan.float32)])
def test_a_gradient_may_keep_its_own_dtype(convert, consistent, dtype):
    def forward(ctx, x):
        ctx.set_grad_in_dtype_consistent(consistent)
        return x * 2

    first = py_layer(forward, lambda ctx, grad: grad * (2 if grad.dtype == dtype else 0))
    second = py_layer(lambda ctx, x: x * 1, lambda ctx, grad: grad.astype("float32"))

    def both(x):
        return second.apply(first.apply(x))

    x = leaf([1.0])
    convert(both)(x).backward()
    assert (x.grad.item(), x.grad.dtype) == (2, sampan.float64)
