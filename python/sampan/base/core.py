"""Classes and switches that Paddle keeps in its extension module."""

from sampan.framework.flags import get_flags, set_flags
from sampan.framework.place import CPUPlace, CUDAPlace, Place, is_compiled_with_cuda
from sampan.static.dense_tensor import DenseTensor
from sampan.static.scope import Scope

LoDTensor = DenseTensor

__all__ = [
    "CPUPlace",
    "CUDAPlace",
    "DenseTensor",
    "LoDTensor",
    "Place",
    "Scope",
    "get_cublas_switch",
    "get_cudnn_switch",
    "is_compiled_with_cuda",
    "set_cublas_switch",
    "set_cudnn_switch",
]


def get_cublas_switch() -> bool:
    """Whether float32 products on a GPU may use TF32."""
    return bool(get_flags("FLAGS_cublas_allow_tf32")["FLAGS_cublas_allow_tf32"])


def set_cublas_switch(active: bool, /) -> None:
    """Set ``FLAGS_cublas_allow_tf32``."""
    set_flags({"FLAGS_cublas_allow_tf32": active})


def get_cudnn_switch() -> bool:
    """Whether float32 convolutions on a GPU may use TF32."""
    return bool(get_flags("FLAGS_cudnn_allow_tf32")["FLAGS_cudnn_allow_tf32"])


def set_cudnn_switch(active: bool, /) -> None:
    """Set ``FLAGS_cudnn_allow_tf32``."""
    set_flags({"FLAGS_cudnn_allow_tf32": active})
