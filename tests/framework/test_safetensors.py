import io
import json
import struct

import numpy as np
import pytest

import sampan

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64", "complex64"]


def file_with(dtype, shape, data):
    header = json.dumps({"w": {"dtype": dtype, "shape": shape, "data_offsets": [0, len(data)]}}).encode()
    return struct.pack("<Q", len(header)) + header + data


def test_every_dtype_and_layout_comes_back(tmp_path):
    state = {dtype: sampan.to_tensor([[0, 1, 1], [1, 0, 0]]).astype(dtype).t() for dtype in DTYPES}
    state |= {"scalar": sampan.to_tensor(2.5), "empty": sampan.zeros([0, 3])}
    sampan.save(state, tmp_path / "state.SafeTensors")
    loaded = sampan.load(tmp_path / "state.SafeTensors")
    assert loaded.keys() == state.keys()
    for key, tensor in state.items():
        assert loaded[key].dtype == tensor.dtype
        np.testing.assert_array_equal(loaded[key].numpy(), tensor.numpy(), strict=True)


def test_the_bytes_are_those_of_the_format():
    file = io.BytesIO()
    sampan.save({"w": sampan.to_tensor([1.0, -2.0], "bfloat16")}, file, safetensors=True)
    content = file.getvalue()
    assert json.loads(content[8:-4]) == {"w": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}}
    assert content[-4:] == b"\x80\x3f\x00\xc0"
    loaded = sampan.load(
        io.BytesIO(file_with("F32", [2], struct.pack("<2f", 1, 3))), safetensors=True, return_numpy=True
    )
    assert loaded["w"].tolist() == [1, 3] and loaded["w"].flags.writeable


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "cut off"),
        (file_with("F32", [2], bytes(8))[:-1], "cut off"),
        (file_with("F32", [2**40], bytes(8)), "no safetensors file"),
        (file_with("U16", [1], bytes(2)), "U16"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, cause):
    (tmp_path / "bad.safetensors").write_bytes(content)
    with pytest.raises(ValueError, match=f"bad.safetensors.*{cause}"):
        sampan.load(tmp_path / "bad.safetensors")


@pytest.mark.parametrize("state", [[1], {"step": 3}, {1: np.ones(1)}, {"w": np.ones(1, "complex128")}])
def test_what_the_format_cannot_hold_leaves_the_old_file(tmp_path, state):
    (tmp_path / "old.safetensors").write_text("old")
    with pytest.raises(ValueError, match="safetensors file"):
        sampan.save(state, tmp_path / "old.safetensors")
    assert (tmp_path / "old.safetensors").read_text() == "old"
