import os
import subprocess
import sys

from tests.nvidia import toolkit

PROGRAM = """
import sampan
print(sampan._core.missing_gpu_libraries(), sampan._core.nccl_problem(), open("/proc/self/maps").read())
"""


def test_the_real_libraries_are_found_with_no_search_path():
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True)
    assert "sampan[cuda]" not in printed
    for name in ("libnvrtc.so.13", "libcublasLt.so.13", "libcudnn.so.9", "libnccl.so.2"):
        assert str(toolkit.find("lib", name).resolve()) in printed
    # The wheel of NVRTC 13.0 compiles nothing unless these are loaded for it.
    if "nvidia" in (nvrtc := toolkit.find("lib", "libnvrtc.so.13")).parts:
        assert str(nvrtc.resolve().with_name("libnvrtc-builtins.so.")) in printed
