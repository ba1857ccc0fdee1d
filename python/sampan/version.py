"""The version of Paddle's API that Sampan offers, which is what code written for Paddle checks.

Sampan's own release number is ``importlib.metadata.version("sampan")``. The answers are strings, as Paddle's are.
"""

from sampan import _core
from sampan.framework.place import is_compiled_with_cuda

__all__ = [
    "cuda",
    "cuda_archs",
    "cudnn",
    "full_version",
    "major",
    "minor",
    "nccl",
    "patch",
    "rc",
    "show",
    "tensorrt",
    "xpu",
]

full_version = "3.3.1"
major, minor, patch = full_version.split(".")
rc = "0"
is_tagged = True
commit = "0" * 40  # Git's name for no commit: Sampan was built from none of Paddle's
cuda_version = cudnn_version = "False"
hip = None


def cuda() -> str:
    """The version of CUDA that Sampan is written for if a GPU can be used, or ``"False"`` for none."""
    return "13.0" if is_compiled_with_cuda() else cuda_version


def cuda_archs() -> list[int]:
    """The compute capabilities that kernels are compiled for: those of this machine's cards."""
    cards = map(_core.card_properties, range(_core.card_count() if is_compiled_with_cuda() else 0))
    return sorted({10 * card[1] + card[2] for card in cards})


def cudnn() -> str:
    """The version of cuDNN in use, or ``"False"`` for none."""
    if not is_compiled_with_cuda():
        return cudnn_version
    number = _core.cudnn_version()
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}"


def nccl() -> str:
    """The version of NCCL in use, or ``"0"`` for none."""
    return str(_core.nccl_version()) if _core.card_count() and not _core.nccl_problem() else "0"


def tensorrt() -> str:
    """``"None"``: Sampan does not use TensorRT."""
    return "None"


def mkl() -> str:
    """``"OFF"``: Sampan has kernels of its own in place of MKL's."""
    return "OFF"


def cinn() -> str:
    """``"False"``: Sampan does not use CINN."""
    return "False"


def xpu() -> str:
    """``"False"``: Sampan uses none of the libraries for XPUs."""
    return "False"


xpu_xre = xpu_xccl = xpu_xhpc = xpu


def show() -> None:
    """Print what this module reports."""
    print(f"full_version: {full_version}\nmajor: {major}\nminor: {minor}\npatch: {patch}\nrc: {rc}")
    print(f"cuda: {cuda()}\ncudnn: {cudnn()}\nnccl: {nccl()}\ncuda_archs: {cuda_archs()}")
