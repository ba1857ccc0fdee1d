"""What a run does not reach gets no gradient, as in eager code, and not one of zeros."""

import linecache
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
from sampan import jit, nn
from tests.jit.harness import assert_same, count, floats, negative, observe, positive, tensor


class Experts(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(3, 3), nn.Linear(3, 3)

    def forward(self, x):
        return self.first(x) if x.sum() > 0 else self.second(x)


@pytest.mark.parametrize("saved", [False, True])
def test_weight_decay_leaves_the_other_branch_alone(saved, tmp_path):
    def trained(convert):
        sampan.seed(0)
        net = convert(Experts())
        optimizer = sampan.optimizer.AdamW(0.1, parameters=net.parameters(), weight_decay=0.5)
        for x in (positive(2, 3), negative(2, 3), positive(2, 3), positive(2, 3)):
            net(tensor(x)).square().sum().backward()
            optimizer.step()
            optimizer.clear_grad(set_to_zero=False)
        return [sampan.to_tensor(weight.numpy()) for weight in net.parameters()]

    def reloaded(net):
        jit.save(net, tmp_path / "net", [sampan.static.InputSpec([None, 3])])
        return jit.load(tmp_path / "net")

    converted = reloaded if saved else lambda net: jit.to_static(net, full_graph=True)
    assert_same(trained(converted), trained(lambda net: net))


def test_a_result_that_the_loss_leaves_out_reaches_nothing():
    @jit.to_static(full_graph=True)
    def routed(v, w, flag):
        return (v * 2, w * 3) if flag else (w * 4, v * 5)

    for flag, wanted in [(True, [2, None]), (False, [None, 4])]:
        v, w = tensor(1.0, False), tensor(1.0, False)
        routed(v, w, tensor(flag))[0].backward()
        assert [None if x.grad is None else float(x.grad) for x in (v, w)] == wanted


variables = st.sampled_from("ab")
operands = st.sampled_from(["a", "b", "u", "v", "w", "w.detach()", "v.floor()"])
assignments = st.just("a, b = b, a") | st.builds("{} = ({} * {}).tanh()".format, variables, operands, operands)


def nested(statements):
    blocks = st.lists(statements, min_size=1, max_size=2).map(lambda lines: textwrap.indent("\n".join(lines), "    "))
    conditions = st.sampled_from(["n > 0", "n == 2", "a.sum() > 0.1", "i == 1"])
    return (
        st.builds("if {}:\n{}".format, conditions, blocks)
        | st.builds("if {}:\n{}\nelse:\n{}".format, conditions, blocks, blocks)
        | st.builds("for i in range(n):\n{}".format, blocks)
    )


@given(st.lists(nested(st.recursive(assignments, nested, max_leaves=3)), min_size=1, max_size=3))
def test_the_same_arguments_get_gradients_as_eagerly(statements):
    body = textwrap.indent("\n".join(["i = 0", *statements, "return a * 1"]), "    ")
    source, scope = f"def f(a, b, u, v, w, n):\n{body}\n", {}
    name = f"<program {hash(source)}>"
    linecache.cache[name] = len(source), None, source.splitlines(True), name
    exec(compile(source, name, "exec"), scope)
    converted = jit.to_static(scope["f"], full_graph=True)
    for passes in range(4):
        call = *(floats(2, seed=5 * passes + k) for k in range(5)), count(passes)
        assert_same(observe(converted, call, True), observe(scope["f"], call, True))


def flagged(x):
    leaf = sampan.ones_like(x)
    leaf.stop_gradient = False
    return leaf


@pytest.mark.parametrize("make", [flagged, lambda x: sampan.to_tensor([1.0, 1.0], stop_gradient=False)])
def test_a_leaf_that_the_function_makes_gets_its_gradient(make):
    def function(x):
        leaf = make(x)
        return leaf, (leaf * x).sum()

    with pytest.warns(UserWarning, match="runs eagerly: it returns a leaf"):
        leaf, loss = jit.to_static(function)(tensor([2.0, 3.0]))
    loss.backward()
    assert leaf.grad.tolist() == [2, 3]


@pytest.mark.filterwarnings("error")
def test_given_leaves_are_returned_from_a_graph():
    net, x = nn.Linear(2, 2), sampan.to_tensor([1.0, 2.0], stop_gradient=False)

    def function(x):
        return x, net.weight, net.parameters()[1], x if x.sum() > 0 else net.bias, x[0], x.astype("float32")

    sum(result.sum() for result in jit.to_static(function)(x)).backward()
    assert (x.grad.tolist(), net.bias.grad.tolist()) == ([4, 3], [1, 1])
