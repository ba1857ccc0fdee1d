import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
from sampan import nn


class Append(nn.Layer):
    def __init__(self, letter=""):
        super().__init__()
        self.letter = letter

    def forward(self, text):
        return text + self.letter


def test_sequential_by_position_and_by_name():
    net = nn.Sequential(("first", Append("a")), ("second", Append("b")))
    net.append(Append("c"))
    net[0] = Append("A")
    assert (net(""), net[1:](""), net["second"] is net.second is net[-2]) == ("Abc", "bc", True)
    assert net.insert(1, Append("-"))("") == "A-bc"
    with pytest.raises(IndexError, match="index 4"):
        net[4]


def test_appending_after_a_deletion_loses_nothing():
    net = nn.Sequential(Append("a"), Append("b"))
    del net[0]
    assert net.append(Append("c"))("") == "bc"


@given(st.lists(st.tuples(st.sampled_from(["append", "insert", "pop", "set"]), st.integers(-3, 3)), max_size=12))
def test_layer_list_behaves_as_a_list(steps):
    expected = [Append() for _ in range(4)]
    layers = nn.LayerList(expected)
    for action, index in steps:
        new = Append()
        for target in (layers, expected) if -len(expected) <= index < len(expected) else ():
            if action == "append":
                target.append(new)
            elif action == "insert":
                target.insert(index, new)
            elif action == "pop":
                target.pop(index)
            else:
                target[index] = new
    assert list(layers.named_children()) == [(str(position), layer) for position, layer in enumerate(expected)]
    assert [getattr(layers, str(position), None) for position in range(len(expected) + 1)] == [*expected, None]


def test_layer_dict_keys_hide_no_attribute():
    layers = nn.LayerDict({"keys": Append(), "training": Append()})
    assert (list(layers.keys()), layers.training) == (["keys", "training"], True)
    layers.pop("training")
    assert (list(nn.LayerDict(layers)), layers.training) == (["keys"], True)


def test_parameter_containers():
    first, second = (sampan.create_parameter([1], "float32") for _ in range(2))
    listed = nn.ParameterList([first]).append(second)
    assert (list(listed.state_dict()), listed[-1] is second) == (["0", "1"], True)
    keyed = nn.ParameterDict(nn.ParameterDict([("b", first), ("a", second)]))
    assert (list(keyed.state_dict()), keyed["b"] is first) == (["b", "a"], True)


def test_lists_take_a_position_as_text():
    layers = nn.LayerList([nn.ReLU(), nn.Linear(1, 1)])
    layers["0"] = nn.Tanh()
    assert isinstance(layers[0], nn.Tanh) and len(layers) == 2
    assert nn.ParameterList(layers["1"].parameters())["1"] is layers[1].bias
