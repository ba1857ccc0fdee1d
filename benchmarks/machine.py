"""What the machine can do at best, and how every framework is held to a part of it."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

NO_REPORTING = {"ORT_DISABLE_TELEMETRY": "1", "OPENVINO_TELEMETRY_OPTOUT": "1"}
THREAD_VARIABLES = (
    "SAMPAN_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "FLAGS_paddle_num_threads",
)
# OpenVINO and Paddle follow oneDNN's variable where they use it. onnxruntime has none, and JAX's misses its products.
AVX2_VARIABLES = {
    "SAMPAN_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


@dataclass(frozen=True)
class Peak:
    """Both are for a second."""

    multiply_adds: float
    bytes_read: float

    def __str__(self) -> str:
        return f"peak {2e-9 * self.multiply_adds:.0f} GFLOP/s and {1e-9 * self.bytes_read:.0f} GB/s"


def hold_children(threads: int, avx2: bool) -> None:
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)), **NO_REPORTING, **(AVX2_VARIABLES if avx2 else {}))


def measure_peak(threads: int, avx2: bool) -> Peak:
    with tempfile.TemporaryDirectory() as folder:
        instructions = ["-mavx2", "-mfma"] if avx2 else ["-march=native"]
        options = ["-std=c++20", "-O2", "-pthread", "-ffp-contract=fast", *instructions]
        subprocess.run(["c++", *options, Path(__file__).with_suffix(".cpp"), "-o", f"{folder}/peak"], check=True)
        return Peak(*map(float, subprocess.check_output([f"{folder}/peak", str(threads)]).split()))
