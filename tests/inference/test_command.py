import re
import subprocess
import sys

import pytest

from sampan._command import main


def printed(capsys, *arguments, status=0):
    assert main(list(map(str, arguments))) == status
    return "".join(capsys.readouterr())


@pytest.mark.parametrize(("kind", "format"), [("json", "Paddle 3"), ("pdmodel", "Paddle 2")])
def test_inspect(exports, capsys, kind, format):
    text = printed(capsys, "inspect", exports / kind / f"transformer.{kind}")
    for line in (
        f"format    {format}",
        "x: float32[-1, -1, 4]",
        "32 tensors, 344 elements",
        "4 layer_norm",
        "runnable  yes",
    ):
        assert line in text


def test_inspect_marks_what_is_missing_and_prints_no_control_codes(exports, tmp_path, capsys):
    program = (exports / "json" / "activations.json").read_text()
    (tmp_path / "m.json").write_text(program.replace('"1.mish"', '"1.warp\\u001b[2J"'))
    text = printed(capsys, "inspect", tmp_path, status=1)
    assert "1 warp\\x1b[2J  (missing)" in text and "runnable  no" in text and "\x1b" not in text


@pytest.mark.parametrize("shape", ["2,5,4", "x=2x5x4", "[2, 5, 4]"])
def test_bench(exports, capsys, shape):
    text = printed(capsys, "bench", exports / "json" / "transformer", "--shape", shape, "--runs", 3)
    assert "x: float32[2, 5, 4]" in text
    assert re.search(r"latency +[\d.]+ ms, the median of 3", text) and "at the peak" in text
    assert re.search(r"\noperator .*\n\w+ +\d+ +[\d.]+ +[\d.]+%", text)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["bench"], "give its sizes with --shape"),
        (["bench", "--shape", "y=1"], "which are ['x']"),
        (["bench", "--shape", "2,5,3"], "must be float32[-1, -1, 4]"),
    ],
)
def test_a_mistake_gets_one_line(exports, capsys, arguments, cause):
    text = printed(capsys, arguments[0], exports / "json" / "transformer", *arguments[1:], status=1)
    assert cause in text and text.count("\n") == 1


def test_export_does_not_overwrite_the_model(exports, capsys):
    model = exports / "json" / "norms.json"
    assert "own files" in printed(capsys, "export", model, "--onnx", model, status=1)


def test_through_the_module(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "sampan", "inspect", tmp_path / "none"], capture_output=True, text=True
    )
    assert done.returncode == 1 and "none.json: No such file" in done.stderr
