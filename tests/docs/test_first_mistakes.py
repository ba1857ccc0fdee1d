"""The slips that a reader of the first pages is likely to make are answered with the way out."""

import pytest

import sampan
from sampan import jit, nn

MISTAKES = {
    "Read it with load first": lambda net: net.set_state_dict("net.pdparams"),
    "path, which comes second, .* got OrderedDict": lambda net: sampan.save("net.pdparams", net.state_dict()),
    "jit.load reads a saved model": lambda net: sampan.load("net.json"),
    "a state dict, which load reads": lambda net: jit.load("net.pdparams"),
    r"Sequential\(\*layers\)": lambda net: nn.Sequential([net, nn.ReLU()]),
    "the class ReLU itself": lambda net: nn.Sequential(net, nn.ReLU),
    "pass an input_spec": lambda net: sampan.onnx.export(net, "net"),
}


@pytest.mark.parametrize("advice", MISTAKES)
def test_the_error_gives_advice(advice, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = nn.Linear(2, 2)
    sampan.save(net.state_dict(), "net.pdparams")
    jit.save(net, "net", [sampan.static.InputSpec([None, 2])])
    with pytest.raises((AssertionError, TypeError, ValueError), match=advice):
        MISTAKES[advice](net)
