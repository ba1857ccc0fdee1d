"""The frame of a generated C++ file."""

from __future__ import annotations

Namespace = tuple[str, list[str]]  # its name, and what it holds


def source(includes: list[str], *namespaces: Namespace) -> str:
    lines = [f'#include "{path}"' for path in includes]
    for name, definitions in namespaces:
        lines += [f"\nnamespace {name} {{\n", *definitions, f"\n}}  // namespace {name}"]
    return "\n".join(lines) + "\n"


def header(includes: list[str], *namespaces: Namespace) -> str:
    return "#pragma once\n\n" + source(includes, *namespaces)
