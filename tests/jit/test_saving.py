"""jit.save and jit.load."""

import copy
import functools
import types
from pathlib import Path

import numpy as np
import pytest

import sampan
from sampan import jit, nn
from sampan.static import InputSpec
from tests.jit.harness import assert_same, count, floats, negative, positive, tensor


class Refiner(nn.Layer):
    def __init__(self):
        super().__init__()
        self.step, self.drop = nn.Linear(3, 3), nn.Dropout(0.5)

    def forward(self, x, passes):
        states = [x]
        for _ in range(passes):
            states.append(sampan.tanh(self.drop(self.step(states[-1]))))
        return sampan.stack(states) if x.sum() > 0 else -sampan.stack(states)


SPECS = [InputSpec([None, 3]), InputSpec([], "int64")]


def test_layer_with_control_flow_is_saved_in_eval_mode(tmp_path):
    net = Refiner()
    jit.save(net, tmp_path / "net", SPECS)
    assert net.training
    loaded = jit.load(tmp_path / "net")
    net.eval()
    for call in ((positive(2, 3), count(3)), (negative(5, 3), count(0))):
        assert_same(loaded(*map(tensor, call)), net(*map(tensor, call)))


def test_loaded_layer_is_fine_tuned_converted_and_saved_again(tmp_path):
    net = Refiner().eval()
    jit.save(net, tmp_path / "net", SPECS)
    loaded = jit.to_static(jit.load(tmp_path / "net"), full_graph=True)
    call = tensor(positive(2, 3)), tensor(count(2))
    for model in (net, loaded):
        optimizer = sampan.optimizer.SGD(0.1, parameters=model.parameters())
        for _ in range(2):
            model(*call).sum().backward()
            optimizer.step()
            optimizer.clear_grad()
    assert_same(loaded(*call), net(*call))
    jit.save(loaded, tmp_path / "again")
    assert_same(jit.load(tmp_path / "again")(*call), net(*call))


def test_inputs_are_those_of_the_latest_call(tmp_path):
    converted = jit.to_static(lambda x, gain, bias: x * gain + bias)
    with pytest.raises(ValueError, match="input_spec"):
        jit.save(converted, tmp_path / "f")
    converted(tensor(floats(2)), 3.0, bias=tensor(1.0))
    jit.save(converted, tmp_path / "f")
    assert jit.load(tmp_path / "f")(tensor([1.0, 2.0]), bias=tensor(0.5)).tolist() == [3.5, 6.5]
    with pytest.warns(UserWarning, match=r"tensors only, and not \[5\.0\]"):
        jit.load(tmp_path / "f", params_filename=None)(tensor([1.0, 2.0]), 5.0, tensor(0.5))


def difference(batch):
    return batch["b"] - batch["a"]["b"] * batch["a"]["a"]


def test_dicts_are_matched_by_their_keys(tmp_path):
    scalar = functools.partial(InputSpec, [])
    jit.save(difference, tmp_path / "f", [{"b": scalar(), "note": "text", "a": {"a": scalar(), "b": scalar()}}])
    jit.save(loaded := jit.load(tmp_path / "f"), tmp_path / "again")
    batch = {"a": {"b": tensor(2.0), "a": tensor(3.0)}, "label": None, "b": tensor(10.0)}
    for model in (loaded, jit.load(tmp_path / "again"), jit.to_static(jit.load(tmp_path / "f"), full_graph=True)):
        assert float(model(batch)) == float(model(tensor(10.0), tensor(3.0), tensor(2.0))) == 4


def test_a_stored_program_with_input_keys():
    """It was saved from ``lambda pair: pair["b"] - pair["a"]``."""
    loaded = jit.load(Path(__file__).parents[1] / "data/input_keys_v1")
    assert float(loaded({"a": tensor(1.0), "b": tensor(5.0)})) == 4


def test_a_record_of_tensors_is_an_input(tmp_path):
    jit.save(lambda batch: batch.rows * batch.gain, tmp_path / "f", [types.SimpleNamespace(rows=tensor([1.0]), gain=2)])
    assert jit.load(tmp_path / "f")(tensor([3.0])).tolist() == [6]


