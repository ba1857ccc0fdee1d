import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

import sampan
from sampan import nn


class Echo(nn.Layer):
    def forward(self, x, scale=1):
        return x * scale


def names(pairs):
    return [name for name, _ in pairs]


@pytest.fixture
def net():
    shared = nn.Linear(2, 2)
    net = nn.Sequential(shared, nn.Sequential(nn.BatchNorm1D(2), shared))
    net.register_buffer("steps", sampan.zeros([1], "int64"))
    net.scratch = sampan.zeros([1])
    return net


def test_walks_list_shared_members_once(net):
    assert names(net.named_parameters()) == [
        "0.weight",
        "0.bias",
        "1.0.weight",
        "1.0.bias",
        "1.0._mean",
        "1.0._variance",
    ]
    assert names(net.named_sublayers("p", include_self=True)) == ["p", "p.0", "p.1", "p.1.0"]
    assert names(net.named_sublayers(remove_duplicate=False)) == ["0", "1", "1.0", "1.1"]
    assert names(net.named_buffers()) == ["steps", "scratch"]
    assert net.parameters(include_sublayers=False) == []
    visited = []
    net.apply(visited.append)
    assert visited == [net[0], net[1][0], net[0], net[1], net]


def test_state_dict_lists_every_path(net):
    state = net.state_dict()
    assert list(state) == ["steps", *names(net.named_parameters()), "1.1.weight", "1.1.bias"]
    assert state["1.1.weight"] is net[0].weight is net.get_parameter("0.weight")
    assert "scratch" in net.to_static_state_dict()
    net[0].register_state_dict_hook(lambda state: {key: value for key, value in state.items() if "bias" not in key})
    assert "0.bias" not in net.state_dict()
    assert "0.bias" in net.state_dict(use_hook=False)


def test_members_by_their_paths(net):
    assert net.get_buffer("steps") is net.steps
    assert names(net.named_modules(prefix="p")) == ["p", "p.0", "p.1", "p.1.0"]
    net.set_sublayer("1.0", replacement := Echo(), strict=True)
    assert net.get_sublayer("1.0") is net[1][0] is replacement
    for lookup, path in [(net.get_buffer, "0.weight"), (net.get_parameter, "steps"), (net.get_sublayer, "0.bias")]:
        with pytest.raises(AttributeError, match=f"'{path}' is not a"):
            lookup(path)


def test_assigning_a_state_takes_its_storage_and_dtype():
    layer, state = nn.Linear(1, 1, bias_attr=False), {"weight": sampan.ones([1, 1], "float64")}
    weight = layer.weight
    layer.load_state_dict(state, assign=True)
    state["weight"].fill_(3)
    assert layer.weight is weight
    assert (weight.item(), weight.dtype, weight.stop_gradient) == (3, sampan.float64, False)


def test_set_state_dict_skips_what_does_not_fit():
    layer = nn.Linear(1, 2)
    with pytest.warns(UserWarning, match=r"bias receives a shape \[3\], but the expected shape is \[2\]"):
        keys = layer.set_state_dict({"weight": np.float32([[5, 6]]), "bias": sampan.ones([3]), "extra": 1})
    assert (keys, layer.weight.tolist()) == ((["bias"], ["bias", "extra"]), [[5, 6]])
    with pytest.warns(UserWarning, match="not found"):
        layer.set_state_dict({layer.bias.name: sampan.ones([2])}, use_structured_name=False)
    assert layer.bias.tolist() == [1, 1]


def test_a_refused_state_writes_nothing():
    layer = nn.LayerNorm(1)
    with pytest.raises(AssertionError, match="dtype of bias"):
        layer.set_state_dict({"weight": np.float32([5]), "bias": np.float64([5])})
    with pytest.raises(RuntimeError, match="extra"):
        layer.load_state_dict({"weight": np.float32([5]), "bias": np.float32([5]), "extra": 1})
    assert layer.weight.item() == 1


def test_assignment_rules():
    layer = nn.Linear(1, 1)
    layer.member = 1
    layer.member = sampan.ones([1])
    assert names(layer.named_buffers()) == ["member"]
    layer.member = Echo()
    assert (layer.buffers(), layer.sublayers()) == ([], [layer.member])
    for name in ("weight", "member"):
        with pytest.raises(TypeError, match=name):
            setattr(layer, name, sampan.ones([1]))
    layer.weight = None
    del layer.member
    assert (layer.weight, list(layer.state_dict()), hasattr(layer, "member")) == (None, ["bias"], False)
    for name in ("bias", "forward", "a.b", ""):
        with pytest.raises(KeyError):
            layer.register_buffer(name, sampan.ones([1]))


def test_forgetting_the_base_constructor_is_named():
    class Hasty(nn.Layer):
        def __init__(self):
            self.inner = Echo()

    with pytest.raises(ValueError, match=r"super\(\).__init__\(\)"):
        Hasty()


