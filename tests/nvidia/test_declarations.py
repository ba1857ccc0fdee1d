"""Sampan declares what it uses of NVIDIA's libraries itself. The compiler holds those declarations to the real ones."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.nvidia import toolkit

ROOT = Path(__file__).parents[2]
OURS = {path.stem: path.read_text() for path in sorted((ROOT / "src/kernels/cuda/api").glob("*.h"))}
REAL = {"driver": "cuda.h", "nvrtc": "nvrtc.h", "cublaslt": "cublasLt.h", "cudnn": "cudnn.h", "nccl": "nccl.h"}

# Ours come first, since some of their names are macros in the real header.
PROGRAM = """
{ours}
#define OUR_TYPE(result, name, parameters) using name##_type = result parameters;
namespace sampan::cuda {{ SAMPAN_{library}_FUNCTIONS(OUR_TYPE) }}

#include <cstddef>
#include <{real}>
#include "same_interface.h"

#define CONSTANT(name, value) static_assert((name) == (value), "differs: " #name);
SAMPAN_{library}_CONSTANTS(CONSTANT)

// A macro that renames a function means that the symbol of its plain name is an older one.
#define EXPANDED(name) #name
#define FUNCTION(result, name, parameters) \\
  static_assert(std::string_view(#name) == EXPANDED(name) && \\
                kSameFunction<sampan::cuda::name##_type, decltype(name)>, "differs: " #name);
SAMPAN_{library}_FUNCTIONS(FUNCTION)

#define FIELD(type, name) static_assert( \\
    sizeof(sampan::cuda::type) == sizeof(type) && alignof(sampan::cuda::type) == alignof(type) && \\
    offsetof(sampan::cuda::type, name) == offsetof(type, name) && \\
    stands_for<decltype(sampan::cuda::type::name), decltype(type::name)>(), "differs: " #name);
{fields}
"""


def differences(library, ours):
    """The names that are declared otherwise than in the real header."""
    toolkit.find("include", REAL[library])
    fields = [
        f"FIELD({struct}, {name})"
        for struct, body in re.findall(r"^struct (\w+) \{(.*?)\};", ours, re.MULTILINE | re.DOTALL)
        for name in re.findall(r"(\w+)(?:\[\w+\])?;", body)
    ]
    ours = ours.replace("#pragma once", "")
    program = PROGRAM.format(ours=ours, library=library.upper(), real=REAL[library], fields="\n".join(fields))
    includes = [ROOT / "src", ROOT / "include", Path(__file__).parent, *toolkit.folders("include")]
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", *(f"-I{path}" for path in includes)]
    result = subprocess.run([*command, "-xc++", "-"], input=program, capture_output=True, text=True, check=False)
    names = set(re.findall(r"error: .*differs: (\w+)", result.stderr))
    assert names or result.returncode == 0, result.stderr
    return names


@pytest.mark.parametrize("library", OURS)
def test_declarations_agree_with_the_real_header(library):
    assert differences(library, OURS[library]) == set()


@pytest.mark.parametrize(
    ("library", "mistakes"),
    [
        (
            "driver",
            {
                "CUDA_ERROR_NOT_READY": ("CUDA_ERROR_NOT_READY, 600", "CUDA_ERROR_NOT_READY, 601"),
                "CU_MEMHOSTALLOC_PORTABLE": ("CU_MEMHOSTALLOC_PORTABLE, 1", "CU_MEMHOSTALLOC_PORTABLE, 2"),
                "cuMemFree": ("cuMemFree_v2", "cuMemFree"),
                "cuMemAlloc_v2": ("(CUdeviceptr*, size_t)", "(CUdeviceptr*, unsigned)"),
                "cuEventRecord": ("(CUevent, CUstream)", "(CUstream, CUevent)"),
                "cuInit": ("cuInit, (unsigned)", "cuInit, ()"),
            },
        ),
        (
            "cublaslt",
            {
                "wavesCount": ("float wavesCount", "int wavesCount"),
                "cublasLtCreate": ("(cublasLtHandle_t*)", "(cublasLtHandle_t)"),
                "cublasLtMatmulDescDestroy": ("(cublasLtMatmulDesc_t)", "(cublasLtMatrixLayout_t)"),
                "cublasLtGetStatusName": ("const char*, cublasLt", "int, cublasLt"),
            },
        ),
    ],
)
def test_wrong_declarations_are_found(library, mistakes):
    ours = OURS[library]
    for right, wrong in mistakes.values():
        ours = ours.replace(right, wrong)
    assert differences(library, ours) == set(mistakes)


@pytest.mark.parametrize("library", [name for name in OURS if name != "driver"])
def test_the_real_library_exports_every_function(library):
    names = re.findall(r"X\([^,()]+, (\w+),[\s\\]*\(", OURS[library])
    real = ctypes.CDLL(str(toolkit.find("lib", re.search(r'"(lib\w+\.so\.\d+)"', OURS[library])[1])))
    assert len(names) > 5
    assert [name for name in names if not hasattr(real, name)] == []
