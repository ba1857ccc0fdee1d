import re

import pytest

from sampan import _core
from tests.docs.pages import ROOT


@pytest.mark.needs_no_card
def test_the_manual_lists_the_operators_that_go_through_the_cpu():
    page = (ROOT / "docs/gpus.md").read_text(encoding="utf-8")
    table = page.partition("<!-- through the CPU -->")[2].partition("<!-- end -->")[0]
    assert sorted(re.findall(r"`(\w+)`", table)) == sorted(_core.operators_without_gpu_kernel())
