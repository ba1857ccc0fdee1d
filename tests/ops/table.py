"""Every row of every module in `rows/`."""

import importlib
from pathlib import Path

import pytest

from tests.ops.spec import OpSpec


def collect_rows():
    rows = {}
    for path in sorted(Path(__file__).with_name("rows").glob("*.py")):
        for table in vars(importlib.import_module(f"tests.ops.rows.{path.stem}")).values():
            for row in table if isinstance(table, list) else ():
                if isinstance(row, OpSpec):
                    rows.setdefault(id(row), (f"{path.stem}-{row.name}", row))
    return list(rows.values())


ROWS = collect_rows()


def each_row(applies=lambda row: True):
    return pytest.mark.parametrize("row", [pytest.param(row, id=name) for name, row in ROWS if applies(row)])
