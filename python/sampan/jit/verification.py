"""Running a function eagerly and as a graph, operator by operator, to see where the two part."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sampan import _core, _ops
from sampan._core import Tensor
from sampan.jit.arguments import Arguments, containers_in, parameter_names, with_arrays_as_tensors
from sampan.jit.dense import Dense
from sampan.jit.errors import Frame
from sampan.jit.static_function import StaticFunction, Switches
from sampan.jit.structure import take_apart
from sampan.nn.layer.layers import Layer

_Array = np.ndarray[Any, Any]


class _Step(NamedTuple):
    operator: str
    place: Frame | None
    outputs: list[_Array]


@dataclasses.dataclass(frozen=True)
class Verification:
    """What `verify` found. It is true if the two runs agree and no NaN appeared; else it names an operator."""

    problem: str | None = None  # "mismatch" or "nan"
    operator: str | None = None
    file: str | None = None
    line: int | None = None
    detail: str = ""

    def __bool__(self) -> bool:
        return self.problem is None

    def __str__(self) -> str:
        if self.problem is None:
            return f"The graph agrees with the eager run, and no NaN appears. {self.detail}"
        start = "A NaN first appears" if self.problem == "nan" else "The graph parts from the eager run"
        lines = [f"{start} at {self.operator}: {self.detail}" if self.operator else f"{start}: {self.detail}"]
        if self.file is not None and self.line is not None:
            lines += [f'  File "{self.file}", line {self.line}', f"    {Frame(self.file, self.line, '').source()}"]
        return "\n".join(lines)

    __repr__ = __str__


def _found(problem: str, step: _Step | None, detail: str) -> Verification:
    file, line = step.place[:2] if step and step.place else (None, None)
    return Verification(problem, step and step.operator, file, line, detail)


def _recorded(work: Callable[[], Any]) -> tuple[Any, list[_Step]]:
    steps: list[_Step] = []

    def note(operator: str, place: Any, outputs: list[Tensor]) -> None:
        arrays = [output.detach()._numbers() for output in outputs if not (output._is_weak or output._is_list)]
        if arrays:
            steps.append(_Step(operator, place and Frame(*place), arrays))

    return _core.observe_operators(note, work), steps


def _arrays(value: Any) -> list[_Array]:
    if isinstance(value, Dense):
        return [value.detach()._numbers()]
    if isinstance(value, (int, float, complex)):
        return [np.array(value)]
    parts = None if isinstance(value, Layer) else take_apart(value)
    return [array for part in parts[1] for array in _arrays(part)] if parts else []


def _difference(eager: Sequence[_Array], graph: Sequence[_Array], rtol: float, atol: float) -> str | None:
    if len(eager) != len(graph):
        return f"there are {len(eager)} tensors eagerly, and {len(graph)} in the graph."
    for wanted, got in zip(eager, graph, strict=True):
        if wanted.shape != got.shape:
            return f"the shape is {list(wanted.shape)} eagerly, and {list(got.shape)} in the graph."
        if not (close := np.isclose(got, wanted, rtol, atol, equal_nan=True)).all():
            first = tuple(int(i) for i in np.argwhere(~close)[0]) if close.ndim else ()
            return f"element {list(first)} is {wanted[first]} eagerly, and {got[first]} in the graph."
    return None


def _first_to_part(eager: list[_Step], graph: list[_Step], rtol: float, atol: float) -> tuple[_Step, str] | None:
    """A graph lacks unused operators and adds some of its own, so each is sought among those of its line."""
    by_line: dict[Any, list[_Step]] = collections.defaultdict(list)
    for step in graph:
        by_line[step.operator, step.place and step.place[:2]].append(step)
    absent = None  # the latest run of operators that the graph lacks: unused ones, or where the two part
    for step in eager:
        twins = by_line[step.operator, step.place and step.place[:2]]
        differences = [_difference(step.outputs, twin.outputs, rtol, atol) for twin in twins]
        if None in differences:
            del twins[differences.index(None)]
            absent = None
        elif twins:
            return absent or (step, differences[0] or "")
        else:
            absent = absent or (step, "the graph does not run it.")
    return absent


@contextlib.contextmanager
def _undone(tensors: Sequence[Tensor]) -> Iterator[None]:
    """A block after which these tensors, and the random generator, are as they were."""
    before, random_state = [_ops.assign(tensor.detach()) for tensor in tensors], _core.random_state()
    try:
        yield
    finally:
        _core.set_random_state(*random_state)
        for tensor, value in zip(tensors, before, strict=True):
            _ops.set_value_(tensor, value)


@contextlib.contextmanager
def _unconverted() -> Iterator[None]:
    before = Switches.enabled, Switches.direct
    Switches.enabled = Switches.direct = False
    try:
        yield
    finally:
        Switches.enabled, Switches.direct = before


def verify(function: Any, *inputs: Any, rtol: float = 1e-4, atol: float = 1e-5, **keywords: Any) -> Verification:
    """Run a function or a layer eagerly and as a graph, with the same random numbers, and compare them.

    If the results differ, the answer names the first operator that does, with its source line. If they agree, it names
    the first operator that gives a NaN, if any. Tensors that the function writes are put back as they were.
    A function that no graph can hold raises the error that ``full_graph=True`` gives.
    """
    converted = function.forward if isinstance(function, Layer) else function
    spec = converted._input_spec if isinstance(converted, StaticFunction) else None
    fresh = StaticFunction(function, spec, full_graph=True)
    inputs, keywords = with_arrays_as_tensors((inputs, keywords), fresh._specs_for(inputs, keywords))
    program, _ = fresh.get_concrete_program(*inputs, **keywords)
    given = Arguments(inputs, keywords, parameter_names(function, len(inputs))).tensors
    tensors = given + program._captured
    written = [tensors[position] for position in _core.written_inputs(program._call)]

    with _undone(written), _unconverted():
        result, eager_steps = _recorded(lambda: function(*inputs, **keywords))
        wanted = _arrays([result, written])
    with _undone(written):
        got = _arrays([program._template.fill(program._call(given), list(containers_in((inputs, keywords)))), written])
    if (difference := _difference(wanted, got, rtol, atol)) is None:
        for step in eager_steps:
            if any(array.dtype.kind in "fc" and np.isnan(array).any() for array in step.outputs):
                is_given = any(np.isnan(array).any() for array in _arrays(tensors))
                return _found("nan", step, "an input or a weight holds one." if is_given else "no input holds one.")
        return Verification(detail=f"{len(eager_steps)} operators ran.")
    with _undone(written):
        _, graph_steps = _recorded(lambda: _core.replay_graph(program._call, tensors))
    parting = _first_to_part(eager_steps, graph_steps, rtol, atol)
    return _found(
        "mismatch", *(parting or (None, f"each operator agrees when run alone, but in the result {difference}"))
    )
