import numpy as np
import pytest

import sampan
from sampan import _core, _ops
from sampan.autograd import PyLayer
from sampan.framework.effects import host_call, print_when_run, raise_if
from sampan.static import InputSpec
from tests.graph.tracing import leaf, traced


def test_printing_happens_once_a_run_and_reads_as_eager(capsys):
    def report(x):
        print_when_run("größe {} ", x.shape[0], ": ", x * 2, "\n")
        return x * x

    graph = traced(report, leaf([1.0]), unknown_sizes=True)
    assert capsys.readouterr().out == ""
    x = leaf([1.5, -2.0])
    (first,) = sampan.grad(graph(x)[0].sum(), x, create_graph=True)
    assert sampan.grad(first.sum(), x)[0].tolist() == [2, 2]
    assert capsys.readouterr().out == f"größe {{}} 2: {x * 2}\n"


class TooLarge(ValueError):
    pass


@pytest.mark.parametrize("exception", [AssertionError, KeyError, TooLarge])
def test_raise_keeps_its_class_and_names_the_line(exception):
    def limited(x):
        raise_if(x > 3, exception, "limit: at most 3 in ", x.shape[0], " values")
        return x

    graph = traced(limited, leaf([0.0]), unknown_sizes=True)
    assert graph(leaf([1.0, 3.0]))[0].tolist() == [1, 3]
    with pytest.raises(exception, match=r"^'?limit: at most 3 in 2 values(.|\n)*in limited") as caught:
        graph(leaf([1.0, 4.0]))
    assert caught.type is exception


def test_a_name_from_a_file_cannot_end_the_process():
    with pytest.raises(RuntimeError, match="stop"):
        _ops.raise_if(True, "SystemExit", [], "stop", [], [])
    with pytest.raises(ValueError, match="not in order"):
        _ops.print([leaf(1.0)], "ab", [3], [0])


def test_a_host_call_has_the_given_gradient():
    def sine(x):
        return host_call(lambda x: [sampan.to_tensor(np.sin(x.numpy()))], [x], [x], lambda x, y, dy: [dy * x.cos()])

    graph = traced(sine, leaf([0.0]), unknown_sizes=True)
    x = leaf([0.5, 2.0])
    (y,) = graph(x)
    y.sum().backward()
    np.testing.assert_allclose([y.numpy(), x.grad.numpy()], [np.sin([0.5, 2.0]), np.cos([0.5, 2.0])])


def test_a_host_call_checks_its_results_and_cannot_change_the_graphs_memory():
    x = sampan.ones([2])
    graph = traced(lambda x: host_call(lambda x: [x.add_(x)[:1]], [x], [InputSpec([-1], "float32")]), x)
    assert (graph(x)[0].tolist(), x.tolist()) == ([2], [1, 1])
    with pytest.raises(ValueError, match=r"must be float32\[3\], but is float32\[2\]"):
        traced(lambda x: host_call(lambda x: [x], [x], [InputSpec([3], "float32")]), x)(x)


def test_a_copy_of_a_handle_calls_nothing():
    handle = _core.host_function(lambda tensors: [])
    with pytest.raises(RuntimeError, match="not saved"):
        _ops.host_call([], handle.clone(), [], [], [])


class Exp(PyLayer):
    factor = 1

    @staticmethod
    def forward(ctx, x):
        y = x.exp()
        ctx.save_for_backward(y)
        ctx.rows, ctx.sign = x.shape[0], x.sign()
        return y

    @staticmethod
    def backward(ctx, grad):
        assert isinstance(ctx.rows, int)
        return grad * ctx.saved_tensor()[0] * ctx.rows * ctx.sign * Exp.factor


def test_a_py_layers_backward_runs_as_python_to_any_order(monkeypatch):
    graph = traced(lambda x: Exp.apply(x * 1), leaf([0.0]), unknown_sizes=True)
    for factor, values in [(1, np.array([0.5, -1.0])), (3, np.array([0.1, 0.2, -0.3]))]:
        monkeypatch.setattr(Exp, "factor", factor)
        x, slope = leaf(values), factor * len(values) * np.sign(values)
        (first,) = sampan.grad(graph(x)[0].sum(), x, create_graph=True)
        np.testing.assert_allclose(first.numpy(), slope * np.exp(values))
        np.testing.assert_allclose(sampan.grad(first.sum(), x)[0].numpy(), slope**2 * np.exp(values))
    with sampan.no_grad():
        np.testing.assert_allclose(graph(leaf([1.0]))[0].numpy(), [np.e])


def test_a_graphs_own_gradient_passes_through_a_py_layer_and_a_hook():
    def slope(x, create_graph=False):
        hidden = x * 1
        hidden.register_hook(lambda grad: grad * 10)
        return sampan.grad(Exp.apply(hidden).sum(), x, create_graph=create_graph)

    graph = traced(slope, leaf([0.0]), unknown_sizes=True)
    np.testing.assert_allclose(graph(leaf([1.0, -1.0]))[0].numpy(), [20 * np.e, -20 / np.e])
    with pytest.raises(_core.TraceError, match=r"Exp\.backward"):
        traced(lambda x: slope(x, create_graph=True), leaf([0.0]))


def test_a_hook_runs_once_a_backward_with_that_runs_tensors():
    seen = []

    def masked(x):
        hidden, mask = x * 2, (x > 0).astype(x.dtype)
        before = hidden * 3
        hidden.register_hook(lambda grad: seen.append(grad.tolist()) or grad * mask)
        return before + hidden

    graph = traced(masked, leaf([0.0, 0.0]))
    first, second = leaf([1.0, -1.0]), leaf([-1.0, 1.0])
    (graph(first)[0] + 2 * graph(second)[0]).sum().backward()
    assert (first.grad.tolist(), second.grad.tolist(), seen) == ([8, 0], [0, 16], [[8, 8], [4, 4]])


def test_a_hook_whose_tensor_changes_later_is_refused():
    def changing(x):
        hidden, scale = x * 2, x.detach() + 1
        hidden.register_hook(lambda grad: grad * scale)
        scale.add_(scale)
        return hidden

    with pytest.raises(_core.TraceError, match="'scale'"):
        traced(changing, leaf([1.0]))(leaf([1.0]))


def test_a_saved_model_runs_a_py_layers_forward_only(tmp_path):
    sampan.jit.save(lambda x: Exp.apply(x), tmp_path / "model", [InputSpec([-1], "float64")])
    result = sampan.jit.load(tmp_path / "model")(leaf([1.0]))
    np.testing.assert_allclose(result.numpy(), [np.e])
    with pytest.raises(NotImplementedError, match="PyLayer"):
        result.backward()
