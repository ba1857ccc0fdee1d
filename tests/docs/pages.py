"""The Python examples of the README and the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_BLOCK = re.compile(r"^(?P<skipped><!-- not run: .+ -->\n)?```python\n(?P<code>(?s:.*?))^```", re.MULTILINE)


def examples(page):
    """Each block that is meant to run, after as many empty lines as keep its line numbers the page's."""
    text = page.read_text(encoding="utf-8")
    blocks = (block for block in _BLOCK.finditer(text) if not block["skipped"])
    return ["\n" * text.count("\n", 0, block.start("code")) + block["code"] for block in blocks]


def as_script(page):
    lines = []
    for example in examples(page):
        lines += example.splitlines(keepends=True)[len(lines) :]
    return "".join(lines)
