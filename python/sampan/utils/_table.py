"""Tables for the terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The first column is set to the left, and the others to the right."""
    cells = [list(map(str, row)) for row in (header, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    title, *lines = ("   ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in cells)
    rule = "-" * len(title)
    return "\n".join([rule, title, rule, *lines, rule])
