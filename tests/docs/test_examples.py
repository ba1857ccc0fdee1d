import doctest
import importlib
import subprocess
import sys

import pytest

import sampan
from tests.docs.pages import PAGES, ROOT, as_script, examples

SOURCE = ROOT / "python"
MODULES_WITH_EXAMPLES = [
    ".".join(file.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")
    for file in sorted(SOURCE.rglob("*.py"))
    if b">>> " in file.read_bytes()
]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_page(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text(as_script(page), encoding="utf-8")
    result = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr.replace(str(script), str(page))


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_docstrings(name):
    failed, attempted = doctest.testmod(importlib.import_module(name), extraglobs={"sampan": sampan}, verbose=False)
    assert attempted > 0 and failed == 0
