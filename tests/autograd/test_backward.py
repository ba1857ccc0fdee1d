import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import sampan
from tests.graph.tracing import leaf, traced


def test_gradients_add_up_over_paths_and_calls():
    x = leaf([1.0, 2.0])
    for _ in range(2):
        (x * x + x).sum().backward()
    assert x.grad.tolist() == [6, 10]
    x.clear_grad()
    assert x.grad.tolist() == [0, 0]
    x.clear_gradient(False)
    assert x.grad is None


@pytest.mark.parametrize("as_graph", [False, True])
def test_derivatives_of_any_order(as_graph):
    x = leaf(0.7)
    y = traced(sampan.sin, x)(x)[0] if as_graph else sampan.sin(x)
    for expected in [np.cos(0.7), -np.sin(0.7), -np.cos(0.7), np.sin(0.7)]:
        (y,) = sampan.grad(y, x, create_graph=True)
        assert y.item() == pytest.approx(expected)
    assert x.grad is None


def test_no_grad_and_stop_gradient_cut_the_path():
    x = leaf(3.0)
    with sampan.no_grad():
        constant = x * x
    stopped = x * 2
    stopped.stop_gradient = True
    (constant * x + stopped * x + x.detach() * x).backward()
    assert x.grad.item() == 9 + 6 + 3


def test_an_unused_input_is_refused_unless_allowed():
    x, unused = leaf(1.0), leaf(2.0)
    with pytest.raises(ValueError, match="allow_unused"):
        sampan.grad(x * 2, [x, unused])
    assert sampan.grad(x * 2, [x, unused], allow_unused=True)[1] is None


def test_a_second_sweep_needs_retain_graph():
    x = leaf(3.0)
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    assert x.grad.item() == 12
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()


@pytest.mark.parametrize("write", [lambda y: y.scale_(2), lambda y: y[:1].zero_(), lambda y: y.detach().zero_()])
def test_a_saved_tensor_that_was_changed_is_an_error(write):
    y = leaf([1.0, 2.0]).exp()
    loss = y.sum()
    write(y)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_hooks_run_in_order_on_the_whole_gradient_until_removed():
    x = leaf(1.0)
    hidden = x * 1
    hidden.register_hook(lambda grad: grad + 1)
    hidden.register_hook(lambda grad: grad * 10)
    assert hidden.register_hook(lambda grad: grad * 0).remove()
    (hidden * 2 + hidden).backward()
    assert x.grad.item() == 40


def test_grad_runs_hooks_except_those_of_a_leaf():
    x = leaf(1.0)
    x.register_hook(lambda grad: grad * 2)
    hidden = x * 1
    hidden.register_hook(lambda grad: grad * 10)
    assert [grad.item() for grad in sampan.grad(hidden * 3, [x, hidden], retain_graph=True)] == [30, 30]
    (hidden * 3).backward()
    assert x.grad.item() == 60


def test_a_hook_may_write_to_its_gradient():
    x, y, seed = leaf([1.0]), leaf([1.0]), sampan.ones([1], "float64")
    first, second = x * 1, y * 1
    first.register_hook(lambda grad: grad.scale_(10))
    second.register_hook(lambda grad: grad.scale_(3))
    (first + second).backward(seed)
    assert (x.grad.item(), y.grad.item(), seed.item()) == (10, 3, 1)


def test_a_retained_gradient_can_be_cleared():
    hidden = leaf([1.0]) * 2
    hidden.retain_grads()
    for _ in range(2):
        (hidden * 3).backward(retain_graph=True)
        assert hidden.grad.tolist() == [3]
        hidden.clear_grad()
        assert hidden.grad.tolist() == [0]
    hidden.clear_gradient(False)
    assert hidden.grad is None


def test_no_seeds_are_ones_and_other_mistakes_are_named():
    x = leaf([3.0])
    assert sampan.grad([x * x], [x], [])[0].tolist() == [6]
    with pytest.raises(TypeError, match="grad must be a Tensor or None, but got ndarray"):
        x.grad = np.ones(1)
    with pytest.raises(TypeError, match="hook must be callable, but got int"):
        x.register_hook(3)


def test_threads_that_add_to_one_leaf_lose_nothing():
    x, seed = sampan.zeros([300, 300]).requires_grad_(), sampan.ones([300, 300])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: [x.backward(seed) for _ in range(1000)], range(4)))
    assert x.grad.min().item() == 4000


def test_threads_may_share_one_no_grad():
    shared = sampan.no_grad()
    with ThreadPoolExecutor(1) as other:
        other.submit(sampan.set_grad_enabled, False).result()
        with shared:
            other.submit(shared.__enter__).result()
        assert sampan.is_grad_enabled()
        other.submit(shared.__exit__).result()
        assert not other.submit(sampan.is_grad_enabled).result()


def test_threads_may_share_hooks_for_saved_tensors():
    packed, x = [], leaf([1.0])
    counting = sampan.autograd.saved_tensors_hooks(lambda tensor: packed.append(tensor) or tensor, lambda same: same)
    shared = sampan.autograd.saved_tensors_hooks(lambda same: same, lambda same: same)
    with ThreadPoolExecutor(1) as other, counting:
        with shared:
            other.submit(shared.__enter__).result()
        x.exp()
        assert len(packed) == 1
        other.submit(shared.__exit__).result()
        other.submit(x.exp).result()
        assert len(packed) == 1


def test_a_cycle_through_a_hook_is_collected():
    def make():
        hidden = leaf(1.0) * 2
        hidden.register_hook(lambda grad: grad * hidden)
        return weakref.ref(hidden)

    reference = make()
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("sweep", [True, False])
def test_a_tape_of_a_million_nodes_is_run_and_freed(sweep):
    x = y = leaf(1.0)
    for _ in range(1_000_000):
        y = -y
    if sweep:
        y.backward()
    assert (y.item(), x.grad.item() if sweep else x.grad) == (1, 1 if sweep else None)
    del y


@pytest.mark.parametrize("run", [sampan.Tensor.backward, sampan.autograd.backward, partial(sampan.grad, inputs=[])])
def test_a_dump_of_the_backward_graph_is_refused(run):
    x = leaf(1.0)
    with pytest.raises(NotImplementedError, match="dump_backward_graph_path .* 'graphs'"):
        run(x * x, dump_backward_graph_path="graphs")
    assert x.grad is None
