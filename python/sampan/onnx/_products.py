"""Matrix products, and attention."""

from __future__ import annotations

from sampan.onnx._builder import Builder, Operand, Value, translates


@translates()
def _attention(
    g: Builder, query: Value, key: Value, value: Value, mask: Value | None, scale: Value, causal: bool
) -> Operand:
    by_head = [0, 2, 1, 3]
    scaled = g.node("Mul", query, g.cast(scale, g.dtype))
    scores = g.node("MatMul", g.transpose(scaled, by_head), g.transpose(key, [0, 2, 3, 1]))
    if mask is not None:
        scores = g.node("Add", scores, mask)
    if causal:
        hidden = g.node("Expand", g.number(float("-inf")), g.node("Shape", scores, start=2))
        scores = g.node("Add", scores, g.node("Trilu", hidden, g.constant(1)))
    return g.transpose(g.node("MatMul", g.node("Softmax", scores, axis=-1), g.transpose(value, by_head)), by_head)


@translates()
def _matmul(g: Builder, x: Value, y: Value, transpose_x: bool, transpose_y: bool) -> str:
    def operand(value: Value, transposed: bool) -> Operand:
        last, promoted = value.rank - 1, g.cast(value, g.dtype)
        return g.transpose(promoted, [*range(last - 1), last, last - 1]) if transposed and last > 0 else promoted

    # onnxruntime goes wrong where it fuses a transpose into a product with a vector, which needs none.
    if (x.rank == 1 and transpose_y) or (y.rank == 1 and transpose_x):
        return g.node("MatMul", operand(y, False), operand(x, False))
    return g.node("MatMul", operand(x, transpose_x), operand(y, transpose_y))


@translates()
def _linear(g: Builder, x: Value, weight: Value, bias: Value | None) -> str:
    product = g.node("MatMul", x, weight)
    return product if bias is None else g.node("Add", product, bias)
