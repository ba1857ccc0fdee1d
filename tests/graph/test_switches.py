"""SAMPAN_PASSES: each switch acts and is documented, and the passes hold in any combination."""

import os
import re
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
from sampan import nn
from sampan.nn import functional as F
from sampan.static import InputSpec
from tests.graph.compiling import batch_norm, normal

REWRITES = ["merge", "select", "hoist", "fuse", "attention", "fold", "pointwise", "layout", "pack", "winograd", "feed"]
# These leave the text of a graph for the CPU as it is.
OTHERS = ["bind", "resize", "epilogue", "narrow", "heads"]


class WorkForEachPass(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stem, self.norm = nn.Conv2D(16, 16, 3, padding=1), batch_norm(16)
        self.depthwise = nn.Conv2D(16, 16, 3, padding=1, groups=16)
        self.widen, self.narrow, self.cell = nn.Conv2D(16, 40, 1), nn.Conv2D(40, 8, 1), nn.Linear(8, 8)

    def forward(self, x, count):
        x = self.narrow(self.widen(self.depthwise(F.relu(self.norm(self.stem(x)))))).tanh()
        tokens = x.transpose([0, 2, 3, 1])
        summary = (F.softmax(sampan.matmul(tokens, tokens, transpose_y=True)) @ tokens).mean([1, 2])
        state, share = summary, 0.5
        for i in range(count):
            if i == 2:
                share = 0.25
            state = sampan.tanh(self.cell(state) * share + summary.exp()) - state.sin() * state.sin()
        return state


NET = WorkForEachPass()
NET.eval()


def converted_without(switches):
    specs = [InputSpec([None, 16, None, None]), InputSpec([], "int64")]
    graph = sampan.jit.to_static(lambda x, count: NET(x, count), specs, full_graph=True)
    with mock.patch.dict(os.environ, SAMPAN_PASSES=", ".join(f"-{name}" for name in switches)), sampan.no_grad():
        graph(normal(1, 16, 2, 2), sampan.to_tensor(1))
    return graph


@pytest.mark.parametrize("switch", REWRITES)
def test_a_switch_changes_what_runs(switch):
    plain, rewritten = (converted_without(off).concrete_program._call.text_as_run() for off in ([switch], []))
    assert plain != rewritten
    assert rewritten == converted_without(OTHERS).concrete_program._call.text_as_run()


@given(
    switches=st.sets(st.sampled_from(REWRITES + OTHERS)),
    calls=st.lists(st.tuples(st.integers(0, 3), st.integers(1, 12), st.integers(1, 12), st.integers(0, 5)), max_size=4),
)
def test_any_choice_of_passes_gives_the_eager_answer(switches, calls):
    graph = converted_without(switches)
    with sampan.no_grad():
        for images, rows, columns, count in calls * 2:
            x = normal(images, 16, rows, columns)
            np.testing.assert_allclose(graph(x, sampan.to_tensor(count)).numpy(), NET(x, count).numpy(), atol=2e-4)


def test_a_wrong_switch_is_answered_with_the_documented_ones():
    with pytest.raises(ValueError, match="'-fusion'") as raised:
        converted_without(["fusion"])
    offered = re.findall(r"\w+", re.search(r"any of \[(.*?)\]", str(raised.value))[1])
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
    running = page.partition("## Running a graph")[2].partition("\n## ")[0]
    documented = re.findall(r"(?:^\| `|`SAMPAN_PASSES=-)(\w+)`", running, re.MULTILINE)
    assert sorted(offered) == sorted(documented) == sorted(REWRITES + OTHERS)
