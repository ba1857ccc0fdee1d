"""An account of the graphs that a converted function has made, and of what it runs eagerly."""

from __future__ import annotations

import itertools
import shutil
import subprocess
import textwrap
from collections.abc import Iterator
from typing import Any

from sampan import _core
from sampan.jit.program_cache import ConcreteProgram, Record
from sampan.jit.static_function import StaticFunction
from sampan.nn.layer.layers import Layer


def _operator_count(region: Any) -> int:
    return sum(1 + sum(map(_operator_count, regions)) for *_, regions in region[1])


def _quoted(*lines: str) -> str:
    return '"' + "\\n".join(line.replace("\\", "\\\\").replace('"', '\\"') for line in lines) + '"'


class _Drawing:
    """Each value is drawn as an edge from the node that makes it."""

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._makers: dict[int, str] = {}
        self.edges: list[str] = []

    def node(self, label: list[str], operands: Any, results: Any, shape: str = "box") -> str:
        name = f"n{next(self._numbers)}"
        self.edges += [f"{self._makers[value]} -> {name} [label={_quoted(kind)}];" for value, kind in operands]
        self._makers.update((value, name) for value, _ in results)
        return f"{name} [label={_quoted(*label)}, shape={shape}];"

    def region(self, region: Any, entrance: str, end: str) -> Iterator[str]:
        arguments, nodes, results = region
        for position, argument in enumerate(arguments):
            yield self.node([f"{entrance} {position}"], [], [argument], "ellipse")
        for operator, operands, outputs, place, regions in nodes:
            ends: list[tuple[int, str]] = []
            for title, inner in zip(("then", "else") if operator == "if" else ("body",), regions, strict=False):
                yield f"subgraph cluster_{next(self._numbers)} {{ label={_quoted(title)};"
                yield from self.region(inner, "value", "yield")
                yield "}"
                ends.append((-len(ends) - 1, ""))
                self._makers[ends[-1][0]] = self._makers[-3]
            label = [operator, *([f"line {place[1]}"] if place else [])]
            yield self.node(label, [*operands, *ends], outputs, "diamond" if regions else "box")
        yield self.node([end], results, [(-3, "")], "ellipse")


class Explanation:
    """What `explain` returns. It prints as a report, and a notebook shows the latest graph too."""

    def __init__(self, function: StaticFunction) -> None:
        self._functions = [function, *function._callees.values()]

    def _records(self) -> list[Record]:
        return [record for function in self._functions for record in function.program_cache.history]

    @property
    def graphs(self) -> list[ConcreteProgram]:
        """The graphs that are held: the function's own, and then those of what it calls when it runs eagerly."""
        return [record.program for record in self._records() if record.program is not None]

    @property
    def causes(self) -> list[str]:
        """Why each trace was made."""
        return [record.cause for record in self._records()]

    @property
    def refusals(self) -> list[str]:
        """Why each trace that gave no graph did not."""
        return [record.refusal for record in self._records() if record.refusal is not None]

    def to_dot(self, index: int = -1) -> str:
        """One of `graphs` as Graphviz text."""
        if not self.graphs:
            raise ValueError(f"{self._functions[0]._name} has no graph to draw.")
        drawing = _Drawing()
        nodes = list(drawing.region(_core.describe_graph(self.graphs[index]._call), "input", "return"))
        return "\n".join(["digraph {", *nodes, *drawing.edges, "}"])

    def __str__(self) -> str:
        first, *callees = self._functions
        parts = [_report(first), *(textwrap.indent(_report(callee), "  ") for callee in callees)]
        return "\n".join(parts[:1] + ["While it ran eagerly, it called:"] * bool(callees) + parts[1:])

    __repr__ = __str__

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        bundle = {"text/plain": str(self)}
        if self.graphs:
            bundle["text/vnd.graphviz"] = self.to_dot()
            if (dot := shutil.which("dot")) is not None:
                drawn = subprocess.run([dot, "-Tsvg"], input=self.to_dot(), capture_output=True, encoding="utf-8")
                bundle.update({"image/svg+xml": drawn.stdout} if drawn.returncode == 0 else {})
        return bundle


def _report(function: StaticFunction) -> str:
    cache = function.program_cache
    lines = [f"{function._name}: {len(cache)} graph{'s' * (len(cache) != 1)}"]
    for number, record in enumerate(cache.history, 1):
        lines.append(f"  Trace {number}, because {record.cause}")
        lines += [f"    for {name}: {text}" for name, text in record.summary.items()]
        if record.program is not None:
            lines.append(f"    made a graph of {_operator_count(_core.describe_graph(record.program._call))} operators")
        elif record.refusal is not None:
            lines.append(f"    runs eagerly: {record.refusal}")
            lines += [f"      {record.place}", f"        {record.place.source()}"] if record.place else []
    if cache.skipped and not function._full_graph:
        lines.append(f"  {cache.skipped} later calls ran eagerly, since no graph was being used again")
    return "\n".join(lines)


def explain(function: Any) -> Explanation:
    """List the graphs that a converted function or layer has made, why each was made, and what ran eagerly."""
    converted = function.forward if isinstance(function, Layer) else function
    if not isinstance(converted, StaticFunction):
        raise TypeError(f"explain takes what to_static returns, but got {type(function).__name__}.")
    return Explanation(converted)
