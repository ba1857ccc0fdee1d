"""Usage: python -m tests.nvidia.compile_kernels CACHE

Compiles, with the real NVRTC and for sm_80 and sm_90, each kernel that the tests on simulated cards have left in the
folder CACHE. Fails if one draws a warning or spills many registers, or if the tests left out a kernel or an expression.
One that compiles can be launched: the compiler holds registers, shared memory and parameters to a block's limits.
"""

import ctypes
import os
import re
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from codegen.declarations import read_families
from tests.nvidia import toolkit

ROOT = Path(__file__).parents[2]
DEVICE_FILES = [*ROOT.glob("src/kernels/cuda/device/*.cuh"), *ROOT.glob("src/kernels/formulas/*.h")]
DEVICE_CODE = "".join(path.read_text() for path in DEVICE_FILES)
ARCHITECTURES = "sm_80", "sm_90"
WARN_ON_SPILLS = "--ptxas-options=--warn-on-spills"
SPILL = re.compile(r"ptxas warning : Registers are spilled .* (\d+) bytes spill stores.*\n?")
MOST_SPILLED_BYTES = 32  # the assembler spills a few by choice, to fit another block on a multiprocessor
BATCH = 24  # kernels that share the parsing of their headers
ENTRY_NAME = re.compile(r"(?<=\(kThreads\) )sampan_\w+")


def cached_kernels(folder):
    """The text of each, by its options and headers. Those of older device code are passed over."""
    current = set(DEVICE_CODE.splitlines())
    kernels = defaultdict(set)
    for path in Path(folder).glob("*.kernel"):
        line, _, rest = path.read_bytes().partition(b"\n")
        title, _, source = rest[: int(line.split()[2])].decode().partition("\n")
        headers, _, kernel = source.partition("// The kernel.\n")
        if current.issuperset(headers.splitlines()):
            kernels[tuple(re.findall(r"--(?!gpu-architecture)\S+", title)), headers].add(kernel)
    return kernels


def left_out(text):
    operators = [operator for family in read_families(ROOT / "src/ops").values() for operator in family]
    functions = re.findall(r"^(?:inline )?void (\w+)\(const \w+Call& call\)", DEVICE_CODE, re.MULTILINE)
    wanted = {name: rf"^{name}\b.*\(call\);" for name in functions}
    wanted |= {op.name: rf" sampan_{op.name}_(bool|u?int|b?float|complex)\d*_" for op in operators if op.elementwise}
    return sorted(name for name, pattern in wanted.items() if not re.search(pattern, text, re.MULTILINE))


def complaints(nvrtc, source, options):
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernels.cu", 0, None, None)
    listed = [option.encode() for option in options]
    status = nvrtc.nvrtcCompileProgram(program, len(listed), (ctypes.c_char_p * len(listed))(*listed))
    size = ctypes.c_size_t()
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    nvrtc.nvrtcGetProgramLog(program, log := ctypes.create_string_buffer(size.value))
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    text = SPILL.sub(lambda line: line[0] if int(line[1]) > MOST_SPILLED_BYTES else "", log.value.decode())
    return text.strip() or (f"NVRTC failed with status {status}" if status else "")


def main(folder):
    kernels = cached_kernels(folder)
    jobs = []
    for (options, headers), texts in kernels.items():
        renamed = [ENTRY_NAME.sub(rf"\g<0>_{number}", text) for number, text in enumerate(sorted(texts))]
        for first in range(0, len(renamed), BATCH):
            source = headers + "".join(renamed[first : first + BATCH])
            jobs += [(source, (*options, WARN_ON_SPILLS, f"--gpu-architecture={name}")) for name in ARCHITECTURES]
    nvrtc = ctypes.CDLL(str(toolkit.find("lib", "libnvrtc.so.13")))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        faults = [log for log in pool.map(lambda job: complaints(nvrtc, *job), jobs) if log]
    if missing := left_out("".join(text for texts in kernels.values() for text in texts)):
        faults.append(f"No test has run: {', '.join(missing)}")
    print(f"NVRTC compiled {sum(map(len, kernels.values()))} kernels for {' and '.join(ARCHITECTURES)}.")
    return "\n".join(faults) or None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
