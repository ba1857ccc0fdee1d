"""The examples in the pages on conversion run, and each pair of limits is refused and converted as it says."""

import linecache
import re
from pathlib import Path

import pytest

from sampan import jit
from tests.jit.harness import assert_same, tensor

DOCS = Path(__file__).parents[2] / "docs"


def run_blocks(page):
    """Runs a page's examples in turn, as a notebook would, and yields their variables after each."""
    scope = {"__name__": "page"}
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    for number, block in enumerate(blocks):
        name = f"<{page} {number}>"
        linecache.cache[name] = len(block), None, block.splitlines(True), name
        exec(compile(block, name, "exec"), scope)
        yield scope


@pytest.mark.parametrize("page", ["conversion.md", "debugging.md"])
def test_examples_run(page):
    assert len(list(run_blocks(page))) >= 4


def test_limits():
    pairs = 0
    for scope in run_blocks("conversion-limits.md"):
        if "refused" not in scope:
            continue
        pairs += 1
        refused, converted = scope["refused"], scope["converted"]
        with pytest.raises(RuntimeError, match="In user code"):
            jit.to_static(refused, full_graph=True)(tensor([1.0, 3.0]))
        for values in ([1.0, 3.0], [4.0, -1.0]):
            with pytest.warns(UserWarning, match="runs eagerly"):
                wanted = jit.to_static(refused)(tensor(values))
            assert_same(wanted, refused(tensor(values)))
            assert_same(jit.to_static(converted, full_graph=True)(tensor(values)), wanted)
    assert pairs >= 10