def test_results_are_flattened_and_a_list_keeps_its_length(tmp_path):
    def rows(x):
        return {"count": len(x), "name": "rows", "rows": [row * 2 for row in x]}

    jit.save(rows, tmp_path / "f", [InputSpec([None, 1])])
    assert [y.tolist() for y in jit.load(tmp_path / "f")(tensor([[1.0], [2.0]]))] == [2, [2], [4]]


def test_input_is_written_in_place(tmp_path):
    jit.save(lambda x: x.scale_(2.0).sum(), tmp_path / "f", [InputSpec([2])])
    x = tensor([1.0, 2.0])
    assert (float(jit.load(tmp_path / "f")(x)), x.tolist()) == (6, [2, 4])


def test_saved_model_raises_and_prints(tmp_path, capsys):
    def checked(x):
        assert x.min() > 0, f"the least is {x.min()}"
        print("sum", float(x.sum()), x.shape)
        return x

    jit.save(checked, tmp_path / "f", [InputSpec([None])])
    loaded = jit.load(tmp_path / "f")
    loaded(tensor([1.0, 2.0]))
    assert capsys.readouterr().out == "sum 3.0 paddle.Size([2])\n"
    with pytest.raises(AssertionError, match=r"the least is -1\.0"):
        loaded(tensor([-1.0]))


def test_what_no_graph_holds_is_an_error_that_names_the_line(tmp_path):
    def median(x):
        return x - float(np.median(x.numpy()))

    with pytest.raises(RuntimeError, match=r"(?s)In user code:.*np\.median"):
        jit.save(jit.to_static(median), tmp_path / "f", [InputSpec([3])])
    assert not list(tmp_path.iterdir())


def test_output_spec_selects_by_position(tmp_path):
    def multiples(x):
        return x, {"two": x * 2, "three": x * 3}

    jit.save(multiples, tmp_path / "f", [InputSpec([1])], output_spec=[0, 2], with_hook=True)
    assert [y.tolist() for y in jit.load(tmp_path / "f")(tensor([1.0]))] == [[1], [3]]
    with pytest.raises(ValueError, match="among the 3 outputs"):
        jit.save(multiples, tmp_path / "f", [InputSpec([1])], output_spec=[3])


class Autoencoder(sampan.nn.Layer):
    def __init__(self):
        super().__init__()
        self.down, self.up = sampan.nn.Linear(3, 2), sampan.nn.Linear(2, 3)

    @jit.to_static(input_spec=[InputSpec([None, 2])])
    def decode(self, code):
        return self.up(code)

    @jit.to_static(input_spec=[InputSpec([None, 3])])
    def forward(self, x):
        return self.decode(self.down(x))

    @jit.to_static(property=True)
    def labels(self):
        return ["cat", "dog"]


def test_other_methods_are_saved_and_share_the_weights(tmp_path):
    net, code = Autoencoder(), tensor(floats(4, 2))
    jit.save(net, tmp_path / "net")
    loaded = jit.load(tmp_path / "net")
    assert len(loaded.parameters()) == 4
    for model in (net, loaded):
        model(tensor(floats(5, 3))).sum().backward()
        sampan.optimizer.SGD(0.1, model.parameters()).step()
    assert_same(loaded.decode(code), net.decode(code))
    assert_same(jit.to_static(lambda code: loaded.decode(code), full_graph=True)(code), net.decode(code))
    assert_same(copy.deepcopy(loaded).decode(code), net.decode(code))
    assert net.labels() == ["cat", "dog"]
    assert "dog" in (tmp_path / "net.json").read_text()


def test_a_result_that_may_be_none_raises_only_when_it_is(tmp_path):
    def first_positive(x):
        for row in x:
            if row > 0:
                return row
        return None

    jit.save(first_positive, tmp_path / "f", [InputSpec([None])])
    loaded = jit.load(tmp_path / "f")
    assert float(loaded(tensor([-1.0, 2.0]))) == 2
    with pytest.raises(RuntimeError, match="is None in this run"):
        loaded(tensor([-1.0]))
