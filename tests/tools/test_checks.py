"""The checks that CI runs do find what they are for."""

import shutil
import subprocess

import pytest

from tools import check_instruction_sets, check_layers


@pytest.mark.parametrize(
    ("path", "include", "fault"),
    [
        ("src/ops/a.cpp", '"sampan/ir/graph.h"', None),
        ("src/bindings/a.cpp", "<nanobind/nanobind.h>", None),
        ("src/kernels/cpu/a.cpp", '"sampan/ops/basic.h"', "kernels cannot depend on ops"),
        ("include/sampan/ir/a.h", '"ops/basic/rules.h"', "ir cannot depend on ops"),
        ("src/runtime/a.cpp", "<Python.h>", "runtime cannot depend on bindings"),
        ("src/core/a.cpp", '"../ir/spelling.h"', "from its layer down"),
        ("src/misc/a.cpp", "<vector>", "belongs to no layer"),
    ],
)
def test_layers(tmp_path, path, include, fault):
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(f"#include {include}\n")
    assert [message.endswith(fault) for message in check_layers.faults(tmp_path)] == ([True] if fault else [])


@pytest.mark.skipif(not shutil.which("c++") or not shutil.which("nm"), reason="needs a compiler and nm")
def test_an_inline_function_outside_the_namespace_is_found(tmp_path):
    (tmp_path / "a.cpp").write_text(
        "inline int shared() { return 1; }"
        "namespace sampan::avx2 { inline int own() { return 2; } int kernel() { return shared() + own(); } }"
    )
    subprocess.run(["c++", "-std=c++20", "-O0", "-c", "a.cpp"], cwd=tmp_path, check=True)
    assert check_instruction_sets.shared_functions(tmp_path / "a.o", "avx2") == ["shared()"]