def test_a_property_keeps_its_setter_and_its_error():
    class Wrapper(nn.Layer):
        @property
        def inner(self):
            return self.hidden

        @inner.setter
        def inner(self, layer):
            self.hidden = layer

    wrapper = Wrapper()
    with pytest.raises(AttributeError, match="hidden"):
        _ = wrapper.inner
    wrapper.inner = Echo()
    assert names(wrapper.named_children()) == ["hidden"]


@pytest.mark.parametrize(
    "remove",
    [
        lambda layer: layer._sub_layers.__delitem__("inner"),
        lambda layer: layer._sub_layers.pop("inner"),
        lambda layer: layer._sub_layers.popitem(),
        lambda layer: layer._sub_layers.clear(),
        lambda layer: setattr(layer, "_sub_layers", {}),
    ],
)
def test_attributes_follow_direct_edits_of_the_registries(remove):
    layer, replacement = nn.Layer(), Echo()
    layer.inner = Echo()
    layer._sub_layers.update(inner=replacement)
    assert layer.inner is replacement
    remove(layer)
    assert not hasattr(layer, "inner")


def test_a_dropped_model_is_freed_without_the_collector():
    gc.disable()
    try:
        model = nn.Sequential(nn.Linear(1, 1))
        inner = weakref.ref(model[0])
        del model
        assert inner() is None
    finally:
        gc.enable()


def test_hooks_run_in_order_and_can_be_removed():
    layer = Echo()
    layer.register_forward_pre_hook(lambda _, inputs: inputs[0] + "a")
    layer.register_forward_pre_hook(lambda _, inputs: inputs[0] + "b", prepend=True)
    layer.register_forward_pre_hook(lambda _, inputs, kwargs: (inputs, {"scale": 2}), with_kwargs=True)
    once = layer.register_forward_post_hook(lambda _, inputs, output: once.remove() or output + "!")
    assert [layer("x"), layer("x")] == ["xbaxba!", "xbaxba"]


def test_only_an_always_call_hook_runs_after_an_error():
    layer, calls = nn.Layer(), []
    layer.register_forward_post_hook(lambda *_: calls.append("plain"))
    layer.register_forward_post_hook(lambda *_: calls.append("always"), always_call=True)
    with pytest.raises(NotImplementedError):
        layer()
    assert calls == ["always"]


def test_a_copied_handle_removes_the_copys_hook():
    layer = Echo()
    layer.handle = layer.register_forward_post_hook(lambda *_: "hooked")
    twin = copy.deepcopy(layer)
    twin.handle.remove()
    assert (layer(1), twin(1)) == ("hooked", 1)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda layer: pickle.loads(pickle.dumps(layer))])
def test_copies_are_independent_and_keep_their_sharing(net, duplicate):
    twin = duplicate(net)
    assert twin[0] is twin[1][1] is getattr(twin, "0")
    assert twin[0].weight is twin.state_dict()["0.weight"] is not net[0].weight
    assert twin[0].weight.tolist() == net[0].weight.tolist()
    twin[0].bias = None
    assert (twin[0].bias, net[0].bias.shape) == (None, [2])


def test_modes_reach_every_layer(net):
    assert not any(layer.training for layer in net.eval().sublayers(include_self=True))
    assert all(layer.training for layer in net.train().sublayers(include_self=True))


def test_casting_keeps_identity_gradients_and_integers(net):
    weight = net[0].weight
    weight.sum().backward()
    net.to(dtype="float64")
    assert net[0].weight is weight
    assert [t.dtype for t in (weight, weight.grad, net.scratch, net.steps)] == [sampan.float64] * 3 + [sampan.int64]
    weight.sum().backward()
    assert weight.grad.tolist() == [[2, 2], [2, 2]]
    net.float().bfloat16()
    assert (weight.dtype, net[1][0].weight.dtype) == (sampan.bfloat16, sampan.float32)
    with pytest.raises(ValueError, match="gpu"):
        net.to("gpu")


def test_clearing_gradients():
    layer = nn.Linear(1, 1)
    layer(sampan.ones([1])).sum().backward()
    layer.clear_gradients()
    assert layer.weight.grad.tolist() == [[0]]
    layer.zero_grad()
    assert layer.weight.grad is None


def test_repr(net):
    assert repr(net).splitlines() == [
        "Sequential(",
        "  (0): Linear(in_features=2, out_features=2, dtype=float32)",
        "  (1): Sequential(",
        "    (0): BatchNorm1D(num_features=2, momentum=0.9, epsilon=1e-05, data_format=NCL)",
        "    (1): Linear(in_features=2, out_features=2, dtype=float32)",
        "  )",
        ")",
    ]
