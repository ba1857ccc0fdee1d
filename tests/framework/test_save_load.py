import argparse
import io
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
from sampan import nn

PADDLE_FILES = Path(__file__).parents[1] / "data" / "paddle_pickles"
NAME_TABLE = "StructuredToParameterName@@"


def saved(obj, protocol=4):
    buffer = io.BytesIO()
    sampan.save(obj, buffer, protocol)
    return buffer.getvalue()


def loaded(data, **configs):
    return sampan.load(io.BytesIO(data), **configs)


class Calls:
    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_reads_paddles_state_dict(protocol):
    state = sampan.load(PADDLE_FILES / f"linear_protocol_{protocol}.pdparams")
    assert {key: (value.name, value.tolist()) for key, value in state.items()} == {
        "weight": ("linear_0.w_0", [[0, 1, 2], [3, 4, 5]]),
        "bias": ("linear_0.b_0", [0, 0, 0]),
    }


def test_reads_paddles_nested_checkpoint():
    state = sampan.load(PADDLE_FILES / "nested.pdparams")
    assert state["model"]["weight"].name == "linear_0.w_0"
    assert (state["epoch"], state["best"], type(state["array"])) == (3, 0.5, np.ndarray)
    assert (state["half"].dtype, state["half"].tolist()) == (sampan.bfloat16, [1.5, -2])
    assert state["dense"].tolist() == [7, 8]
    assert [tensor.shape for tensor in state["empty"]] == [[0, 2], []]


def test_reads_paddles_optimizer_state():
    state = sampan.load(PADDLE_FILES / "adam.pdopt")
    assert state["LR_Scheduler"] == {"last_epoch": 0, "last_lr": 0.5}
    np.testing.assert_allclose(state["linear_0.b_0_moment1_0"].numpy(), [0.1] * 3, rtol=1e-6)


def test_writes_paddles_layouts():
    layer = nn.Linear(2, 3)
    flat = pickle.loads(saved({**layer.state_dict(), "LR_Scheduler": {"last_epoch": 1}}))
    assert flat[NAME_TABLE] == {"weight": layer.weight.name, "bias": layer.bias.name}
    np.testing.assert_array_equal(flat["weight"], layer.weight.numpy(), strict=True)

    nested = pickle.loads(saved({"bias": layer.bias, "epoch": 1}))
    assert list(nested) == ["bias", "epoch"]
    assert (nested["bias"][0], nested["bias"][1].tolist()) == (layer.bias.name, [0, 0, 0])


@pytest.mark.parametrize("protocol", [2, 3, 4])
@pytest.mark.parametrize("dtype", list(sampan.dtype))
def test_every_dtype_comes_back(dtype, protocol):
    tensor = sampan.to_tensor([[1, 0, 1], [0, 0, 1]]).astype(dtype).transpose([1, 0])
    back = loaded(saved(tensor, protocol))
    assert (back.dtype, back.tolist()) == (dtype, tensor.tolist())


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_plain_values_and_unusual_arrays_come_back(protocol):
    plain = [None, True, 2**70, 1j, "é", b"\xff", b"", {1}, frozenset([2]), (np.float16(2), {3: []})]
    assert loaded(pickle.dumps(plain, protocol)) == plain
    for array in (np.arange(6).reshape(2, 3).T, np.arange(3, dtype=">f4"), np.array(["ab", "c"]), np.zeros((0, 2))):
        back = loaded(pickle.dumps(array, protocol), return_numpy=True)
        np.testing.assert_array_equal(back, array, strict=True)
        assert back.flags.writeable


def test_options():
    data = saved(nn.Linear(1, 1).state_dict())
    assert [type(value) for value in loaded(data, return_numpy=True).values()] == [np.ndarray] * 2
    assert list(loaded(data, keep_name_table=True)) == ["weight", "bias", NAME_TABLE]
    with pytest.raises(ValueError, match="colour"):
        loaded(data, colour=True)
    with pytest.raises(ValueError, match="protocol"):
        saved(1, protocol=5)


def test_split_arrays_are_joined():
    layout = {"w": {"OriginShape": (2, 2), "slices": ["w@@.0", "w@@.1"]}}
    state = {"w@@.0": np.arange(3), "w@@.1": np.array([3]), "UnpackBigParamInfor@@": layout, NAME_TABLE: {"w": "n"}}
    assert {key: value.tolist() for key, value in loaded(pickle.dumps(state)).items()} == {"w": [[0, 1], [2, 3]]}


def test_a_buffer_holds_several_objects():
    buffer = io.BytesIO(saved(1) + saved([2]))
    assert [sampan.load(buffer), sampan.load(buffer)] == [1, [2]]


def test_a_failed_save_keeps_the_old_file(tmp_path):
    path = tmp_path / "new" / "model.pdparams"
    sampan.save([1], path)
    with pytest.raises(ValueError, match="state_dict"):
        sampan.save([np.zeros(100_000), nn.ReLU()], path)
    assert sampan.load(path) == [1]
    assert os.listdir(path.parent) == [path.name]


def test_saving_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    sampan.save([1], link)
    assert (link.is_symlink(), target.stat().st_mode & 0o777, sampan.load(target)) == (True, 0o600, [1])


def test_save_warns_of_what_load_refuses():
    with pytest.warns(UserWarning, match="argparse.Namespace"):
        data = saved({"arguments": argparse.Namespace()})
    with pytest.raises(ValueError, match="argparse.Namespace"):
        loaded(data)


def test_loading_runs_no_code(tmp_path):
    mark = tmp_path / "mark"
    for call in (Calls(os.mkdir, (str(mark),)), Calls(eval, (f"open({str(mark)!r}, 'w')", {}))):
        with pytest.raises(ValueError, match="cannot read"):
            loaded(pickle.dumps({"w": call}))
    assert not mark.exists()


def test_object_arrays_and_cycles_are_refused():
    with pytest.raises(ValueError, match="dtype object"):
        loaded(pickle.dumps(np.array([None])))
    cycle = []
    cycle.append(cycle)
    with pytest.raises(ValueError, match="hold themselves"):
        loaded(pickle.dumps(cycle))


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"PK\3\4", "not a pickle"), (None, "no file")])
def test_errors_name_the_file_and_the_cause(tmp_path, content, cause):
    path = tmp_path / "odd.pdparams"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ValueError, match=cause) as caught:
        sampan.load(path)
    assert str(path) in str(caught.value)


@given(st.data())
def test_a_file_cut_anywhere_is_reported(data):
    whole = (PADDLE_FILES / data.draw(st.sampled_from(["linear_protocol_4.pdparams", "nested.pdparams"]))).read_bytes()
    with pytest.raises(ValueError, match="cut off"):
        loaded(whole[: data.draw(st.integers(1, len(whole) - 1))])


def test_arrays_become_tensors_only_where_nothing_marks_the_tensors():
    array = np.ones(1)
    assert isinstance(loaded(saved([array]))[0], sampan.Tensor)
    assert isinstance(loaded(saved([array, sampan.ones([1])]))[0], np.ndarray)
    assert isinstance(loaded(saved({"settings": {"array": array}}))["settings"]["array"], np.ndarray)
