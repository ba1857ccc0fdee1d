"""What an editor knows of `Tensor`."""

import ast

from tools import write_method_stub


def test_the_stub_is_up_to_date():
    assert write_method_stub.STUB.read_text() == write_method_stub.stub_text(), "run `make format`"


def test_the_stub_has_signatures_and_summaries():
    members = {
        node.name: node for node in ast.parse(write_method_stub.STUB.read_text()).body[-1].body if hasattr(node, "name")
    }
    assert len(members) > 400 and {"T", "add_", "backward", "reshape"} <= members.keys()
    assert [argument.arg for argument in members["matmul"].args.args][:3] == ["self", "y", "transpose_x"]
    assert ast.unparse(members["matmul"].returns) == "Tensor" and ast.get_docstring(members["matmul"])
