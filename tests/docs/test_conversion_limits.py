"""Each pair on the page of limits is refused and converted as it says."""

import linecache

import pytest

from sampan import jit
from tests.docs.pages import ROOT, examples
from tests.jit.harness import assert_same, tensor

IMPORTS, *PAIRS = examples(ROOT / "docs/conversion-limits.md")


def first_line(example):
    return f"line {len(example) - len(example.lstrip()) + 1}"


@pytest.mark.parametrize("pair", PAIRS, ids=first_line)
def test_pair(pair):
    scope, name = {"__name__": "page"}, f"<conversion-limits.md, {first_line(pair)}>"
    linecache.cache[name] = len(pair), None, pair.splitlines(keepends=True), name  # as a notebook keeps a cell
    exec(IMPORTS, scope)
    exec(compile(pair, name, "exec"), scope)
    refused, converted = scope["refused"], scope["converted"]
    with pytest.raises(RuntimeError, match="In user code"):
        jit.to_static(refused, full_graph=True)(tensor([1.0, 3.0]))
    for values in ([1.0, 3.0], [4.0, -1.0]):
        with pytest.warns(UserWarning, match="runs eagerly"):
            wanted = jit.to_static(refused)(tensor(values))
        assert_same(wanted, refused(tensor(values)))
        assert_same(jit.to_static(converted, full_graph=True)(tensor(values)), wanted)
