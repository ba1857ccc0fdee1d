"""Paddle's files, cut off, mixed up or damaged: each error names the file and the cause."""

import json
import re
import shutil

import numpy as np
import pytest

from tests.inference.samples import FORMATS, assert_outputs, predict, predictor_for, recorded_runs


@pytest.fixture(params=FORMATS)
def pair(request, exports, tmp_path):
    source = exports / request.param / "norms"
    return [shutil.copy(f"{source}.{suffix}", tmp_path / f"model.{suffix}") for suffix in (request.param, "pdiparams")]


def assert_refused(paths, named, cause, error=ValueError):
    with pytest.raises(error, match=cause) as caught:
        predictor_for(*paths)
    assert str(named) in str(caught.value)


def edited(exports, tmp_path, model, edit):
    """The path of a Paddle 3 program without weights, after `edit` has changed its list of operations."""
    document = json.loads((exports / "json" / f"{model}.json").read_text())
    edit(document["program"]["regions"][0]["blocks"][0]["ops"])
    (tmp_path / "edited.json").write_text(json.dumps(document))
    return tmp_path / "edited.json"


def first(operations, kind):
    return next(operation for operation in operations if operation["#"] == kind)


@pytest.mark.parametrize("which", [0, 1])
def test_cut_off(pair, which):
    whole = pair[which].read_bytes()
    for size in range(7, len(whole) - 200, len(whole) // 60):
        pair[which].write_bytes(whole[:size])
        assert_refused(pair, pair[which], "cut off")


def test_swapped_missing_or_empty(pair):
    assert_refused(pair[::-1], pair[1], "swapped")
    assert_refused([pair[0], pair[0]], pair[0], "not a weights file")
    pair[1].write_bytes(b"")
    assert_refused(pair, pair[1], "holds 0 weights")
    pair[1].unlink()
    assert_refused(pair, pair[1], "No such file", RuntimeError)


def test_weights_of_another_model(pair, exports):
    other = exports / "json" / "transformer.pdiparams"
    assert_refused([pair[0], other], other, r"does not fit .* holds 32 weights, but the program has 14")
    pair[1].write_bytes(pair[1].read_bytes().replace(b"\x08\x05\x10\x04", b"\x08\x02\x10\x04", 1))
    assert_refused(pair, pair[1], r"is int32\[4\], but the graph takes float32\[4\]")


@pytest.mark.parametrize(
    "content", [b"\x80\x04 a pickle", b"\x08\x08\x12\x07pytorch", b"<html>404</html>", b"[1]", b"\n"]
)
def test_a_file_of_another_kind(pair, content):
    pair[0].write_bytes(content)
    assert_refused(pair, pair[0], "not a program|cut off")


def test_the_contents_tell_the_format_and_not_the_name(pair, exports):
    inputs, expected = recorded_runs(exports / pair[0].suffix[1:] / "norms")[0]
    if pair[0].suffix == ".json":
        text = json.dumps(json.loads(pair[0].read_text()), indent=1)
        pair[0].write_bytes(b"\xef\xbb\xbf\n" + text.replace("\n", "\r\n").encode())
    other_name = pair[0].rename(pair[0].with_suffix(".pdmodel" if pair[0].suffix == ".json" else ".json"))
    assert_outputs(predict(predictor_for(other_name, pair[1]), inputs), expected)


def test_every_missing_operator_is_listed(pair):
    pair[0].write_bytes(pair[0].read_bytes().replace(b"group_norm", b"grump_norm").replace(b"prelu", b"prune"))
    assert_refused(pair, pair[0], re.escape("lacks: [grump_norm, prune]"), NotImplementedError)


def test_a_newer_version(exports, tmp_path):
    (tmp_path / "new.json").write_text(
        (exports / "json" / "shapes.json").read_text().replace('"version":4', '"version":99')
    )
    assert_refused([tmp_path], "new.json", "format version 99", NotImplementedError)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda ops: first(ops, "1.transpose")["I"][0].update({"%": 99999}), "variable 99999 has no value"),
        (lambda ops: first(ops, "1.transpose").update(I=[]), r"\(transpose\): it lacks the input x"),
        (lambda ops: first(ops, "1.transpose").update(A=[]), "it lacks perm"),
        (lambda ops: first(ops, "1.transpose")["A"][0]["AT"]["D"][0].update(D=2**62), "out of range"),
        (lambda ops: first(ops, "1.split_with_num")["A"][0]["AT"].update(D=2**40), "num must be from"),
        (lambda ops: first(ops, "1.data")["O"][0]["TT"]["D"].__setitem__(1, [1] * 33), "32 dimensions"),
    ],
)
def test_nothing_in_a_program_is_trusted(exports, tmp_path, edit, cause):
    path = edited(exports, tmp_path, "shapes", edit)
    assert_refused([path], path, cause)


def test_the_types_that_a_program_declares_for_results_are_not_used(exports, tmp_path):
    path = edited(exports, tmp_path, "shapes", lambda ops: first(ops, "1.tile")["O"][0]["TT"]["D"].__setitem__(1, [1]))
    inputs, expected = recorded_runs(exports / "json" / "shapes")[0]
    assert_outputs(predict(predictor_for(path), inputs), expected)


def test_regions_nested_past_the_limit(exports, tmp_path):
    def nest(operations):
        inner = []
        for _ in range(150):
            inner = [{"#": "1.if", "I": [], "O": [], "regions": [{"blocks": [{"args": [], "ops": inner}]}]}]
        operations.extend(inner)

    path = edited(exports, tmp_path, "shapes", nest)
    assert_refused([path], path, "nested more than 100 deep")


def test_an_error_in_a_run_names_paddles_operator(exports):
    predictor = predictor_for(exports / "json", "lookups")
    with pytest.raises(ValueError, match=r"(?s)lookups\.json.*embedding"):
        predict(predictor, [np.ones((2, 3, 4), "float32"), np.full((2, 3), 7)])
