"""Classes that Paddle keeps in its extension module."""

from sampan.framework.place import CPUPlace, CUDAPlace, Place, is_compiled_with_cuda
from sampan.static.scope import DenseTensor, Scope

LoDTensor = DenseTensor

__all__ = ["CPUPlace", "CUDAPlace", "DenseTensor", "LoDTensor", "Place", "Scope", "is_compiled_with_cuda"]
