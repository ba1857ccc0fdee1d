"""The version of Paddle's API that Sampan offers, which is what code written for Paddle checks.

Sampan's own release number is ``importlib.metadata.version("sampan")``. The answers are strings, as Paddle's are.
"""

__all__ = ["cuda", "cudnn", "full_version", "major", "minor", "patch", "rc", "show"]

full_version = "3.3.1"
major, minor, patch = full_version.split(".")
rc = "0"


def cuda() -> str:
    """The version of CUDA in use, or ``"False"`` for none."""
    return "False"


def cudnn() -> str:
    """The version of cuDNN in use, or ``"False"`` for none."""
    return "False"


def show() -> None:
    """Print what this module reports."""
    print(f"full_version: {full_version}\nmajor: {major}\nminor: {minor}\npatch: {patch}\nrc: {rc}")
    print(f"cuda: {cuda()}\ncudnn: {cudnn()}")
