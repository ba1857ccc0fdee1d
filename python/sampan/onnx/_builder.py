"""Writes ONNX nodes for the translation rules."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

import ml_dtypes  # noqa: F401  # teaches NumPy the name bfloat16
import numpy as np
import onnx
from onnx import helper, numpy_helper


@dataclass(frozen=True)
class Type:
    """That of a value, or of the elements of a list. A size that is not known is the name of a symbol."""

    dtype: str
    shape: tuple[int | str, ...] = ()
    is_list: bool = False
    is_blank: bool = False  # a list that has had no element, so that its dtype says nothing


@dataclass(frozen=True)
class Value:
    """One of our graph's values. What the rules compute in between has only a name."""

    name: str
    type: Type

    @property
    def dtype(self) -> str:
        return self.type.dtype

    @property
    def rank(self) -> int:
        return len(self.type.shape)


Operand: TypeAlias = Value | str
Size: TypeAlias = int | Value
# It takes the builder and then the operator's operands by name, and gives the result or a list of them.
Rule: TypeAlias = Callable[..., Any]
_Rule = TypeVar("_Rule", bound=Rule)

RULES: dict[str, Rule] = {}


def translates(*operators: str) -> Callable[[_Rule], _Rule]:
    """Enter a rule for these operators, by default the one that it is named after."""

    def enter(rule: _Rule) -> _Rule:
        for operator in operators or [rule.__name__.strip("_")]:
            assert operator not in RULES, f"{operator} has two rules"
            RULES[operator] = rule
        return rule

    return enter


def element_type(dtype: str) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def described(name: str, type: Type, with_sizes: bool = False) -> onnx.ValueInfoProto:
    shape = [size if with_sizes and size != "?" else None for size in type.shape]
    if type.is_list:
        return helper.make_tensor_sequence_value_info(name, element_type(type.dtype), None)
    return helper.make_tensor_value_info(name, element_type(type.dtype), shape)


class Builder:
    """The nodes of one graph or subgraph."""

    def __init__(self, names: Iterator[str]) -> None:
        self._names = names
        self.nodes: list[onnx.NodeProto] = []
        self.operator = ""  # this and the next are those of the node being translated
        self.results: list[Type] = []

    @classmethod
    def avoiding(cls, taken: set[str]) -> Builder:
        return cls(name for number in itertools.count() if (name := f"v{number}") not in taken)

    @property
    def dtype(self) -> str:
        return self.results[0].dtype

    def new_name(self) -> str:
        return next(self._names)

    def inner(self) -> Builder:
        return Builder(self._names)

    def subgraph(self, inputs: Sequence[Value], outputs: Sequence[tuple[Operand, Type]]) -> onnx.GraphProto:
        named = [described(self.node("Identity", value), type) for value, type in outputs]
        return helper.make_graph(self.nodes, self.new_name(), [described(x.name, x.type) for x in inputs], named)

    def several(self, count: int, kind: str, /, *inputs: Operand, **attributes: Any) -> list[str]:
        outputs = [self.new_name() for _ in range(count)]
        names = [value.name if isinstance(value, Value) else value for value in inputs]
        self.nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def node(self, kind: str, /, *inputs: Operand, **attributes: Any) -> str:
        return self.several(1, kind, *inputs, **attributes)[0]

    def constant(self, value: Any, dtype: str = "int64") -> str:
        return self.node("Constant", value=numpy_helper.from_array(np.asarray(value, dtype)))

    def number(self, value: float) -> str:
        """A constant of the result's dtype."""
        return self.constant(value, self.dtype)

    def converted(self, value: Value, dtype: str) -> Value:
        return Value(self.node("Cast", value, to=element_type(dtype)), replace(value.type, dtype=dtype))

    def cast(self, value: Operand, dtype: str) -> Operand:
        if isinstance(value, Value) and value.dtype == dtype:
            return value
        return self.node("Cast", value, to=element_type(dtype))

    def reshape(self, value: Operand, shape: Sequence[int] | str) -> str:
        return self.node("Reshape", value, shape if isinstance(shape, str) else self.constant(shape), allowzero=1)

    def scalar(self, value: Value, dtype: str) -> Operand:
        """The one element, with no axes."""
        return self.cast(self.reshape(value, []) if value.rank else value, dtype)

    def unsqueeze(self, value: Operand, *axes: int) -> str:
        return self.node("Unsqueeze", value, self.constant(axes))

    def transpose(self, value: Operand, order: Sequence[int]) -> Operand:
        return value if list(order) == sorted(order) else self.node("Transpose", value, perm=order)

    def size(self, size: Size) -> Operand:
        return self.constant(size) if isinstance(size, int) else size

    def sizes(self, sizes: Sequence[Size | str]) -> str:
        """A vector, of integers and of values without axes."""
        if all(isinstance(size, int) for size in sizes):
            return self.constant(sizes)
        parts = [self.constant([size]) if isinstance(size, int) else self.unsqueeze(size, 0) for size in sizes]
        return self.node("Concat", *parts, axis=0)

    def size_of(self, value: Operand, axis: int) -> str:
        return self.node("Gather", self.node("Shape", value), self.constant(axis))

    def count_to(self, end: Operand) -> str:
        return self.node("Range", self.constant(0), end, self.constant(1))

    def slice(self, value: Operand, axes: Sequence[int], starts: Sequence[Size], ends: Sequence[Size]) -> str:
        return self.node("Slice", value, self.sizes(starts), self.sizes(ends), self.constant(axes))

    def as_type(self, value: Value, type: Type) -> Operand:
        """ONNX needs to know the dtype of an empty list, which shows only where the list is used."""
        return self.node("SequenceEmpty", dtype=element_type(type.dtype)) if value.type.is_blank else value


def require(condition: bool, what: str) -> None:
    """Refuse a use of an operator that has no translation."""
    if not condition:
        raise NotImplementedError(what)
