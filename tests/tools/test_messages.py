"""A shape prints as `paddle.Size([2, 3])`, as Paddle's does. Our own messages say `[2, 3]`."""

import ast
from pathlib import Path

import sampan


def shown_shapes(node):
    """The expressions such as `x.shape` or `x.shape[1:]` whose text is part of that of `node`."""
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        return [node] if shown_shapes(node.value) else []
    if isinstance(node, ast.ListComp):
        return shown_shapes(node.elt)
    return [node] if isinstance(node, ast.Attribute) and node.attr == "shape" else []


def bare_shapes(source):
    raises = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Raise)]
    fields = [node for statement in raises for node in ast.walk(statement) if isinstance(node, ast.FormattedValue)]
    return [shape for field in fields for shape in shown_shapes(field.value)]


def test_bare_shapes_are_found():
    source = 'raise ValueError(f"{x.shape} {x.shape[1:]} {[y.shape for y in x]} {x.shape[0]} {list(x.shape)}")'
    assert list(map(ast.unparse, bare_shapes(source))) == ["x.shape", "x.shape[1:]", "y.shape"]


def test_messages_give_shapes_as_lists():
    found = [
        f"{path}:{shape.lineno}"
        for path in Path(sampan.__file__).parent.rglob("*.py")
        for shape in bare_shapes(path.read_text())
    ]
    assert not found, "write list(x.shape)"
