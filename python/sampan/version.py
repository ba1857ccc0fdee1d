"""The version of Paddle's API that Sampan offers, which is what code written for Paddle checks.

Sampan's own release number is ``importlib.metadata.version("sampan")``. The answers are strings, as Paddle's are.
"""

from sampan import _core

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
    """The version of CUDA in use, or ``"False"`` for none."""
    return cuda_version


def cuda_archs() -> list[int]:
    """The compute capabilities that kernels were built for."""
    return []


def cudnn() -> str:
    """The version of cuDNN in use, or ``"False"`` for none."""
    return cudnn_version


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
