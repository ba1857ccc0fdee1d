"""Rewritten code, logs, error reports, the debugger, verify and explain."""

import ast
import collections
import io
import logging
import pdb
import traceback
import types

import numpy as np
import pytest

import sampan
from sampan import jit, nn
from sampan.jit import logs
from tests.jit.harness import floats, positive, tensor


def fold(x):
    if x.sum() < 0:
        x = -x
    return x


@pytest.fixture
def log(caplog, monkeypatch):
    for setting in (logs.verbosity_setting, logs.code_level_setting):
        monkeypatch.delenv(setting.variable, raising=False)
    with caplog.at_level(logging.INFO, "sampan.jit"):
        yield caplog
    jit.set_verbosity(None)
    jit.set_code_level(None)


def test_code_is_python_that_calls_the_converters():
    code = jit.to_static(fold).code
    assert isinstance(ast.parse(code).body[0], ast.FunctionDef) and "_jst.IfElse(" in code
    assert jit.dy2static.IfElse is jit.dy2static.convert_ifelse


def test_code_level(log, capsys):
    jit.set_code_level(1)
    jit.to_static(fold)(tensor([1.0]))
    assert "rewriter 1 (Scopes)" in log.text and "IfElse" not in log.text
    jit.set_code_level(also_to_stdout=True)
    jit.to_static(fold)(tensor([1.0]))
    assert "IfElse" in capsys.readouterr().out


def test_each_verbosity_adds_to_the_one_below(log):
    markers = ["Converting fold", "Calling fold with {'x': 'float32[1]'}", "The graph of fold"]
    for level in range(4):
        log.clear()
        jit.set_verbosity(level)
        jit.to_static(fold)(tensor([1.0]))
        assert [marker in log.text for marker in markers] == [level >= 1, level >= 2, level >= 3]


def test_debugger_stops_in_the_source_and_sees_every_variable():
    shown = io.StringIO()
    debugger = pdb.Pdb(
        stdin=io.StringIO("p 'seen', wide.shape, gain\nw\nc\n"), stdout=shown, nosigint=True, readrc=False
    )
    debugger.use_rawinput = False

    def widen(x):
        wide, gain = sampan.concat([x, x]), 3  # noqa: F841
        if x.sum() > 0:
            debugger.set_trace()
            x = x + 1
        return x

    assert jit.to_static(widen, full_graph=True)(tensor([1.0])).tolist() == [2]
    assert "('seen', paddle.Size([2]), 3)" in shown.getvalue() and "test_debugging.py" in shown.getvalue()


def test_print_happens_in_each_run_as_it_does_eagerly(capsys):
    def show(x):
        print("start")
        for i in range(x.argmax()):
            print(i, x, f"{x.sum()} {x.max():.2f}", [x[0], "a"], {"i": i}, "%d" % i, sep="|")  # noqa: UP031
        print(", ".join(f"{value:.1f}" for value in x), types.SimpleNamespace(x=x), collections.deque([x]))
        return x

    converted = jit.to_static(show, full_graph=True)
    for values in ([0.0, 1.0, 2.5], [3.0, 1.0, 0.0]):
        show(tensor(values))
        wanted = capsys.readouterr().out
        converted(tensor(values))
        assert capsys.readouterr().out == wanted


def pick(table, index):
    return sampan.gather(table, index)


def outer(table, index):
    if index.sum() > 0:
        return pick(table, index)
    return table.reshape([7]) if table.ndim == 2 else table


@pytest.mark.parametrize("full_graph", [False, True])
def test_error_of_a_run_shows_the_user_frames(full_graph):
    with pytest.raises((IndexError, ValueError)) as eager:
        outer(tensor([1.0]), tensor([9]))
    with pytest.raises(eager.type) as caught:
        jit.to_static(outer, full_graph=full_graph)(tensor([1.0]), tensor([9]))
    assert caught.value.args == eager.value.args
    report = str(caught.value).partition("In user code:\n")[2].splitlines()
    assert [line.rpartition(", in ")[2].strip() for line in report[:4]] == [
        "outer",
        "return pick(table, index)",
        "pick",
        "return sampan.gather(table, index)",
    ]
    assert report[4].endswith("<--- HERE") and len(report) == 5


