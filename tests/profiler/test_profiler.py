import json
import re
import threading
from pathlib import Path

import pytest

import sampan
from sampan import profiler
from sampan.profiler import Profiler, RecordEvent, TracerEventType

SAMPLE = Path(__file__).parents[1] / "data/trace_v1.json"


def names(result, kind=TracerEventType.Operator):
    return [span.name for span in result.events if span.type == kind]


def test_only_the_scheduled_steps_are_recorded():
    results, x = [], sampan.ones([2])
    schedule = profiler.make_scheduler(closed=1, ready=1, record=2, repeat=2, skip_first=1)
    with Profiler(scheduler=schedule, on_trace_ready=lambda p: results.append(p.profiler_result)) as p:
        for _ in range(12):
            x.exp()
            p.step()
    steps = [names(result, TracerEventType.ProfileStep) for result in results]
    assert steps == [["ProfileStep#3", "ProfileStep#4"], ["ProfileStep#7", "ProfileStep#8"]]
    assert [names(result) for result in results] == [["exp", "exp"]] * 2


def test_kernels_of_graphs_and_gradients_are_recorded():
    x = sampan.ones([64, 64])
    x.stop_gradient = False
    converted = sampan.jit.to_static(lambda a: a @ a)
    converted(x)
    with Profiler(on_trace_ready=id) as p:
        with RecordEvent("graph"):
            converted(x)
        x.tanh().sum().backward()
    (graph,) = (span for span in p.profiler_result.events if span.name == "graph")
    inside = [
        span for span in p.profiler_result.events if graph.start_ns < span.start_ns <= span.end_ns <= graph.end_ns
    ]
    assert any("matmul" in span.name and span.thread_id == threading.get_ident() for span in inside)
    assert "tanh_grad" in names(p.profiler_result)


def test_the_table_has_a_row_per_operator_and_shape(capsys):
    small, large = sampan.ones([2]), sampan.ones([3, 4])
    with Profiler(record_shapes=True, on_trace_ready=id) as p:
        RecordEvent("mine")(lambda: [x.exp() for x in (small, small, large)])()
    p.summary(time_unit="us")
    text = capsys.readouterr().out
    assert re.search(r"exp \[2\] +2 ", text) and re.search(r"exp \[3, 4\] +1 ", text) and re.search(r"mine +1 ", text)
    p.summary(op_detail=False, views=profiler.SummaryView.OperatorView)
    text = capsys.readouterr().out
    assert re.search(r"exp +3 ", text) and "mine" not in text


def test_a_trace_is_written_and_read_back(tmp_path):
    with Profiler(on_trace_ready=profiler.export_chrome_tracing(tmp_path, "w")) as p, RecordEvent('a "name"'):
        sampan.ones([2])
    (path,) = tmp_path.iterdir()
    events = json.loads(path.read_bytes())["traceEvents"]
    assert [(event["name"], event["ph"]) for event in events] == [
        ("ProfileStep#0", "X"),
        ('a "name"', "X"),
        ("full", "X"),
    ]
    assert names(profiler.load_profiler_result(path)) == names(p.profiler_result)
    path.write_text("[]")
    with pytest.raises(ValueError, match="not a trace"):
        profiler.load_profiler_result(path)


def test_the_first_version_of_the_trace_loads():
    assert profiler.load_profiler_result(SAMPLE).events == [("exp", TracerEventType.Operator, 1500, 3750, 7, "[2]")]


def test_timing_alone_records_nothing():
    with Profiler(timer_only=True) as p:
        sampan.ones([2])
        p.step(8)
        assert re.fullmatch(r" batch_cost: [\d.]+ s ips: [\d.]+ images/s", p.step_info("images"))
    assert p.profiler_result is None and p.step_info() == ""


def test_one_profiler_records_at_a_time():
    with Profiler(on_trace_ready=id), pytest.raises(RuntimeError, match="Another Profiler"):
        Profiler().start()


def test_a_scheduler_that_gives_nothing_records_nothing():
    results = []
    with Profiler(scheduler=lambda step: None, on_trace_ready=results.append) as p:
        p.step()
    assert not results


def test_bad_arguments():
    with pytest.raises(TypeError, match="gave 2 for step 0"):
        Profiler(scheduler=lambda step: 2).start()
    with Profiler(on_trace_ready=id) as p:
        pass
    with pytest.raises(ValueError, match="name of a file"):
        p.export()
