"""Usage: python -m codegen DECLARATIONS OUTPUT"""

from __future__ import annotations

import sys
from pathlib import Path

from codegen import cuda, definitions, elementwise, headers, python_module
from codegen.declarations import DeclarationError, read_families


def generate(folder: Path) -> dict[str, str]:
    families = read_families(folder)
    all_operators = [operator for family in families.values() for operator in family]
    files = {
        "ops/families.cpp": definitions.families_source(list(families)),
        "python/_ops.py": python_module.MODULE,
        "python/_ops.pyi": python_module.stub(all_operators),
        **cuda.generate(folder.parent / "kernels", all_operators),
    }
    tables = []
    for family, operators in families.items():
        has_gradient_header = (folder / family / "gradients.h").exists()
        files[f"sampan/ops/{family}.h"] = headers.public_header(operators)
        files[f"ops/{family}/rules.h"] = headers.rules_header(operators)
        files[f"kernels/cpu/declared/{family}.h"] = headers.kernels_header(operators)
        files[f"ops/{family}/operators.cpp"] = definitions.family_source(family, families, has_gradient_header)
        if expressions := [operator for operator in operators if operator.elementwise is not None]:
            files.update(elementwise.generate(family, expressions))
            tables.append(family)
    files["kernels/cpu/elementwise/tables.cpp"] = elementwise.tables_source(tables)
    return files


def synchronise(files: dict[str, str], output: Path) -> None:
    """Touch only what changed, so that the rest is not compiled again."""
    for stale in {path for path in output.rglob("*") if path.is_file()} - {output / name for name in files}:
        stale.unlink()
    for name, text in files.items():
        path = output / name
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    try:
        synchronise(generate(Path(sys.argv[1])), Path(sys.argv[2]))
    except DeclarationError as error:
        sys.exit(str(error))
