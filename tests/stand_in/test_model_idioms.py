"""Ways of calling the API that published models use, and its documentation does not show."""

import enum
import inspect
import json

import numpy as np
import pytest

import sampan
from sampan import distributed, jit, nn, static


@pytest.mark.parametrize("convert", [lambda function: function, jit.to_static(full_graph=True)])
def test_a_forward_inside_fp16_guard_keeps_its_dtype(convert):
    def forward(x):
        with static.amp.fp16_guard():
            return x @ x

    out = convert(forward)(sampan.full([1, 1], 1e3))
    assert (out.dtype, out.item()) == (sampan.float32, 1e6)


def test_the_reductions_over_processes_have_paddles_numbers():
    assert [getattr(distributed.ReduceOp, name) for name in ("SUM", "MAX", "MIN", "PROD", "AVG")] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("layer", "axes"), [(nn.Pad1D, 1), (nn.Pad2D, 2), (nn.ZeroPad2D, 2), (nn.Pad3D, 3)])
def test_a_numpy_integer_pads_every_side(layer, axes):
    x = np.ones([1, 2] + [3] * axes, "float32")
    out = layer(np.prod([1, 2]))(sampan.to_tensor(x))
    np.testing.assert_array_equal(out.numpy(), np.pad(x, [(0, 0)] * 2 + [(2, 2)] * axes))


def test_a_model_with_properties_runs_and_saves_them(tmp_path):
    class Scaled(nn.Layer):
        @jit.to_static(property=True)
        def rate(self):
            return 4

        def forward(self, x):
            return x * self.rate()

    model, path = Scaled(), str(tmp_path / "model")
    assert model.rate() == 4
    jit.save(model, path, [static.InputSpec([None])])
    assert json.loads(json.loads((tmp_path / "model.json").read_text())["structure"]) == {"properties": {"rate": 4}}
    assert jit.load(path)(sampan.ones([2])).tolist() == [4, 4]


class KeepsItsInputs(nn.Layer):
    def forward(self, x):
        self.inputs = {"image": x}
        self.doubled = x * 2
        return self.predict()

    def predict(self):
        if self.doubled.sum() > 0:
            self.inputs["image"] = self.inputs["image"] + 10
        return self.inputs["image"] + self.doubled


@pytest.mark.parametrize("has_run", [False, True])
def test_a_layer_that_uses_attributes_as_variables_is_saved_and_left_as_it_was(has_run, tmp_path):
    model, path = KeepsItsInputs(), str(tmp_path / "model")
    if has_run:
        model(sampan.ones([1]))
    before = [getattr(model, name, None) for name in ("inputs", "doubled")]
    jit.save(model, path, [static.InputSpec([None])])
    assert getattr(model, "inputs", None) is before[0] and getattr(model, "doubled", None) is before[1]
    loaded = jit.load(path)
    assert [loaded(sampan.to_tensor([x])).item() for x in (2.0, -2.0)] == [16, -6]


@pytest.mark.parametrize("in_a_branch", [False, True])
def test_an_attribute_that_carries_over_to_the_next_call_is_not_saved(in_a_branch, tmp_path):
    class Remembers(nn.Layer):
        last = 0.0

        def forward(self, x):
            if not in_a_branch:
                self.last = self.last + x
            elif x.sum() > 0:
                self.last = x
            return x + self.last

    model = Remembers()
    with pytest.raises(Exception, match="Remembers.last, which lives outside"):
        jit.save(model, str(tmp_path / "model"), [static.InputSpec([None])])
    assert model.last == 0


def test_locals_holds_the_variables_that_it_holds_eagerly():
    def describe(x, rate=2):
        doubled = x * rate
        given = dict(**locals())
        if x.sum() > 0:
            later = doubled + 1
            x = later * 2
        return sorted(given), given["doubled"] + x

    names, out = jit.to_static(describe, full_graph=True)(sampan.ones([1]))
    assert (names, out.item()) == (["doubled", "rate", "x"], 8)


def _in_a_branch(x, rate=2):
    if rate:
        x = x * len(locals())
    return x


def _after_a_return(x, rate=2):
    if not rate:
        return x
    return x * len(locals())


def _in_an_operand(x, rate=2):
    return x * (len(locals()) if rate else 0)


@pytest.mark.filterwarnings("ignore:.*locals")
@pytest.mark.parametrize("function", [_in_a_branch, _after_a_return, _in_an_operand])
def test_locals_in_a_part_of_a_function_gives_the_eager_answer(function):
    assert jit.to_static(function)(sampan.ones([1])).item() == 2


def test_a_function_that_is_left_alone_may_call_locals():
    @jit.not_to_static
    def scaled(x, rate=3):
        return x * locals()["rate"]

    assert jit.to_static(lambda x: scaled(x), full_graph=True)(sampan.ones([1])).item() == 3


def checked_assignment(self, name, value):
    """A library's patch, which is defined outside the class that it goes on."""
    if name == "forward" and not inspect.getfullargspec(value).args:
        raise TypeError("forward takes no arguments")
    super(Patched, self).__setattr__(name, value)


class Mode(enum.Enum):
    PLAIN, DOUBLED = 1, 2


class Patched(nn.Layer):
    __setattr__ = checked_assignment

    @jit.not_to_static
    def forward(self, x):
        # From `__dict__`, `stack` and an enum, a search by names could reach `eval` or `open`.
        gain = self.__dict__["gain"]
        return sampan.stack([x])[0] * Mode(gain).value


class SetsItsSublayer(nn.Layer):
    def __init__(self):
        super().__init__()
        self.inner = Patched()

    def forward(self, x, gain=2):
        self.inner.gain = gain
        return self.inner(x)


@pytest.mark.filterwarnings("error")
def test_a_layer_with_a_patched_setattr_is_saved(tmp_path):
    net = SetsItsSublayer()
    jit.save(net, str(tmp_path / "net"), [static.InputSpec([None])])
    assert jit.load(str(tmp_path / "net"))(sampan.ones([3])).tolist() == [2, 2, 2]
    assert not hasattr(net.inner, "gain")


def test_a_patched_setattr_is_converted_while_it_changes_nothing():
    net, x = SetsItsSublayer(), sampan.ones([1])
    net(x)
    converted = jit.to_static(net.forward, full_graph=True)
    assert converted(x).item() == 2
    with pytest.raises(RuntimeError, match="gain, which lives outside"):
        converted(x, 1)
    net.inner.gain = 1
    assert converted(x, 1).item() == 1
    with pytest.raises(RuntimeError, match="gain, which lives outside"):
        converted(x)
