"""Lists, which are ONNX's sequences."""

from __future__ import annotations

from sampan.onnx._builder import Builder, Operand, Value, require, translates


@translates()
def _list_new(g: Builder, dtype: str, depth: int) -> Operand:
    require(depth == 1, "a list of lists")
    return g.as_type(Value("", g.results[0]), g.results[0])


@translates()
def _list_length(g: Builder, list: Value) -> str:
    return g.node("SequenceLength", list)


@translates()
def _list_read(g: Builder, list: Value, index: Value) -> str:
    return g.node("SequenceAt", list, g.scalar(index, "int64"))


@translates()
def _list_shorten(g: Builder, list: Value) -> str:
    return g.node("SequenceErase", list)


@translates()
def _list_write(g: Builder, list: Value, index: Value, item: Value, sparse: bool) -> str:
    require(not sparse, "a gap in the list")
    (type,) = g.results
    before, position = g.as_type(list, type), g.scalar(index, "int64")
    replacing, appending = g.inner(), g.inner()
    replaced = replacing.node("SequenceInsert", replacing.node("SequenceErase", before, position), item, position)
    return g.node(
        "If",
        g.node("Less", position, g.node("SequenceLength", before)),
        then_branch=replacing.subgraph([], [(replaced, type)]),
        else_branch=appending.subgraph([], [(appending.node("SequenceInsert", before, item), type)]),
    )


@translates()
def _list_join(g: Builder, list: Value, like: Value, axis: int, stack: bool) -> str:
    return g.node("ConcatFromSequence", list, axis=axis, new_axis=stack)
