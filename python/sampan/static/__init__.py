"""Graphs built by hand."""

from sampan.framework.parameter import Parameter
from sampan.framework.parameter_creation import create_parameter
from sampan.static import nn
from sampan.static.backward import append_backward, gradients
from sampan.static.compiler import BuildStrategy, CompiledProgram, cpu_places, cuda_places, device_guard, name_scope
from sampan.static.executor import Executor
from sampan.static.input_spec import InputSpec
from sampan.static.program import Program, default_main_program, default_startup_program, program_guard
from sampan.static.scope import Scope, global_scope, scope_guard
from sampan.static.variables import Variable, create_global_var, data

__all__ = [
    "BuildStrategy",
    "CompiledProgram",
    "Executor",
    "InputSpec",
    "Parameter",
    "Program",
    "Scope",
    "Variable",
    "append_backward",
    "cpu_places",
    "create_global_var",
    "create_parameter",
    "cuda_places",
    "data",
    "default_main_program",
    "default_startup_program",
    "device_guard",
    "global_scope",
    "gradients",
    "name_scope",
    "nn",
    "program_guard",
    "scope_guard",
]
