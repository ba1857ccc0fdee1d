"""A loaded model as an ONNX one."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from sampan import _core
from sampan.framework.atomic_file import replacing
from sampan.onnx import (  # noqa: F401  # they enter their rules
    _arithmetic,
    _creation,
    _indexing,
    _layers,
    _lists,
    _movement,
    _products,
    _reductions,
)
from sampan.onnx._adapting import translate
from sampan.onnx._builder import RULES, Builder, Operand, Type, Value, described

OPSET = 18
# A protocol buffer holds 2 GiB. Above this, the weights go into a file of their own.
_MOST_WEIGHT_BYTES = 2**31 - 2**26
_NOT_FINITE = ("inf", "-inf", "nan")


def _read_type(type: dict[str, Any]) -> Type:
    return Type(type["dtype"], tuple(type["shape"]), bool(type.get("list_depth")), bool(type.get("blank")))


class _Converter:
    """Walks a graph in the form that docs/formats.md describes."""

    def __init__(self, types: list[dict[str, Any]]) -> None:
        self.types = {f"%{number}": _read_type(type) for number, type in enumerate(types)}
        self.values: dict[str, Value] = {}
        self.refused: set[str] = set()
        self._never_computed: dict[str, str] = {}  # the side results of operators, which their rules leave out

    def bind(self, ids: Sequence[str], names: Sequence[Operand]) -> list[Value]:
        for id, name in zip(ids, names, strict=True):
            self.values[id] = Value(name.name if isinstance(name, Value) else name, self.types[id])
        return [self.values[id] for id in ids]

    def operand(self, operand: Any) -> Any:
        if isinstance(operand, list):
            return [self.operand(item) for item in operand]
        if not isinstance(operand, str):
            return operand
        if operand in self._never_computed:
            self.refused.add(self._never_computed[operand])
        return float(operand) if operand in _NOT_FINITE else self.values.get(operand, operand)

    def region(self, g: Builder, region: dict[str, Any]) -> list[Value]:
        for node in region["nodes"]:
            g.operator, g.results = node["op"], [self.types[id] for id in node["results"]]
            given = self._node(g, node, {name: self.operand(item) for name, item in node["operands"].items()})
            rest = node["results"][len(given) :]
            self._never_computed.update({id: f"all results of {node['op']}" for id in rest if given})
            self.bind(node["results"], [*given, *[""] * len(rest)])
        results: list[Value] = self.operand(region["results"])
        return results

    def _node(self, g: Builder, node: dict[str, Any], operands: dict[str, Any]) -> Sequence[Operand]:
        if node["op"] in ("if", "while"):
            return (self._branch if node["op"] == "if" else self._loop)(g, node["regions"], **operands)
        if node["op"] not in RULES or any(type.dtype.startswith("complex") for type in g.results):
            self.refused.add(node["op"] + (" with complex numbers" if node["op"] in RULES else ""))
            return []
        try:
            return translate(g, operands)
        except NotImplementedError as error:
            self.refused.add(f"{node['op']} with {error}")
            return []

    def _yielded(self, g: Builder, region: dict[str, Any], types: list[Type]) -> list[tuple[Operand, Type]]:
        return [(g.as_type(value, type), type) for value, type in zip(self.region(g, region), types, strict=True)]

    def _branch(self, g: Builder, regions: list[dict[str, Any]], condition: Value) -> list[str]:
        sides = {}
        for name, region in zip(("then_branch", "else_branch"), regions, strict=True):
            side = g.inner()
            sides[name] = side.subgraph([], self._yielded(side, region, g.results))
        return g.several(len(g.results), "If", g.scalar(condition, "bool"), **sides) if g.results else []

    def _loop(self, g: Builder, regions: list[dict[str, Any]], condition: Value, initial: list[Value]) -> list[str]:
        (region,), body = regions, g.inner()
        counter, flag = Value(g.new_name(), Type("int64")), Value(g.new_name(), Type("bool"))
        values = self.bind(region["arguments"], [g.new_name() for _ in initial])
        (again, again_type), *following = self._yielded(body, region, [self.types[region["results"][0]], *g.results])
        assert isinstance(again, Value) and not again_type.is_list
        graph = body.subgraph([counter, flag, *values], [(body.scalar(again, "bool"), flag.type), *following])
        first = [g.as_type(value, type) for value, type in zip(initial, g.results, strict=True)]
        return g.several(len(first), "Loop", "", g.scalar(condition, "bool"), *first, body=graph) if first else []


def _distinct(name: str, taken: set[str]) -> str:
    while name in taken or not name:
        name += "_"
    taken.add(name)
    return name


def _convert(model: _core.Model) -> onnx.ModelProto:
    """The model, with its weights named but still empty."""
    program = json.loads(model.program_json())
    if program["written"]:
        raise NotImplementedError("the model writes to its inputs or buffers as it runs, which ONNX cannot express.")
    taken: set[str] = set()
    inputs, outputs = ([_distinct(name, taken) for name in program[role]] for role in ("inputs", "outputs"))
    weights = [_distinct(weight["name"], taken) for weight in program["weights"]]
    g, converter, body = Builder.avoiding(taken), _Converter(program["graph"]["types"]), program["graph"]["body"]
    arguments = converter.bind(body["arguments"], inputs + weights)
    results = list(zip(outputs, converter.region(g, body), strict=True))
    if converter.refused:
        raise NotImplementedError(f"these operators cannot be written as ONNX: {', '.join(sorted(converter.refused))}.")
    graph = helper.make_graph(
        g.nodes + [helper.make_node("Identity", [value.name], [name]) for name, value in results],
        "sampan",
        [described(value.name, value.type, with_sizes=True) for value in arguments[: len(inputs)]],
        [described(name, value.type, with_sizes=True) for name, value in results],
        [onnx.TensorProto(name=name) for name in weights],
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)], producer_name="sampan")


def _array(tensor: _core.Tensor) -> np.ndarray[Any, Any]:
    return tensor.numpy().view(str(tensor.dtype).rpartition(".")[2])


def write(model: _core.Model, path: str, opset: int = OPSET) -> None:
    """Replace the file ``path``, once the new one is whole."""
    proto = _convert(model)
    weights = [_array(data) for _, data, _, _ in model.weights]
    if sum(weight.nbytes for weight in weights) <= _MOST_WEIGHT_BYTES:
        for slot, weight in zip(proto.graph.initializer, weights, strict=True):
            slot.CopyFrom(numpy_helper.from_array(weight, slot.name))
    else:
        with replacing(f"{path}.data") as file:
            for slot, weight in zip(proto.graph.initializer, weights, strict=True):
                slot.CopyFrom(numpy_helper.from_array(weight, slot.name))
                onnx.external_data_helper.set_external_data(
                    slot, f"{os.path.basename(path)}.data", file.tell(), weight.nbytes
                )
                file.write(slot.raw_data)
                slot.ClearField("raw_data")
    if opset != OPSET:
        proto = onnx.version_converter.convert_version(proto, opset)
        proto.ir_version = helper.find_min_ir_version_for(list(proto.opset_import))
    with replacing(path) as file:
        file.write(proto.SerializeToString())