@pytest.mark.parametrize("full_graph", [False, True])
def test_error_of_a_trace_has_none_of_our_frames(full_graph, monkeypatch):
    def fail():
        with pytest.raises(ValueError) as caught:
            jit.to_static(outer, full_graph=full_graph)(tensor([[1.0]]), tensor([0]))
        return caught.value

    error = fail()
    assert "reshape([7])" in str(error) and "sampan/" not in str(error).replace("tests/", "")
    assert not any("dy2static" in frame.filename for frame in traceback.extract_tb(error.__traceback__))
    monkeypatch.setenv("TRANSLATOR_SIMPLIFY_NEW_ERROR", "0")
    assert "static_function.py" in str(fail())
    monkeypatch.setenv("TRANSLATOR_DISABLE_NEW_ERROR", "1")
    assert "In user code" not in str(fail())


def test_verify_passes_and_leaves_no_trace():
    net = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1D(3), nn.Dropout(0.5))
    state = sampan.get_rng_state()
    assert jit.verify(net, tensor(floats(4, 3)))
    assert not net[1]._mean.numpy().any()
    first = sampan.rand([1])
    sampan.set_rng_state(state)
    assert sampan.rand([1]) == first


def test_verify_names_the_first_nan():
    def entropy(x):
        p = x - 0.5
        logs = sampan.log(p)
        return (p * logs).sum()

    found = jit.verify(entropy, tensor([0.1, 0.9]))
    assert (bool(found), found.problem, found.operator) == (False, "nan", "log")
    assert "logs = sampan.log(p)" in str(found)


def test_verify_makes_tensors_of_arrays_as_a_call_does():
    converted = jit.to_static(lambda x: x**0.5, [sampan.static.InputSpec([None])])
    assert jit.verify(converted, np.float32([-1])).problem == "nan"


def test_verify_gives_a_layer_s_specs_to_its_forward():
    class Masked(sampan.nn.Layer):
        def forward(self, x, mask=None):
            return x if mask is None else x * mask.astype(x.dtype).exp()

    net, values = jit.to_static(Masked(), [sampan.static.InputSpec([None])] * 2), np.float32([1, 2])
    assert jit.verify(net, values)
    assert jit.verify(net, values, mask=values)


def test_a_key_takes_turns_with_its_generator(capsys):
    def shown(value):
        print(float(value))
        return -value

    def largest(x):
        return max((shown(value) for value in x if value != 2), key=shown)

    converted = jit.to_static(largest, [sampan.static.InputSpec([None])], full_graph=True)
    assert float(converted(tensor([1.0, 2.0, 3.0]))) == -3
    assert capsys.readouterr().out.split() == ["1.0", "-1.0", "3.0", "-3.0"]


def test_a_graph_that_prints_does_not_guess_sizes(capsys):
    converted = jit.to_static(lambda x: print("once") or x.squeeze(), [sampan.static.InputSpec([None, 3])])
    assert [converted(sampan.ones([rows, 3])).ndim for rows in (2, 1)] == [2, 1]
    assert capsys.readouterr().out == "once\n" * 2


def test_verify_names_the_operator_at_which_the_runs_part():
    def unfaithful(x):
        y = x + 1
        y = y * (3 if x._is_traced else 2)
        return y.exp()

    found = jit.verify(unfaithful, tensor([1.0]))
    assert (found.problem, found.operator) == ("mismatch", "multiply")
    assert "4.0 eagerly, and 6.0 in the graph" in str(found) and "y = y * (" in str(found)


class Head(nn.Layer):
    gain = 1.0

    def forward(self, x):
        return x * self.gain if x.sum() > 0 else x


class Median(nn.Layer):
    def __init__(self):
        super().__init__()
        self.head = Head()

    def forward(self, x):
        return self.head(x - float(np.median(x.numpy())))


def test_explain_says_why_each_graph_was_made():
    net = jit.to_static(Head())
    net(tensor(positive(2)))
    net(tensor(positive(3)))
    net.gain = 2.0
    net(tensor(positive(3)))
    assert jit.explain(net).causes == [
        "this is the first call",
        "the argument x changed from float32[2] to float32[3]",
        "self.gain changed from 1.0 to 2.0",
    ]
    drawing = jit.explain(net)._repr_mimebundle_()["text/vnd.graphviz"]
    assert drawing.startswith("digraph {") and drawing.count("subgraph cluster") == 2 and "multiply" in drawing


def test_explain_says_what_ran_eagerly_and_what_was_still_converted():
    net = jit.to_static(Median())
    with pytest.warns(UserWarning, match="np.median"):
        net(tensor(positive(3)))
    explanation = jit.explain(net)
    assert [program.function.__self__ for program in explanation.graphs] == [net.head]
    assert "runs eagerly: numpy() needs the data" in str(explanation) and "Head.forward: 1 graph" in str(explanation)
