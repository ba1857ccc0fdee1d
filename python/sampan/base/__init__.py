"""The names that code for Paddle 2.0 uses, over the current ones. ``fluid`` is another name for this package."""

from sampan._core import Tensor
from sampan.base import core, data_feeder, dygraph, framework, layer_helper, layers, optimizer
from sampan.base.dygraph import disable_dygraph, enable_dygraph
from sampan.base.framework import in_dygraph_mode
from sampan.framework.param_attr import ParamAttr
from sampan.framework.place import CPUPlace, CUDAPlace, is_compiled_with_cuda
from sampan.static import (
    BuildStrategy,
    CompiledProgram,
    Executor,
    Program,
    Scope,
    Variable,
    WeightNormParamAttr,
    append_backward,
    backward,
    cpu_places,
    cuda_places,
    data,
    default_main_program,
    default_startup_program,
    device_guard,
    executor,
    global_scope,
    gradients,
    load,
    name_scope,
    program_guard,
    save,
    scope_guard,
)
from sampan.static.dense_tensor import DenseTensor, create_lod_tensor
from sampan.utils import unique_name

LoDTensor = DenseTensor

__all__ = [
    "BuildStrategy",
    "CPUPlace",
    "CUDAPlace",
    "CompiledProgram",
    "DenseTensor",
    "Executor",
    "LoDTensor",
    "ParamAttr",
    "Program",
    "Scope",
    "Tensor",
    "Variable",
    "WeightNormParamAttr",
    "append_backward",
    "backward",
    "core",
    "cpu_places",
    "create_lod_tensor",
    "cuda_places",
    "data",
    "data_feeder",
    "default_main_program",
    "default_startup_program",
    "device_guard",
    "disable_dygraph",
    "dygraph",
    "enable_dygraph",
    "executor",
    "framework",
    "global_scope",
    "gradients",
    "in_dygraph_mode",
    "is_compiled_with_cuda",
    "layer_helper",
    "layers",
    "load",
    "name_scope",
    "optimizer",
    "program_guard",
    "save",
    "scope_guard",
    "unique_name",
]
